//! What one command may do.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use super::places::Places;
use super::repository::Repository;
use crate::rules::glob_set;

/// The policy for one command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub(super) places: Arc<Places>,
    /// Whether it may change nothing at all.
    pub(crate) read_only: bool,
    /// Whether it may use the network.
    pub(crate) network: bool,
    pub(crate) rules: PathRules,
    /// Sensitive files that the user has agreed to let this command read.
    pub(crate) approved_reads: Vec<PathBuf>,
    /// The same, for changes.
    pub(crate) approved_writes: Vec<PathBuf>,
    /// The device of the terminal that it was given.
    pub(crate) terminal: Option<PathBuf>,
    /// It is looked up when it is first needed, since many commands change nothing.
    #[serde(skip)]
    repository: OnceLock<Repository>,
}

/// The user's rules about paths.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PathRules {
    /// What may not be read without a question.
    pub(crate) hidden: Vec<PathGlobs>,
    /// What may be read, even if it looks like a secret.
    pub(crate) opened: Vec<PathGlobs>,
    /// What may not be changed without a question.
    pub(crate) locked: Vec<PathGlobs>,
}

/// The paths that one rule covers. A `*` in a pattern also matches a slash.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Vec<String>", try_from = "Vec<String>")]
pub(crate) struct PathGlobs {
    /// Each is matched against the absolute path, and against the path from the workspace's root.
    pub(crate) patterns: Vec<String>,
    pub(crate) compiled: GlobSet,
}

impl PathGlobs {
    /// The patterns, for a reader to whom any `*` may span a slash, and so may cover more.
    pub(super) fn globs(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(|pattern| pattern.trim_start_matches(crate::rules::BY_SEGMENTS))
    }
}

impl From<PathGlobs> for Vec<String> {
    fn from(globs: PathGlobs) -> Self {
        globs.patterns
    }
}

impl TryFrom<Vec<String>> for PathGlobs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        Ok(Self { compiled: glob_set(patterns.iter().map(String::as_str))?, patterns })
    }
}

impl Profile {
    /// A profile that may write to the usual places and use the network, with no rules.
    pub fn new(places: Arc<Places>) -> Self {
        Self {
            places,
            read_only: false,
            network: true,
            rules: PathRules::default(),
            approved_reads: Vec::new(),
            approved_writes: Vec::new(),
            terminal: None,
            repository: OnceLock::new(),
        }
    }

    /// Whether it may change nothing at all.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The same limits, in other places.
    pub fn in_places(&self, places: Arc<Places>) -> Self {
        Self { places, repository: OnceLock::new(), ..self.clone() }
    }

    /// The same, but nothing under `folder` may be changed, even if it is a temporary one.
    pub fn sparing(mut self, folder: &Path) -> Self {
        let pattern = format!("{}/*", globset::escape(&folder.to_string_lossy()));
        // An escaped path is always a valid glob.
        let compiled = GlobSet::new(Glob::new(&pattern)).unwrap_or_default();
        self.rules.locked.push(PathGlobs { patterns: vec![pattern], compiled });
        self
    }

    pub(super) fn repository(&self) -> &Repository {
        self.repository.get_or_init(|| Repository::find(&self.places))
    }

    /// Whether one of these rules covers a path.
    pub(super) fn matches(&self, rules: &[PathGlobs], path: &Path) -> bool {
        rules.iter().any(|rule| {
            let relative = path.strip_prefix(&self.places.root);
            rule.compiled.is_match(path) || relative.is_ok_and(|path| rule.compiled.is_match(path))
        })
    }

    /// A path as the model knows it.
    pub(super) fn shown(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.places.root).unwrap_or(path);
        let shown = if relative.as_os_str().is_empty() { Path::new(".") } else { relative };
        shown.display().to_string()
    }
}
