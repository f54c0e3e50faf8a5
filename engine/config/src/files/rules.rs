//! Finds the rule files that apply, such as `AGENTS.md`, and makes a fact of each.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use globset::Glob;
use praisonai_state::event::Fact;

use super::document::Document;
use super::finder::{Finder, Locations, Owner, SkipReason, is_incidental};

/// Beside this file, `AGENTS.md` does not count.
const OVERRIDE: &str = "AGENTS.override.md";
const FILES: &[&str] = &[
    "AGENTS.md",
    OVERRIDE,
    "AGENTS.local.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".cursorrules",
    ".windsurfrules",
    "PRAISON.md",
    "PRAISON.local.md",
];
const FOLDERS: &[&str] = &[".praisonai/rules", ".claude/rules", ".cursor/rules", ".windsurf/rules"];
/// The extensions of the files that count in those folders.
const EXTENSIONS: [&str; 3] = ["md", "mdc", "txt"];
const MAX_IMPORT_DEPTH: usize = 5;

/// Each rule file is a fact of its own, so one that comes to apply later is a new message.
/// `touched` holds the files that the model has worked on.
pub(super) fn facts(finder: &Finder, touched: &[String]) -> Vec<Fact> {
    let room = finder.locations.rule_chars;
    if room == 0 {
        tracing::debug!("No rule file is read: rules are off");
        return Vec::new();
    }
    collect(finder, Some(touched), project_folders(finder, touched), room)
}

/// The name of every rule file that applies once some file or other has been worked on.
pub(super) fn all_files(finder: &Finder) -> Vec<String> {
    let Locations { workspace, scope, rule_chars, .. } = &finder.locations;
    if *rule_chars == 0 {
        return Vec::new();
    }
    let mut folders = project_folders(finder, &[]);
    for name in workspace.names_under(&workspace.resolved_path(scope.root.clone())) {
        let path = scope.root.join(name);
        if FILES.iter().any(|file| path.ends_with(file)) {
            folders.extend(path.parent().map(Path::to_owned));
        } else if FOLDERS.iter().any(|folder| path.ends_with(folder)) {
            folders.extend(path.ancestors().nth(2).map(Path::to_owned));
        }
    }
    let facts = collect(finder, None, folders, usize::MAX);
    facts.iter().filter_map(|fact| Some(fact.rule_file()?.to_owned())).collect()
}

fn collect(
    finder: &Finder,
    touched: Option<&[String]>,
    folders: Vec<PathBuf>,
    room: usize,
) -> Vec<Fact> {
    let mut collector =
        Collector { finder, touched, seen: HashSet::new(), room, facts: Vec::new() };
    for path in user_files(finder) {
        collector.add(&path, Owner::User, 0);
    }
    for folder in folders {
        for path in files_in(finder, &folder, FOLDERS) {
            collector.add(&path, Owner::Project, 0);
        }
    }
    collector.facts
}

fn user_files(finder: &Finder) -> Vec<PathBuf> {
    let environment = &finder.locations.environment;
    let mut paths = match environment.optional_home() {
        Some(home) => files_in(finder, &home, &["rules"]),
        None => Vec::new(),
    };
    paths.extend(environment.claude_system_folder().map(|folder| folder.join("CLAUDE.md")));
    if let Some(home) = environment.claude_home().filter(|home| home.exists()) {
        paths.push(home.join("CLAUDE.md"));
        paths.extend(rules_under(finder, &home.join("rules")));
    }
    if let Some(home) = environment.codex_home() {
        paths.extend(
            [OVERRIDE, "AGENTS.md"]
                .map(|name| home.join(name))
                .into_iter()
                .find(|path| path.exists()),
        );
    }
    paths
}

/// From the project's root down to the workspace, and then on down to each touched file.
fn project_folders(finder: &Finder, touched: &[String]) -> Vec<PathBuf> {
    let scope = &finder.locations.scope;
    let mut below = BTreeSet::new();
    for path in touched.iter().map(Path::new).filter(|path| path.is_relative()) {
        below.extend(path.ancestors().skip(1).map(|folder| scope.root.join(folder)));
    }
    scope.levels().into_iter().map(Path::to_owned).chain(below).collect()
}

