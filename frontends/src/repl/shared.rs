//! What passes between the editor's thread and the painter's.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::UIStateModel;

use crate::approval_guard::ApprovalGuard;
use crate::history::HistorySearch;
use crate::menu::Menu;

/// What both threads need to know. Neither holds the lock while it waits for the terminal.
#[derive(Default)]
pub(super) struct SharedState {
    /// The latest snapshot.
    pub(super) ui: Arc<UIStateModel>,
    pub(super) approval_guard: ApprovalGuard,
    pub(super) menu: Menu,
    /// Whether the draft came from the history or the queue, and has not been edited since. It then
    /// has no menu, which would take over Up and Down.
    pub(super) is_recalled: bool,
    /// The search that `/` started in vi's command mode.
    pub(super) search: Option<HistorySearch>,
    /// How many rows of the screen the draft takes.
    pub(super) draft_rows: usize,
}

impl SharedState {
    pub(super) fn new() -> Arc<Mutex<Self>> {
        Arc::default()
    }
}

/// What the editor asks of the painter.
pub(super) enum PaintRequest {
    ClearScreen,
    Repaint,
    /// Print this warning.
    Warn(String),
    /// Another program has written to the terminal, so the live region is no longer where it was.
    ForgetRegion,
}
