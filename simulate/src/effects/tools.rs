//! Tool calls whose results come from the script.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::{Call, ToolSpec};
use praisonai_tools::{
    Action, Condition, Host, Plan, Planning, Relation, Tool, Toolbox, Traits, mcp, patch,
};
use praisonai_workspace::permissions::{Rule, Rules, Verdict};
use praisonai_workspace::{Access, Effect, Extent, ResolvedPath, Running, ToolError};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::files::set_file;

const NO_RESULT: &str = "the script has no result for this call";

/// A tool call that is played back once, and not run.
#[derive(Clone, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayedCall {
    /// The tool's name.
    tool: String,
    /// The arguments, which must be exactly those that the model gives.
    #[serde(default)]
    arguments: Map<String, Value>,
    /// How many equal calls really run before this one is played back.
    #[serde(default)]
    skip: usize,
    /// What the model is told.
    #[serde(default)]
    content: String,
    /// Default: `ok`. An `interrupted` call goes on until it is cancelled.
    outcome: Option<Outcome>,
    /// The status with which its command exited.
    exit_code: Option<i32>,
    /// Whether it needs the permission that it would need to run. By default, only a command that
    /// is not run in the background does.
    needs_approval: Option<bool>,
    /// The deny rules that kept files from it. It is an error if one of them no longer holds.
    #[serde(default)]
    hidden_by: Vec<String>,
    /// What it leaves in the workspace. `null` deletes a file.
    #[serde(default)]
    files: BTreeMap<String, Option<String>>,
}

/// Stands in for a tool. It plays back the calls that the script has, and passes on the others.
struct ReplayedTool {
    spec: ToolSpec,
    /// Without it, calls are only played back. That is so for an MCP server's tool, for instance.
    real: Option<Arc<dyn Tool>>,
    /// The calls of all tools that have not been played back yet.
    remaining: Arc<Mutex<Vec<ReplayedCall>>>,
}

/// What a script says of tools that do not really run.
pub(crate) struct Playback {
    pub(crate) calls: Vec<ReplayedCall>,
    pub(crate) server_tools: Vec<ToolSpec>,
    /// The project's MCP servers. Without a project, any server's tool is on offer.
    pub(crate) servers: Option<Vec<String>>,
}

impl Playback {
    /// Puts a [`ReplayedTool`] in the place of each tool that the script names.
    pub(crate) fn apply_to(&self, real: &Toolbox) -> Toolbox {
        let remaining = Arc::new(Mutex::new(self.calls.clone()));
        let mut tools = real.clone();
        let described = self.server_tools.iter().map(|spec| &spec.name);
        for name in described.chain(self.calls.iter().map(|call| &call.tool)) {
            let mut real = real.get(name).ok().cloned();
            let spec = real.as_ref().map_or_else(|| self.spec_of(name), |real| real.spec());
            // Recordings of 0.1.0 have no answer for a background command or a server's tool, so no
            // rule may ask about one.
            let needs_approval = self.servers.is_some()
                || self.server_tools.iter().any(|spec| spec.name == *name)
                || self
                    .calls
                    .iter()
                    .any(|call| call.tool == *name && call.needs_approval.is_some());
            if !needs_approval && real.as_deref().is_some_and(acts_for_another) {
                real = None;
            } else if needs_approval && mcp::is_server_tool(name) {
                let has_server =
                    |servers: &Vec<String>| servers.iter().any(|it| mcp::is_tool_of(it, name));
                if !self.servers.as_ref().is_none_or(has_server) {
                    continue;
                }
                real = Some(Arc::new(ServerTool(spec.clone())));
            }
            tools.add(Arc::new(ReplayedTool { spec, real, remaining: remaining.clone() }));
        }
        tools
    }

    fn spec_of(&self, name: &str) -> ToolSpec {
        self.server_tools.iter().find(|spec| spec.name == name).cloned().unwrap_or_else(|| {
            ToolSpec {
                name: name.to_owned(),
                description: String::new(),
                parameters: serde_json::json!({"type": "object"}),
            }
        })
    }
}

/// A tool of a server that is not started. It needs the permission that the real one would.
struct ServerTool(ToolSpec);

impl Tool for ServerTool {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn spec(&self) -> ToolSpec {
        self.0.clone()
    }

    fn effect(&self) -> Effect {
        Effect::Execute
    }

    fn plan(&self, arguments: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        Ok(Plan::ready(mcp::access_of(arguments), ToolResult::error(NO_RESULT)))
    }
}

/// Whether an argument of a file tool names its file.
pub(crate) fn is_path(argument: &str) -> bool {
    argument.contains("path") || argument == "file"
}

pub(crate) fn path_argument(arguments: &Map<String, Value>) -> Option<&str> {
    arguments.iter().find(|(name, _)| is_path(name))?.1.as_str()
}

/// Whether a tool does another's work, as a background command does. The played calls of such a
/// tool come under permissions only if the script has `needs_approval` on one of them.
pub(crate) fn acts_for_another(tool: &dyn Tool) -> bool {
    matches!(tool.traits().relation, Some(Relation::ActsFor(_)))
}

impl Tool for ReplayedTool {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn rule_name(&self) -> &str {
        self.real.as_ref().map_or(self.name(), |real| real.rule_name())
    }

