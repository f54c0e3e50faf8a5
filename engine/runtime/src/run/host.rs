//! What tools may ask of the run that called them: tasks, sub-agents, skills and memory.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::event::RunKind;
use praisonai_state::ui::Task;
use praisonai_state::{EventKind, RunId, UnknownName};
use praisonai_tools::{Host, Skill, TaskReport};
use praisonai_workspace::shell::{Ending, Job};
use praisonai_workspace::{Running, ToolError};

use super::{Agent, Delegation, Stop, specialist};
use crate::extensions::{Piece, memory};
use crate::supervisor::{Spawn, Work};

const MAX_TASKS: usize = 5;

impl Host for Agent {
    fn start_shell_task(&self, job: Job) -> BoxFuture<'_, Result<RunId, ToolError>> {
        let command = job.command.clone();
        let work: Work =
            Box::new(|task| async move { task.run_shell_task(job).await.map(|()| None) }.boxed());
        self.start_task("Shell".to_owned(), command, work).boxed()
    }

    fn sub_agent_name(&self, kind: &str) -> Result<String, ToolError> {
        Ok(specialist(kind, "")?.agent)
    }

    fn start_sub_agent(&self, kind: &str, task: &str) -> BoxFuture<'_, Result<RunId, ToolError>> {
        let delegation = self.delegation_to(kind, task);
        Box::pin(async move {
            let Delegation { agent, task, brief, tools, .. } = delegation?;
            let known_tools = self.effects.tools.clone();
            let work = |mut sub_agent: Agent| async move {
                sub_agent.brief = brief;
                sub_agent.offered = tools;
                sub_agent.effects.tools = known_tools;
                sub_agent.answer().await.map(|_| None)
            };
            self.start_task(agent, task, Box::new(|sub_agent| work(sub_agent).boxed())).await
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
                Err(Stop::Cancelled) => Ok(None),
                Err(Stop::Failed(failed)) => Err(failed.error.into()),
            }
        })
    }

    fn task(&self, id: &str) -> Result<TaskReport, ToolError> {
        let run = self.journal.read(|state| state.ui.task(id).cloned());
        let run = run.map_err(|error| error.to_string())?;
        let Task { id, status, seconds, name, .. } = Task::of(&run, self.effects.clock.now());
        let output = run.output().to_string();
        let error = run.error.unwrap_or_default();
        let details = format!("{id}  {status}  {seconds}s  {name}\n{}\n{error}", output.trim_end());
        Ok(TaskReport { id, status: status.to_string(), details: details.trim_end().to_owned() })
    }

    fn cancel_task(&self, id: &RunId) -> bool {
        self.spawns.send(Spawn::Cancel(id.clone())).is_ok()
    }

    fn skill(&self, name: &str) -> Result<Skill, ToolError> {
        let skills = self.effects.extensions.skills();
        let Some((_, template)) = skills.iter().find(|(skill, _)| skill == name) else {
            let names = skills.iter().map(|(skill, _)| skill);
            return Err(UnknownName::new("skill", name, names).to_string().into());
        };
        let mut instructions = String::new();
        for piece in template
            .expand("", self.journal.session_id.as_str())
            .map_err(|error| error.to_string())?
        {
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
        memory::add(file, fact)
            .map_err(|error| format!("the memory cannot be written: {error}").into())
    }
}

impl Agent {
    fn delegation_to(&self, kind: &str, task: &str) -> Result<Delegation, ToolError> {
        Ok(self.delegation(&specialist(kind, task)?)?)
    }

    /// Has the supervisor start a task that outlives this turn.
    async fn start_task(
        &self,
        agent: String,
        task: String,
        work: Work,
    ) -> Result<RunId, ToolError> {
        let running = self
            .journal
            .read(|state| state.ui.running.iter().filter(|run| run.kind == RunKind::Task).count());
        if running >= MAX_TASKS {
            return Err(format!(
                "{MAX_TASKS} background tasks are running already. Cancel one first"
            )
            .into());
        }
        let (started, id) = tokio::sync::oneshot::channel();
        self.spawns
            .send(Spawn::Start { agent, task, work, started })
            .map_err(|_| "the engine is ending")?;
        id.await.map_err(|_| "the engine is ending".into())
    }

    /// The work of a task that runs one command.
    async fn run_shell_task(&self, job: Job) -> Result<(), Stop> {
        let agent = self.clone();
        let running = Running {
            cancel: self.cancel.clone(),
            show: Arc::new(move |content| agent.record(EventKind::TaskOutput { content })),
        };
        let timeout = job.timeout;
        let finished = self.effects.workspace.shell.run_in_background(job, running).await;
        let finished = finished.map_err(|error| error.to_string())?;
        self.record(EventKind::TaskOutput { content: finished.output });
        match finished.ending {
            Ending::Exit(0) => Ok(()),
            Ending::Cancelled => Err(Stop::Cancelled),
            ending => Err(ending.describe(timeout).into()),
        }
    }
}
