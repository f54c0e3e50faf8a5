//! How a run ends in the log, whether it finished, was stopped, or was found open after a crash.

use praisonai_state::event::{Cause, RunKind, ToolCompleted, ToolResult};
use praisonai_state::{CallProgress, EventKind, RunId, State};

use super::Stop;
use crate::journal::Recorder;

/// Ends the run's children, gives each open call its result, and closes the run. Without a `stop` it
/// has completed. A run that is over already is left as it is.
pub(crate) fn end_run(recorder: &Recorder, id: &RunId, stop: Option<Stop>) {
    let ui = recorder.journal.ui();
    let Some(run) = ui.run(id).filter(|run| run.ended_at.is_none()) else { return };
    for child in &ui.running {
        if child.parent.as_ref() == Some(id) {
            end_run(recorder, &child.id, Some(Stop::Cancelled));
        }
    }
    let recorder = recorder.for_run(run);
    for completed in recorder.journal.read(|state| close_open_calls(state, id)) {
        recorder.record(EventKind::ToolCallCompleted(completed));
    }
    match stop {
        None => recorder.record(EventKind::RunCompleted { output: run.output().into() }),
        Some(Stop::Cancelled) => recorder.record(EventKind::RunCancelled {}),
        Some(Stop::Failed(failed)) => {
            // A child's failure is for its parent to deal with, and a task's is shown as its end.
            let user_waits = run.parent.is_none() && run.kind != RunKind::Task;
            if user_waits && failed.cause != Cause::Crash {
                recorder.record(EventKind::ErrorOccurred { message: failed.error.clone() });
            }
            recorder.record(EventKind::RunFailed(failed));
        }
    }
}

/// A result for each call of the run's last step that has none.
pub(crate) fn close_open_calls(state: &State, run: &RunId) -> Vec<ToolCompleted> {
    let Some(step) = state.conversation(run).steps().next_back() else { return Vec::new() };
    let mut results = Vec::new();
    for (call, progress) in step.calls() {
        let (target, result) = match progress {
            CallProgress::Done { .. } => continue,
            CallProgress::Waiting => (call.subject(), ToolResult::not_run()),
            CallProgress::Started { target } => (target.clone(), ToolResult::interrupted()),
        };
        let tool = call.name.clone();
        results.push(ToolCompleted { call_id: call.id.clone(), tool, target, result });
    }
    results
}
