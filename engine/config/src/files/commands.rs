//! Finds and reads the files of commands and skills.

use std::path::{Path, PathBuf};

use praisonai_runtime::{CustomCommand, Origin, Template, is_reserved};
use praisonai_state::words::excerpt;
use praisonai_workspace::MentionWarning;

use super::document::Document;
use super::finder::{Finder, Locations, Owner, SkipReason, is_incidental};
use crate::foreign::plugins::Plugin;

/// The folders at each level of a project that hold `commands/` and `skills/`.
pub(crate) const PROJECT_FOLDERS: [&str; 4] = [".codex", ".claude", ".agents", ".praisonai"];
/// Claude Code's short names for models, which name no model here.
const FOREIGN_MODELS: [&str; 4] = ["haiku", "sonnet", "opus", "inherit"];
const MAX_NAME_BYTES: usize = 64;

/// A folder that may hold `commands/`, `skills/` and `agents/`, or one that the setting `skills` names.
pub(super) struct Root {
    folder: PathBuf,
    pub(super) origin: Origin,
    /// Whether the user has made it, so that only a link can bring someone else's file into it.
    is_users_own: bool,
    pub(super) plugin: Option<Plugin>,
}

impl Root {
    fn new(folder: PathBuf, origin: Origin) -> Self {
        let is_users_own = matches!(origin, Origin::System | Origin::User);
        Self { folder, origin, is_users_own, plugin: None }
    }

    /// Where it has its `commands`, `skills` or `agents`.
    pub(super) fn places_of(&self, kind: &str) -> Vec<PathBuf> {
        self.plugin
            .as_ref()
            .map_or_else(|| vec![self.folder.join(kind)], |plugin| plugin.places_of(kind))
    }

    /// What a plugin brings has the plugin's name before its own.
    pub(super) fn prefixed(&self, name: &str) -> String {
        match &self.plugin {
            Some(plugin) if !plugin.is_pack => format!("{}:{name}", plugin.name),
            _ => name.to_owned(),
        }
    }

    /// Whether its files were written for Claude Code.
    fn is_claudes(&self) -> bool {
        self.folder.ends_with(".claude")
            || self.plugin.as_ref().is_some_and(|plugin| !plugin.is_pack)
    }

    pub(super) fn fill_in(&self, text: &str) -> String {
        self.plugin.as_ref().map_or_else(|| text.to_owned(), |plugin| plugin.fill_in(text))
    }
}

/// Every command and then every skill, in rising order of precedence.
pub(super) fn find_all(finder: &Finder) -> Vec<CustomCommand> {
    let roots = roots(finder);
    let mut found = Vec::new();
    for root in &roots {
        for (path, name) in
            root.places_of("commands").iter().flat_map(|place| markdown_under(finder, place))
        {
            match read_command(finder, &path, &name, root) {
                Ok(command) => {
                    let is_shadowed = |earlier: &&CustomCommand| earlier.name == command.name;
                    for shadowed in found.iter().filter(is_shadowed) {
                        note_shadowed(finder, shadowed, &path);
                    }
                    found.push(command);
                }
                Err(reason) => finder.skip(&path, &reason),
            }
        }
    }
    for root in &roots {
        for folder in root.places_of("skills") {
            add_skills(finder, &folder, root, &mut found);
        }
    }
    for folder in &finder.locations.skill_folders {
        let is_users_own =
            !finder.locations.project_names_skills && !finder.locations.scope.holds(folder);
        let root = Root { is_users_own, ..Root::new(folder.clone(), Origin::User) };
        add_skills(finder, folder, &root, &mut found);
    }
    found
}

/// The Markdown files in a folder, or the one that it is. Each has its name, such as `db:migrate`.
pub(super) fn markdown_under(finder: &Finder, place: &Path) -> Vec<(PathBuf, String)> {
    let is_markdown =
        |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"));
    let (paths, top) = if is_markdown(place) {
        (vec![place.to_owned()], place.with_file_name(""))
    } else {
        (finder.files_under(place), place.to_owned())
    };
    let mut files = Vec::new();
    for path in paths {
        if is_markdown(&path) && !path.ends_with("README.md") {
            let inner = path.strip_prefix(&top).unwrap_or(&path).with_extension("");
            files.push((path, inner.display().to_string().replace('/', ":")));
        } else if !is_incidental(&path) {
            finder.pass_over(&path, "", "a command or an agent is a .md file");
        }
    }
    files
}

