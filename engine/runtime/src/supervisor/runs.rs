//! Starting and ending runs.

use praisonai_state::event::{Level, Purpose, RunKind, RunQueued, Switch};
use praisonai_state::report::Report;
use praisonai_state::{EventKind, RunId};
use tokio::task::{self, AbortHandle, JoinError};
use tokio_util::sync::CancellationToken;

use super::Supervisor;
use crate::journal::Recorder;
use crate::run::{Agent, Ended, NewTask, RunError, Stop, TaskRequest, Work, end_run};

/// The agent's name in the events of a job.
const OPERATOR: &str = "Operator";

/// A run that this process is executing.
pub(super) struct LiveRun {
    pub(super) id: RunId,
    kind: RunKind,
    /// Whether it is a job that may end with a message.
    pub(super) may_send_message: bool,
    pub(super) recorder: Recorder,
    pub(super) task: AbortHandle,
    pub(super) cancel: CancellationToken,
    /// For a task that only follows processes: has it end, and leave them running.
    pub(super) let_go: Option<CancellationToken>,
}

impl Supervisor {
    /// Whether anything but background tasks is going.
    pub(super) fn is_busy(&self) -> bool {
        self.live.iter().any(|run| run.kind != RunKind::Task)
    }

    pub(super) fn has_job(&self) -> bool {
        self.live.iter().any(|run| run.kind == RunKind::Job)
    }

    /// If a recovery fails, it is tried again after the next command and not in a loop.
    pub(super) fn is_recovery_due(&self) -> bool {
        self.tried_recovery != Some(self.inbox.received())
            && self.journal.read(|state| state.needs_recovery())
    }

    /// Starts the next turn, or first a recovery, unless the user is waiting for another run.
    pub(super) fn start_runs(&mut self) {
        if self.closing.is_some() || self.journal.read(|state| state.ui.foreground().is_some()) {
            return;
        }
        if self.is_recovery_due() {
            self.tried_recovery = Some(self.inbox.received());
            let queued = RunQueued {
                kind: RunKind::Job,
                purpose: Some(Purpose::Recovery),
                task: Some("(recovery)".to_owned()),
                ..RunQueued::default()
            };
            self.queue_and_start(&self.recorder(), OPERATOR, queued, Work::new(Agent::recover));
        } else if let Some(run) = self.journal.read(|state| state.ui.next_queued().cloned()) {
            self.start(&run.id, Work::new(Agent::take_turn));
        }
    }

    /// Runs the work of a slash command, so that it can be watched and cancelled like a turn.
    pub(super) fn start_job(&mut self, recorder: &Recorder, work: Work, may_send_message: bool) {
        let task = recorder.command_line().map(str::to_owned);
        let queued = RunQueued { kind: RunKind::Job, task, ..RunQueued::default() };
        let id = self.queue_and_start(recorder, OPERATOR, queued, work);
        self.replies.await_run(&id);
        if let Some(job) = self.live.iter_mut().find(|run| run.id == id) {
            job.may_send_message = may_send_message;
        }
    }

    pub(super) fn start_side_question(
        &mut self,
        recorder: &Recorder,
        question: String,
        work: Work,
    ) {
        let queued = RunQueued {
            kind: RunKind::Side,
            purpose: Some(Purpose::SideQuestion),
            task: Some(question),
            quiet: true,
            ..RunQueued::default()
        };
        let id = self.queue_and_start(recorder, "Aside", queued, work);
        self.replies.await_run(&id);
    }

    /// Does what a run asks about background tasks.
    pub(super) async fn serve(&mut self, request: TaskRequest) {
        match request {
            TaskRequest::Start(..) if self.closing.is_some() => {}
            TaskRequest::Start(NewTask { agent, purpose, task, turn, work, let_go }, started) => {
                let queued = RunQueued {
                    kind: RunKind::Task,
                    purpose: Some(purpose),
                    turn,
                    task: Some(task),
                    quiet: true,
                    ..RunQueued::default()
                };
                let id = self.queue_and_start(&self.recorder(), &agent, queued, work);
                if let Some(task) = self.live.iter_mut().find(|run| run.id == id) {
                    task.let_go = let_go;
                }
                // The call that asked may have been interrupted, and then the user has `/tasks`.
                started.send(id).ok();
            }
            TaskRequest::Cancel(run) => self.cancel(Some(&run)).await,
        }
    }

    fn queue_and_start(
        &mut self,
        recorder: &Recorder,
        agent: &str,
        queued: RunQueued,
        work: Work,
    ) -> RunId {
        let id = self.effects.ids.run();
        recorder.for_new_run(&id, agent).record(EventKind::RunQueued(queued));
        self.start(&id, work);
        id
    }

    /// Starts a run that is in the queue.
    fn start(&mut self, id: &RunId, work: Work) {
        let Some(run) = self.journal.read(|state| state.ui.run(id).cloned()) else { return };
        let recorder = self.recorder().for_run(&run);
        recorder.record(EventKind::RunStarted {});
        let settings = self.settings.clone();
        let agent = Agent::new(
            &run,
            recorder.clone(),
            settings,
            self.effects.clone(),
            self.services.clone(),
        );
        self.live.push(LiveRun {
            id: run.id,
            kind: run.kind,
            may_send_message: false,
            recorder,
            cancel: agent.cancel.clone(),
            let_go: None,
            task: self.work.spawn(work.begin(agent)),
        });
    }

    pub(super) async fn work_ended(&mut self, joined: Result<(task::Id, Ended), JoinError>) {
        let (task, ended) = match joined {
            Ok(finished) => finished,
            Err(error) => (error.id(), Err(RunError::Panic(error).into())),
        };
        // A run that was abandoned has been ended already.
        if let Some(index) = self.live.iter().position(|live| live.task.id() == task) {
            self.end(index, ended).await;
        }
    }

    /// The run is shown as finished only once that is on disk.
    pub(super) async fn end(&mut self, index: usize, ended: Ended) {
        let run = self.live.remove(index);
        let (message, stop) = match ended {
            Ok(message) => (message, None),
            Err(stop) => (None, Some(stop)),
        };
        // A cancel ends a run in the midst of its own command.
        let outer = self.replies.serving();
        self.replies.serve_owner_of(&run.id);
        if let Some(Stop::Failed(failed)) = &stop {
            self.replies.fail(self.replies.serving(), failed.into());
        }
        let hold = self.journal.hold();
        end_run(&run.recorder, &run.id, stop);
        if run.kind == RunKind::Turn && self.switches.contains(&Switch::Profile) {
            self.report_timings(&run);
        }
        self.journal.save_state_if_due();
        self.commit().await;
        drop(hold);

        if let Some(input) = message
            && self.closing.is_none()
        {
            let recorder = run.recorder.without_run();
            if let Err(error) = self.submit(&recorder, input.into()).await {
                self.refuse(&recorder, &error);
            }
        }
        self.replies.serve(outer);
    }

    fn report_timings(&self, turn: &LiveRun) {
        let report = self.journal.read(|state| {
            let run = state.ui.run(&turn.id)?;
            let total = run.ended_at?.since(run.started_at?).as_millis() as u64;
            Some(Report::Timings { timing: run.timing, total })
        });
        if let Some(report) = report {
            turn.recorder.report(Level::Info, report);
        }
    }
}
