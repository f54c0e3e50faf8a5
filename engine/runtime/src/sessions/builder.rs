//! A session that is made at one stroke, and not by a running engine.

use praisonai_log::{Log, Store};
use praisonai_state::{Event, EventKind, RunId, Secrets, SessionId, State, Timestamp, TraceId};

use super::SessionError;
use crate::effects::Effects;

pub(super) struct SessionBuilder {
    id: SessionId,
    /// The time and the launch of the next event that is new.
    pub(super) now: Timestamp,
    trace_id: TraceId,
    secrets: Secrets,
    events: Vec<Event>,
    /// The fold of `events`, and for a fork, of those before them.
    pub(super) state: State,
}

impl SessionBuilder {
    pub(super) fn new(effects: &Effects, id: SessionId) -> Self {
        Self {
            id,
            now: effects.clock.now(),
            trace_id: effects.ids.trace(),
            secrets: effects.secrets.clone(),
            events: Vec::new(),
            state: State::default(),
        }
    }

    /// A session that goes on from the state of another.
    pub(super) fn after(effects: &Effects, id: SessionId, mut state: State) -> Self {
        state.ui.session_id = id.clone();
        Self { state, ..Self::new(effects, id) }
    }

    /// Stores a session that was made [`after`](Self::after) the first events of `parent`.
    pub(super) fn save_fork(
        mut self,
        parent: &Log,
        store: &Store,
    ) -> Result<SessionId, SessionError> {
        self.state.timeline.leave_out_old_conversations();
        store.insert_fork(parent, &self.events, &self.state)?;
        Ok(self.id)
    }

    pub(super) fn id(&self) -> &SessionId {
        &self.id
    }

    /// The event that would come next.
    pub(super) fn event(&self, run: Option<&RunId>, kind: EventKind) -> Event {
        Event {
            seq: self.state.ui.seq + 1,
            timestamp: self.now,
            trace_id: self.trace_id.clone(),
            session_id: self.id.clone(),
            run_id: run.cloned(),
            agent_name: run.map(|_| "Assistant".to_owned()),
            command_seq: None,
            kind: self.secrets.redact_event(kind),
        }
    }

    /// Adds an event that is new.
    pub(super) fn add(&mut self, run: Option<&RunId>, kind: EventKind) {
        self.copy(self.event(run, kind));
    }

    /// Adds the next event of another session.
    pub(super) fn copy(&mut self, event: Event) {
        let event = Event { session_id: self.id.clone(), ..event };
        self.state.apply(&event);
        self.events.push(event);
    }

    pub(super) fn save(self, store: &Store) -> Result<SessionId, SessionError> {
        store.insert(&self.events, &self.state)?;
        Ok(self.id)
    }
}
