//! Which paths git ignores. `.ignore` files are for searching, and count for nothing here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use parking_lot::Mutex;
use praisonai_workspace::read_git_file;

use crate::repository::{Repository, RepositoryChange, is_repository};

pub(crate) const IGNORE_FILE: &str = ".gitignore";
/// Compiled rules are large, so only this many files' worth is kept from scan to scan.
const MAX_COMPILED_FILES: usize = 128;

/// The rules that hold in one folder.
#[derive(Clone, Default)]
pub(crate) struct IgnoreRules {
    /// Each file's rules, with the folder that they are relative to. The weakest come first.
    files: Vec<(Arc<Path>, Arc<Gitignore>)>,
    repository: Option<Arc<Repository>>,
}

impl IgnoreRules {
    /// Whether a rule ignores this real path, or `None` if none matches it.
    pub(crate) fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        for (folder, rules) in self.files.iter().rev() {
            match rules.matched(path.strip_prefix(folder).ok()?, is_folder) {
                Match::Ignore(_) => return Some(true),
                Match::Whitelist(_) => return Some(false),
                Match::None => {}
            }
        }
        None
    }

    /// Whether git tracks this real path, or anything under it.
    pub(crate) fn tracks(&self, path: &Path) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.tracks(path))
    }
}

/// The ignore files and repositories that scans of one workspace have read.
#[derive(Default)]
pub(crate) struct RuleSources {
    global_file: OnceLock<Option<PathBuf>>,
    outside: OutsideRules,
    repositories: Mutex<HashMap<PathBuf, Arc<Repository>>>,
    /// By the text of the file.
    compiled: Mutex<HashMap<Vec<u8>, Arc<Gitignore>>>,
}

/// The texts of the rules that reach into a workspace from outside.
#[derive(Default, PartialEq)]
struct OutsideRules {
    global: Vec<u8>,
    /// The folders above the workspace in its repository, from the top down.
    above: Vec<(PathBuf, Vec<u8>)>,
}

impl RuleSources {
    /// Reads again what no watcher sees, and returns the real paths that it may have a bearing on.
    /// A confined workspace has no rules from outside.
    pub(crate) fn refresh(&mut self, root: &Path, is_confined: bool) -> Vec<PathBuf> {
        let mut affected = Vec::new();
        let outside = if is_confined { OutsideRules::default() } else { self.read_outside(root) };
        if outside != self.outside {
            self.outside = outside;
            affected.push(root.to_owned());
        }
        self.repositories.get_mut().retain(|folder, repository| match repository.refresh() {
            RepositoryChange::Paths(paths) => {
                affected.extend(paths);
                true
            }
            RepositoryChange::Everything => {
                affected.push(if root.starts_with(folder) { root } else { folder }.to_owned());
                false
            }
        });
        affected
    }

    fn read_outside(&self, root: &Path) -> OutsideRules {
        let mut outside = OutsideRules::default();
        if let Some(file) = self.global_file.get_or_init(gitconfig_excludes_path) {
            outside.global = read_git_file(file);
        }
        let depth = root.ancestors().position(is_repository).unwrap_or(0);
        for folder in root.ancestors().skip(1).take(depth) {
            outside.above.insert(0, (folder.to_owned(), read_git_file(&folder.join(IGNORE_FILE))));
        }
        outside
    }

    /// The rules that hold in the workspace's root before its own files are read.
    pub(crate) fn above(&self, root: &Path) -> IgnoreRules {
        let mut rules = IgnoreRules::default();
        match self.outside.above.first() {
            Some((top, _)) => rules = self.of_repository(top),
            None => self.add(&mut rules, root, &self.outside.global),
        }
        for (folder, text) in &self.outside.above {
            self.add(&mut rules, folder, text);
        }
        rules
    }

    /// The rules at the top of a repository. Those of a repository around it do not reach in.
    pub(crate) fn of_repository(&self, folder: &Path) -> IgnoreRules {
        let mut repositories = self.repositories.lock();
        let known = repositories.entry(folder.to_owned());
        let repository = known.or_insert_with(|| Arc::new(Repository::open(folder))).clone();
        drop(repositories);

        let mut rules = IgnoreRules { files: Vec::new(), repository: Some(repository.clone()) };
        self.add(&mut rules, folder, &self.outside.global);
        self.add(&mut rules, folder, &repository.exclude);
        rules
    }

    pub(crate) fn repositories(&self) -> Vec<PathBuf> {
        self.repositories.lock().keys().cloned().collect()
    }

    /// Whether a scan has already taken this folder for a repository.
    pub(crate) fn knows_repository(&self, folder: &Path) -> bool {
        self.repositories.lock().contains_key(folder)
    }

    /// Adds a folder's own ignore file, which overrides all earlier rules. As in git, one that is a
    /// link is not followed.
    pub(crate) fn add_ignore_file(&self, rules: &mut IgnoreRules, folder: &Path) {
        let file = folder.join(IGNORE_FILE);
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            self.add(rules, folder, &read_git_file(&file));
        }
    }

    fn add(&self, rules: &mut IgnoreRules, folder: &Path, text: &[u8]) {
        if text.is_empty() {
            return;
        }
        let known = self.compiled.lock().get(text).cloned();
        let compiled = known.unwrap_or_else(|| {
            let compiled = Arc::new(compile(text));
            let mut cache = self.compiled.lock();
            if cache.len() >= MAX_COMPILED_FILES {
                cache.clear();
            }
            cache.insert(text.to_owned(), compiled.clone());
            compiled
        });
        if !compiled.is_empty() {
            rules.files.push((folder.into(), compiled));
        }
    }
}

/// The rules match relative paths. As in git, a line that cannot be used ignores nothing.
fn compile(text: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines() {
        if let Err(error) = builder.add_line(None, line) {
            tracing::debug!(%error, "an ignore rule cannot be used");
        }
    }
    builder.build().unwrap_or_else(|error| {
        tracing::debug!(%error, "an ignore file cannot be used");
        Gitignore::empty()
    })
}
