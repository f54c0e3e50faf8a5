//! `load_skill`: a skill's instructions, or another file in its folder.

use std::sync::Arc;

use praisonai_state::event::ToolResult;
use praisonai_state::words::counted;
use praisonai_workspace::{Access, Effect, ResolvedPath, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Condition, DeclaredTool, Host, Plan, Planning, SKILL_TOOL, Skill};

const MAX_FILE_BYTES: u64 = 100_000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    /// In the skill's folder
    #[serde(default)]
    path: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Get a skill's instructions, or another of its files.";
    DeclaredTool::with_host(SKILL_TOOL, description, Effect::Read, plan)
        .offered_when(Condition::Skills)
        .main_agent_only()
        .with_own_globs()
}

fn plan(arguments: Arguments, planning: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    let skill = host.skill(&arguments.name)?;
    let folder = planning.workspace.locate(&skill.folder.to_string_lossy())?;
    if !folder.real.is_dir() {
        return Err("the skill's folder is gone".into());
    }
    let content = if arguments.path.is_empty() {
        format!("{}\n\n[The skill's files are in {}.]", skill.instructions, skill.folder.display())
    } else {
        read_own_file(&skill, &folder, &arguments.path, planning)?
    };
    let summary = counted(content.lines().count(), "line");
    Ok(Plan::ready(Access::Other(arguments.name), ToolResult::ok(content, summary)))
}

/// Nobody is asked about this read, so it must not reach beyond the skill's folder.
fn read_own_file(
    skill: &Skill,
    folder: &ResolvedPath,
    path: &str,
    planning: &Planning,
) -> Result<String, ToolError> {
    let missing = || ToolError::from(format!("the skill has no text file {path} of up to 100 KB"));
    let file = planning.workspace.locate(&skill.folder.join(path).to_string_lossy())?;
    if let Some(rule) = planning.policy.rule_denying_read(&file) {
        return Err(format!("the user's rule `{}` denies reading {path}", rule.pattern).into());
    }
    let is_inside = file.real.starts_with(&folder.real);
    let is_hidden = skill.in_project && planning.policy.hides(&file);
    let is_small =
        file.real.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES);
    if !is_inside || is_hidden || !is_small {
        return Err(missing());
    }
    std::fs::read_to_string(&file.real).map_err(|_| missing())
}
