//! Tool calls whose results come from the script.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::{Call, ToolSpec};
use praisonai_tools::{Action, Condition, Host, Plan, Planning, Relation, Tool, Toolbox, Traits};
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

/// Puts a [`ReplayedTool`] in the place of each tool that `calls` names.
pub(crate) fn with_replayed_calls(real: &Toolbox, calls: &[ReplayedCall]) -> Toolbox {
    let remaining = Arc::new(Mutex::new(calls.to_vec()));
    let mut tools = real.clone();
    for call in calls {
        let mut real = real.get(&call.tool).ok().cloned();
        let spec = match &real {
            Some(real) => real.spec(),
            None => ToolSpec {
                name: call.tool.clone(),
                description: String::new(),
                parameters: serde_json::json!({"type": "object"}),
            },
        };
        // Recordings of 0.1.0 have no answer for a background command, so no rule may ask about
        // one.
        let mentions_approval =
            calls.iter().any(|other| other.tool == call.tool && other.needs_approval.is_some());
        if !mentions_approval && real.as_deref().is_some_and(acts_for_another) {
            real = None;
        }
        tools.add(Arc::new(ReplayedTool { spec, real, remaining: remaining.clone() }));
    }
    tools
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
        let by_default = self.effect() == Effect::Execute && call.outcome != Some(Outcome::Denied);
        let needs_approval = call.needs_approval.unwrap_or(by_default);
        let action = self.action(call, planning.workspace.root().to_owned());
        if needs_approval && let Ok(plan) = self.real_plan(arguments, planning, host) {
            return Ok(Plan { action, ..plan });
        }
        // Every mode allows a read of the workspace, and the path that is shown becomes the target.
        let mut root = planning.workspace.locate(".")?;
        root.shown = Call { arguments: arguments.clone(), ..Call::default() }.subject();
        Ok(Plan { access: Access::Read(root), preview: Preview::None, action })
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
        let real = self.real.as_ref().ok_or("the script has no result for this call")?;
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
