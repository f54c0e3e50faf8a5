//! Where a file that has appeared at a path came from.
//!
//! Undoing a creation deletes the file. If it was in truth moved or linked there from a place that
//! is not scanned, that could be the only copy. Its birth time tells that it is older than the
//! command, and its inode whether the scan before the command had it under another name.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use blake3::Hash;

use crate::folder::{Content, Entry};
use crate::scan::{self, COARSE_TICK, Scan};

/// Where an entry came from.
pub(crate) enum Origin {
    /// It was created, or it was stored under another name.
    Accounted,
    /// It was at this path, and not stored.
    Unstored(PathBuf),
    /// It was somewhere that is not scanned.
    Unscanned,
    /// It is a new file with an old time, and something that is not stored has changed. That may be
    /// a copy, or a move from another file system or from a lower layer of an overlay.
    Doubtful,
}

/// What the scan before a command knew of the entries that the command took away or changed.
pub(crate) struct Origins<'a> {
    before: &'a Scan,
    stored_inodes: HashSet<u64>,
    unstored_inodes: HashMap<u64, PathBuf>,
    /// These stand in for the inodes, which a scan from a stored tree does not have.
    contents: HashSet<Hash>,
    link_targets: HashSet<&'a Path>,
    /// Whether anything that is not stored has changed or gone, or may have.
    has_unstored_changed: bool,
    /// How many changed paths of the later scan lead to each file with several names.
    changed_names: HashMap<u64, u64>,
    /// The sorted inodes of all stored files, which are needed only for a new hard link.
    all_inodes: OnceCell<Vec<u64>>,
}

impl<'a> Origins<'a> {
    pub(crate) fn new(before: &'a Scan) -> Self {
        Self {
            before,
            stored_inodes: HashSet::new(),
            unstored_inodes: HashMap::new(),
            contents: HashSet::new(),
            link_targets: HashSet::new(),
            has_unstored_changed: before.is_from_tree && before.root.totals.skipped > 0,
            changed_names: HashMap::new(),
            all_inodes: OnceCell::new(),
        }
    }

    /// Notes an entry of the earlier scan that is not in the later one as it was.
    pub(crate) fn add(&mut self, path: &Path, entry: &'a Entry) {
        match &entry.content {
            Content::Skipped(_) => self.add_unstored(path, entry),
            _ if entry.stamp.is_known() => {
                self.stored_inodes.insert(entry.stamp.inode);
            }
            Content::File { hash, .. } => {
                self.contents.insert(*hash);
            }
            Content::Link(target) => {
                self.link_targets.insert(target);
            }
            Content::Folder { .. } => {}
        }
    }

    /// Notes an entry of the earlier scan that no undo brings back.
    pub(crate) fn add_unstored(&mut self, path: &Path, entry: &Entry) {
        self.has_unstored_changed = true;
        self.unstored_inodes.insert(entry.stamp.inode, path.to_owned());
    }

    /// Notes an entry of the later scan that was not in the earlier one as it is.
    pub(crate) fn add_later(&mut self, entry: &Entry) {
        if entry.stamp.linked {
            *self.changed_names.entry(entry.stamp.inode).or_default() += 1;
        }
    }

    /// Whether the file at the real path `path` has a name that no undo of the command takes away.
    pub(crate) fn has_lasting_name(&self, path: &Path, entry: &Entry) -> bool {
        let inode = entry.stamp.inode;
        let Some(changed) = self.changed_names.get(&inode) else { return false };
        path.symlink_metadata().is_ok_and(|metadata| metadata.nlink() > *changed)
    }

    /// The origin of an entry of the later scan, which is at the real path `path`.
    pub(crate) fn of(&self, path: &Path, entry: &Entry) -> Origin {
        let inode = entry.stamp.inode;
        let is_older = self.is_older_than_scan(path);
        let is_recent = self.before.taken_at.is_some_and(|time| entry.stamp.modified >= time);
        // A move leaves the old time on a file, even where it does not leave the birth time.
        let looks_moved = entry.folder().is_none() && !is_recent && self.has_unstored_changed;
        if is_older == Some(false) && !looks_moved {
            return Origin::Accounted;
        }
        if is_older != Some(false)
            && let Some(from) = self.unstored_inodes.get(&inode)
        {
            return Origin::Unstored(from.clone());
        }
        let is_known = self.stored_inodes.contains(&inode)
            || (entry.stamp.linked && self.all_inodes().binary_search(&inode).is_ok())
            || match &entry.content {
                Content::File { hash, .. } => self.contents.contains(hash),
                Content::Link(target) => self.link_targets.contains(&**target),
                _ => false,
            };
        match is_older {
            _ if is_known => Origin::Accounted,
            Some(true) => Origin::Unscanned,
            Some(false) => Origin::Doubtful,
            None if looks_moved => Origin::Unscanned,
            None => Origin::Accounted,
        }
    }

    /// Returns `None` if that cannot be told.
    fn is_older_than_scan(&self, path: &Path) -> Option<bool> {
        let born_at = scan::born_at(&path.symlink_metadata().ok()?)?;
        let has_whole_seconds = born_at % 1_000_000_000 == 0;
        let latest = if has_whole_seconds { born_at + COARSE_TICK } else { born_at };
        Some(latest < self.before.taken_at?)
    }

    fn all_inodes(&self) -> &[u64] {
        self.all_inodes.get_or_init(|| {
            let mut inodes = Vec::new();
            let mut folders = vec![&self.before.root];
            while let Some(folder) = folders.pop() {
                for entry in folder.entries() {
                    match &entry.content {
                        Content::File { .. } => inodes.push(entry.stamp.inode),
                        Content::Folder { folder, .. } => folders.push(folder),
                        _ => {}
                    }
                }
            }
            inodes.sort_unstable();
            inodes
        })
    }
}
