//! Copies a session, or the start of one.

use praisonai_log::Log;
use praisonai_state::event::RunKind;
use praisonai_state::{EventKind, SessionId, State};

use super::{SessionBuilder, SessionError};
use crate::effects::Effects;

/// How much of a session a fork takes.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// All of it.
    Whole,
    /// All but the last few turns.
    TurnsBack(u64),
    /// Through the turn that holds this message, counted from 0.
    ThroughMessage(u64),
}

impl Effects {
    /// Copies a session's events into a new one, which therefore outlives it.
    pub fn fork(
        &self,
        parent: &SessionId,
        extent: Extent,
        title: Option<String>,
    ) -> Result<SessionId, SessionError> {
        let log = self.store.read(parent)?;
        let end = last_to_copy(&log, extent, self.store.has_owner(parent))?;
        let mut fork = SessionBuilder::new(self, self.unused_session_id());
        for event in log.events(0).take(end as usize) {
            fork.copy(event?);
        }
        for waiting in fork.state.ui.queue.clone() {
            fork.add(Some(&waiting.id), EventKind::RunCancelled {});
        }
        fork.add(None, EventKind::SessionForked { parent: parent.clone() });
        if let Some(title) = title {
            fork.add(None, EventKind::SessionRenamed { title });
        }
        fork.save(&self.store)
    }
}

/// Where a turn begins.
struct TurnStart {
    /// The last event before it.
    after_seq: u64,
    messages_before: u64,
}

/// The `seq` of the last event that a fork takes. Of a session that `is_live`, it takes no turn that
/// is still going.
fn last_to_copy(log: &Log, extent: Extent, is_live: bool) -> Result<u64, SessionError> {
    let mut state = State::default();
    let mut starts = Vec::new();
    let mut last_idle = 0;
    for event in log.events(0) {
        let event = event?;
        let turns_before = state.ui.turn_count;
        let messages_before = state.ui.message_count;
        state.apply(&event);
        if matches!(event.kind, EventKind::RunStarted {}) && state.ui.turn_count > turns_before {
            // This forgets the turns that were undone or cleared.
            starts.truncate(turns_before as usize);
            starts.push(TurnStart { after_seq: event.seq - 1, messages_before });
        }
        if state.ui.running.iter().all(|run| matches!(run.kind, RunKind::Side | RunKind::Task)) {
            last_idle = event.seq;
        }
    }
    starts.truncate(state.ui.turn_count as usize);

    let whole = if is_live { last_idle } else { state.ui.seq };
    match extent {
        Extent::Whole => Ok(whole),
        Extent::TurnsBack(back) => {
            if back == 0 || back > starts.len() as u64 {
                return Err(SessionError::TooFewTurns(starts.len()));
            }
            Ok(starts[starts.len() - back as usize].after_seq)
        }
        Extent::ThroughMessage(index) => {
            let count = state.ui.message_count;
            if index >= count {
                return Err(SessionError::NoSuchMessage { index, count });
            }
            let next_turn = starts.iter().find(|start| start.messages_before > index);
            Ok(next_turn.map_or(whole, |start| start.after_seq))
        }
    }
}
