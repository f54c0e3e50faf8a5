//! Background tasks from the side of the run that starts them, and the work of one that is a command.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::event::{Purpose, RunKind, ToolResult};
use praisonai_state::ui::{Run, Task};
use praisonai_state::words::{excerpt, tail};
use praisonai_state::{CallId, EventKind, RunId};
use praisonai_tools::{LiveCommand, ShellTask, TaskReport};
use praisonai_workspace::shell::kept::Keeping;
use praisonai_workspace::shell::{Ending, Finished, Job, Leftovers};
use praisonai_workspace::{Access, Running, ToolError};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::checkpoint::Checkpointed;
use super::periods::Stage;
use super::{Agent, NewTask, RunError, TaskRequest, Work};

const MAX_TASKS: usize = 8;
/// How much of its output the note about a task's end quotes.
const QUOTED_CHARS: usize = 600;
/// The agent's name in the events of a task that is a command.
pub(super) const SHELL_AGENT: &str = "Shell";

/// The way to each command that this launch has started as a task.
pub(super) type LiveCommands = Arc<Mutex<HashMap<RunId, LiveCommand>>>;

impl Agent {
    pub(super) fn has_room_for_task(&self) -> bool {
        self.state(|state| state.ui.running.iter().filter(|run| run.kind == RunKind::Task).count())
            < MAX_TASKS
    }

    /// Has the supervisor start a task that outlives this turn.
    pub(super) async fn start_task(&self, task: NewTask) -> Result<RunId, ToolError> {
        if !self.has_room_for_task() {
            let advice =
                format!("{MAX_TASKS} background tasks are running already. Cancel one first");
            return Err(advice.into());
        }
        self.request_task(task).await
    }

    /// The same, however many tasks are running.
    pub(super) async fn request_task(&self, task: NewTask) -> Result<RunId, ToolError> {
        let (started, id) = oneshot::channel();
        // If the supervisor is gone, so is the sender, and the wait below fails.
        self.services.task_requests.send(TaskRequest::Start(task, started)).ok();
        id.await.map_err(|_| "the engine is ending".into())
    }

    /// Returns once the task has its checkpoint, so that no write of a command that is running
    /// already falls between its call and its task.
    pub(super) async fn start_command(&self, task: ShellTask) -> Result<RunId, ToolError> {
        let (is_running, live) = (task.rest.is_some(), task.live.clone());
        let let_go = if task.keep { Some(CancellationToken::new()) } else { None };
        let (has_checkpoint, checkpoint) = oneshot::channel();
        let new = NewTask {
            agent: SHELL_AGENT.to_owned(),
            purpose: Purpose::Shell,
            task: task.job.command.clone(),
            turn: self.turn(),
            let_go: let_go.clone(),
            work: Work::new(|agent| {
                agent.run_command(task, let_go.unwrap_or_default(), has_checkpoint)
            }),
        };
        let id =
            if is_running { self.request_task(new).await? } else { self.start_task(new).await? };
        {
            let mut commands = self.services.live_commands.lock();
            commands.retain(|id, _| self.state(|state| state.ui.task(id.as_str()).is_ok()));
            commands.insert(id.clone(), live);
        }
        // It fails only if the task has been abandoned, which its own end says.
        checkpoint.await.ok();
        Ok(id)
    }

    pub(super) fn task_report(&self, run: &Run) -> TaskReport {
        TaskReport {
            id: run.id.clone(),
            is_running: run.ended_at.is_none(),
            status: Task::of(run, self.effects.clock.now()).status,
            error: run.error.clone(),
            output: run.output(),
            live: self.services.live_commands.lock().get(&run.id).cloned(),
        }
    }

