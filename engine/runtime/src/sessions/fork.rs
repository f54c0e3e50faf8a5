//! Copies a session, or the start of one.

use praisonai_log::Log;
use praisonai_state::event::RunKind;
use praisonai_state::{EventKind, SessionId, State};

use super::{Draft, SessionError};
use crate::Effects;

/// How much of a session a fork takes.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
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
        let mut draft = Draft::new(self, self.unused_session_id());
        for event in log.events(0).take(end as usize) {
            draft.push(event?);
        }
        for waiting in draft.state.ui.queue.clone() {
            draft.add(Some(&waiting.id), EventKind::RunCancelled {});
        }
        draft.add(None, EventKind::SessionForked { parent: parent.clone() });
        if let Some(title) = title {
            draft.add(None, EventKind::SessionRenamed { title });
        }
        draft.save(&self.store)
    }
}

fn last_to_copy(log: &Log, extent: Extent, is_live: bool) -> Result<u64, SessionError> {
    // For each turn that stands, the last event before it and the number of messages before it.
    let (mut state, mut starts, mut last_idle) = (State::default(), Vec::new(), 0);
    for event in log.events(0) {
        let event = event?;
        let (turns, messages) = (state.ui.turn_count, state.ui.message_count);
        state.apply(&event);
        if matches!(event.kind, EventKind::RunStarted {}) && state.ui.turn_count > turns {
            starts.truncate(turns as usize);
            starts.push((event.seq - 1, messages));
        }
        if state.ui.running.iter().all(|run| matches!(run.kind, RunKind::Side | RunKind::Task)) {
            last_idle = event.seq;
        }
    }
    starts.truncate(state.ui.turn_count as usize);
    let whole = if is_live { last_idle } else { state.ui.seq };
    let refuse = |message| Err(SessionError::Refused(message));
    match extent {
        Extent::Whole => Ok(whole),
        Extent::TurnsBack(back) if (1..=starts.len() as u64).contains(&back) => {
            Ok(starts[starts.len() - back as usize].0)
        }
        Extent::TurnsBack(_) => {
            refuse(format!("Can only branch 1..{} turn(s) back.", starts.len()))
        }
        Extent::ThroughMessage(index) if index >= state.ui.message_count => refuse(format!(
            "There is no message {index}: the session has {}, counted from 0, two for each turn.",
            state.ui.message_count
        )),
        Extent::ThroughMessage(index) => {
            Ok(starts.iter().find(|(_, before)| *before > index).map_or(whole, |(seq, _)| *seq))
        }
    }
}
