//! Finds the folders of a workspace's repository, and what its settings really are.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::git_config;
use super::places::Places;
use crate::git_folder::{git_folder, read_git_file, shared_git_folder};
use crate::path::resolve_links;
use crate::sensitive::settings;

/// The parts of a project that cannot be told from their names.
#[derive(Clone, Debug, Default)]
pub(super) struct Repository {
    /// Git's folder for this working tree, and the one that it shares with others. A commit writes
    /// to both, wherever they lie.
    pub(super) git_folders: Vec<PathBuf>,
    /// Where links among the hooks and settings lead, and the hooks and files that git's config names.
    pub(super) protected: Vec<PathBuf>,
}

impl Repository {
    pub(super) fn find(places: &Places) -> Self {
        let mut repository = Self::default();
        for folder in BTreeSet::from([&places.top, &places.root]) {
            for name in settings::NAMES {
                repository.protect_target(&folder.join(name));
            }
        }
        let Some(own) = git_folder(&places.top) else { return repository };
        let shared = shared_git_folder(&own);
        // A `.git` file could name any folder, such as the user's home.
        if !own.join("HEAD").is_file() || !shared.join("objects").is_dir() {
            return repository;
        }
        repository
            .git_folders
            .extend([&own, &shared].map(|path| resolve_links(path)).into_iter().flatten());

        let mut hook_folders = vec![shared.join("hooks")];
        let config = shared.join("config");
        repository.protect_target(&config);
        for entry in git_config::entries(&String::from_utf8_lossy(&read_git_file(&config))).0 {
            let path = match (entry.value.trim_matches('"').strip_prefix("~/"), &places.user_home) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => PathBuf::from(entry.value.trim_matches('"')),
            };
            if entry.is("core", "hookspath") {
                repository.protected.extend(resolve_links(&places.top.join(&path)));
                hook_folders.push(places.top.join(path));
            } else if entry.is("include", "path") || entry.is("includeif", "path") {
                repository.protected.extend(resolve_links(&shared.join(path)));
            }
        }
        for folder in hook_folders {
            repository.protect_target(&folder);
            for hook in fs::read_dir(folder).into_iter().flatten().flatten() {
                if hook.file_type().is_ok_and(|kind| kind.is_symlink()) {
                    repository.protect_target(&hook.path());
                }
            }
        }
        // Hooks that lie at the top itself would otherwise freeze the whole project.
        repository.protected.retain(|path| !places.root.starts_with(path));
        repository
    }

    fn protect_target(&mut self, maybe_link: &Path) {
        if maybe_link.is_symlink() {
            self.protected.extend(resolve_links(maybe_link));
        }
    }
}
