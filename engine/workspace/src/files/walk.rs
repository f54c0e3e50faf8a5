//! Lists the files under a folder as the user's ignore files would have them listed.

use std::path::Path;

use ignore::{DirEntry, WalkBuilder};

/// Walks a folder in name order, leaving out `.git` and whatever ignore files exclude.
pub fn walk(folder: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    walk
}

/// The entries of a walk, without those that cannot be read.
pub(crate) fn readable_entries(walk: &WalkBuilder) -> impl Iterator<Item = DirEntry> + use<> {
    walk.build().filter_map(|entry| {
        entry.inspect_err(|error| tracing::debug!(%error, "left an entry out of a listing")).ok()
    })
}
