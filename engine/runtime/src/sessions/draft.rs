//! A session that is made at one stroke, and not by a running engine.

use praisonai_log::Store;
use praisonai_state::{Event, EventKind, RunId, SessionId, State};

use super::SessionError;
use crate::Effects;

pub(super) struct Draft {
    events: Vec<Event>,
    pub(super) state: State,
    pub(super) template: Event,
}

impl Draft {
    pub(super) fn new(effects: &Effects, id: SessionId) -> Self {
        let (timestamp, trace_id) = (effects.clock.now(), effects.ids.trace());
        let template = Event {
            seq: 0,
            timestamp,
            trace_id,
            session_id: id,
            run_id: None,
            agent_name: None,
            command_seq: None,
            kind: EventKind::RunStarted {},
        };
        Self { events: Vec::new(), state: State::default(), template }
    }

    pub(super) fn push(&mut self, event: Event) {
        let event = Event {
            seq: self.state.ui.seq + 1,
            session_id: self.template.session_id.clone(),
            ..event
        };
        self.state.apply(&event);
        self.events.push(event);
    }

    pub(super) fn add(&mut self, run: Option<&RunId>, kind: EventKind) {
        self.push(Event {
            run_id: run.cloned(),
            agent_name: run.map(|_| "Assistant".to_owned()),
            kind,
            ..self.template.clone()
        });
    }

    pub(super) fn save(self, store: &Store) -> Result<SessionId, SessionError> {
        store.insert(&self.events, &self.state)?;
        Ok(self.template.session_id)
    }
}