/// In rising order of precedence.
pub(super) fn roots(finder: &Finder) -> Vec<Root> {
    let Locations { environment, scope, plugins, discover, .. } = &finder.locations;
    let mut roots = Vec::new();
    if !discover {
        return roots;
    }
    if let Some(folder) = environment.system_folder() {
        roots.push(Root::new(folder.to_owned(), Origin::System));
    }
    let shared = environment.user_home().map(|home| home.join(".agents"));
    let homes =
        [environment.codex_home(), environment.claude_home(), shared, environment.optional_home()];
    roots.extend(homes.into_iter().flatten().map(|home| Root::new(home, Origin::User)));
    for level in scope.levels() {
        for name in PROJECT_FOLDERS {
            let folder = level.join(name);
            // When the workspace is the user's home, these folders are the user's own.
            if !roots.iter().any(|root| root.folder == folder) {
                roots.push(Root::new(folder, Origin::Project));
            }
        }
    }
    roots.retain(|root| scope.has(&root.folder));
    // What is installed during a session counts at once.
    let packs =
        environment.optional_home().map(|home| finder.entries(&crate::packs::folder(&home)));
    let mut all: Vec<_> = plugins
        .iter()
        .filter(|plugin| !plugin.is_pack)
        .map(|plugin| (plugin.root.clone(), plugin.name.clone()))
        .collect();
    all.extend(packs.into_iter().flatten().map(|folder| (folder.clone(), file_name(&folder))));
    for (folder, name) in all {
        let plugin = plugins.iter().find(|plugin| plugin.root == folder).cloned();
        roots.push(Root { plugin, ..Root::new(folder, Origin::Pack(name)) });
    }
    roots
}

/// `folder` may hold skills, or be one. A skill replaces anything earlier with its name.
fn add_skills(finder: &Finder, folder: &Path, root: &Root, found: &mut Vec<CustomCommand>) {
    let mut candidates = finder.entries(folder);
    candidates.push(folder.to_owned());
    for candidate in candidates {
        let path = candidate.join("SKILL.md");
        if !finder.locations.scope.has(&path) {
            if candidate != folder
                && !is_incidental(&candidate)
                && !folder.join("SKILL.md").exists()
            {
                finder.pass_over(&candidate, "", "it has no SKILL.md");
            }
            continue;
        }
        match read_skill(finder, &path, &candidate, root) {
            Ok(skill) => {
                for shadowed in found.extract_if(.., |earlier| earlier.name == skill.name) {
                    note_shadowed(finder, &shadowed, &path);
                }
                found.push(skill);
            }
            Err(reason) => finder.skip(&path, &reason),
        }
    }
}

/// A project may replace the user's own command, and a link may give one file two names.
fn note_shadowed(finder: &Finder, shadowed: &CustomCommand, winner: &Path) {
    let reason = format!("{} shadows it", finder.show(winner).display());
    let file = shadowed.template().and_then(|template| template.foreign_file.as_ref());
    match file.map(|file| finder.locations.scope.project.join(file)) {
        Some(file) if file.canonicalize().ok() != winner.canonicalize().ok() => {
            finder.pass_over(&file, "", reason);
        }
        _ => tracing::debug!("Skipped /{} ({}): {reason}", shadowed.name, shadowed.source),
    }
}

/// Notes each file that a template would attach, and that is not there.
pub(super) fn check_mentions(finder: &Finder, commands: &[CustomCommand]) {
    let Locations { workspace, scope, .. } = &finder.locations;
    for template in commands.iter().filter_map(CustomCommand::template) {
        let Some(file) = &template.foreign_file else { continue };
        for warning in workspace.mentioned(&template.text, |_| true).warnings {
            if let MentionWarning::NotFound { path } = warning
                && !path.contains(['$', '{'])
            {
                finder.pass_over(
                    &scope.project.join(file),
                    &format!("@{path}"),
                    format!("there is no file {path} to attach"),
                );
            }
        }
    }
}

fn read_command(
    finder: &Finder,
    path: &Path,
    name: &str,
    root: &Root,
) -> Result<CustomCommand, SkipReason> {
    let origin = &root.origin;
    let document = finder.read(path, owner(origin))?;
    let name = checked_name(&root.prefixed(name))?;
    if is_reserved(&name) {
        return Err(SkipReason::BuiltinName(name));
    }
    let foreign_file = foreign_file(finder, path, root);
    let template = Template {
        foreign_file,
        file: finder.show(path).display().to_string(),
        text: root.fill_in(&document.body),
        // Claude Code once counted from 1, as we do, and commands of both kinds are in use.
        counts_from_zero: root.is_claudes() && names_argument_zero(&document.body),
        ..template(&document, root)?
    };
    let description = document.description().unwrap_or_else(|| excerpt(&document.body, 60));
    Ok(CustomCommand::from_template(name, description, hint(&document), origin.clone(), template))
}

