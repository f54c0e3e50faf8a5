//! The tools that start, read and stop background tasks and sub-agents.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use praisonai_state::EventKind;
use praisonai_state::event::{Preview, RunKind, ToolResult};
use praisonai_tools::{Arguments, Plan, Planning};
use praisonai_workspace::shell::{Ending, Job};
use praisonai_workspace::{Access, Running, ToolError};

use super::harmless;
use crate::run::{Agent, Stop, specialist};
use crate::supervisor::{Spawn, Work};

const MAX_TASKS: usize = 5;
const TASK_BYTES: usize = 24_000;

impl Agent {
    /// Has the supervisor start a task that outlives this turn.
    async fn spawn(&self, agent: &str, task: String, work: Work) -> Result<ToolResult, ToolError> {
        if self
            .journal
            .read(|state| state.ui.running.iter().filter(|run| run.kind == RunKind::Task).count())
            >= MAX_TASKS
        {
            return Err(format!(
                "{MAX_TASKS} background tasks are running already. Cancel one first"
            )
            .into());
        }
        let (started, id) = tokio::sync::oneshot::channel();
        self.spawns
            .send(Spawn::Start { agent: agent.to_owned(), task, work, started })
            .map_err(|_| "the engine is ending")?;
        let id = id.await.map_err(|_| "the engine is ending")?;
        Ok(ToolResult::ok(
            format!("Started task {id}. task_output shows how it is going."),
            format!("task {id}"),
        ))
    }
}

pub(super) fn background(
    agent: Agent,
    arguments: &Arguments,
    planning: &Planning,
) -> Result<Plan, ToolError> {
    let (command, cwd) = (arguments.text("command").to_owned(), planning.workspace.locate("")?);
    let sandbox = planning.policy.sandboxes().then(|| planning.workspace.writable());
    let job = Job {
        command: command.clone(),
        cwd: cwd.real.clone(),
        timeout: Duration::from_secs(30 * 86_400),
        sandbox,
        keep: TASK_BYTES,
    };
    let work = move |task: Agent| async move {
        let (shower, timeout) = (task.clone(), job.timeout);
        let running = Running {
            cancel: task.cancel.clone(),
            show: Arc::new(move |content| shower.record(EventKind::TaskOutput { content })),
        };
        // A server may leave its process group, but it keeps its environment.
        let mark = format!("PRAISONAI_TASK={}-{}", std::process::id(), task.author.run);
        let marked = Job { command: format!("export {mark}; {}", job.command), ..job };
        let finished = task.effects.workspace.shell.run(marked, running).await;
        praisonai_workspace::blocking(move || praisonai_workspace::shell::kill_marked(&mark)).await;
        let finished = finished.map_err(String::from)?;
        task.record(EventKind::TaskOutput { content: finished.output });
        match finished.ending {
            Ending::Exit(0) => Ok(None),
            Ending::Cancelled => Err(Stop::Cancelled),
            ending => Err(ending.describe(timeout).into()),
        }
    };
    let access = Access::Command { command: command.clone(), cwd, unsandboxed: false };
    let preview = Preview::Command { command: command.clone(), cwd: None };
    Ok(Plan {
        access,
        preview,
        action: Box::new(|_| {
            async move { agent.spawn("Shell", command, Box::new(|task| work(task).boxed())).await }
                .boxed()
        }),
    })
}

pub(super) fn task_output(
    agent: Agent,
    arguments: &Arguments,
    _: &Planning,
) -> Result<Plan, ToolError> {
    let (id, cancel) = (arguments.text("id").to_owned(), arguments.flag("cancel"));
    harmless(&id.clone(), async move {
        // A model tends to ask at once, before there is anything to tell.
        agent.cancel.run_until_cancelled(tokio::time::sleep(Duration::from_millis(500))).await;
        let task = agent.journal.read(|state| state.ui.task(&id).cloned())?;
        let stopping = if cancel && agent.spawns.send(Spawn::Cancel(task.id.clone())).is_ok() {
            "\nIt is being stopped."
        } else {
            ""
        };
        Ok(ToolResult::ok(
            task.task_report(agent.effects.clock.now()) + stopping,
            task.task_status(),
        ))
    })
}

pub(super) fn delegate(
    agent: Agent,
    arguments: &Arguments,
    _: &Planning,
) -> Result<Plan, ToolError> {
    let delegation =
        agent.delegation(&specialist(arguments.text("agent"), arguments.text("task"))?)?;
    let apart = arguments.flag("background");
    harmless(&format!("{}: {}", delegation.agent, delegation.task), async move {
        if apart {
            let work = |mut task: Agent| async move {
                (task.brief, task.effects.tools) = (delegation.brief, delegation.tools);
                task.answer().await.map(|_| None)
            };
            return agent
                .spawn(&delegation.agent, delegation.task, Box::new(|task| work(task).boxed()))
                .await;
        }
        match agent.delegate(delegation).await {
            Ok(summary) => Ok(ToolResult::ok(summary, "reported")),
            Err(Stop::Cancelled) => Ok(ToolResult::interrupted()),
            Err(Stop::Failed(failed)) => Err(failed.error.into()),
        }
    })
}
