//! The stored log is what was shown, folds to the live state, and holds every finished turn.

use praisonai_log::Store;
use praisonai_state::{Event, EventKind, SessionId, State};

use super::violation::Violation;

#[derive(Default)]
pub(super) struct LogWatcher {
    /// The events that were shown, and have not yet been seen in the log.
    unconfirmed: Vec<Event>,
    /// The last event that must be in the log by now.
    durable_seq: u64,
}

/// The events after `seq` that can be read. The checks notice any that are missing.
pub(super) fn stored_events(store: &Store, session: &SessionId, seq: u64) -> Vec<Event> {
    match store.read(session) {
        Ok(log) => log.events(seq).flatten().collect(),
        Err(error) => {
            tracing::debug!(%session, %error, "the invariants take the log to be empty");
            Vec::new()
        }
    }
}

impl LogWatcher {
    pub(super) fn observe(&mut self, event: &Event, is_turn: bool) {
        let must_be_durable = match event.kind {
            EventKind::RunCompleted { .. } => is_turn,
            EventKind::ToolCallStarted(_) => true,
            _ => false,
        };
        if must_be_durable {
            self.durable_seq = event.seq;
        }
        self.unconfirmed.push(event.clone());
    }

    /// `seq` is the last event that a new engine found in the log.
    pub(super) fn check_survived(&self, seq: u64) -> Result<(), Violation> {
        if seq < self.durable_seq {
            return Err(Violation::LostInCrash);
        }
        Ok(())
    }

    pub(super) fn check_stored(&mut self, live: &State, store: &Store) -> Result<(), Violation> {
        let session = &live.ui.session_id;
        let confirmed_seq = self.unconfirmed.first().map_or(live.ui.seq, |event| event.seq - 1);
        let stored = stored_events(store, session, confirmed_seq);
        if !self.unconfirmed.starts_with(&stored) {
            return Err(Violation::LogDiffers);
        }
        if confirmed_seq + (stored.len() as u64) < self.durable_seq {
            return Err(Violation::NotDurable);
        }
        self.unconfirmed.drain(..stored.len());

        let is_at_rest = self.unconfirmed.is_empty() && !live.ui.is_processing();
        if is_at_rest && !stored.is_empty() {
            let folded = store.read(session).and_then(|log| log.state());
            if !folded.is_ok_and(|folded| folded == *live) {
                return Err(Violation::StoredStateDiffers);
            }
        }
        Ok(())
    }
}
