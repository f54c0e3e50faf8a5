//! The tools that need the engine itself, and which of them a turn is given.

mod knowledge;
mod tasks;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::ToolSpec;
use praisonai_state::event::{Level, Preview, Switch, ToolResult};
use praisonai_tools::{Arguments, Parameter, Plan, Planning, Tool, Toolbox, Type};
use praisonai_workspace::{Access, Effect, ToolError, blocking};
use serde_json::{Map, Value};

use self::knowledge::{load_skill, remember};
use self::tasks::{background, delegate, task_output};
use super::{Agent, Stop, unless_cancelled};
use crate::{Effects, Settings};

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
        let extensions = &self.effects.extensions;
        unless_cancelled(&self.cancel, extensions.mcp.settle()).await?;
        let mut agent = self.clone();
        if extensions.offers.is_none() {
            return Ok(agent);
        }
        agent.effects.tools = with_servers(&self.effects, &self.settings);
        let bare = agent.clone();
        let autonomous = self.journal.read(|state| state.ui.switches.contains(&Switch::Autonomy));
        let effects = self.effects.clone();
        for spec in blocking(move || applicable(&effects, autonomous)).await {
            agent.effects.tools.add(Arc::new(Bound(spec, bare.clone())));
        }
        self.report_problems();
        Ok(agent)
    }

    /// Names each of the user's files and servers that was skipped, once.
    pub(super) fn report_problems(&self) {
        for problem in self.effects.extensions.take_problems() {
            self.notify(Level::Warning, problem);
        }
    }
}

fn with_servers(effects: &Effects, settings: &Settings) -> Toolbox {
    let (mut tools, extensions) = (effects.tools.clone(), &effects.extensions);
    for tool in extensions.mcp.tools() {
        if extensions.offers(tool.name()) && !settings.read_only {
            tools.add(tool);
        }
    }
    tools
}

/// May read the skills' files.
fn applicable(effects: &Effects, autonomous: bool) -> Vec<Spec> {
    let (extensions, runs) = (&effects.extensions, effects.tools.get("execute_command").is_ok());
    let applies = |spec: &Spec| match spec.name {
        "run_in_background" => runs,
        "task_output" => runs || autonomous,
        "load_skill" => !extensions.skills().is_empty(),
        "remember" => extensions.memory.is_some(),
        "delegate" => autonomous,
        _ => true,
    };
    SPECS.iter().copied().filter(|spec| extensions.offers(spec.name) && applies(spec)).collect()
}

/// The names of all the tools that the next turn will have.
pub(crate) fn offered(effects: &Effects, settings: &Settings, autonomous: bool) -> Vec<String> {
    let (tools, own) = (with_servers(effects, settings), applicable(effects, autonomous));
    let names = tools.iter().map(|tool| tool.name()).chain(own.iter().map(|spec| spec.name));
    names.map(str::to_owned).collect()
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

/// The names of the tools that need the engine itself.
pub fn agent_tools<'a>() -> impl Iterator<Item = &'a str> {
    SPECS.iter().map(|spec| spec.name)
}
