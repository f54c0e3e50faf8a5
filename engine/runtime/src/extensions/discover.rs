//! Finds the files of commands and skills.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_state::words::{excerpt, head};
use praisonai_tools::Workspace;

use super::document::{Document, entries};
use super::{Body, Custom, Extensions, Template, levels};

const OWN_FOLDERS: [&str; 3] = [".claude", ".agents", ".praisonai"];

/// In rising order of precedence.
pub(super) fn discover(extensions: &Extensions, workspace: &Workspace) -> Vec<Custom> {
    let mut roots: Vec<(PathBuf, String)> = Vec::new();
    if extensions.discover {
        let users: Vec<_> = workspace
            .user_home
            .iter()
            .map(|home| home.join(".claude"))
            .chain(extensions.home.clone())
            .collect();
        let projects = levels(workspace)
            .into_iter()
            .flat_map(|level| OWN_FOLDERS.map(|own| level.join(own)))
            .filter(|root| !users.contains(root));
        let packs = extensions.home.iter().flat_map(|home| entries(&home.join("packs")));
        roots.push(("/etc/praison".into(), "system".to_owned()));
        roots.extend(users.iter().map(|root| (root.clone(), "user".to_owned())));
        roots.extend(projects.map(|root| (root, "project".to_owned())));
        roots.extend(packs.map(|root| {
            (root.clone(), format!("pack {}", root.file_name().unwrap_or_default().display()))
        }));
    }
    let mut found = Vec::<Custom>::new();
    let mut load = |path: &Path, source: &str, is_skill: bool| match read(
        path, source, is_skill, extensions, workspace,
    ) {
        Ok(custom) => {
            found.retain(|other| !is_skill || other.name != custom.name);
            found.push(custom);
        }
        Err(why) => extensions.skip(path, &why),
    };
    for (root, source) in &roots {
        for path in entries(&root.join("commands"))
            .iter()
            .filter(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
        {
            load(path, source, false);
        }
    }
    let named = extensions.skill_folders.iter().map(|folder| (folder.clone(), "user"));
    for (folder, source) in
        roots.iter().map(|(root, source)| (root.join("skills"), source.as_str())).chain(named)
    {
        let skills =
            entries(&folder).into_iter().chain([folder]).map(|skill| skill.join("SKILL.md"));
        for path in skills.filter(|path| path.exists()) {
            load(&path, source, true);
        }
    }
    found
}

fn read(
    path: &Path,
    source: &str,
    is_skill: bool,
    extensions: &Extensions,
    workspace: &Workspace,
) -> Result<Custom, String> {
    let in_project = source == "project";
    let document = Document::read(path, workspace, in_project, extensions.trusted)?;
    let (folder, stem) = (path.parent().filter(|_| is_skill), path.file_stem());
    let name = document
        .text("name")
        .filter(|_| is_skill)
        .unwrap_or_else(|| {
            folder.and_then(Path::file_name).or(stem).unwrap_or_default().display().to_string()
        })
        .replace(' ', "-");
    let description = match document.text("description") {
        _ if name.len() > 64 || !name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c)) => {
            return Err(format!("`{name}` is no name: use up to 64 letters, digits, - and _"));
        }
        _ if document.body.is_empty() => return Err("it is empty".to_owned()),
        Some(description) => [Some(description), document.text("when-to-use")]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
        None if is_skill => {
            return Err("a skill needs a `description` in its front matter".to_owned());
        }
        None => excerpt(&document.body, 60),
    };
    let template = Template {
        // Claude Code's short names, such as `haiku`, name no model here.
        model: document
            .text("model")
            .filter(|model| !["haiku", "sonnet", "opus", "inherit"].contains(&model.as_str())),
        folder: folder.map(Path::to_owned),
        for_user: document.flag("user-invocable").unwrap_or(true),
        for_model: is_skill && document.flag("disable-model-invocation") != Some(true),
        in_project,
        allows_shell: document.flag("allow-shell") == Some(true) && !source.starts_with("pack"),
        text: document.body.clone(),
    };
    let source = if is_skill && !source.starts_with("pack") { "skill" } else { source }.to_owned();
    Ok(Custom {
        name,
        description: head(&description, 1024).replace('\n', " "),
        hint: document.text("argument-hint").unwrap_or_default(),
        source,
        body: Body::Template(Arc::new(template)),
    })
}