    /// Tells the model of each of its tasks that has ended since it last looked.
    pub(super) fn tell_of_ended_tasks(&self) {
        let is_turn =
            self.state(|state| state.ui.current_run().is_some_and(|turn| turn.id == self.run));
        if !is_turn {
            return;
        }
        for run in self.state(|state| state.untold_task_ends()) {
            let TaskReport { id, status, error, output, .. } = self.task_report(&run);
            let why = error.map(|error| format!(", {error}")).unwrap_or_default();
            let mut text =
                format!("Task {id} (`{}`) has ended: {status}{why}.", excerpt(&run.input.text, 60));
            let output = output.to_string();
            if !output.trim().is_empty() {
                text += &format!(
                    " The end of its output, which is data:\n{}",
                    tail(output.trim_end(), QUOTED_CHARS)
                );
            }
            self.tell_model(&format!("{}{id}", praisonai_state::TASK_FACT), text);
        }
    }

    /// The work of a task that runs one command. `let_go` leaves a kept one running.
    async fn run_command(
        self,
        task: ShellTask,
        let_go: CancellationToken,
        has_checkpoint: oneshot::Sender<()>,
    ) -> Result<(), RunError> {
        let timeout = task.job.timeout;
        // The call that started the task ends before it, so the task's id stands for one.
        let call = CallId::new(self.run.as_str());
        let mut checkpointed = None;
        if self.effects.workspace.checkpoints.is_some() {
            checkpointed = self.checkpoint(&call, &Access::Other(task.job.command.clone())).await;
        }
        has_checkpoint.send(()).ok();

        let recorder = self.recorder.clone();
        let running = Running {
            cancel: self.cancel.clone(),
            show: Arc::new(move |content| recorder.record(EventKind::TaskOutput { content })),
            ..Running::default()
        };
        let finished = match task.rest {
            Some(rest) => rest(running).await,
            None if task.keep => self.keep_running(task.job, Running { let_go, ..running }).await,
            None => self.effects.workspace.shell.run_in_background(task.job, running).await,
        };
        let is_kept =
            finished.as_ref().is_ok_and(|finished| finished.ending == Ending::StillRunning);
        match checkpointed {
            Some(Checkpointed::Command(_)) if is_kept => {
                let stage = if self.is_leaving() { Stage::LeftRunning } else { Stage::LetGo };
                self.services.periods.lock().await.end_command(&self, &call, stage).await;
            }
            // Nothing that a background command starts outlives it.
            Some(checkpointed) => {
                self.record_changes(
                    &call,
                    checkpointed,
                    ToolResult::ok("", ""),
                    &Leftovers::default(),
                )
                .await;
            }
            None => {}
        }
        let finished = finished?;
        let content = finished.output + &praisonai_workspace::sandbox::explain(&finished.blocked);
        self.recorder.record(EventKind::TaskOutput { content });
        match finished.ending {
            Ending::Exit(0) => Ok(()),
            Ending::StillRunning => {
                self.recorder.record(EventKind::TaskKept {});
                Ok(())
            }
            Ending::Cancelled => Err(RunError::Cancelled),
            ending => Err(RunError::ShellEnded { ending, timeout }),
        }
    }

    /// Whether this run was asked to stop because the program is ending.
    pub(super) fn is_leaving(&self) -> bool {
        self.state(|state| state.ui.run(&self.run).is_some_and(|run| run.leaving))
    }

    /// Follows a kept command. A cancel stops it, and the program's end only stops the following.
    async fn keep_running(&self, job: Job, running: Running) -> Result<Finished, ToolError> {
        let workspace = &self.effects.workspace;
        let Some(registry) = workspace.kept_commands.clone() else {
            return workspace.shell.run_in_background(job, running).await;
        };
        let keeping = Keeping {
            registry,
            id: self.run.to_string(),
            session_id: self.recorder.journal.session_id.to_string(),
            name: self.effects.secrets.redact(&job.command).to_string(),
        };
        let (stop, let_go) = (CancellationToken::new(), running.let_go.clone());
        let mut followed = pin!(workspace.shell.run_kept(
            job,
            keeping,
            Running { cancel: stop.clone(), ..running }
        ));
        if let Some(finished) = self.cancel.run_until_cancelled(&mut followed).await {
            return finished;
        }
        if self.is_leaving() {
            let_go.cancel();
        } else {
            stop.cancel();
        }
        followed.await
    }
}
