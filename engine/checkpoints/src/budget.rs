//! How much one scan may list and read.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crate::folder::Totals;
use crate::objects::{MAX_STORE_BYTES, Objects};

/// Files up to this size are stored whatever larger ones have used up, since they are what is
/// edited.
const SMALL_FILE_BYTES: u64 = 1 << 16;
/// A scan has this much more time for each file that it has read.
const TIME_PER_FILE: Duration = Duration::from_micros(250);
/// How long a scan before a command may spend on files that earlier scans left out.
const RETRY_TIME: Duration = Duration::from_millis(250);

/// The limits on what is covered.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// A folder that would take the workspace past this many entries is not scanned.
    pub(crate) entries: usize,
    /// Once a scan has read this much of large files, further large files wait for a later one.
    pub(crate) large_file_bytes: u64,
    /// Once a scan has taken this long, all further files wait for a later one.
    pub(crate) time: Duration,
    /// How many ignored files are covered, besides those in the workspace's root.
    pub(crate) ignored_files: usize,
    /// How much they may hold together.
    pub(crate) ignored_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            entries: 1_000_000,
            large_file_bytes: 512 << 20,
            time: Duration::from_secs(20),
            ignored_files: 20_000,
            ignored_bytes: 128 << 20,
        }
    }
}

/// What one scan has used, on all of its threads.
pub(crate) struct Budget {
    pub(crate) limits: Limits,
    began: Instant,
    entries: AtomicUsize,
    reads: AtomicUsize,
    large_file_bytes: AtomicU64,
    ignored_files: AtomicUsize,
    ignored_bytes: AtomicU64,
}

impl Budget {
    /// `held` is what the scan before this one covers.
    pub(crate) fn new(limits: Limits, held: Totals) -> Self {
        Self {
            limits,
            began: Instant::now(),
            entries: held.entries.into(),
            reads: 0.into(),
            large_file_bytes: 0.into(),
            ignored_files: held.ignored_files.into(),
            ignored_bytes: held.ignored_bytes.into(),
        }
    }

    /// How many entries the scan holds, roughly.
    pub(crate) fn entries(&self) -> usize {
        self.entries.load(Relaxed)
    }

    /// How many files have been read.
    pub(crate) fn reads(&self) -> usize {
        self.reads.load(Relaxed)
    }

    pub(crate) fn add_entries(&self, count: usize) {
        self.entries.fetch_add(count, Relaxed);
    }

    pub(crate) fn has_room_for_ignored(&self) -> bool {
        self.ignored_files.load(Relaxed) < self.limits.ignored_files
            && self.ignored_bytes.load(Relaxed) < self.limits.ignored_bytes
    }

    pub(crate) fn add_ignored(&self, size: u64) {
        self.ignored_files.fetch_add(1, Relaxed);
        self.ignored_bytes.fetch_add(size, Relaxed);
    }

    pub(crate) fn has_time_for_retries(&self) -> bool {
        self.began.elapsed() < RETRY_TIME
    }

    /// Counts a file against the budget, and returns whether it may be read.
    pub(crate) fn spend_on_file(&self, size: u64) -> bool {
        let earned = TIME_PER_FILE.saturating_mul(self.reads() as u32);
        if self.began.elapsed() > self.limits.time + earned {
            return false;
        }
        if size > SMALL_FILE_BYTES
            && self.large_file_bytes.fetch_add(size, Relaxed) >= self.limits.large_file_bytes
        {
            return false;
        }
        self.reads.fetch_add(1, Relaxed);
        true
    }
}

/// Whether the store can spare the room for a file that was left out. If such files filled it, no
/// later change could be undone.
pub(crate) fn has_room_for_retry(objects: &Objects, size: u64) -> bool {
    let share = if size > SMALL_FILE_BYTES { 4 } else { 2 };
    objects.bytes() < MAX_STORE_BYTES / share
}
