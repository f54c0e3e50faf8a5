//! The model and mode that one launch works with, while another writes to the same session.
//!
//! The log says what held for each event, and a new launch begins with what held last. A launch that
//! is already open keeps what it had, and logs that again before it next acts.

use praisonai_state::event::Window;
use praisonai_state::{ApprovalMode, EventKind, UIStateModel};

/// What held in the session when this launch last wrote to it, or opened it.
pub(super) struct Choices {
    model: String,
    window: Option<Window>,
    mode: ApprovalMode,
    plan: bool,
}

impl Choices {
    pub(super) fn of(ui: &UIStateModel) -> Self {
        Self { model: ui.model.clone(), window: ui.window, mode: ui.mode, plan: ui.plan }
    }

    pub(super) fn in_mode(self, mode: ApprovalMode) -> Self {
        Self { mode, ..self }
    }

    pub(super) fn show_in(&self, ui: &mut UIStateModel) {
        ui.model = self.model.clone();
        ui.window = self.window;
        ui.mode = self.mode;
        ui.plan = self.plan;
    }

    /// The events after which the model and plan mode hold in the session again. The approval mode
    /// is the supervisor's to log, since it never comes from a session.
    pub(super) fn events_to_restore(self, session: &UIStateModel) -> Vec<EventKind> {
        let mut events = Vec::new();
        if session.model != self.model {
            events.push(EventKind::ModelChanged { model: self.model });
        }
        if session.plan != self.plan {
            events.push(EventKind::PlanChanged { on: self.plan });
        }
        events
    }
}
