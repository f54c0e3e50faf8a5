//! Opens the user's Markdown files safely, and keeps note of those that were skipped.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use praisonai_runtime::SkippedFiles;
use praisonai_state::ApprovalMode;
use praisonai_tools::{Toolbox, Workspace};
use praisonai_workspace::permissions::RuleError;
use praisonai_workspace::{Extent, PathError, Policy};

use super::document::Document;
use crate::foreign::plugins::Plugin;
use crate::scope::{Scope, line_with};
use crate::trust::TrustedTemplates;
use crate::{Environment, NamedFile, Problem};

const MAX_BYTES: u64 = 1 << 20;
/// A link may lead into any tree, so no more folders than these are looked into.
const MAX_FOLDERS: usize = 1000;

/// Where to look, and how much to take.
pub(crate) struct Locations {
    pub(crate) environment: Environment,
    pub(crate) scope: Scope,
    pub(crate) workspace: Arc<Workspace>,
    /// What the names in permission rules stand for.
    pub(crate) tools: Toolbox,
    /// Whether the user has trusted the project.
    pub(crate) trusted: bool,
    /// The commands and skills that the user has agreed to.
    pub(crate) templates: TrustedTemplates,
    /// The project's files that the user has trusted along with its settings.
    pub(crate) trusted_files: Vec<NamedFile>,
    /// The plugins and the packs.
    pub(crate) plugins: Vec<Plugin>,
    /// Whether to look for commands and skills in the usual folders.
    pub(crate) discover: bool,
    /// More folders, each a skill or a folder of skills.
    pub(crate) skill_folders: Vec<PathBuf>,
    /// Whether it is the project that names those folders.
    pub(crate) project_names_skills: bool,
    /// Whether the model is told of skills, which is useless if it cannot load them.
    pub(crate) lists_skills: bool,
    /// How many characters of rule files the model is given.
    pub(crate) rule_chars: usize,
}

/// Who put a file there, which decides where it may lead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    User,
    Project,
}

/// Why a file was skipped. Each message follows `Skipped PATH: `.
#[derive(Debug, thiserror::Error)]
pub(super) enum SkipReason {
    #[error(transparent)]
    Unreachable(#[from] PathError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it leads to a secret, or out of a project that is not trusted")]
    Forbidden,
    #[error("the rule `{0}` denies reading it")]
    Denied(String),
    #[error(transparent)]
    Rules(#[from] RuleError),
    #[error("{0} imports it, but there is no such file")]
    MissingImport(String),
    #[error("{0} imports it, but imports are followed only {1} levels deep")]
    DeepImport(String, usize),
    #[error("/{0} is a built-in command. Rename the file to use it")]
    BuiltinName(String),
    #[error("only as a slash command, since /{0} is built in. Rename the skill to call it")]
    BuiltinNameOfSkill(String),
    #[error("it is not a file of up to 1 MiB")]
    NotASmallFile,
    #[error("it is not text")]
    NotText,
    #[error("`{0}` is no name: use up to 64 letters, digits, - and _")]
    BadName(String),
    #[error("it is empty")]
    Empty,
    #[error("an agent needs a `description` in its front matter")]
    NoDescription,
    #[error("only its `hooks`, which do not run from there. Move them to settings.json")]
    OwnHooks,
    #[error("it does not fit into what is left of rules.max_chars")]
    NoRoom,
}

/// What is wrong with a file. Its line is looked for only if someone asks.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    file: PathBuf,
    /// Text on the line at fault. If it is empty, the fault is with the whole file.
    near: String,
    message: String,
    is_broken: bool,
}

pub(super) struct Finder {
    pub(super) locations: Locations,
    skipped: SkippedFiles,
    findings: Mutex<BTreeSet<Finding>>,
    /// The permission rules, which are compiled once for all the files of a turn.
    policy: Mutex<Option<Arc<Policy>>>,
}

impl Finder {
    pub(super) fn new(locations: Locations) -> Self {
        Self {
            locations,
            skipped: SkippedFiles::default(),
            findings: Mutex::default(),
            policy: Mutex::default(),
        }
    }

    /// Has the permission rules read anew at their next use.
    pub(super) fn refresh(&self) {
        *self.policy.lock() = None;
    }

    fn policy(&self) -> Result<Arc<Policy>, RuleError> {
        if let Some(policy) = &*self.policy.lock() {
            return Ok(policy.clone());
        }
        let Locations { workspace, tools, .. } = &self.locations;
        // A denial holds in every mode, so any will do.
        let policy = Arc::new(Policy::new(ApprovalMode::Prompt, workspace.clone(), tools)?);
        *self.policy.lock() = Some(policy.clone());
        Ok(policy)
    }

