//! Starting, cancelling and ending runs.

use praisonai_state::event::{Cause, QuestionAnswered, ToolCompleted, ToolResult};
use praisonai_state::ui::Run;
use praisonai_state::{CallProgress, EventKind, RunId, State};
use tokio::sync::mpsc;
use tokio::task::{self, AbortHandle, JoinError};
use tokio_util::sync::CancellationToken;

use super::Supervisor;
use crate::journal::Author;
use crate::run::{Agent, Stop};

/// The means to reach a run that this process is executing.
pub(super) struct Live {
    author: Author,
    task: AbortHandle,
    cancel: CancellationToken,
    answers: mpsc::UnboundedSender<QuestionAnswered>,
}

pub(crate) fn author_of(run: &Run) -> Author {
    Author { run: run.id.clone(), agent: run.agent.clone() }
}

impl Supervisor {
    pub(crate) fn is_busy(&self) -> bool {
        !self.live.is_empty()
    }

    /// Starts the next turn, unless one is running.
    pub(super) fn start_runs(&mut self) {
        let next = self.journal.read(|state| {
            state
                .ui
                .next_queued()
                .filter(|_| state.ui.current_run().is_none())
                .map(|run| author_of(run))
        });
        let Some(author) = next else { return };
        self.journal.record(Some(&author), EventKind::RunStarted {});
        let (answers, inbox) = mpsc::unbounded_channel();
        let cancel = CancellationToken::new();
        let agent = Agent {
            author: author.clone(),
            journal: self.journal.clone(),
            settings: self.settings.clone(),
            effects: self.effects.clone(),
            cancel: cancel.clone(),
            answers: inbox,
        };
        self.live.push(Live { author, task: self.tasks.spawn(agent.run()), cancel, answers });
    }

    pub(super) fn answer(&self, answered: QuestionAnswered) {
        let asker = self.journal.read(|state| {
            let mut approvals = state.ui.approvals.iter();
            Some(
                approvals
                    .find(|approval| approval.question.call_id == answered.call_id)?
                    .run_id
                    .clone(),
            )
        });
        match self.live.iter().find(|live| Some(&live.author.run) == asker.as_ref()) {
            Some(live) => {
                self.journal
                    .record(Some(&live.author), EventKind::ToolApprovalAnswered(answered.clone()));
                // If the run has just ended, the answer is no longer needed.
                live.answers.send(answered).ok();
            }
            None => self
                .journal
                .complain(format!("No approval is waiting for call {}.", answered.call_id)),
        }
    }

    /// Cancels a queued or running run, by default the current one. With none, nothing happens.
    pub(crate) async fn cancel(&mut self, wanted: Option<RunId>) {
        let found = self.journal.read(|state| {
            let run = wanted.map_or(state.ui.current_run(), |id| state.ui.run(&id))?;
            run.ended_at.is_none().then(|| author_of(run))
        });
        let Some(author) = found else { return };
        match self.live.iter().position(|live| live.author.run == author.run) {
            None => self.journal.record(Some(&author), EventKind::RunCancelled {}),
            Some(index) if self.live[index].cancel.is_cancelled() => self.abandon(index).await,
            Some(index) => self.request_stop(&self.live[index]),
        }
    }

    pub(super) fn cancel_all(&self) {
        self.live
            .iter()
            .filter(|live| !live.cancel.is_cancelled())
            .for_each(|live| self.request_stop(live));
    }

    fn request_stop(&self, live: &Live) {
        self.journal.record(Some(&live.author), EventKind::CancelRequested {});
        live.cancel.cancel();
    }

    pub(super) async fn abandon_all(&mut self) {
        while !self.live.is_empty() {
            self.abandon(0).await;
        }
    }

    /// Ends a run without waiting for its step, whose thread is left to finish unheard.
    async fn abandon(&mut self, index: usize) {
        self.live[index].task.abort();
        self.end(index, Err(Stop::Cancelled)).await;
    }

    pub(super) async fn task_ended(
        &mut self,
        ended: Result<(task::Id, Result<(), Stop>), JoinError>,
    ) {
        let (task, outcome) = ended.unwrap_or_else(|error| {
            (
                error.id(),
                Err(Stop::failed(
                    Cause::Provider,
                    format!("An internal error ended the turn: {error}"),
                )),
            )
        });
        if let Some(index) = self.live.iter().position(|live| live.task.id() == task) {
            self.end(index, outcome).await;
        }
    }

    /// The run is shown as finished only once that is on disk.
    async fn end(&mut self, index: usize, outcome: Result<(), Stop>) {
        let live = self.live.remove(index);
        let journal = self.journal.clone();
        let hold = journal.hold();
        self.record_ending(&live.author, outcome);
        let saved = journal.commit().await;
        drop(hold);
        self.check_saved(saved);
    }

    /// Gives each open call its result, and then closes the run.
    pub(super) fn record_ending(&self, author: &Author, outcome: Result<(), Stop>) {
        let record = |kind| self.journal.record(Some(author), kind);
        for completed in self.journal.read(|state| unfinished_calls(state, &author.run)) {
            record(EventKind::ToolCallCompleted(completed));
        }
        match outcome {
            Ok(()) => {
                let output = self
                    .journal
                    .read(|state| state.ui.run(&author.run).map(|run| run.output().into()));
                record(EventKind::RunCompleted { output: output.unwrap_or_default() });
            }
            Err(Stop::Cancelled) => record(EventKind::RunCancelled {}),
            Err(Stop::Failed(failed)) => {
                if failed.cause != Cause::Crash {
                    record(EventKind::ErrorOccurred { message: failed.error.clone() });
                }
                record(EventKind::RunFailed(failed));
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
