//! Tool calls whose results come from the script.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::{Call, ToolSpec};
use praisonai_tools::{Action, Host, Plan, Planning, Tool, Toolbox, Traits};
use praisonai_workspace::{Access, Effect, Running, ToolError};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::files::set_file;

/// A tool call that is played back once, and not run.
#[derive(Clone, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplayedCall {
    /// The tool's name.
    tool: String,
    /// The arguments, which must be exactly those that the model gives.
    #[serde(default)]
    arguments: Map<String, Value>,
    /// What the model is told.
    #[serde(default)]
    content: String,
    /// Default: `ok`. An `interrupted` call goes on until it is cancelled.
    outcome: Option<Outcome>,
    /// What it leaves in the workspace. `null` deletes a file.
    #[serde(default)]
    files: BTreeMap<String, Option<String>>,
}

/// Stands in for a tool. It plays back the calls that the script has, and passes on the others.
struct ReplayedTool {
    name: String,
    /// This is `None` for a tool that the simulation does not have, such as an MCP server's.
    real: Option<Arc<dyn Tool>>,
    /// The calls of all tools that have not been played back yet.
    remaining: Arc<Mutex<Vec<ReplayedCall>>>,
}

/// Puts a [`ReplayedTool`] in the place of each tool that `calls` names.
pub(crate) fn with_replayed_calls(real: &Toolbox, calls: &[ReplayedCall]) -> Toolbox {
    let remaining = Arc::new(Mutex::new(calls.to_vec()));
    let mut tools = real.clone();
    for call in calls {
        tools.add(Arc::new(ReplayedTool {
            name: call.tool.clone(),
            real: real.get(&call.tool).ok().cloned(),
            remaining: remaining.clone(),
        }));
    }
    tools
}

impl Tool for ReplayedTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn rule_name(&self) -> &str {
        self.real.as_ref().map_or(&self.name, |real| real.rule_name())
    }

    fn traits(&self) -> Traits {
        self.real.as_ref().map(|real| real.traits()).unwrap_or_default()
    }

    fn spec(&self) -> ToolSpec {
        match &self.real {
            Some(real) => real.spec(),
            None => ToolSpec {
                name: self.name.clone(),
                description: String::new(),
                parameters: serde_json::json!({"type": "object"}),
            },
        }
    }

    fn effect(&self) -> Effect {
        self.real.as_ref().map_or(Effect::Read, |real| real.effect())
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
    /// A command still needs the permission that it would need to run. Other calls need none.
    fn replay_plan(
        &self,
        arguments: &Map<String, Value>,
        planning: &Planning,
        host: Option<&Arc<dyn Host>>,
    ) -> Result<Plan, ToolError> {
        let Some(call) = self.find(arguments) else {
            return self.real_plan(arguments, planning, host);
        };
        let needs_permission =
            self.effect() == Effect::Execute && call.outcome != Some(Outcome::Denied);
        let action = self.action(call, planning.workspace.root().to_owned());
        if needs_permission && let Ok(plan) = self.real_plan(arguments, planning, host) {
            return Ok(Plan { action, ..plan });
        }
        // Every mode allows a read of the workspace, and the path that is shown becomes the target.
        let mut root = planning.workspace.locate(".")?;
        root.shown = Call { arguments: arguments.clone(), ..Call::default() }.subject();
        Ok(Plan { access: Access::Read(root), preview: Preview::None, action })
    }

    fn find(&self, arguments: &Map<String, Value>) -> Option<ReplayedCall> {
        let remaining = self.remaining.lock();
        remaining.iter().find(|call| call.is_for(&self.name, arguments)).cloned()
    }

    fn real_plan(
        &self,
        arguments: &Map<String, Value>,
        planning: &Planning,
        host: Option<&Arc<dyn Host>>,
    ) -> Result<Plan, ToolError> {
        let real = self.real.as_ref().ok_or("the script has no result for this call")?;
        match host {
            Some(host) => real.plan_with_host(arguments, planning, host),
            None => real.plan(arguments, planning),
        }
    }

    /// A call is used up only when it runs, because one that is refused may be made again. Two equal
    /// calls of one reply are planned together, so the choice between them is also made then.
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

    async fn play(self, root: PathBuf, running: Running) -> Result<ToolResult, ToolError> {
        for (path, content) in &self.files {
            set_file(&root, path, content.as_deref()).map_err(|error| error.to_string())?;
        }
        let outcome = self.outcome.unwrap_or(Outcome::Ok);
        if outcome == Outcome::Interrupted {
            running.cancel.cancelled().await;
        }
        Ok(ToolResult::new(outcome, self.content, "played back"))
    }
}
