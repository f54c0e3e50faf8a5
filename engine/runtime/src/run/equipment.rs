//! The tools that need the engine itself: skills, memory, the to-do list, delegation and background tasks.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::event::{Level, Preview, RunKind, Switch, ToolResult};
use praisonai_state::words::{counted, unknown_name};
use praisonai_state::{EventKind, ToolSpec};
use praisonai_workspace::shell::{Ending, Job};
use praisonai_workspace::{
    Access, Arguments, Effect, Parameter, Plan, Planning, Running, Tool, ToolError, Type,
    write_private,
};
use serde_json::{Map, Value};

use super::{Agent, Stop, specialist, unless_cancelled};
use crate::extensions::{Expansion, Piece};
use crate::supervisor::{Spawn, Work};

const MAX_TASKS: usize = 5;
const TASK_BYTES: usize = 24_000;

type Done = BoxFuture<'static, Result<ToolResult, ToolError>>;

#[derive(Clone, Copy)]
struct Spec {
    name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    plan: fn(Agent, &Arguments, &Planning) -> Result<Plan, ToolError>,
}

const SPECS: &[Spec] = &[
    Spec {
        name: "todo",
        description: "Show the user your checklist for a long task, and again as it changes.",
        parameters: &[Parameter::required("list", "One item a line, as `[ ] a` or `[x] b`")],
        plan: todo,
    },
    Spec {
        name: "run_in_background",
        description: "Start a command that keeps running, such as a server. Gives a task id.",
        parameters: &[Parameter::required("command", "")],
        plan: background,
    },
    Spec {
        name: "task_output",
        description: "A background task's state and latest output.",
        parameters: &[
            Parameter::required("id", ""),
            Parameter::optional("cancel", Type::Flag, "Also stop it"),
        ],
        plan: task_output,
    },
    Spec {
        name: "load_skill",
        description: "Get a skill's instructions, or another of its files.",
        parameters: &[
            Parameter::required("name", ""),
            Parameter::optional("path", Type::Text, "In the skill's folder"),
        ],
        plan: load_skill,
    },
    Spec {
        name: "remember",
        description: "Keep a fact for later sessions. Only when the user asks you to.",
        parameters: &[Parameter::required("fact", "")],
        plan: remember,
    },
    Spec {
        name: "delegate",
        description: "Hand a self-contained task to a sub-agent with a fresh context. Gives its summary.",
        parameters: &[
            Parameter::required("agent", "code, research, review or docs"),
            Parameter::required("task", ""),
            Parameter::optional("background", Type::Flag, "Give a task id at once"),
        ],
        plan: delegate,
    },
];

struct Bound(Spec, Agent);

impl Tool for Bound {
    fn name(&self) -> &str {
        self.0.name
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.0.name.to_owned(),
            description: self.0.description.to_owned(),
            parameters: Parameter::schema(self.0.parameters),
        }
    }

    /// A sub-agent's own calls are judged one by one.
    fn effect(&self) -> Effect {
        if self.0.name == "run_in_background" { Effect::Execute } else { Effect::Read }
    }

    fn rule_name(&self) -> &str {
        if self.effect() == Effect::Execute { "execute_command" } else { self.0.name }
    }

    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError> {
        (self.0.plan)(self.1.clone(), &Arguments::check(arguments, self.0.parameters)?, planning)
    }
}

