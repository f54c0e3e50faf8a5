//! Lists every path in a workspace with its stamp, without reading any file.
//!
//! The `ignore` crate's walker would leave ignored paths out. They are noted here, because a
//! command that changes such a file, or makes it visible, has to be told apart from one that
//! creates it.

use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use praisonai_state::event::Version;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use crate::ignore_rules::IgnoreRules;
use crate::scan::{self, Entry, Stamp};
use crate::skip::SkipReason;
use crate::version;

/// A workspace with more entries is not scanned.
pub(crate) const MAX_ENTRIES: usize = 60_000;
/// The version that a walk gives to each file and link, which has yet to be read. No entry of a
/// finished scan has it, unless it was deleted during the scan.
pub(crate) const UNREAD: Result<Version, SkipReason> = Ok(Version::Absent);
/// Handing fewer entries to another thread costs more than it saves.
const MIN_ENTRIES_PER_THREAD: usize = 8;

/// One walk over a workspace, on several threads.
pub(crate) struct Walk<'a> {
    /// Folders that are no part of the workspace, wherever they lie.
    excluded: &'a [&'a Path],
    cancel: &'a CancellationToken,
    /// When the walk began, in nanoseconds since the epoch.
    started_at: i64,
    seen: AtomicUsize,
}

/// The folder whose children are being visited.
struct Parent<'a> {
    path: &'a Path,
    /// Its path from the root with a slash at the end, or nothing for the root itself.
    prefix: &'a str,
    rules: IgnoreRules,
}

/// A folder's entry. Its name is kept because `DirEntry` allocates each time it is asked.
struct Child {
    name: OsString,
    entry: DirEntry,
}

/// An entry, and all that lies under it if it is a folder.
struct Subtree {
    entry: Entry,
    descendants: Vec<Entry>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(excluded: &'a [&'a Path], cancel: &'a CancellationToken) -> Self {
        Self { excluded, cancel, started_at: scan::now(), seen: AtomicUsize::new(0) }
    }

    /// Lists all that is under `root`, depth first and by name. The list is incomplete if the walk
    /// is cancelled or [sees too many entries](Self::saw_too_many).
    pub(crate) fn run(&self, root: &Path, rules: &IgnoreRules) -> io::Result<Vec<Entry>> {
        self.walk_folder(root, "", rules)
    }

    pub(crate) fn saw_too_many(&self) -> bool {
        self.seen.load(Ordering::Relaxed) > MAX_ENTRIES
    }

    fn walk_folder(
        &self,
        path: &Path,
        prefix: &str,
        rules: &IgnoreRules,
    ) -> io::Result<Vec<Entry>> {
        let children = self.sorted_children(path)?;
        let mut parent = Parent { path, prefix, rules: rules.clone() };
        if children.iter().any(|child| IgnoreRules::is_ignore_file(&child.name)) {
            parent.rules.add_folder(path);
        }
        let subtrees: Vec<Subtree> = children
            .par_iter()
            .with_min_len(MIN_ENTRIES_PER_THREAD)
            .filter_map(|child| self.visit(&parent, child))
            .collect();

        let mut entries = Vec::with_capacity(subtrees.len());
        for subtree in subtrees {
            entries.push(subtree.entry);
            entries.extend(subtree.descendants);
        }
        Ok(entries)
    }

    fn sorted_children(&self, folder: &Path) -> io::Result<Vec<Child>> {
        let mut children = Vec::new();
        for entry in fs::read_dir(folder)? {
            if self.seen.fetch_add(1, Ordering::Relaxed) > MAX_ENTRIES {
                break;
            }
            let entry = entry?;
            children.push(Child { name: entry.file_name(), entry });
        }
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(children)
    }

    /// Returns `None` for a child that a scan does not even note.
    fn visit(&self, parent: &Parent<'_>, child: &Child) -> Option<Subtree> {
        if child.name == ".git" || self.cancel.is_cancelled() {
            return None;
        }
        let path = [parent.prefix, &child.name.to_string_lossy()].concat();
        let metadata = match child.entry.metadata() {
            Ok(metadata) => metadata,
            Err(error) => {
                tracing::debug!(path, %error, "left a path out of the scan");
                return None;
            }
        };
        let is_folder = metadata.is_dir();
        if is_folder && self.excluded.contains(&child.entry.path().as_path()) {
            tracing::debug!(path, "left the agent's own folder out of the scan");
            return None;
        }

        let mut descendants = Vec::new();
        let version = match child.name.to_str() {
            None => Err(SkipReason::NotUtf8),
            Some(name) if parent.rules.ignores(parent.path, name, is_folder) => {
                Err(SkipReason::Ignored)
            }
            Some(_) if is_folder => {
                match self.walk_folder(&child.entry.path(), &format!("{path}/"), &parent.rules) {
                    Ok(entries) => {
                        descendants = entries;
                        Ok(Version::Folder { mode: version::mode_of(&metadata) })
                    }
                    Err(error) => Err(error.into()),
                }
            }
            Some(_) => UNREAD,
        };
        let stamp = Stamp::new(&metadata, self.started_at);
        Some(Subtree { entry: Entry { path: path.into(), version, stamp }, descendants })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    /// Lists each path, with `!` after an ignored one.
    fn walk(files: &[(&str, &str)]) -> Vec<String> {
        let fixture = Fixture::new(files);
        let own_folder = fixture.path("own");
        let entries = Walk::new(&[&own_folder], &CancellationToken::new())
            .run(&fixture.path(""), &IgnoreRules::default())
            .unwrap();
        let mark = |entry: &Entry| if entry.version == Err(SkipReason::Ignored) { "!" } else { "" };
        entries.iter().map(|entry| format!("{}{}", entry.path, mark(entry))).collect()
    }

    #[test]
    fn a_walk_is_depth_first_by_name_and_leaves_out_git_and_our_own_folders() {
        let files = [("b", ""), ("a.txt", ""), ("a/z", ""), (".git/HEAD", ""), ("own/log", "")];
        assert_eq!(walk(&files), ["a", "a/z", "a.txt", "b"]);
    }

    #[test]
    fn ignored_paths_are_noted_but_not_entered_and_the_nearest_rule_wins() {
        let files = [
            (".gitignore", "*.log\n!.venv\n"),
            (".venv/a", ""),
            ("a.log", ""),
            ("node_modules/a", ""),
            ("sub/.ignore", "!b.log\n"),
            ("sub/b.log", ""),
        ];
        let expected = [
            ".gitignore",
            ".venv",
            ".venv/a",
            "a.log!",
            "node_modules!",
            "sub",
            "sub/.ignore",
            "sub/b.log",
        ];
        assert_eq!(walk(&files), expected);
    }
}
