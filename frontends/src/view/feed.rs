//! Works out what is new from one snapshot to the next, for frontends that print each thing once.

use praisonai_state::ui::{Block, Body};
use praisonai_state::{SessionId, UIStateModel};

pub(crate) enum Piece<'a> {
    /// The transcript was replaced. What follows is the new one from its start.
    Restart,
    Opened(&'a Block),
    /// More of an answer or of reasoning.
    Text(&'a Block, String),
    Closed(&'a Block),
}

#[derive(Default)]
pub(crate) struct Feed {
    transcript: Option<(SessionId, u64)>,
    next: u64,
    /// Each open block, with how much of its text has been given out.
    open: Vec<(u64, usize)>,
}

impl Feed {
    /// The cost follows what has changed, not the length of the transcript.
    pub(crate) fn advance<'a>(&mut self, ui: &'a UIStateModel) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let transcript = Some((ui.session_id.clone(), ui.transcript.wipes));
        if self.transcript != transcript {
            *self = Self { transcript, ..Self::default() };
            pieces.push(Piece::Restart);
        }
        let known = std::mem::take(&mut self.open).into_iter().filter_map(|(id, given)| {
            Some((ui.transcript.from(id).next().filter(|block| block.id == id)?, Some(given)))
        });
        for (block, given) in known.chain(ui.transcript.from(self.next).map(|block| (block, None)))
        {
            if given.is_none() {
                pieces.push(Piece::Opened(block));
            }
            let mut given = given.unwrap_or(0);
            if let Body::Answer(text) | Body::Reasoning(text) = &block.body
                && text.len() > given
            {
                pieces.push(Piece::Text(block, text.since(given)));
                given = text.len();
            }
            if block.open {
                self.open.push((block.id, given));
            } else {
                pieces.push(Piece::Closed(block));
            }
        }
        self.next = ui.transcript.next_id();
        pieces
    }

    /// The blocks that were still open in the last snapshot.
    pub(crate) fn open_blocks<'a>(&self, ui: &'a UIStateModel) -> impl Iterator<Item = &'a Block> {
        self.open.iter().filter_map(|(id, _)| ui.transcript.from(*id).next()).map(AsRef::as_ref)
    }
}