impl Agent {
    /// A turn's agent with all that it may use. Its sub-agents inherit the servers' tools, and none of the others.
    pub(super) async fn equipped(&self) -> Result<Self, Stop> {
        let (mut agent, extensions) = (self.clone(), self.effects.extensions.clone());
        unless_cancelled(&self.cancel, extensions.mcp.settle()).await?;
        if extensions.offers.is_none() {
            return Ok(agent);
        }
        extensions
            .mcp
            .tools()
            .into_iter()
            .filter(|tool| extensions.offers(tool.name()) && !self.settings.read_only)
            .for_each(|tool| agent.effects.tools.add(tool));
        let looked_in = extensions.clone();
        let has_skills =
            self.in_workspace(move |workspace| !looked_in.skills(workspace).is_empty()).await;
        extensions
            .take_problems()
            .into_iter()
            .for_each(|problem| self.notify(Level::Warning, problem));
        let (bare, autonomous) = (
            agent.clone(),
            self.journal.read(|state| state.ui.switches.contains(&Switch::Autonomy)),
        );
        let runs = bare.effects.tools.get("execute_command").is_ok();
        let applies = |spec: &&Spec| match spec.name {
            "run_in_background" => runs,
            "task_output" => runs || autonomous,
            "load_skill" => has_skills,
            "remember" => extensions.memory.is_some(),
            "delegate" => autonomous,
            _ => true,
        };
        SPECS
            .iter()
            .filter(applies)
            .filter(|spec| extensions.offers(spec.name))
            .for_each(|spec| agent.effects.tools.add(Arc::new(Bound(*spec, bare.clone()))));
        Ok(agent)
    }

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

fn harmless(
    target: &str,
    work: impl Future<Output = Result<ToolResult, ToolError>> + Send + 'static,
) -> Result<Plan, ToolError> {
    Ok(Plan {
        access: Access::Other(target.to_owned()),
        preview: Preview::None,
        action: Box::new(|_| -> Done { work.boxed() }),
    })
}

fn todo(agent: Agent, arguments: &Arguments, _: &Planning) -> Result<Plan, ToolError> {
    let list = arguments.text("list").to_owned();
    harmless("", async move {
        let items: Vec<_> = list
            .lines()
            .map(|line| {
                line.trim_start_matches(['-', '*', ' '])
                    .replacen("[ ]", "☐", 1)
                    .replacen("[x]", "☑", 1)
            })
            .filter(|line| !line.is_empty())
            .collect();
        agent.notify(Level::Info, items.join("\n"));
        Ok(ToolResult::ok(
            "Shown.",
            format!(
                "{} of {} done",
                items.iter().filter(|item| item.starts_with('☑')).count(),
                items.len()
            ),
        ))
    })
}

fn background(agent: Agent, arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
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
    let (access, preview) = (
        Access::Command { command: command.clone(), cwd, unsandboxed: false },
        Preview::Command { command: command.clone(), cwd: None },
    );
    Ok(Plan {
        access,
        preview,
        action: Box::new(|_| {
            async move { agent.spawn("Shell", command, Box::new(|task| work(task).boxed())).await }
                .boxed()
        }),
    })
}

fn task_output(agent: Agent, arguments: &Arguments, _: &Planning) -> Result<Plan, ToolError> {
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

fn load_skill(agent: Agent, arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let (skills, name, path) = (
        agent.effects.extensions.skills(&planning.workspace),
        arguments.text("name"),
        arguments.text("path"),
    );
    let names: Vec<_> = skills.iter().map(|(skill, _)| skill.name.as_str()).collect();
    let (_, skill) = skills
        .iter()
        .find(|(skill, _)| skill.name == name)
        .ok_or_else(|| unknown_name("skill", name, &names))?;
    let folder = skill
        .folder
        .as_ref()
        .and_then(|folder| folder.canonicalize().ok())
        .ok_or("the skill's folder is gone")?;
    let content = if path.is_empty() {
        let text = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Shell(command) => format!("(the output of `{command}`)"),
        };
        let body: String = Expansion::of(skill, "", agent.journal.session_id.as_str())?
            .pieces
            .into_iter()
            .map(text)
            .collect();
        format!("{body}\n\n[The skill's files are in {}.]", folder.display())
    } else {
        let place = planning.workspace.locate(&folder.join(path).to_string_lossy())?;
        let is_own = place.real.starts_with(&folder)
            && !(skill.in_project && planning.policy.hides(&place))
            && place.real.metadata().is_ok_and(|file| file.is_file() && file.len() <= 100_000);
        is_own
            .then(|| std::fs::read_to_string(&place.real).ok())
            .flatten()
            .ok_or_else(|| format!("the skill has no text file {path} of up to 100 KB"))?
    };
    harmless(
        name,
        async move { Ok(ToolResult::ok(&content, counted(content.lines().count(), "line"))) },
    )
}

fn remember(agent: Agent, arguments: &Arguments, _: &Planning) -> Result<Plan, ToolError> {
    let (fact, file) = (
        arguments.text("fact").replace('\n', " "),
        agent.effects.extensions.memory.clone().ok_or("memory is off")?,
    );
    Ok(Plan::blocking(Access::Other(fact.clone()), Preview::None, move |_| {
        let open = || std::fs::OpenOptions::new().append(true).open(&file);
        let file = open().or_else(|error| {
            if file.exists() { Err(error) } else { write_private(&file, b"").and_then(|()| open()) }
        });
        file.and_then(|mut file| {
            std::io::Write::write_all(&mut file, format!("- {fact}\n").as_bytes())
        })
        .map_err(|error| format!("the memory cannot be written: {error}"))?;
        Ok(ToolResult::ok("Kept.", "kept"))
    }))
}

fn delegate(agent: Agent, arguments: &Arguments, _: &Planning) -> Result<Plan, ToolError> {
    let (delegation, apart) = (
        agent.delegation(&specialist(arguments.text("agent"), arguments.text("task"))?)?,
        arguments.flag("background"),
    );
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

/// The names of the tools that need the engine itself.
pub fn agent_tools<'a>() -> impl Iterator<Item = &'a str> {
    SPECS.iter().map(|spec| spec.name)
}
