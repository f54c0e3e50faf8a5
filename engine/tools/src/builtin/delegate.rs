//! `delegate`: hands a task to a sub-agent.

use std::sync::Arc;

use praisonai_state::event::{Preview, ToolResult};
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::execute_command::started;
use crate::{Condition, DeclaredTool, Host, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// code, research, review, docs, or one of the user's agents
    agent: String,
    task: String,
    /// Give a task id at once
    #[serde(default)]
    background: bool,
}

pub(super) fn tool() -> DeclaredTool {
    let description =
        "Hand a self-contained task to a sub-agent with a fresh context. Gives its summary.";
    // It counts as a read because each of the sub-agent's own calls needs its own permission.
    DeclaredTool::with_host("delegate", description, Effect::Read, plan)
        .offered_when(Condition::Autonomy)
        .main_agent_only()
        .with_own_globs()
}

fn plan(arguments: Arguments, _: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    let Arguments { agent, task, background } = arguments;
    let agent = host.sub_agent_name(&agent)?;
    let access = Access::Other(format!("{agent}: {task}"));
    Ok(Plan::asynchronous(access, Preview::None, move |_| async move {
        if background {
            return Ok(started(host.start_sub_agent(&agent, &task).await?));
        }
        match host.run_sub_agent(&agent, &task).await? {
            Some(summary) => Ok(ToolResult::ok(summary, "reported")),
            None => Ok(ToolResult::interrupted()),
        }
    }))
}
