//! A scan is a workspace at one moment, and a stamp tells whether a file has changed since.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::listing::Listings;
use crate::named::Named;

/// The longest tick of a file system's clock, in nanoseconds, where it has fractions of a second.
pub(crate) const FINE_TICK: i64 = 25_000_000;
/// The same where it has only whole seconds.
pub(crate) const COARSE_TICK: i64 = 2_000_000_000;

/// A workspace at one moment.
#[derive(Clone, Default)]
pub(crate) struct Scan {
    pub(crate) root: Arc<Folder>,
    /// A file that was created after the scan has at least this birth time, in nanoseconds since
    /// the epoch. A stored tree does not hold it.
    pub(crate) taken_at: Option<i64>,
    /// Whether it was read from a stored tree, and so lacks stamps.
    pub(crate) is_from_tree: bool,
    /// What its unscanned folders held. Only a scan before a command has this.
    pub(crate) listings: Listings,
    /// What that command names beyond the scan.
    pub(crate) named: Named,
    /// How often in this launch the watcher has seen something moved in from an unwatched place,
    /// and then replaced or taken away.
    pub(crate) lost_arrivals: usize,
}

/// What tells a file or a folder from all others, wherever it is moved on its file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) inode: u64,
    pub(crate) born: Option<i64>,
}

impl Identity {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), born: born_at(metadata) }
    }
}

/// The metadata that tells whether a file has changed, without reading it.
///
/// Times are in nanoseconds since the epoch. An entry from a stored tree has the default stamp.
/// It is packed, which leaves room for the entry's zone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(Rust, packed)]
pub(crate) struct Stamp {
    pub(crate) modified: i64,
    /// The time of the last change to the inode, which no program can set back.
    pub(crate) changed: i64,
    pub(crate) inode: u64,
    /// It stops at `u32::MAX`, which is far more than is ever stored.
    pub(crate) size: u32,
    /// Whether it changed within the last tick of the clock, and so could change again and keep
    /// this stamp.
    pub(crate) fresh: bool,
    /// Whether it is a file with several names.
    pub(crate) linked: bool,
}

impl Stamp {
    /// The stamp of a file in a scan that began at `now`.
    pub(crate) fn new(metadata: &Metadata, now: i64) -> Self {
        let changed = changed_at(metadata);
        let tick = if metadata.ctime_nsec() == 0 { COARSE_TICK } else { FINE_TICK };
        Self {
            modified: modified_at(metadata),
            changed,
            inode: metadata.ino(),
            size: u32::try_from(metadata.len()).unwrap_or(u32::MAX),
            fresh: changed.saturating_add(tick) >= now,
            linked: metadata.is_file() && metadata.nlink() > 1,
        }
    }

    /// A stamp that stays the same for as long as a folder does, whatever happens in it.
    pub(crate) fn of_folder(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), ..Self::default() }
    }

    /// The same, but a new folder that is given the old one's number has another.
    pub(crate) fn of_birth(metadata: &Metadata) -> Self {
        Self { changed: born_at(metadata).unwrap_or_default(), ..Self::of_folder(metadata) }
    }

    /// Whether it was made from a file, and not read from a stored tree.
    pub(crate) fn is_known(self) -> bool {
        self != Self::default()
    }

    /// Whether this was made from the same file, whatever has been written in it since. The number
    /// of a deleted file can go to a new one, which is then younger than the stamp.
    pub(crate) fn is_of(self, file: &Metadata) -> bool {
        self.inode == file.ino() && born_at(file).is_none_or(|born| born <= self.changed)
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

/// A file's birth time, in nanoseconds since the epoch, if its file system keeps one.
pub(crate) fn born_at(metadata: &Metadata) -> Option<i64> {
    let since_epoch = metadata.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    if since_epoch.is_zero() { None } else { i64::try_from(since_epoch.as_nanos()).ok() }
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
}
