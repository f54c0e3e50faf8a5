//! The tools that load a skill, and keep a fact for later sessions.

use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, unknown_name};
use praisonai_tools::{Arguments, Plan, Planning};
use praisonai_workspace::{Access, ToolError};

use super::harmless;
use crate::extensions::{Piece, memory};
use crate::run::Agent;

pub(super) fn load_skill(
    agent: Agent,
    arguments: &Arguments,
    planning: &Planning,
) -> Result<Plan, ToolError> {
    let skills = agent.effects.extensions.skills();
    let name = arguments.text("name");
    let path = arguments.text("path");
    let names: Vec<_> = skills.iter().map(|(skill, _)| skill.as_str()).collect();
    let (_, skill) = skills
        .iter()
        .find(|(skill, _)| skill == name)
        .ok_or_else(|| unknown_name("skill", name, &names))?;
    let folder = skill.folder.clone().unwrap_or_default();
    let real_folder = planning.workspace.locate(&folder.to_string_lossy())?.real;
    if !real_folder.is_dir() {
        return Err("the skill's folder is gone".into());
    }
    let content = if path.is_empty() {
        let text = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Shell(command) => format!("(the output of `{command}`)"),
        };
        let body: String =
            skill.expand("", agent.journal.session_id.as_str())?.into_iter().map(text).collect();
        format!("{body}\n\n[The skill's files are in {}.]", folder.display())
    } else {
        let place = planning.workspace.locate(&folder.join(path).to_string_lossy())?;
        let is_own = place.real.starts_with(&real_folder)
            && !(skill.in_project && planning.policy.hides(&place))
            && place.real.metadata().is_ok_and(|file| file.is_file() && file.len() <= 100_000);
        is_own
            .then(|| std::fs::read_to_string(&place.real).ok())
            .flatten()
            .ok_or_else(|| format!("the skill has no text file {path} of up to 100 KB"))?
    };
    harmless(
        name,
        async move { Ok(ToolResult::ok(&content, counted(content.lines().count(), "line"))) },
    )
}

pub(super) fn remember(
    agent: Agent,
    arguments: &Arguments,
    planning: &Planning,
) -> Result<Plan, ToolError> {
    if planning.policy.is_read_only() {
        return Err("this turn is read-only, so nothing can be kept".into());
    }
    let fact = arguments.text("fact").replace('\n', " ");
    let file = agent.effects.extensions.memory.clone().ok_or("memory is off")?;
    Ok(Plan::blocking(Access::Other(fact.clone()), Preview::None, move |_| {
        memory::add(&file, &fact)
            .map_err(|error| format!("the memory cannot be written: {error}"))?;
        Ok(ToolResult::ok("Kept.", "kept"))
    }))
}
