//! Finds the rule files that apply, such as `AGENTS.md`, and makes a fact of each.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use praisonai_state::event::Fact;
use praisonai_state::words::head;

use super::document::Document;
use super::finder::{Finder, Owner, SkipReason};

const FILES: &[&str] = &[
    "AGENTS.md",
    "CLAUDE.md",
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
const MAX_FILE_CHARS: usize = 12_000;
const MAX_IMPORT_DEPTH: usize = 5;

/// Each rule file is a fact of its own, so one that comes to apply later is a new message.
/// `touched` holds the files that the model has worked on.
pub(super) fn facts(finder: &Finder, touched: &[String]) -> Vec<Fact> {
    let room = finder.locations.rule_chars;
    if room == 0 {
        tracing::debug!("No rule file is read: rules are off");
        return Vec::new();
    }
    let mut collector =
        Collector { finder, touched, seen: HashSet::new(), room, facts: Vec::new() };
    for path in user_files(finder) {
        collector.add(&path, Owner::User, 0);
    }
    for folder in project_folders(finder, touched) {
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
    if let Some(user_home) = environment.user_home() {
        paths.push(user_home.join(".claude/CLAUDE.md"));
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
    for subfolder in subfolders {
        for path in finder.entries(&folder.join(subfolder)) {
            if has_rule_extension(&path) {
                paths.push(path);
            } else {
                let shown = finder.show(&path);
                tracing::debug!("Skipped {}: it is no .md, .mdc or .txt file", shown.display());
            }
        }
    }
    paths
}

fn has_rule_extension(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own == *known))
}

struct Collector<'a> {
    finder: &'a Finder,
    touched: &'a [String],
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
        let kept = head(&body, MAX_FILE_CHARS.min(self.room));
        self.room -= kept.chars().count();

        let name = self.name(path);
        let mut text = format!("Follow these instructions, from {name}:\n{kept}");
        if kept.len() < body.len() {
            tracing::debug!("Cut {name} short, after {} characters", kept.chars().count());
            text += "\n[Cut short. Read the file for the rest.]";
        }
        self.facts.push(Fact { name: format!("rules:{name}"), text });

        for import in imports(kept) {
            let imported = self.resolve_import(import, path);
            if !self.exists(&imported) {
                // In prose, `@` also starts the names of decorators, packages and people.
                if has_rule_extension(&imported) {
                    self.finder.skip(&imported, &SkipReason::MissingImport(name.clone()));
                } else {
                    tracing::debug!("Skipped @{import} in {name}: there is no such file");
                }
            } else if depth < MAX_IMPORT_DEPTH {
                self.add(&imported, owner, depth + 1);
            } else if imported.canonicalize().is_ok_and(|real| !self.seen.contains(&real)) {
                let reason = SkipReason::DeepImport(name.clone(), MAX_IMPORT_DEPTH);
                self.finder.skip(&imported, &reason);
            }
        }
    }

    fn exists(&self, path: &Path) -> bool {
        // Most of the paths do not exist, which one call finds out and resolving takes many.
        path.exists() && self.finder.locations.scope.reaches(path)
    }

    fn read_if_it_applies(&mut self, path: &Path, owner: Owner, depth: usize) -> Option<String> {
        if !self.exists(path) {
            return None;
        }
        if !self.seen.insert(path.canonicalize().ok()?) {
            return None;
        }
        if self.room == 0 {
            tracing::debug!("Skipped {}: rules.max_chars is used up", self.name(path));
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
        if let Err(reason) = check_applies(&document, self.touched) {
            tracing::debug!("Skipped {}: {reason}", self.name(path));
            return None;
        }
        Some(document.body)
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
    let globs = globs.trim_matches(['[', ']']);
    // A comma parts two globs in `a,b` but not in `*.{ts,tsx}`, so both readings are tried.
    for written in globs.split(", ").chain(globs.split(',')) {
        let Ok(glob) = globset::Glob::new(written.trim_matches([' ', '"', '\''])) else { continue };
        let matcher = glob.compile_matcher();
        if touched.iter().any(|path| matcher.is_match(path)) {
            return true;
        }
    }
    false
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
