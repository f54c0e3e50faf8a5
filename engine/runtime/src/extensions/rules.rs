//! The facts that come from the user's files: rules, skills and memory.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use praisonai_state::event::Fact;
use praisonai_state::words::head;
use praisonai_tools::Workspace;
use praisonai_workspace::project_of;

use super::document::{Document, entries};
use super::{Extensions, levels, memory};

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
const FILE_CHARS: usize = 12_000;
const IMPORT_DEPTH: usize = 5;

fn rule_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).into_iter().filter(|path| {
        path.extension()
            .is_some_and(|ending| ["md", "mdc", "txt"].iter().any(|known| ending == *known))
    })
}

struct Reader<'a> {
    extensions: &'a Extensions,
    workspace: &'a Workspace,
    /// The files that the model has worked on.
    touched: &'a [String],
    /// A file that is linked or imported under two names counts once.
    read: HashSet<PathBuf>,
    room: usize,
    facts: Vec<Fact>,
}

impl Extensions {
    /// Each rule file is a fact of its own, so one that comes to apply later is a new message.
    pub(crate) fn facts(&self, workspace: &Workspace, touched: &[String]) -> Vec<Fact> {
        let mut reader = Reader {
            extensions: self,
            workspace,
            touched,
            read: HashSet::new(),
            room: self.rule_chars,
            facts: Vec::new(),
        };
        if self.rule_chars > 0 {
            let global = self.home.iter().flat_map(|home| {
                FILES.iter().map(|name| home.join(name)).chain(rule_files(&home.join("rules")))
            });
            for path in
                global.chain(workspace.user_home.iter().map(|home| home.join(".claude/CLAUDE.md")))
            {
                reader.add(&path, false, 0);
            }
            let below = touched
                .iter()
                .filter(|path| Path::new(path).is_relative())
                .flat_map(|path| Path::new(path).ancestors().skip(1));
            let nested: BTreeSet<_> = below.map(|folder| workspace.root().join(folder)).collect();
            for folder in levels(workspace).into_iter().chain(nested.iter().map(PathBuf::as_path)) {
                for path in FILES
                    .iter()
                    .map(|name| folder.join(name))
                    .chain(FOLDERS.iter().flat_map(|own| rule_files(&folder.join(own))))
                {
                    reader.add(&path, true, 0);
                }
            }
        }
        let skills: String = self
            .skills(workspace)
            .iter()
            .map(|(skill, _)| format!("\n- {}: {}", skill.name, skill.description))
            .collect();
        let kept = self.remembered();
        let others = [
            (
                "skills",
                (!skills.is_empty() && self.offers("load_skill")).then(|| {
                    format!("When a task fits one of these skills, first call load_skill:{skills}")
                }),
            ),
            ("memory", kept.map(|kept| format!("The user has asked you to remember:\n{kept}"))),
        ];
        reader
            .facts
            .into_iter()
            .chain(
                others
                    .into_iter()
                    .filter_map(|(name, text)| Some(Fact { name: name.to_owned(), text: text? })),
            )
            .collect()
    }

    fn remembered(&self) -> Option<String> {
        let file = self.memory.as_ref()?;
        let all =
            memory::read(file).inspect_err(|error| self.skip(file, &error.to_string())).ok()?;
        let kept = head(&all, memory::MAX_CHARS);
        if kept.len() < all.len() {
            self.skip(file, &format!("what follows its first {} characters", memory::MAX_CHARS));
        }
        (!kept.is_empty()).then(|| kept.to_owned())
    }
}

impl Reader<'_> {
    fn add(&mut self, path: &Path, in_project: bool, depth: usize) {
        // Most of the paths do not exist, which one call finds out and resolving takes many.
        let is_new = path.exists() && path.canonicalize().is_ok_and(|real| self.read.insert(real));
        if self.room == 0 || !is_new {
            return;
        }
        let document =
            match Document::read(path, self.workspace, in_project, self.extensions.trusted) {
                Ok(document) if document.body.is_empty() || !self.applies(&document) => return,
                Ok(document) => document,
                // In prose, `@src/` points at a folder and imports nothing.
                Err(_) if depth > 0 && path.is_dir() => return,
                Err(why) => return self.extensions.skip(path, &why),
            };
        let name = path.strip_prefix(project_of(self.workspace.root())).unwrap_or(path).display();
        let kept = head(&document.body, FILE_CHARS.min(self.room));
        self.room -= kept.chars().count();
        let cut = if kept.len() < document.body.len() {
            "\n[Cut short. Read the file for the rest.]"
        } else {
            ""
        };
        self.facts.push(Fact {
            name: format!("rules:{name}"),
            text: format!("Follow these instructions, from {name}:\n{kept}{cut}"),
        });
        for import in kept
            .split_whitespace()
            .filter_map(|word| word.strip_prefix('@'))
            .filter(|_| depth < IMPORT_DEPTH)
        {
            let import = import.trim_end_matches(['.', ',', ')']);
            let home = import
                .strip_prefix("~/")
                .zip(self.workspace.user_home.as_ref())
                .map(|(rest, home)| home.join(rest));
            self.add(
                &home.unwrap_or_else(|| path.with_file_name("").join(import)),
                in_project,
                depth + 1,
            );
        }
    }

    fn applies(&self, document: &Document) -> bool {
        let globs = document.text("globs").or(document.text("paths")).filter(|globs| globs != "[]");
        let matches = |glob: &str| {
            let matcher = globset::Glob::new(glob.trim_matches([' ', '"', '\'']))
                .map(|glob| glob.compile_matcher());
            matcher.is_ok_and(|matcher| self.touched.iter().any(|path| matcher.is_match(path)))
        };
        match (document.text("activation").as_deref(), document.flag("alwaysapply"), globs) {
            (Some("always"), ..) | (_, Some(true), _) => true,
            (Some("manual" | "ai_decision"), ..) | (_, Some(false), None) => false,
            (.., Some(globs)) => {
                let globs = globs.trim_matches(['[', ']']);
                globs.split(", ").chain(globs.split(',')).any(matches)
            }
            _ => true,
        }
    }
}
