//! Keeps each launch's screen, focus, switches, rules and waiting attachments apart, since several
//! launches can share a session.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::State;
use crate::event::{Screen, Switch, Widget};
use crate::{Attachment, Event, EventKind, TraceId, UIStateModel};

/// How many other launches' views are remembered. Few terminals are ever open on one session.
const KEPT_LAUNCHES: usize = 16;

/// What one launch has set for itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct LaunchView {
    screen: Screen,
    focus: Widget,
    switches: BTreeSet<Switch>,
    allowed: Vec<String>,
    attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Launches {
    /// The launch that wrote last. Its view is the one in the state's `ui`.
    latest: TraceId,
    others: VecDeque<(TraceId, LaunchView)>,
}

impl LaunchView {
    fn of(ui: &UIStateModel) -> Self {
        Self {
            screen: ui.screen,
            focus: ui.focus,
            switches: ui.switches.clone(),
            allowed: ui.allowed.clone(),
            attachments: ui.attachments.clone(),
        }
    }

    fn show_in(self, ui: &mut UIStateModel) {
        ui.screen = self.screen;
        ui.focus = self.focus;
        ui.switches = self.switches;
        ui.allowed = self.allowed;
        ui.attachments = self.attachments;
    }
}

impl Launches {
    fn other(&self, launch: &TraceId) -> LaunchView {
        match self.others.iter().find(|(id, _)| id == launch) {
            Some((_, view)) => view.clone(),
            None => LaunchView::default(),
        }
    }
}

impl State {
    /// What a launch's frontend renders: the session, with what that launch has set for itself.
    pub fn snapshot_for(&self, launch: &TraceId) -> UIStateModel {
        let mut ui = self.ui.clone();
        if self.launches.latest != *launch {
            self.launches.other(launch).show_in(&mut ui);
        }
        ui
    }

    /// Puts the view of the event's launch into `ui`.
    pub(super) fn enter_launch(&mut self, event: &Event) {
        let launches = &mut self.launches;
        // Renaming and forking are done from outside the conversation, by a launch with no view.
        let from_outside = matches!(
            event.kind,
            EventKind::SessionRenamed { .. } | EventKind::SessionForked { .. }
        );
        if launches.latest == event.trace_id || from_outside {
            return;
        }
        let entered = launches.other(&event.trace_id);
        launches.others.retain(|(id, _)| *id != event.trace_id);
        let previous = std::mem::replace(&mut launches.latest, event.trace_id.clone());
        let view = LaunchView::of(&self.ui);
        if view != LaunchView::default() {
            super::push_bounded(&mut launches.others, (previous, view), KEPT_LAUNCHES);
        }
        entered.show_in(&mut self.ui);
    }
}
