//! How a run ends in the log, whether it finished, was stopped, or was found open after a crash.

use praisonai_state::event::{Cause, RunKind, ToolCompleted, ToolResult};
use praisonai_state::{CallProgress, EventKind, RunId, State};

use super::Stop;
use crate::journal::{Author, Journal};

impl Journal {
    /// Ends the run's children, gives each open call its result, and closes the run.
    pub(crate) fn end_run(&self, author: &Author, outcome: &Result<(), Stop>) {
        let ui = self.read(|state| state.ui.clone());
        let Some(run) = ui.run(&author.run).filter(|run| run.ended_at.is_none()) else { return };
        for child in ui.running.iter().filter(|child| child.parent.as_ref() == Some(&run.id)) {
            self.end_run(&child.into(), &Err(Stop::Cancelled));
        }
        let record = |kind| self.record(Some(author), kind);
        for completed in self.read(|state| unfinished_calls(state, &run.id)) {
            record(EventKind::ToolCallCompleted(completed));
        }
        match outcome {
            Ok(()) => record(EventKind::RunCompleted { output: run.output().into() }),
            Err(Stop::Cancelled) => record(EventKind::RunCancelled {}),
            Err(Stop::Failed(failed)) => {
                // A child's failure is for its parent to deal with.
                if failed.cause != Cause::Crash && run.parent.is_none() && run.kind != RunKind::Task
                {
                    record(EventKind::ErrorOccurred { message: failed.error.clone() });
                }
                record(EventKind::RunFailed(failed.clone()));
            }
        }
    }
}

fn unfinished_calls(state: &State, run: &RunId) -> Vec<ToolCompleted> {
    let latest = state.conversation(run).steps().next_back();
    let open = latest.into_iter().flat_map(|step| step.calls()).filter_map(|(call, progress)| {
        let (target, result) = match progress {
            CallProgress::Done { .. } => return None,
            CallProgress::Waiting => (call.subject(), ToolResult::not_run()),
            CallProgress::Started { target } => (target.clone(), ToolResult::interrupted()),
        };
        Some(ToolCompleted { call_id: call.id.clone(), tool: call.name.clone(), target, result })
    });
    open.collect()
}
