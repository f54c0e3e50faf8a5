//! Makes scans. It walks the workspace, and reads only the files whose stamps have changed since
//! the last scan of this launch or, failing that, since the stamp cache was saved.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use praisonai_state::event::Version;
use praisonai_workspace::files::MAX_EDIT_BYTES;
use praisonai_workspace::{WorkDir, write_private};
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use crate::error::CheckpointError;
use crate::ignore_rules::IgnoreRules;
use crate::objects::Objects;
use crate::scan::{Entry, Scan};
use crate::skip::SkipReason;
use crate::store::Store;
use crate::version;
use crate::walk::{MAX_ENTRIES, UNREAD, Walk};

/// Once a scan has read this much of large files, further large files are noted and not stored.
const MAX_BYTES: u64 = 512 << 20;
/// Once a scan has taken this long, all further files are noted and not stored.
const MAX_TIME: Duration = Duration::from_secs(20);
/// Files up to this size are stored whatever larger ones have used up, since they are what is
/// edited.
const SMALL_FILE_BYTES: u64 = 1 << 16;
/// After a launch's first scan, reading this many files again costs less than saving their stamps.
const FEW_READS: usize = 20;
/// The stamps are not saved for reads of less than one entry in this many.
const ENTRIES_PER_READ: usize = 50;

/// What one launch remembers from scan to scan.
#[derive(Default)]
pub(crate) struct Scanner {
    /// The last scan of the workspace's own root.
    latest: Option<Arc<Scan>>,
    /// Whether a walk has found too many entries. It is not tried again.
    too_many_files: bool,
}

impl Scanner {
    /// Scans `root` and stores its files. It is the workspace's root, unless the scan is to be
    /// compared with one from a launch in another folder.
    pub(crate) fn scan(
        &mut self,
        store: &Store,
        work_dir: &WorkDir,
        root: &Path,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, CheckpointError> {
        let deadline = Instant::now() + MAX_TIME;
        let mut entries = self.walk(store, work_dir, root, cancel)?;

        let is_own_root = root == work_dir.root();
        let cache = StampCache::new(store, root);
        let previous = match &self.latest {
            Some(latest) if is_own_root => latest.clone(),
            _ => Arc::new(cache.load()),
        };
        let reader = Reader::new(&store.objects, root, &previous, deadline, cancel);
        let reads = reader.fill_versions(&mut entries);
        store.flush()?;
        if cancel.is_cancelled() {
            return Err(CheckpointError::Interrupted);
        }
        log_skipped(&entries);

        let tolerated_reads = if self.latest.is_none() { 0 } else { FEW_READS };
        if store.durable && reads > tolerated_reads.max(entries.len() / ENTRIES_PER_READ) {
            cache.save(&entries);
        }

        let generation = Some(store.objects.generation());
        let mut scan = Scan { entries, generation, tree: OnceLock::new() };
        if scan.generation == previous.generation && have_same_versions(&scan, &previous) {
            scan.tree = previous.tree.clone();
        }
        let scan = Arc::new(scan);
        if is_own_root {
            self.latest = Some(scan.clone());
        }
        Ok(scan)
    }

    fn walk(
        &mut self,
        store: &Store,
        work_dir: &WorkDir,
        root: &Path,
        cancel: &CancellationToken,
    ) -> Result<Vec<Entry>, CheckpointError> {
        if root.parent().is_none() || is_user_home(work_dir, root) {
            return Err(CheckpointError::HomeOrRoot);
        }
        if self.too_many_files {
            return Err(CheckpointError::TooManyFiles { limit: MAX_ENTRIES });
        }
        let mut own_folders = vec![store.folder.as_path()];
        if let Some(home) = &work_dir.home {
            own_folders.push(home);
        }
        let rules =
            if work_dir.is_confined() { IgnoreRules::default() } else { IgnoreRules::above(root) };

        let walk = Walk::new(&own_folders, cancel);
        let entries = match walk.run(root, &rules) {
            Ok(entries) => entries,
            // A command may have deleted all of it, which can be undone like any other deletion.
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            Err(error) => return Err(CheckpointError::UnreadableWorkspace(error)),
        };
        if walk.saw_too_many() {
            self.too_many_files = true;
            return Err(CheckpointError::TooManyFiles { limit: MAX_ENTRIES });
        }
        Ok(entries)
    }
}

fn is_user_home(work_dir: &WorkDir, folder: &Path) -> bool {
    let Some(home) = &work_dir.user_home else { return false };
    home.canonicalize().is_ok_and(|home| home == folder)
}

fn have_same_versions(a: &Scan, b: &Scan) -> bool {
    let mut pairs = a.entries.iter().zip(&b.entries);
    a.entries.len() == b.entries.len()
        && pairs.all(|(a, b)| a.path == b.path && a.version == b.version)
}

fn log_skipped(entries: &[Entry]) {
    if !tracing::enabled!(tracing::Level::DEBUG) {
        return;
    }
    for entry in entries {
        if let Err(reason) = &entry.version {
            tracing::debug!(path = &*entry.path, %reason, "a scan did not store a path");
        }
    }
}

/// Gives each file of a walk its version.
struct Reader<'a> {
    objects: &'a Objects,
    root: &'a Path,
    previous: &'a Scan,
    /// It is built only if an entry is not at its old index.
    previous_by_path: OnceLock<HashMap<&'a str, &'a Entry>>,
    /// Whether the store is known to hold every content of the previous scan.
    previous_is_intact: bool,
    deadline: Instant,
    cancel: &'a CancellationToken,
    large_file_bytes: AtomicU64,
    reads: AtomicUsize,
}

