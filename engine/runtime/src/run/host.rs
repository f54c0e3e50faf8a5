//! What tools may ask of the run that called them: tasks, sub-agents, skills and memory.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::event::{Purpose, RunKind, ToolResult};
use praisonai_state::ui::Task;
use praisonai_state::{CallId, Entry, EventKind, Item, RunId, State, UnknownName};
use praisonai_tools::{Host, Skill, TaskReport};
use praisonai_workspace::shell::{Ending, Job, Leftovers};
use praisonai_workspace::{Access, Running, ToolError};
use tokio::sync::oneshot;

use super::{Agent, Delegation, NewTask, RunError, TaskRequest, Work, specialist};
use crate::extensions::{Piece, memory};

const MAX_TASKS: usize = 5;
/// The agent's name in the events of a task that is a command.
pub(super) const SHELL_AGENT: &str = "Shell";

/// The model is the only reader of a tool's error, so its words are all that is kept.
fn for_model(error: impl std::error::Error) -> ToolError {
    error.to_string().into()
}

impl Host for Agent {
    fn start_shell_task(&self, job: Job) -> BoxFuture<'_, Result<RunId, ToolError>> {
        let task = NewTask {
            agent: SHELL_AGENT.to_owned(),
            purpose: Purpose::Shell,
            task: job.command.clone(),
            turn: self.turn(),
            work: Work::new(|agent| agent.run_shell_task(job)),
            let_go: None,
        };
        self.start_task(task).boxed()
    }

    fn sub_agent_name(&self, kind: &str) -> Result<String, ToolError> {
        Ok(specialist(kind, "").map_err(for_model)?.agent)
    }

    fn start_sub_agent(&self, kind: &str, task: &str) -> BoxFuture<'_, Result<RunId, ToolError>> {
        let delegation = self.delegation_to(kind, task);
        Box::pin(async move {
            let Delegation { agent, purpose, profile, tools, task } = delegation?;
            // These know the servers' tools, which rules may name.
            let effects = self.effects.clone();
            let work = Work::new(|started| async move {
                let sub_agent = Self { profile, tools, effects, ..started };
                sub_agent.answer().await.map(drop)
            });
            self.start_task(NewTask { agent, purpose, task, turn: self.turn(), work, let_go: None })
                .await
        })
    }

    fn run_sub_agent(
        &self,
        kind: &str,
        task: &str,
    ) -> BoxFuture<'_, Result<Option<String>, ToolError>> {
        let delegation = self.delegation_to(kind, task);
        Box::pin(async move {
            match self.delegate(delegation?).await {
                Ok(summary) => Ok(Some(summary)),
                Err(RunError::Cancelled) => Ok(None),
                Err(error) => Err(for_model(error)),
            }
        })
    }

    fn task(&self, id: &str) -> Result<TaskReport, ToolError> {
        let run = self.state(|state| state.ui.task(id).cloned()).map_err(for_model)?;
        let Task { id, status, seconds, name, .. } = Task::of(&run, self.effects.clock.now());
        let output = run.output().to_string();
        let error = run.error.unwrap_or_default();
        let details = format!("{id}  {status}  {seconds}s  {name}\n{}\n{error}", output.trim_end());
        Ok(TaskReport {
            id,
            is_running: run.ended_at.is_none(),
            status: status.to_string(),
            details: details.trim_end().to_owned(),
        })
    }

    fn cancel_task(&self, id: &RunId) -> bool {
        self.services.task_requests.send(TaskRequest::Cancel(id.clone())).is_ok()
    }

    fn skill(&self, name: &str) -> Result<Skill, ToolError> {
        let skills = self.effects.extensions.skills();
        let Some((_, template)) = skills.iter().find(|(skill, _)| skill == name) else {
            let names = skills.iter().map(|(skill, _)| skill);
            return Err(for_model(UnknownName::new("skill", name, names)));
        };
        let session = self.recorder.journal.session_id.as_str();
        let mut instructions = String::new();
        for piece in template.expand("", session).map_err(for_model)? {
            match piece {
                Piece::Text(text) => instructions += &text,
                // The model must not run a command by loading a skill.
                Piece::Shell(command) => instructions += &format!("(the output of `{command}`)"),
            }
        }
        let folder = template.folder.clone().ok_or("the skill's folder is gone")?;
        Ok(Skill { instructions, folder, in_project: template.in_project })
    }

    fn remember(&self, fact: &str) -> Result<(), ToolError> {
        let file = self.effects.extensions.memory.as_ref().ok_or("memory is off")?;
        memory::add(file, &self.effects.secrets.redact(fact))
            .map_err(|error| format!("the memory cannot be written: {error}").into())
    }

    fn all_that_was_said(&self) -> Result<Vec<Item>, ToolError> {
        // All that came before a call is in the log by the time that it runs.
        let log = self.effects.store.read(&self.recorder.journal.session_id).map_err(for_model)?;
        let mut state = State::default();
        for event in log.events(0) {
            state.apply_uncut(&event.map_err(for_model)?);
        }
        Ok(state.conversation(&self.run).entries().iter().flat_map(Entry::items).collect())
    }
}

impl Agent {
    fn delegation_to(&self, kind: &str, task: &str) -> Result<Delegation, ToolError> {
        let assignment = specialist(kind, task).map_err(for_model)?;
        self.delegation(assignment).map_err(for_model)
    }

    /// Has the supervisor start a task that outlives this turn.
    async fn start_task(&self, task: NewTask) -> Result<RunId, ToolError> {
        let running = self
            .state(|state| state.ui.running.iter().filter(|run| run.kind == RunKind::Task).count());
        if running >= MAX_TASKS {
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

    /// The work of a task that runs one command.
    async fn run_shell_task(self, job: Job) -> Result<(), RunError> {
        let recorder = self.recorder.clone();
        let running = Running {
            cancel: self.cancel.clone(),
            show: Arc::new(move |content| recorder.record(EventKind::TaskOutput { content })),
            ..Running::default()
        };
        let timeout = job.timeout;
        // The call that started the task is over, so the task's id stands for one.
        let call = CallId::new(self.run.as_str());
        let mut checkpointed = None;
        if self.effects.workspace.checkpoints.is_some() {
            checkpointed = self.checkpoint(&call, &Access::Other(job.command.clone())).await;
        }
        let finished = self.effects.workspace.shell.run_in_background(job, running).await;
        if let Some(checkpointed) = checkpointed {
            // Nothing that a background command starts outlives it.
            let none = Leftovers::default();
            self.record_changes(&call, checkpointed, ToolResult::ok("", ""), &none).await;
        }
        let finished = finished?;
        let content = finished.output + &praisonai_workspace::sandbox::explain(&finished.blocked);
        self.recorder.record(EventKind::TaskOutput { content });
        match finished.ending {
            Ending::Exit(0) => Ok(()),
            Ending::Cancelled => Err(RunError::Cancelled),
            ending => Err(RunError::ShellEnded { ending, timeout }),
        }
    }
}