/// The paths in `folder` where a rule file may be: the well-known names, and then `subfolders`.
fn files_in(finder: &Finder, folder: &Path, subfolders: &[&str]) -> Vec<PathBuf> {
    let mut paths: Vec<_> = FILES.iter().map(|name| folder.join(name)).collect();
    if finder.locations.scope.has(&folder.join(OVERRIDE)) {
        paths.remove(0);
    }
    for subfolder in subfolders {
        paths.extend(rules_under(finder, &folder.join(subfolder)));
    }
    paths
}

fn rules_under(finder: &Finder, folder: &Path) -> Vec<PathBuf> {
    let mut paths = finder.files_under(folder);
    for other in paths.extract_if(.., |path| !has_rule_extension(path)) {
        if !is_incidental(&other) {
            finder.pass_over(&other, "", "it is no .md, .mdc or .txt file");
        }
    }
    paths
}

fn has_rule_extension(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own == *known))
}

struct Collector<'a> {
    finder: &'a Finder,
    /// `None` stands for any file.
    touched: Option<&'a [String]>,
    /// The real paths so far. A file that is linked or imported under two names counts once.
    seen: HashSet<PathBuf>,
    /// How many more characters the model may be given.
    room: usize,
    facts: Vec<Fact>,
}

impl Collector<'_> {
    /// Adds a file, if it exists and applies, and then the files that it imports.
    fn add(&mut self, path: &Path, owner: Owner, depth: usize) {
        let Some(body) = self.read_if_it_applies(path, owner, depth) else { return };
        let Some(room) = self.room.checked_sub(body.chars().count()) else {
            return self.finder.skip(path, &SkipReason::NoRoom);
        };
        self.room = room;

        let name = self.name(path);
        let text = format!("Follow these instructions, from {name}:\n{body}");
        self.facts.push(Fact { name: format!("rules:{name}"), text });

        for import in imports(&body) {
            let imported = self.resolve_import(import, path);
            if self.is_users_own(import, &imported) {
                tracing::debug!("Skipped @{import} in {name}: it is outside the project");
            } else if !self.exists(&imported) {
                // In prose, `@` also starts the names of decorators, packages and people.
                if has_rule_extension(&imported) {
                    let reason = SkipReason::MissingImport(name.clone());
                    self.finder.skip_named_in(path, &format!("@{import}"), &imported, &reason);
                } else {
                    tracing::debug!("Skipped @{import} in {name}: there is no such file");
                }
            } else if depth < MAX_IMPORT_DEPTH {
                self.add(&imported, owner, depth + 1);
            } else if imported.canonicalize().is_ok_and(|real| !self.seen.contains(&real)) {
                let reason = SkipReason::DeepImport(name.clone(), MAX_IMPORT_DEPTH);
                self.finder.skip_named_in(path, &format!("@{import}"), &imported, &reason);
            }
        }
    }

    /// Whether an import leads out of a confined launch, which cannot tell if that file exists.
    fn is_users_own(&self, import: &str, imported: &Path) -> bool {
        let workspace = &self.finder.locations.workspace;
        workspace.is_confined()
            && (import.starts_with("~/") || workspace.locate(&imported.to_string_lossy()).is_err())
    }

    fn exists(&self, path: &Path) -> bool {
        // Most of the paths do not exist, which one call finds out and resolving takes many.
        self.finder.locations.scope.has(path) && self.finder.locations.scope.reaches(path)
    }

    fn read_if_it_applies(&mut self, path: &Path, owner: Owner, depth: usize) -> Option<String> {
        if !self.exists(path) {
            if self.touched.is_none() && path.is_symlink() && !path.exists() {
                self.finder.pass_over(path, "", "it is a link to nothing");
            }
            return None;
        }
        if !self.seen.insert(path.canonicalize().ok()?) {
            return None;
        }
        // In prose, `@src/` points at a folder and imports nothing.
        if depth > 0 && path.is_dir() {
            return None;
        }
        let document = match self.finder.read(path, owner) {
            Ok(document) => document,
            Err(reason) => {
                self.finder.skip(path, &reason);
                return None;
            }
        };
        match check_applies(&document, self.touched.unwrap_or_default()) {
            Ok(()) => return Some(document.body),
            Err(Inactive::NoMatch(globs)) if globs_in(&globs).is_empty() => {
                self.finder.pass_over(path, "globs", format!("{globs} is no pattern"));
            }
            Err(Inactive::NoMatch(_)) if self.touched.is_none() => return Some(document.body),
            Err(reason @ Inactive::NoMatch(_)) => {
                tracing::debug!("Skipped {}: {reason}", self.name(path));
            }
            Err(reason) => self.finder.pass_over(path, "", reason),
        }
        None
    }

    /// A project's file is named from the project's root, and any other by its whole path.
    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.finder.locations.scope.project)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    fn resolve_import(&self, import: &str, importer: &Path) -> PathBuf {
        match (import.strip_prefix("~/"), self.finder.locations.environment.user_home()) {
            (Some(rest), Some(user_home)) => user_home.join(rest),
            _ => importer.with_file_name("").join(import),
        }
    }
}

