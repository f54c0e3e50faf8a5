//! `write_file`: creates a file or replaces all of it.

use praisonai_workspace::{Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::change::Change;
use crate::{DeclaredTool, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    content: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Create a file, with its folders, or replace all of it.";
    DeclaredTool::new("write_file", description, Effect::Write, plan)
        .targeting_one_file()
        .in_groups(&["basic"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let mut change = Change::begin(&arguments.path, planning)?;
    change.require_fresh()?;
    let after = change.rewritten(&arguments.content);
    Ok(change.write(after))
}