    /// A path as the user and the model know it.
    pub(super) fn show(&self, path: &Path) -> PathBuf {
        self.locations.scope.show(path)
    }

    /// A project's file must not be a link to a secret or, unless the project is trusted, to
    /// anything outside it. No file is read that a rule denies reading.
    pub(super) fn read(&self, path: &Path, owner: Owner) -> Result<Document, SkipReason> {
        let Locations { workspace, scope, trusted, .. } = &self.locations;
        let file = workspace.locate(&self.show(path).to_string_lossy())?;
        let metadata = file.real.metadata()?;
        let leaves_project = !trusted && !file.real.starts_with(&scope.project);
        if owner == Owner::Project && (leaves_project || workspace.is_secret(&file)) {
            return Err(SkipReason::Forbidden);
        }
        if let Some(rule) = self.policy()?.rule_denying_read(&file) {
            return Err(SkipReason::Denied(rule.pattern.clone()));
        }
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return Err(SkipReason::NotASmallFile);
        }
        let bytes = fs::read(&file.real)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if text.contains('\0') {
            return Err(SkipReason::NotText);
        }
        let document = Document::parse(&text);
        for (near, reason) in &document.ignored {
            self.pass_over(path, near, reason);
        }
        if document.text("hooks").is_some() {
            self.skip_named_in(path, "hooks", path, &SkipReason::OwnHooks);
        }
        Ok(document)
    }

    /// The files in a folder at any depth, in name order. Links are followed.
    pub(super) fn files_under(&self, folder: &Path) -> Vec<PathBuf> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting = self.entries(folder);
        waiting.reverse();
        while let Some(path) = waiting.pop() {
            let is_markdown = path.extension().is_some_and(|extension| extension == "md");
            if is_markdown || !path.is_dir() {
                files.push(path);
            } else if !is_incidental(&path)
                && seen.len() < MAX_FOLDERS
                && seen.insert(path.canonicalize().ok())
            {
                waiting.extend(self.entries(&path).into_iter().rev());
            }
        }
        files
    }

    /// The entries of a folder, in name order. Most of the folders that are tried do not exist.
    pub(super) fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        if !self.locations.scope.reaches(folder) {
            return Vec::new();
        }
        self.locations.scope.fetch(folder, Extent::Listing);
        let listing = match fs::read_dir(folder) {
            Ok(listing) => listing,
            Err(error) => {
                if error.kind() != io::ErrorKind::NotFound {
                    tracing::debug!("Skipped the folder {}: {error}", self.show(folder).display());
                }
                return Vec::new();
            }
        };
        let mut paths: Vec<_> = listing.flatten().map(|entry| entry.path()).collect();
        paths.sort_unstable();
        paths
    }

    pub(super) fn skip(&self, path: &Path, reason: &SkipReason) {
        self.skip_named_in(path, "", path, reason);
    }

    /// Skips a file, for which the line with `near` in the file `source` is at fault.
    pub(super) fn skip_named_in(
        &self,
        source: &Path,
        near: &str,
        path: &Path,
        reason: &SkipReason,
    ) {
        self.skipped.add(&self.show(path), reason);
        let message = match reason {
            SkipReason::MissingImport(_) => format!("{near}: there is no such file"),
            SkipReason::DeepImport(_, levels) => {
                format!("{near}: imports are followed only {levels} levels deep")
            }
            _ => reason.to_string(),
        };
        // A file that a rule keeps from the model is meant to be left out.
        let is_broken = !matches!(reason, SkipReason::Denied(_));
        self.findings.lock().insert(Finding {
            file: source.to_owned(),
            near: near.to_owned(),
            message,
            is_broken,
        });
    }

    /// Notes that a file, or its line with `near`, has no effect. A launch does not warn of that.
    pub(super) fn pass_over(&self, path: &Path, near: &str, reason: impl Display) {
        tracing::debug!("Skipped {}: {reason}", self.show(path).display());
        let (near, message) = (near.to_owned(), reason.to_string());
        self.findings.lock().insert(Finding {
            file: path.to_owned(),
            near,
            message,
            is_broken: false,
        });
    }

    /// All that has been skipped or passed over so far.
    pub(super) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for Finding { file, near, message, is_broken } in &*self.findings.lock() {
            let text = if near.is_empty() { None } else { self.locations.scope.read(file).ok() };
            let line = line_with(&text.unwrap_or_default(), near);
            let text = format!("{}:{line}: {message}", self.show(file).display());
            problems.push(Problem { text, is_broken: *is_broken });
        }
        problems
    }

    pub(super) fn take_problems(&self) -> Vec<String> {
        self.skipped.take_new()
    }
}

/// Whether a file is one such as `.gitkeep` or a README, which nobody takes for a part of the setup.
pub(super) fn is_incidental(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"README")
}
