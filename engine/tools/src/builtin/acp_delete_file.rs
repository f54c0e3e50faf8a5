//! `acp_delete_file`: deletes one file, or one link and never what it points to.

use std::path::PathBuf;

use praisonai_state::event::{Preview, ToolResult};
use praisonai_workspace::{Access, Effect, ResolvedPath, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::change::Change;
use crate::{DeclaredTool, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
}

pub(super) fn tool() -> DeclaredTool {
    DeclaredTool::new("acp_delete_file", "Delete one file.", Effect::Delete, plan)
        .targeting_one_file()
        .in_groups(&["acp"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let entry = planning.workspace.locate_entry(&arguments.path)?;
    if let Ok(target) = entry.real.read_link() {
        let access = Access::Write(entry.clone());
        return Ok(Plan::blocking(access, Preview::None, move |_| delete_link(&entry, target)));
    }
    let change = Change::of_existing(&arguments.path, planning)?;
    change.require_fresh()?;
    if change.before.is_none() {
        return Err(format!("{} does not exist", entry.shown).into());
    }
    Ok(change.delete())
}

fn delete_link(link: &ResolvedPath, planned_target: PathBuf) -> Result<ToolResult, ToolError> {
    let name = &link.shown;
    if link.real.read_link().ok() != Some(planned_target) {
        return Err(format!("{name} changed while this call waited, and was left alone").into());
    }
    std::fs::remove_file(&link.real).map_err(|error| files::FileError::from_io(link, error))?;
    Ok(ToolResult::ok(
        format!("Deleted the link {name}. Its target was left alone."),
        "link deleted",
    ))
}
