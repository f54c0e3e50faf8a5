//! Tool calls whose results come from the script.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::{Call, ToolSpec};
use praisonai_tools::{Action, Plan, Planning, Tool, Toolbox};
use praisonai_workspace::{Access, Effect, ToolError};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::stage::put;

#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlayedCall {
    tool: String,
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

struct Played {
    /// `None` for a tool that the simulation does not have, such as a server's.
    real: Option<Arc<dyn Tool>>,
    name: String,
    calls: Arc<Mutex<Vec<PlayedCall>>>,
}

/// The built-in tools, with these calls played back.
pub(crate) fn toolbox(calls: &[PlayedCall]) -> Toolbox {
    let (real, left) = (Toolbox::builtin(), Arc::new(Mutex::new(calls.to_vec())));
    let mut tools = real.clone();
    for call in calls {
        tools.add(Arc::new(Played {
            real: real.get(&call.tool).ok().cloned(),
            name: call.tool.clone(),
            calls: left.clone(),
        }));
    }
    tools
}

impl Tool for Played {
    fn name(&self) -> &str {
        &self.name
    }

    fn rule_name(&self) -> &str {
        self.real.as_ref().map_or(&self.name, |real| real.rule_name())
    }

    fn spec(&self) -> ToolSpec {
        let unknown = || ToolSpec {
            name: self.name.clone(),
            description: String::new(),
            parameters: serde_json::json!({"type": "object"}),
        };
        self.real.as_ref().map_or_else(unknown, |real| real.spec())
    }

    fn effect(&self) -> Effect {
        self.real.as_ref().map_or(Effect::Read, |real| real.effect())
    }

    /// A command still needs the leave that it would need to run. Any other played call needs none.
    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError> {
        let real = || {
            self.real
                .as_ref()
                .ok_or("the script has no result for this call")?
                .plan(arguments, planning)
        };
        let (name, given, calls) = (self.name.clone(), arguments.clone(), self.calls.clone());
        let is_it = move |call: &PlayedCall| call.tool == name && call.arguments == given;
        let Some(call) = calls.lock().iter().find(|call| is_it(call)).cloned() else {
            return real();
        };
        let is_judged = self.effect() == Effect::Execute && call.outcome != Some(Outcome::Denied);
        let (access, preview) = if is_judged && let Ok(plan) = real() {
            (plan.access, plan.preview)
        } else {
            let mut place = planning.workspace.locate(".")?;
            place.shown = Call { arguments: arguments.clone(), ..Default::default() }.subject();
            (Access::Read(place), Preview::None)
        };
        let root = planning.workspace.root().to_owned();
        let action: Action = Box::new(move |running| {
            let mut left = calls.lock();
            let call = left.iter().position(is_it).map_or(call, |index| left.remove(index));
            async move {
                call.files
                    .iter()
                    .try_for_each(|(path, content)| put(&root, path, content.as_deref()))?;
                if call.outcome == Some(Outcome::Interrupted) {
                    running.cancel.cancelled().await;
                }
                Ok(ToolResult::new(
                    call.outcome.unwrap_or(Outcome::Ok),
                    call.content,
                    "played back",
                ))
            }
            .boxed()
        });
        Ok(Plan { access, preview, action })
    }
}
