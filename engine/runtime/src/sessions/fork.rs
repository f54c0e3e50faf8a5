//! Copies a session, or the start of one.

use praisonai_log::Log;
use praisonai_state::event::{CallChanges, Cause, FilesChanged, RunFailed, RunKind};
use praisonai_state::timeline::OpenCall;
use praisonai_state::{EventKind, SessionId, State};

use super::{SessionBuilder, SessionError};
use crate::effects::Effects;
use crate::run::close_open_calls;

const FORKED_HERE: &str = "The session was forked at this step. /retry goes on from it.";

/// How much of a session a fork takes.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// All of it.
    Whole,
    /// All but the last few turns.
    TurnsBack(u64),
    /// Through the turn that holds this message, counted from 0.
    ThroughMessage(u64),
    /// Through this event, even in the middle of a turn. A retry then goes on from its last step.
    ThroughEvent(u64),
}

impl Effects {
    /// Copies a session's events into a new one, which therefore outlives it.
    pub fn fork(
        &self,
        parent: &SessionId,
        extent: Extent,
        title: Option<String>,
    ) -> Result<SessionId, SessionError> {
        self.fork_log(&self.store.read(parent)?, extent, title)
    }

    /// The same, of a log from any store.
    pub fn fork_log(
        &self,
        log: &Log,
        extent: Extent,
        title: Option<String>,
    ) -> Result<SessionId, SessionError> {
        let parent = log.id();
        let state = match (extent, self.store.has_owner(parent)) {
            (Extent::Whole, false) => log.state()?,
            (_, is_live) => log.fold_from_start(last_to_copy(log, extent, is_live)?)?,
        };
        let mut fork = SessionBuilder::after(self, self.unused_session_id(), state);
        if let Extent::ThroughEvent(seq) = extent
            && let Some(last) = log.read(seq - 1, 1)?.pop()
        {
            // The time since then is no part of the runs that were under way.
            let now = std::mem::replace(&mut fork.now, last.timestamp);
            close_all(&mut fork);
            fork.now = now;
        }
        for waiting in fork.state.ui.queue.clone() {
            fork.add(Some(&waiting.id), EventKind::RunCancelled {});
        }
        fork.add(None, EventKind::SessionForked { parent: parent.clone() });
        if let Some(title) = title {
            fork.add(None, EventKind::SessionRenamed { title });
        }
        fork.save_fork(log, &self.store)
    }
}

/// Ends all that was under way. What the parent went on to do to files is not the fork's to undo.
fn close_all(fork: &mut SessionBuilder) {
    for OpenCall { run, owner, .. } in fork.state.timeline.open.clone() {
        let changed = FilesChanged::default();
        let nothing =
            CallChanges { changed, git: None, git_before: vec![], shared_with: vec![], owner };
        fork.add(Some(&run), EventKind::FilesChanged(nothing));
    }
    if fork.state.timeline.restoring.is_some() {
        fork.add(None, EventKind::FilesRestored { failed: Vec::new() });
    }
    for run in fork.state.ui.running.clone().iter().rev() {
        for completed in close_open_calls(&fork.state, &run.id) {
            fork.add(Some(&run.id), EventKind::ToolCallCompleted(completed));
        }
        let ending = if run.kind == RunKind::Turn {
            EventKind::RunFailed(RunFailed::new(FORKED_HERE.to_owned(), Cause::Crash))
        } else {
            EventKind::RunCancelled {}
        };
        fork.add(Some(&run.id), ending);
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
        Extent::ThroughEvent(seq) if (1..=state.ui.seq).contains(&seq) => Ok(seq),
        Extent::ThroughEvent(seq) => Err(SessionError::NoSuchEvent { seq, last: state.ui.seq }),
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