fn read_skill(
    finder: &Finder,
    path: &Path,
    folder: &Path,
    root: &Root,
) -> Result<CustomCommand, SkipReason> {
    let origin = &root.origin;
    let document = finder.read(path, owner(origin))?;
    let name = checked_name(&root.prefixed(&file_name(folder)))
        .or_else(|error| checked_name(&root.prefixed(&document.text("name").ok_or(error)?)))?;
    let template = Template {
        text: root.fill_in(&document.body),
        file: finder.show(path).display().to_string(),
        other_name: document.text("name").map(|name| name.replace(' ', "-")),
        folder: Some(finder.show(folder)),
        for_model: document.switch("disable-model-invocation") != Some(true),
        foreign_file: foreign_file(finder, path, root),
        counts_from_zero: true,
        ..template(&document, root)?
    };
    let description = document
        .description()
        .unwrap_or_else(|| excerpt(document.body.split("\n\n").next().unwrap_or_default(), 200));
    if template.for_user && is_reserved(&name) {
        finder.skip(path, &SkipReason::BuiltinNameOfSkill(name.clone()));
    }
    let source = match origin {
        Origin::Pack(_) => origin.clone(),
        _ => Origin::Skill,
    };
    Ok(CustomCommand::from_template(name, description, hint(&document), source, template))
}

/// What the user knows a file by, unless it is their own.
fn foreign_file(finder: &Finder, path: &Path, root: &Root) -> Option<String> {
    let scope = &finder.locations.scope;
    // When the project is the user's home, it holds their own folders too.
    if root.is_users_own && (root.folder.starts_with(&scope.project) || !scope.holds(path)) {
        return None;
    }
    Some(path.strip_prefix(&scope.project).unwrap_or(path).display().to_string())
}

pub(super) fn owner(origin: &Origin) -> Owner {
    if *origin == Origin::Project { Owner::Project } else { Owner::User }
}

pub(super) fn checked_name(written: &str) -> Result<String, SkipReason> {
    let name = written.replace(' ', "-");
    let is_allowed = |c: char| c.is_alphanumeric() || "-_:".contains(c);
    if name.len() > MAX_NAME_BYTES || !name.chars().all(is_allowed) {
        return Err(SkipReason::BadName(name));
    }
    Ok(name)
}

/// A price such as `$0.50` is no argument.
fn names_argument_zero(text: &str) -> bool {
    text.split("$0")
        .skip(1)
        .any(|rest| !rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()))
}

fn template(document: &Document, root: &Root) -> Result<Template, SkipReason> {
    let origin = &root.origin;
    if document.body.is_empty() {
        return Err(SkipReason::Empty);
    }
    // A pack is someone else's work, so it cannot give itself the shell.
    let is_pack = matches!(origin, Origin::Pack(_));
    let lists_shell = document
        .list("allowed-tools")
        .is_some_and(|tools| tools.iter().any(|tool| tool.starts_with("Bash")));
    Ok(Template {
        counts_from_zero: false,
        text: document.body.clone(),
        model: document.text("model").filter(|model| !FOREIGN_MODELS.contains(&model.as_str())),
        argument_names: document.list("arguments").unwrap_or_default(),
        file: String::new(),
        other_name: None,
        folder: None,
        for_user: document.switch("user-invocable").unwrap_or(true),
        for_model: false,
        in_project: *origin == Origin::Project,
        foreign_file: None,
        allows_shell: (document.switch("allow-shell") == Some(true) && !is_pack)
            || (lists_shell && root.is_claudes()),
    })
}

fn hint(document: &Document) -> String {
    document.text("argument-hint").unwrap_or_default()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_short_word() {
        for (written, expected) in [
            ("fix issue", Some("fix-issue")),
            ("git:prüfen_2", Some("git:prüfen_2")),
            ("../up", None),
            (&"n".repeat(65), None),
        ] {
            assert_eq!(checked_name(written).ok().as_deref(), expected, "{written}");
        }
    }

    #[test]
    fn a_pack_cannot_give_itself_the_shell() {
        let document = Document::parse("---\nallow_shell: true\n---\n!`ls`");
        for (origin, expected) in
            [(Origin::User, true), (Origin::Project, true), (Origin::Pack("p".to_owned()), false)]
        {
            let root = Root::new(PathBuf::new(), origin.clone());
            assert_eq!(template(&document, &root).unwrap().allows_shell, expected, "{origin}");
        }
    }
}
