//! Reads from a log what has left the snapshot.

use std::sync::Arc;

use praisonai_log::{Log, LogError};
use praisonai_state::ui::{Block, Transcript};
use praisonai_state::{EventKind, RunId, State};

/// A run is indexed where it is queued. Its message comes first, and other runs may write in between.
const EVENTS_BEFORE_QUEUED: u64 = 256;

pub(super) fn whole_transcript(log: &Log) -> Result<Vec<Arc<Block>>, LogError> {
    let mut state = State::default();
    state.ui.transcript = Transcript::whole();
    for event in log.events(0) {
        state.apply(&event?);
    }
    Ok(state.ui.transcript.blocks.into())
}

/// The message that a run answers, as it was typed.
pub(super) fn message(log: &Log, run: &RunId) -> Result<Option<String>, LogError> {
    let Some((_, queued_at)) = log.runs(run.as_str())?.into_iter().find(|(id, _)| id == run) else {
        return Ok(None);
    };
    for event in log.events(queued_at.saturating_sub(EVENTS_BEFORE_QUEUED)) {
        let event = event?;
        match event.kind {
            _ if event.run_id.as_ref() != Some(run) => {}
            EventKind::MessageSubmitted(input) => return Ok(Some(input.shown().to_owned())),
            EventKind::RunQueued(queued) => {
                return queued.retry_of.map_or(Ok(None), |failed| message(log, &failed));
            }
            _ => {}
        }
    }
    Ok(None)
}