impl<'a> Reader<'a> {
    fn new(
        objects: &'a Objects,
        root: &'a Path,
        previous: &'a Scan,
        deadline: Instant,
        cancel: &'a CancellationToken,
    ) -> Self {
        Self {
            objects,
            root,
            previous,
            previous_by_path: OnceLock::new(),
            previous_is_intact: previous.generation == Some(objects.generation()),
            deadline,
            cancel,
            large_file_bytes: AtomicU64::new(0),
            reads: AtomicUsize::new(0),
        }
    }

    /// Returns how many files had to be read.
    fn fill_versions(self, entries: &mut [Entry]) -> usize {
        entries.par_iter_mut().enumerate().for_each(|(index, entry)| {
            if entry.version == UNREAD {
                entry.version = self.version_of(index, entry);
            }
        });
        self.reads.into_inner()
    }

    fn version_of(&self, index: usize, entry: &Entry) -> Result<Version, SkipReason> {
        if let Some(previous) = self.previous_entry(index, &entry.path)
            && previous.stamp.proves_unchanged(entry.stamp)
            && self.can_reuse(&previous.version)
        {
            return previous.version.clone();
        }
        if !self.spend_budget(entry.stamp.size) {
            return Err(SkipReason::OverBudget);
        }
        self.reads.fetch_add(1, Ordering::Relaxed);
        version::capture(self.objects, &self.root.join(&*entry.path))
    }

    fn previous_entry(&self, index: usize, path: &str) -> Option<&'a Entry> {
        if let Some(entry) = self.previous.entries.get(index)
            && *entry.path == *path
        {
            return Some(entry);
        }
        self.previous_by_path.get_or_init(|| self.previous.by_path()).get(path).copied()
    }

    fn can_reuse(&self, version: &Result<Version, SkipReason>) -> bool {
        match version {
            Ok(Version::File { hash, .. }) => {
                self.previous_is_intact || self.objects.contains(hash)
            }
            Ok(_) => true,
            // Trying it again would make every scan use its whole budget.
            Err(SkipReason::OverBudget) => true,
            Err(_) => false,
        }
    }

    /// Counts a file against the budget, and returns whether it may be read.
    fn spend_budget(&self, size: u64) -> bool {
        if self.cancel.is_cancelled() || Instant::now() > self.deadline {
            return false;
        }
        // A file over the limit for one file costs nothing, since it is refused without being read.
        if size <= SMALL_FILE_BYTES || size > MAX_EDIT_BYTES {
            return true;
        }
        self.large_file_bytes.fetch_add(size, Ordering::Relaxed) <= MAX_BYTES
    }
}

/// The file that carries one root's entries to the next launch. Without it, that launch only reads
/// more.
struct StampCache {
    path: PathBuf,
}

impl StampCache {
    fn new(store: &Store, root: &Path) -> Self {
        let hash = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
        Self { path: store.folder.join(format!("stamps-{}", &hash[..16])) }
    }

    fn load(&self) -> Scan {
        let read = || -> io::Result<_> { Ok(serde_json::from_slice(&fs::read(&self.path)?)?) };
        match read() {
            Ok(entries) => Scan::from_entries(entries),
            Err(error) => {
                tracing::debug!(path = ?self.path, %error, "no stamp cache, so every file is read");
                Scan::default()
            }
        }
    }

    fn save(&self, entries: &[Entry]) {
        let write = || write_private(&self.path, &serde_json::to_vec(entries)?);
        if let Err(error) = write() {
            tracing::debug!(path = ?self.path, %error, "the stamp cache was not saved");
        }
    }
}
