//! Finds and reads the files of commands and skills.

use std::path::{Path, PathBuf};

use praisonai_runtime::{CustomCommand, Origin, Template, builtin_name};
use praisonai_state::words::{excerpt, head};
use praisonai_workspace::MentionWarning;

use super::document::Document;
use super::finder::{Finder, Locations, Owner, SkipReason, is_incidental};

/// The folders at each level of a project that hold `commands/` and `skills/`.
pub(crate) const PROJECT_FOLDERS: [&str; 3] = [".claude", ".agents", ".praisonai"];
/// Claude Code's short names for models, which name no model here.
const FOREIGN_MODELS: [&str; 4] = ["haiku", "sonnet", "opus", "inherit"];
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// A folder that may hold `commands/` and `skills/`, or one that the setting `skills` names.
struct Root {
    folder: PathBuf,
    origin: Origin,
    /// Whether the user has made it, so that only a link can bring someone else's file into it.
    is_users_own: bool,
}

impl Root {
    fn new(folder: PathBuf, origin: Origin) -> Self {
        let is_users_own = matches!(origin, Origin::System | Origin::User);
        Self { folder, origin, is_users_own }
    }
}

/// Every command and then every skill, in rising order of precedence.
pub(super) fn find_all(finder: &Finder) -> Vec<CustomCommand> {
    let roots = if finder.locations.discover { roots(finder) } else { Vec::new() };
    let mut found = Vec::new();
    for root in &roots {
        for path in finder.entries(&root.folder.join("commands")) {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
                if !is_incidental(&path) {
                    finder.pass_over(&path, "", "a command is a .md file");
                }
                continue;
            }
            match read_command(finder, &path, root) {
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
        add_skills(finder, &root.folder.join("skills"), root, &mut found);
    }
    for folder in &finder.locations.skill_folders {
        let is_users_own =
            !finder.locations.project_names_skills && !finder.locations.scope.holds(folder);
        let root = Root { folder: folder.clone(), origin: Origin::User, is_users_own };
        add_skills(finder, folder, &root, &mut found);
    }
    found
}

/// In rising order of precedence.
fn roots(finder: &Finder) -> Vec<Root> {
    let environment = &finder.locations.environment;
    let home = environment.optional_home();
    let mut roots = Vec::new();
    if let Some(folder) = environment.system_folder() {
        roots.push(Root::new(folder.to_owned(), Origin::System));
    }
    if let Some(user_home) = environment.user_home() {
        roots.push(Root::new(user_home.join(".claude"), Origin::User));
    }
    if let Some(home) = &home {
        roots.push(Root::new(home.clone(), Origin::User));
    }
    for level in finder.locations.scope.levels() {
        for name in PROJECT_FOLDERS {
            let folder = level.join(name);
            // When the workspace is the user's home, these folders are the user's own.
            if !roots.iter().any(|root| root.folder == folder) {
                roots.push(Root::new(folder, Origin::Project));
            }
        }
    }
    if let Some(home) = &home {
        for folder in finder.entries(&crate::packs::folder(home)) {
            let origin = Origin::Pack(file_name(&folder));
            roots.push(Root::new(folder, origin));
        }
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

fn read_command(finder: &Finder, path: &Path, root: &Root) -> Result<CustomCommand, SkipReason> {
    let origin = &root.origin;
    let document = finder.read(path, owner(origin))?;
    let name = checked_name(&path.file_stem().unwrap_or_default().to_string_lossy())?;
    if builtin_name(&name).is_some() {
        return Err(SkipReason::BuiltinName(name));
    }
    let foreign_file = foreign_file(finder, path, root);
    let template = Template { foreign_file, ..template(&document, origin)? };
    let description = description(&document).unwrap_or_else(|| excerpt(&document.body, 60));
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
    let name = checked_name(&document.text("name").unwrap_or_else(|| file_name(folder)))?;
    let template = Template {
        folder: Some(finder.show(folder)),
        for_model: document.switch("disable-model-invocation") != Some(true),
        foreign_file: foreign_file(finder, path, root),
        ..template(&document, origin)?
    };
    let description = description(&document).ok_or(SkipReason::NoDescription)?;
    if template.for_user && builtin_name(&name).is_some() {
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

fn owner(origin: &Origin) -> Owner {
    if *origin == Origin::Project { Owner::Project } else { Owner::User }
}

fn checked_name(written: &str) -> Result<String, SkipReason> {
    let name = written.replace(' ', "-");
    let is_allowed = |c: char| c.is_alphanumeric() || "-_:".contains(c);
    if name.len() > MAX_NAME_BYTES || !name.chars().all(is_allowed) {
        return Err(SkipReason::BadName(name));
    }
    Ok(name)
}

fn template(document: &Document, origin: &Origin) -> Result<Template, SkipReason> {
    if document.body.is_empty() {
        return Err(SkipReason::Empty);
    }
    // A pack is someone else's work, so it cannot give itself the shell.
    let is_pack = matches!(origin, Origin::Pack(_));
    Ok(Template {
        text: document.body.clone(),
        model: document.text("model").filter(|model| !FOREIGN_MODELS.contains(&model.as_str())),
        folder: None,
        for_user: document.switch("user-invocable").unwrap_or(true),
        for_model: false,
        in_project: *origin == Origin::Project,
        foreign_file: None,
        allows_shell: document.switch("allow-shell") == Some(true) && !is_pack,
    })
}

/// The description and the advice on when to use it, on one line.
fn description(document: &Document) -> Option<String> {
    let mut description = document.text("description")?;
    if let Some(when) = document.text("when-to-use") {
        description = format!("{description} {when}");
    }
    Some(head(&description, MAX_DESCRIPTION_CHARS).replace('\n', " "))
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
            assert_eq!(template(&document, &origin).unwrap().allows_shell, expected, "{origin}");
        }
    }
}
