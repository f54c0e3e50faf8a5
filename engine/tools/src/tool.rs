//! What a tool is. A call is first planned, which changes nothing, then permitted, then applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::ToolSpec;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::unknown_name;
use praisonai_workspace::permissions::{GlobScope, KnownTools, Rule, RuleTarget, RuledTool};
use praisonai_workspace::{Access, Effect, Policy, Running, ToolError, blocking};
use serde_json::{Map, Value};

use crate::{Arguments, Parameter, Workspace, tools};

pub trait Tool: Send + Sync {
    fn name(&self) -> &str;
    fn spec(&self) -> ToolSpec;
    fn effect(&self) -> Effect;
    /// The name that rules know it by. Two names for one tool share their rules.
    fn rule_name(&self) -> &str {
        self.name()
    }
    /// Runs on a thread that may block.
    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError>;
}

/// What a tool knows while it plans.
#[derive(Clone)]
pub struct Planning {
    pub workspace: Arc<Workspace>,
    /// The hash of each file as the model last saw it.
    pub seen: Arc<BTreeMap<String, String>>,
    pub policy: Arc<Policy>,
}

pub type Action =
    Box<dyn FnOnce(Running) -> BoxFuture<'static, Result<ToolResult, ToolError>> + Send>;

pub struct Plan {
    pub access: Access,
    pub preview: Preview,
    pub action: Action,
}

impl Plan {
    /// A plan whose action runs on a thread that may block.
    pub fn blocking(
        access: Access,
        preview: Preview,
        action: impl FnOnce(Running) -> Result<ToolResult, ToolError> + Send + 'static,
    ) -> Self {
        Self { access, preview, action: Box::new(|running| blocking(|| action(running)).boxed()) }
    }
}

/// A built-in tool.
#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    /// The tool that this is another name for.
    pub(crate) twin_of: Option<&'static str>,
    pub(crate) description: &'static str,
    pub(crate) effect: Effect,
    pub(crate) parameters: &'static [Parameter],
    pub(crate) plan: fn(&Arguments, &Planning) -> Result<Plan, ToolError>,
}

impl Tool for Builtin {
    fn name(&self) -> &str {
        self.name
    }

    fn spec(&self) -> ToolSpec {
        let parameters = Parameter::schema(self.parameters);
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters,
        }
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn rule_name(&self) -> &str {
        self.twin_of.unwrap_or(self.name)
    }

    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError> {
        (self.plan)(&Arguments::check(arguments, self.parameters)?, planning)
    }
}

/// The tools that a model is offered.
#[derive(Clone, Default)]
pub struct Toolbox(Vec<Arc<dyn Tool>>);

impl Toolbox {
    pub fn builtin() -> Self {
        Self(tools::ALL.iter().map(|tool| Arc::new(*tool) as Arc<dyn Tool>).collect())
    }

    /// Adds a tool, in place of any with the same name.
    pub fn add(&mut self, tool: Arc<dyn Tool>) {
        self.0.retain(|other| other.name() != tool.name());
        self.0.push(tool);
    }

    /// The tools for which `keep` holds.
    pub fn only(&self, keep: impl Fn(&dyn Tool) -> bool) -> Self {
        Self(self.iter().filter(|tool| keep(tool.as_ref())).cloned().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Result<&Arc<dyn Tool>, ToolError> {
        self.iter().find(|tool| tool.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|tool| tool.name()).collect();
            unknown_name("tool", name, &names).into()
        })
    }
}

impl RuledTool for dyn Tool + '_ {
    /// `mcp__SERVER` and `mcp__SERVER__*` name all of a server's tools.
    fn answers_to(&self, name: &str) -> bool {
        let own = self.rule_name();
        let is_wider = match name.strip_suffix('*') {
            Some(start) => own.starts_with(start),
            None => name.matches("__").count() == 1 && own.starts_with(&format!("{name}__")),
        };
        name == own || (name.starts_with("mcp__") && is_wider)
    }

    fn effect(&self) -> Effect {
        Tool::effect(self)
    }
}

impl KnownTools for Toolbox {
    fn rule_targets(&self, name: &str) -> Vec<RuleTarget> {
        let target = match self.get(name) {
            Ok(tool) if !name.starts_with("mcp__") => RuleTarget {
                name: tool.rule_name().to_owned(),
                effect: tool.effect(),
                scope: GlobScope::SameEffect,
            },
            _ => RuleTarget {
                name: name.to_owned(),
                effect: Effect::Execute,
                scope: GlobScope::NamedTool,
            },
        };
        vec![target]
    }
}

impl Toolbox {
    /// Fails if the rule is malformed, or names neither a kind of access nor a tool.
    pub fn check_rule(&self, rule: &Rule) -> Result<(), String> {
        rule.check_syntax()?;
        match rule.tool_name() {
            Some(name) if !name.contains("__") && self.get(name).is_err() => {
                let mut names: Vec<_> = Rule::kinds().collect();
                names.extend(self.iter().map(|tool| tool.name()));
                Err(format!(
                    "{}. A rule looks like `command:git status *`",
                    unknown_name("tool", name, &names)
                ))
            }
            _ => Ok(()),
        }
    }
}
