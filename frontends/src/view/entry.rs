//! One finished piece of the transcript. It is laid out only when it is drawn, for the width of that moment.

use std::sync::Arc;

use praisonai_state::ui::{Block, Body};

use super::line::Line;
use super::markdown::table;
use super::{blocks, calls};

#[derive(Clone)]
pub(crate) enum Entry {
    Text(Line),
    /// The source of a Markdown table's rows.
    Table(Vec<String>),
    Fold(Fold),
    /// It takes no row, and marks the turn that begins with the block of this id.
    TurnStart(u64),
}

/// Blocks that are shown in short until the user opens them.
#[derive(Clone)]
pub(crate) struct Fold {
    pub(crate) summary: Vec<Line>,
    pub(crate) blocks: Vec<Arc<Block>>,
    pub(crate) highlights: bool,
    /// Whether it shows even a file that was read in full, as the latest call does.
    pub(crate) is_latest: bool,
}

impl From<Line> for Entry {
    fn from(line: Line) -> Self {
        Self::Text(line)
    }
}

impl Entry {
    /// Its lines, which may still have to be wrapped. A fold gives its summary.
    pub(crate) fn lines(&self, columns: usize) -> Vec<Line> {
        match self {
            Self::Text(line) => vec![line.clone()],
            Self::Table(rows) => table::render(rows, columns),
            Self::Fold(fold) => fold.summary.clone(),
            Self::TurnStart(_) => Vec::new(),
        }
    }
}

impl Fold {
    /// The same fold, for a search, which opens many and needs no colours.
    pub(crate) fn without_colours(&self) -> Self {
        Self { highlights: false, ..self.clone() }
    }

    /// All that the summary stands for.
    pub(crate) fn opened(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (number, block) in (1..).zip(&self.blocks) {
            let is_latest = self.is_latest && number == self.blocks.len();
            let lines = match &block.body {
                Body::Reasoning(text) => {
                    entries.extend(blocks::whole_thought(block, text, self.highlights));
                    continue;
                }
                Body::Tool(call) => calls::in_full(block, call, self.highlights, is_latest),
                Body::User(input) => blocks::user_input(input.shown()),
                Body::Notice(notice) => blocks::notice(notice),
                _ => continue,
            };
            entries.extend(lines.into_iter().map(Entry::Text));
        }
        entries
    }
}
