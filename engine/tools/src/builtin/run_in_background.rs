//! `run_in_background`: starts a command that outlives the turn.

use std::sync::Arc;
use std::time::Duration;

use praisonai_state::RunId;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_workspace::shell::Job;
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::execute_command::KEPT_BYTES;
use crate::{DeclaredTool, Host, Plan, Planning};

/// A server runs until it is stopped, so this is as good as no limit.
const TIMEOUT: Duration = Duration::from_secs(30 * 86_400);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Start a command that keeps running, such as a server. Gives a task id.";
    DeclaredTool::with_host("run_in_background", description, Effect::Execute, plan)
        .acting_for("execute_command")
        .main_agent_only()
}

fn plan(arguments: Arguments, planning: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    let Arguments { command } = arguments;
    let cwd = planning.workspace.locate("")?;
    let job = Job {
        command: command.clone(),
        cwd: cwd.real.clone(),
        timeout: TIMEOUT,
        sandbox: planning.policy.sandbox(&command, &cwd),
        keep: KEPT_BYTES,
    };
    let preview = Preview::Command { command: command.clone(), cwd: None };
    let access = Access::Command { command, cwd, unsandboxed: false };
    Ok(Plan::asynchronous(access, preview, |_| async move {
        Ok(started(host.start_shell_task(job).await?))
    }))
}

/// The result of a call that has started a background task.
pub(super) fn started(id: RunId) -> ToolResult {
    let content = format!("Started task {id}. task_output shows how it is going.");
    let summary = format!("task {id}");
    ToolResult { task_id: Some(id), ..ToolResult::ok(content, summary) }
}
