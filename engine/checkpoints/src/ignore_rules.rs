//! Which paths a scan notes as ignored, and does not store.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use praisonai_workspace::project_of;

/// These are ignored unless an ignore file says otherwise, since tools can make them again.
const REBUILDABLE: &[&str] = &["node_modules", ".venv", "__pycache__"];
const IGNORE_FILES: &[&str] = &[".gitignore", ".ignore"];

/// The ignore files that hold in one folder, the weakest first.
#[derive(Clone, Default)]
pub(crate) struct IgnoreRules(Vec<Arc<Gitignore>>);

impl IgnoreRules {
    /// The rules that reach into `root` from outside: git's global ones, the repository's own
    /// excludes, and those of the folders above it in the repository.
    pub(crate) fn above(root: &Path) -> Self {
        let project = project_of(root);
        let (global, error) = GitignoreBuilder::new(project).build_global();
        if let Some(error) = error {
            tracing::debug!(%error, "some of git's global ignore rules cannot be used");
        }
        let mut rules = Self(vec![Arc::new(global)]);
        rules.add_files(project, &[".git/info/exclude"]);
        let folders_above: Vec<&Path> =
            root.ancestors().skip(1).take_while(|folder| folder.starts_with(project)).collect();
        for folder in folders_above.into_iter().rev() {
            rules.add_folder(folder);
        }
        rules.0.retain(|file| !file.is_empty());
        rules
    }

    pub(crate) fn is_ignore_file(name: &OsStr) -> bool {
        IGNORE_FILES.iter().any(|file| name == *file)
    }

    /// Adds a folder's own ignore files, which override all earlier rules.
    pub(crate) fn add_folder(&mut self, folder: &Path) {
        self.add_files(folder, IGNORE_FILES);
    }

    /// As in git, a file or a line that cannot be read ignores nothing.
    fn add_files(&mut self, folder: &Path, names: &[&str]) {
        let mut builder = GitignoreBuilder::new(folder);
        for name in names {
            let file = folder.join(name);
            if file.is_file()
                && let Some(error) = builder.add(file)
            {
                tracing::debug!(%error, "some of an ignore file's rules cannot be used");
            }
        }
        match builder.build() {
            Ok(rules) => self.0.push(Arc::new(rules)),
            Err(error) => tracing::debug!(?folder, %error, "the ignore rules cannot be used"),
        }
    }

    /// Whether the entry `name` in `folder` is ignored. The strongest rule that matches decides.
    pub(crate) fn ignores(&self, folder: &Path, name: &str, is_folder: bool) -> bool {
        // A scan asks about every file, so the path is built only if there is a rule to match.
        if !self.0.is_empty() {
            let path = folder.join(name);
            for rules in self.0.iter().rev() {
                match rules.matched(&path, is_folder) {
                    Match::Ignore(_) => return true,
                    Match::Whitelist(_) => return false,
                    Match::None => {}
                }
            }
        }
        REBUILDABLE.contains(&name)
    }
}
