//! A scan: the version and stamp of every path in a workspace, at one moment.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use praisonai_state::event::Version;
use serde::{Deserialize, Serialize};

use crate::skip::SkipReason;

/// The longest tick of a file system's clock, in nanoseconds, where it has fractions of a second.
const FINE_TICK: i64 = 25_000_000;
/// The same where it has only whole seconds.
const COARSE_TICK: i64 = 2_000_000_000;

/// A workspace at one moment.
#[derive(Default)]
pub(crate) struct Scan {
    /// They are in the order of a depth-first walk by name.
    pub(crate) entries: Vec<Entry>,
    /// The store's generation when the scan was made. It is `None` for a scan that was read from
    /// disk, whose contents may have been pruned since.
    pub(crate) generation: Option<u64>,
    /// The hash of the scan's tree, once that has been stored.
    pub(crate) tree: OnceLock<String>,
}

/// One path in a scan. The stamp cache is a JSON list of these.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The path from the scan's root.
    pub(crate) path: Arc<str>,
    /// What is there, or why it is not stored. Nothing is known of what a skipped folder holds.
    pub(crate) version: Result<Version, SkipReason>,
    pub(crate) stamp: Stamp,
}

/// The metadata that tells whether a file has changed, without reading it.
///
/// Times are in nanoseconds since the epoch. An entry from a tree has the default stamp.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    modified: i64,
    /// The time of the last change to the inode, which no program can set back.
    changed: i64,
    pub(crate) inode: u64,
    /// Whether it changed within the last tick of the clock, and so could change again and keep
    /// this stamp.
    fresh: bool,
}

impl Scan {
    pub(crate) fn from_entries(entries: Vec<Entry>) -> Self {
        Self { entries, ..Self::default() }
    }

    pub(crate) fn get(&self, path: &std::path::Path) -> Option<&Entry> {
        let found =
            self.entries.binary_search_by(|entry| std::path::Path::new(&*entry.path).cmp(path));
        self.entries.get(found.ok()?)
    }

    pub(crate) fn by_path(&self) -> HashMap<&str, &Entry> {
        self.entries.iter().map(|entry| (&*entry.path, entry)).collect()
    }
}

impl Stamp {
    /// The stamp of a file in a scan that began at `now`.
    pub(crate) fn new(metadata: &Metadata, now: i64) -> Self {
        let changed = changed_at(metadata);
        let tick = if metadata.ctime_nsec() == 0 { COARSE_TICK } else { FINE_TICK };
        Self {
            size: metadata.len(),
            modified: modified_at(metadata),
            changed,
            inode: metadata.ino(),
            fresh: changed.saturating_add(tick) >= now,
        }
    }

    /// Whether this was made from the same file, whatever has been written in it since. The number
    /// of a deleted file can go to a new one, which is then younger than the stamp.
    pub(crate) fn is_of(self, file: &Metadata) -> bool {
        let born =
            file.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        self.inode == file.ino() && born.is_none_or(|born| born.as_nanos() as i64 <= self.changed)
    }

    /// Whether the two were made from the same metadata.
    pub(crate) fn matches(self, other: Self) -> bool {
        Self { fresh: false, ..self } == Self { fresh: false, ..other }
    }

    /// Whether a file that had this stamp, and now has `current`, is certain not to have changed.
    pub(crate) fn proves_unchanged(self, current: Self) -> bool {
        !self.fresh && self.matches(current)
    }
}

/// The present time, in nanoseconds since the epoch.
pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
}

/// A file's `ctime`, in nanoseconds since the epoch.
pub(crate) fn changed_at(metadata: &Metadata) -> i64 {
    to_nanoseconds(metadata.ctime(), metadata.ctime_nsec())
}

/// A file's `mtime`, in nanoseconds since the epoch.
pub(crate) fn modified_at(metadata: &Metadata) -> i64 {
    to_nanoseconds(metadata.mtime(), metadata.mtime_nsec())
}

fn to_nanoseconds(seconds: i64, nanoseconds: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(nanoseconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_proves_nothing_within_a_tick_of_the_change() {
        let metadata = tempfile::tempfile().unwrap().metadata().unwrap();
        let at_once = Stamp::new(&metadata, changed_at(&metadata) + 1_000_000);
        let later = Stamp::new(&metadata, changed_at(&metadata) + 3_000_000_000);
        assert!(at_once.matches(later));
        assert!(!at_once.proves_unchanged(later));
        assert!(later.proves_unchanged(later));
        assert!(!later.proves_unchanged(Stamp { size: 1, ..later }));
    }

    #[test]
    fn the_stamp_cache_keeps_its_format() {
        let json = r#"{"path":"a","version":{"Err":"ignored"},"stamp":{"size":1,"modified":2,"changed":3,"inode":4,"fresh":false}}"#;
        let entry: Entry = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&entry).unwrap(), json);
    }
}