/// The paths that a text names as `@path`.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let mentions = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    mentions.map(|path| path.trim_end_matches(['.', ',', ')']))
}

/// Why a sound rule file is not given to the model now.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
enum Inactive {
    #[error("it is empty")]
    Empty,
    #[error("its front matter says that it applies only on request")]
    OnRequest,
    #[error("no file that the model has worked on matches {0}")]
    NoMatch(String),
}

/// Reads the front matter of Cursor, Windsurf and Claude Code.
fn check_applies(document: &Document, touched: &[String]) -> Result<(), Inactive> {
    if document.body.is_empty() {
        return Err(Inactive::Empty);
    }
    let activation = document.text("activation");
    let always = document.switch("alwaysapply");
    if activation.as_deref() == Some("always") || always == Some(true) {
        return Ok(());
    }
    if matches!(activation.as_deref(), Some("manual" | "ai_decision")) {
        return Err(Inactive::OnRequest);
    }
    let globs = document.text("globs").or(document.text("paths")).filter(|globs| globs != "[]");
    match globs {
        Some(globs) if matches_any(&globs, touched) => Ok(()),
        Some(globs) => Err(Inactive::NoMatch(globs)),
        None if always == Some(false) => Err(Inactive::OnRequest),
        None => Ok(()),
    }
}

fn matches_any(globs: &str, touched: &[String]) -> bool {
    let mut matchers = globs_in(globs).into_iter().map(|glob| glob.compile_matcher());
    matchers.any(|matcher| touched.iter().any(|path| matcher.is_match(path)))
}

fn globs_in(list: &str) -> Vec<Glob> {
    let list = list.trim_matches(['[', ']']);
    // A comma parts two globs in `a,b` but not in `*.{ts,tsx}`, so both readings are tried.
    let written = list.split(", ").chain(list.split(','));
    written.flat_map(|glob| Glob::new(glob.trim_matches([' ', '"', '\'']))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_decides_whether_a_rule_file_applies() {
        let no_match = |globs: &str| Err(Inactive::NoMatch(globs.to_owned()));
        for (front_matter, expected) in [
            ("description: any", Ok(())),
            ("globs: []", Ok(())),
            ("globs: '*.tsx'", Ok(())),
            ("paths: [src/**]", Ok(())),
            ("globs: '*.py'", no_match("*.py")),
            ("globs: '*.py'\nalwaysApply: true", Ok(())),
            ("globs: '*.tsx'\nalwaysApply: false", Ok(())),
            ("alwaysApply: false", Err(Inactive::OnRequest)),
            ("globs: '*.py'\nactivation: always", Ok(())),
            ("globs: '*.tsx'\nactivation: manual", Err(Inactive::OnRequest)),
            ("activation: ai_decision", Err(Inactive::OnRequest)),
        ] {
            let document = Document::parse(&format!("---\n{front_matter}\n---\nBody"));
            let touched = ["src/app.tsx".to_owned()];
            assert_eq!(check_applies(&document, &touched), expected, "{front_matter}");
        }
        assert_eq!(check_applies(&Document::parse(" \n"), &[]), Err(Inactive::Empty));
    }

    #[test]
    fn a_comma_parts_globs_except_in_braces() {
        for (globs, expected) in [
            ("*.py,*.tsx", true),
            ("[*.py, \"*.tsx\"]", true),
            ("*.{ts,tsx}", true),
            ("*.py, **/*.{ts,tsx}", true),
            ("docs/**", false),
            ("{", false),
        ] {
            assert_eq!(matches_any(globs, &["src/app.tsx".to_owned()]), expected, "{globs}");
        }
    }

    #[test]
    fn an_import_starts_a_word_and_loses_its_punctuation() {
        let found: Vec<_> = imports("See @a.md, (or @~/b.md). Mail ada@example.com\n@c").collect();
        assert_eq!(found, ["a.md", "~/b.md", "c"]);
    }
}
