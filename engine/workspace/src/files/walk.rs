//! Lists the files under a folder as the user's ignore files would have them listed.

use std::path::Path;

use ignore::gitignore::Gitignore;
use ignore::{DirEntry, WalkBuilder};

/// Walks a folder in name order, leaving out `.git` and whatever ignore files exclude.
pub fn walk(folder: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    walk
}

/// The same, without what this user ignores everywhere, which differs from one machine to the next.
pub fn walk_as_shared(folder: &Path) -> WalkBuilder {
    let mut walk = walk(folder);
    walk.git_global(false).git_exclude(false);
    walk
}

/// Whether the `.gitignore` at the `top` of a project leaves out a file, which need not exist.
pub fn is_ignored(top: &Path, relative: &Path) -> bool {
    let (rules, _unreadable) = Gitignore::new(top.join(".gitignore"));
    relative.is_relative() && rules.matched_path_or_any_parents(relative, false).is_ignore()
}

/// The entries of a walk, without those that cannot be read.
pub(crate) fn readable_entries(walk: &WalkBuilder) -> impl Iterator<Item = DirEntry> + use<> {
    walk.build().filter_map(|entry| {
        entry.inspect_err(|error| tracing::debug!(%error, "left an entry out of a listing")).ok()
    })
}
