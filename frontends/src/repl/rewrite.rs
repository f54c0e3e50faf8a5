//! Lets the key handler put any text and cursor position in the draft.
//!
//! None of rustyline's commands can do that, but its completer may change the line at will. So the
//! handler leaves the new draft here and asks for a completion, and the completer applies it.

use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::line_buffer::LineBuffer;
use rustyline::{Changeset, Cmd};

#[derive(Clone, Default)]
pub(super) struct DraftRewriter(Arc<Mutex<Replacement>>);

#[derive(Default)]
struct Replacement {
    text: String,
    /// A byte offset into `text`.
    cursor: usize,
}

impl DraftRewriter {
    /// Returns the command that replaces the draft, with the cursor between `before` and `after`.
    pub(super) fn replace_around_cursor(&self, before: &str, after: &str) -> Cmd {
        *self.0.lock() = Replacement { text: format!("{before}{after}"), cursor: before.len() };
        Cmd::Complete
    }

    /// Makes the change that was last asked for.
    pub(super) fn apply(&self, line: &mut LineBuffer, changes: &mut Changeset) {
        let replacement = self.0.lock();
        line.update(&replacement.text, replacement.cursor, changes);
    }
}
