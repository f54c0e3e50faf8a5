//! `task_output`: reads a background task, and can stop it.

use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::{Preview, ToolResult};
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Condition, DeclaredTool, Host, Plan, Planning};

/// A model tends to ask at once, before there is anything to tell.
const DELAY: Duration = Duration::from_millis(500);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    id: String,
    /// Also stop it
    #[serde(default)]
    cancel: bool,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "A background task's state and latest output.";
    DeclaredTool::with_host("task_output", description, Effect::Read, plan)
        .offered_when(Condition::Beside(&["execute_command", "run_in_background", "delegate"]))
        .main_agent_only()
        .with_own_globs()
        .waiting_if(|call, host| {
            host.task(call["id"].as_str().unwrap_or_default()).is_ok_and(|task| task.is_running)
        })
}

fn plan(arguments: Arguments, _: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    let access = Access::Other(arguments.id.clone());
    Ok(Plan::asynchronous(access, Preview::None, move |running| async move {
        running.cancel.run_until_cancelled(tokio::time::sleep(DELAY)).await;
        let task = host.task(&arguments.id)?;
        let mut content = task.details;
        if arguments.cancel && host.cancel_task(&task.id) {
            content += "\nIt is being stopped.";
        }
        Ok(ToolResult::ok(content, task.status))
    }))
}