    /// The script says that the tool was called, so it is on offer without what it usually needs,
    /// such as autonomy or the skill that was loaded.
    fn traits(&self) -> Traits {
        let real = self.real.as_ref().map(|real| real.traits()).unwrap_or_default();
        Traits { condition: Condition::Always, ..real }
    }

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn effect(&self) -> Effect {
        self.real.as_ref().map_or(Effect::Read, |real| real.effect())
    }

    /// A task that was only played back is unknown to the host, though the calls did wait for it.
    fn waits(&self, arguments: &Map<String, Value>, host: &dyn Host) -> bool {
        let reads_task = matches!(
            self.real.as_ref().map(|real| real.traits().condition),
            Some(Condition::Beside(_))
        );
        reads_task || self.real.as_ref().is_some_and(|real| real.waits(arguments, host))
    }

    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError> {
        self.replay_plan(arguments, planning, None)
    }

    fn plan_with_host(
        &self,
        arguments: &Map<String, Value>,
        planning: &Planning,
        host: &Arc<dyn Host>,
    ) -> Result<Plan, ToolError> {
        self.replay_plan(arguments, planning, Some(host))
    }
}

impl ReplayedTool {
    fn replay_plan(
        &self,
        arguments: &Map<String, Value>,
        planning: &Planning,
        host: Option<&Arc<dyn Host>>,
    ) -> Result<Plan, ToolError> {
        let Some(call) = self.call_to_play(arguments) else {
            return self.real_plan(arguments, planning, host);
        };
        call.meet_rules(&planning.workspace.rules)?;
        let by_default = self.effect() == Effect::Execute && call.outcome != Some(Outcome::Denied);
        let needs_approval = call.needs_approval.unwrap_or(by_default);
        // What it changes must be in place before its checkpoint is taken.
        for path in call.files.keys() {
            planning.workspace.fetch(&planning.workspace.root().join(path), Extent::Entry);
        }
        let action = self.action(call, planning.workspace.root().to_owned());
        if needs_approval && let Some(plan) = patch::plan_unread(arguments, planning) {
            return Ok(Plan { action, ..plan });
        }
        if needs_approval && let Ok(plan) = self.real_plan(arguments, planning, host) {
            return Ok(Plan { action, ..plan });
        }
        let subject = Call { arguments: arguments.clone(), ..Call::default() }.subject();
        let workspace = &planning.workspace;
        let access = if needs_approval && self.traits().targets_one_file {
            // The real tool cannot plan without its file, but the rules go by the path alone.
            let path = path_argument(arguments).unwrap_or_default();
            let file =
                workspace.locate(path).unwrap_or_else(|_| workspace.resolved_path(path.into()));
            if self.effect().mutates() { Access::Write(file) } else { Access::Read(file) }
        } else {
            // Every mode allows a read of the workspace, and the path that is shown becomes the target.
            Access::Read(ResolvedPath { shown: subject, ..workspace.locate(".")? })
        };
        Ok(Plan { access, preview: Preview::None, action, acts_as: None })
    }

    /// The script's call that answers this one, unless this one is to run.
    fn call_to_play(&self, arguments: &Map<String, Value>) -> Option<ReplayedCall> {
        let mut remaining = self.remaining.lock();
        let call = remaining.iter_mut().find(|call| call.is_for(self.name(), arguments))?;
        if call.skip > 0 {
            call.skip -= 1;
            return None;
        }
        Some(call.clone())
    }

    fn real_plan(
        &self,
        arguments: &Map<String, Value>,
        planning: &Planning,
        host: Option<&Arc<dyn Host>>,
    ) -> Result<Plan, ToolError> {
        let real = self.real.as_ref().ok_or(NO_RESULT)?;
        match host {
            Some(host) => real.plan_with_host(arguments, planning, host),
            None => real.plan(arguments, planning),
        }
    }

    /// A call is used up only when it runs, because one that is refused may be made again. Two
    /// equal calls of one reply are planned together, so the choice between them is also made then.
    fn action(&self, planned: ReplayedCall, root: PathBuf) -> Action {
        let remaining = self.remaining.clone();
        Box::new(move |running| {
            let mut remaining = remaining.lock();
            let is_same = |call: &ReplayedCall| call.is_for(&planned.tool, &planned.arguments);
            let call = match remaining.iter().position(is_same) {
                Some(index) => remaining.remove(index),
                None => planned,
            };
            call.play(root, running).boxed()
        })
    }
}

impl ReplayedCall {
    fn is_for(&self, tool: &str, arguments: &Map<String, Value>) -> bool {
        self.tool == tool && self.arguments == *arguments
    }

    /// The recorded result is true only for as long as the rules that shaped it hold.
    fn meet_rules(&self, rules: &Rules) -> Result<(), ToolError> {
        for pattern in &self.hidden_by {
            let rule = Rule { pattern: pattern.clone(), action: Verdict::Deny };
            if !rules.all().is_ok_and(|all| all.contains(&rule)) {
                return Err(format!("the deny rule `{pattern}` no longer holds").into());
            }
            if let Some(observer) = &rules.observer {
                observer(&rule);
            }
        }
        Ok(())
    }

    async fn play(self, root: PathBuf, running: Running) -> Result<ToolResult, ToolError> {
        for (path, content) in &self.files {
            set_file(&root, path, content.as_deref()).map_err(|error| error.to_string())?;
        }
        let outcome = self.outcome.unwrap_or(Outcome::Ok);
        if outcome == Outcome::Interrupted {
            running.cancel.cancelled().await;
        }
        Ok(ToolResult {
            exit_code: self.exit_code,
            ..ToolResult::new(outcome, self.content, "played back")
        })
    }
}
