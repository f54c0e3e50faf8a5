//! Finds and reads the files of the user's own agents.

use std::path::Path;

use praisonai_runtime::{CustomAgent, CustomCommand};

use super::commands::{Root, checked_name, markdown_under, owner, roots};
use super::finder::{Finder, SkipReason};

/// The keys of an agent's front matter that Claude Code acts on, and we do not.
const IGNORED_KEYS: [&str; 6] =
    ["mcpServers", "memory", "background", "effort", "isolation", "initialPrompt"];

/// Every agent. Of two with one name, the project's wins over the user's.
pub(super) fn find_all(finder: &Finder, commands: &[CustomCommand]) -> Vec<CustomAgent> {
    let mut found: Vec<CustomAgent> = Vec::new();
    for root in roots(finder) {
        for (path, _) in
            root.places_of("agents").iter().flat_map(|place| markdown_under(finder, place))
        {
            match read(finder, &path, &root, commands) {
                Ok(agent)
                    if root.plugin.is_some()
                        && found.iter().any(|other| other.name == agent.name) =>
                {
                    finder.pass_over(&path, "", "another agent has its name");
                }
                Ok(agent) => {
                    found.retain(|earlier| earlier.name != agent.name);
                    found.push(agent);
                }
                Err(reason) => finder.skip(&path, &reason),
            }
        }
    }
    found
}

fn read(
    finder: &Finder,
    path: &Path,
    root: &Root,
    commands: &[CustomCommand],
) -> Result<CustomAgent, SkipReason> {
    let document = finder.read(path, owner(&root.origin))?;
    let stem = path.file_stem().unwrap_or_default().display().to_string();
    let name = checked_name(&root.prefixed(&document.text("name").unwrap_or(stem)))?;
    let description = document.description().ok_or(SkipReason::NoDescription)?;
    for key in IGNORED_KEYS.into_iter().filter(|key| document.text(&key.to_lowercase()).is_some()) {
        finder.pass_over(path, key, format!("`{key}` is ignored"));
    }
    let mode = document.text("permissionmode");
    if let Some(mode) = mode.as_deref().filter(|mode| *mode != "plan") {
        finder.pass_over(
            path,
            "permissionMode",
            format!("`{mode}` is ignored: an agent has its session's mode"),
        );
    }
    let mut instructions = root.fill_in(&document.body);
    for wanted in document.list("skills").unwrap_or_default() {
        let is_it =
            |skill: &&CustomCommand| skill.name == wanted || skill.name == root.prefixed(&wanted);
        match commands.iter().rfind(is_it).and_then(CustomCommand::template) {
            Some(skill) => instructions += &format!("\n\nThe skill {wanted}:\n{}", skill.text),
            None => finder.pass_over(path, &wanted, format!("there is no skill {wanted}")),
        }
    }
    let shown = path.strip_prefix(&finder.locations.scope.project).unwrap_or(path);
    Ok(CustomAgent {
        name,
        description,
        instructions,
        tools: document.list("tools").filter(|tools| tools != &["*"]),
        without_tools: document.list("disallowedtools").unwrap_or_default(),
        model: document.text("model"),
        read_only: mode.as_deref() == Some("plan"),
        max_steps: document
            .text("maxturns")
            .and_then(|turns| turns.parse().ok())
            .filter(|turns| *turns > 0),
        source: root.origin.clone(),
        file: shown.display().to_string(),
    })
}
