//! What passes between the REPL's threads.

use std::collections::VecDeque;

use crate::controls::Controls;
use crate::keymap::Key;
use crate::terminal::input::Input;
use crate::view::line::Line;

/// What the threads all need to know. None holds the lock while it waits for the terminal.
pub(super) struct SharedState {
    pub(super) controls: Controls,
    /// What waits for the editor, which is sent one [`SIGNAL`](super::relay::SIGNAL) for each.
    pub(super) relayed: VecDeque<Relayed>,
    /// How many rows of the screen the draft takes.
    pub(super) draft_rows: usize,
    /// Whether the prompt and the draft are drawn as blanks.
    pub(super) is_draft_hidden: bool,
}

/// What the editor could not read for itself.
pub(super) enum Relayed {
    Key(Key),
    Paste(String),
    /// The draft is to become the message that `/rewind` has taken back.
    Rewound,
    Stop,
}

/// What is asked of the painter.
pub(super) enum PaintRequest {
    ClearScreen,
    Repaint,
    Unfold,
    Print(Vec<Line>),
    /// Another program has written to the terminal, so the live region is no longer where it was.
    ForgetRegion,
    /// What the terminal has said of itself.
    Report(Input),
}
