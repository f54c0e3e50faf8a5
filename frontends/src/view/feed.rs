//! Works out what is new from one snapshot to the next, for frontends that print each thing once.

use std::mem;
use std::sync::Arc;

use praisonai_state::ui::{Block, Body};
use praisonai_state::{SessionId, UIStateModel};

/// Something that has happened to the transcript since the last snapshot.
pub(crate) enum TranscriptChange<'a> {
    /// The transcript was replaced. The changes that follow give the new one from its start.
    Replaced,
    Opened(&'a Block),
    /// An answer or reasoning has grown by this text.
    Appended(&'a Block, String),
    /// The block is complete, and will not change again.
    Closed(&'a Arc<Block>),
}

/// Remembers how much of the transcript has been reported.
#[derive(Default)]
pub(crate) struct Feed {
    transcript: Option<TranscriptId>,
    /// The id of the first block that has not been seen.
    next_block_id: u64,
    open_blocks: Vec<OpenBlock>,
}

/// A transcript is replaced when another session is opened, or when this one is wiped.
#[derive(PartialEq)]
struct TranscriptId {
    session_id: SessionId,
    wipes: u64,
}

struct OpenBlock {
    id: u64,
    /// How many bytes of its text have been reported.
    reported_bytes: usize,
}

impl Feed {
    /// The changes since the last call. The cost follows them, not the length of the transcript.
    pub(crate) fn advance<'a>(&mut self, ui: &'a UIStateModel) -> Vec<TranscriptChange<'a>> {
        let mut changes = Vec::new();
        let transcript =
            Some(TranscriptId { session_id: ui.session_id.clone(), wipes: ui.transcript.wipes });
        if self.transcript != transcript {
            *self = Self { transcript, ..Self::default() };
            changes.push(TranscriptChange::Replaced);
        }
        for open in mem::take(&mut self.open_blocks) {
            // A reply that a retry has made void is no longer in the transcript.
            if let Some(block) = find_block(ui, open.id) {
                self.catch_up(block, open.reported_bytes, &mut changes);
            }
        }
        for block in ui.transcript.from(self.next_block_id) {
            changes.push(TranscriptChange::Opened(block));
            self.catch_up(block, 0, &mut changes);
        }
        self.next_block_id = ui.transcript.next_id();
        changes
    }

    /// Reports the block's new text, and then either its end or remembers it as open.
    fn catch_up<'a>(
        &mut self,
        block: &'a Arc<Block>,
        mut reported_bytes: usize,
        changes: &mut Vec<TranscriptChange<'a>>,
    ) {
        if let Body::Answer(text) | Body::Reasoning(text) = &block.body
            && text.len() > reported_bytes
        {
            changes.push(TranscriptChange::Appended(block, text.since(reported_bytes)));
            reported_bytes = text.len();
        }
        if block.open {
            self.open_blocks.push(OpenBlock { id: block.id, reported_bytes });
        } else {
            changes.push(TranscriptChange::Closed(block));
        }
    }
}

pub(super) fn find_block(ui: &UIStateModel, id: u64) -> Option<&Arc<Block>> {
    let block = ui.transcript.from(id).next()?;
    if block.id == id { Some(block) } else { None }
}
