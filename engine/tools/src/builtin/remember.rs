//! `remember`: keeps a fact for later sessions.

use std::sync::Arc;

use praisonai_state::event::{Preview, ToolResult};
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Condition, DeclaredTool, Host, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    fact: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Keep a fact for later sessions. Only when the user asks you to.";
    // It changes nothing in the workspace, so it needs no more permission than a read.
    DeclaredTool::with_host("remember", description, Effect::Read, plan)
        .offered_when(Condition::Memory)
        .main_agent_only()
        .with_own_globs()
}

fn plan(arguments: Arguments, planning: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    if planning.policy.is_read_only() {
        return Err("this turn is read-only, so nothing can be kept".into());
    }
    let fact = arguments.fact.replace('\n', " ");
    Ok(Plan::blocking(Access::Other(fact.clone()), Preview::None, move |_| {
        host.remember(&fact)?;
        Ok(ToolResult::ok("Kept.", "kept"))
    }))
}
