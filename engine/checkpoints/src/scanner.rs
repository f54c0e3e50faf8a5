//! Makes scans. It works out what may have changed since the last one, has that walked, and stores
//! the result.
//!
//! A watcher names most of what has changed. These things it is silent on, and so they are looked
//! at each time: git's index and the rules from outside, unscanned folders, files with several
//! names, and folders that could not be watched. Without a watcher, everything is looked at.

use std::collections::HashSet;
use std::io;
use std::mem;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use praisonai_workspace::WorkDir;
use tokio_util::sync::CancellationToken;

use crate::budget::{self, Budget, Limits};
use crate::error::CheckpointError;
use crate::file_clock::FileClock;
use crate::folder::{Entry, Folder};
use crate::ignore_rules::RuleSources;
use crate::listing::Listings;
use crate::pack_check::PackCheck;
use crate::scan::{self, Scan, Stamp};
use crate::skip::SkipReason;
use crate::stale::Stale;
use crate::stamp_cache::StampCache;
use crate::store::Store;
use crate::tree;
use crate::walk::{self, Notes, Walk};
use crate::watching::Watching;

/// After a launch's first scan, reading this many files again costs less than saving their stamps.
const FEW_READS: usize = 20;
/// The stamps are not saved for reads of less than one entry in this many.
const ENTRIES_PER_READ: usize = 50;
/// How many of the files that were left out for the budget one scan looks at again.
const MAX_RETRIES: usize = 5000;
/// Up to this size, all of a workspace is looked at whenever a hard link could have come and gone.
const MAX_ENTRIES_FOR_SUSPICION: usize = 10_000;
/// A write through a hard link from outside has no event at all. So all is looked at again before a
/// command, once this much time has passed...
const MIN_TIME_BETWEEN_FULL_WALKS: Duration = Duration::from_secs(30);
/// ...and this much for each entry, which keeps those walks under about 1% of the time.
const TIME_BETWEEN_FULL_WALKS_PER_ENTRY: Duration = Duration::from_micros(500);
/// A build or a script can make such a link itself. So all is also looked at after a command that
/// took this long, plus the time for each entry.
const MIN_TIME_FOR_HIDDEN_WRITES: Duration = Duration::from_secs(1);

/// Why a scan is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// Later changes will be found by comparing with it, so it also catches up on what was put off.
    Before,
    /// It is compared with an earlier one.
    After,
}

/// What one launch remembers from scan to scan of one folder.
#[derive(Default)]
pub(crate) struct Scanner {
    pub(crate) limits: Limits,
    pub(crate) watching: Watching,
    sources: RuleSources,
    clock: FileClock,
    /// The result of the last walk, which may have been cancelled.
    pub(crate) latest: Option<Arc<Folder>>,
    /// It is `None` unless `latest` is whole, and stored.
    validity: Option<Validity>,
    /// The real paths that must be looked at each time.
    silent: Vec<PathBuf>,
    unsaved_reads: usize,
    /// Whether a scan has been completed, so that nothing in `latest` is from an earlier launch.
    has_scanned: bool,
    /// Those of the last scan before a command.
    listings: Listings,
    /// When that scan ended.
    command_began_at: Option<Instant>,
    /// When the first script began that no look at every file has followed, in nanoseconds since the
    /// epoch.
    pub(crate) unchecked_since: Option<i64>,
    lost_arrivals: usize,
    pack_check: PackCheck,
}

/// The conditions under which the last scan only needs updating.
#[derive(Clone, Copy)]
struct Validity {
    root: RootIdentity,
    generation: u64,
    walked_fully_at: Instant,
}

/// The root's device, inode and birth time, or `None` if it is missing.
type RootIdentity = Option<(u64, u64, Option<i64>)>;

/// What stays the same for the walks of one scan.
struct Request<'a> {
    store: &'a Store,
    work_dir: &'a WorkDir,
    root: &'a Path,
    occasion: Occasion,
    cancel: &'a CancellationToken,
    budget: Budget,
    is_store_intact: bool,
}

impl Scanner {
    /// Scans `root`, which must be the same each time, and stores its files and its tree.
    pub(crate) fn scan(
        &mut self,
        store: &Store,
        work_dir: &WorkDir,
        root: &Path,
        occasion: Occasion,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, CheckpointError> {
        if occasion == Occasion::Before {
            self.pack_check.run(&store.objects, cancel);
        }
        let generation = store.objects.generation();
        let scan = self.scan_once(store, work_dir, root, occasion, cancel);
        // A scan that meets a damaged pack may have relied on other objects that were lost with it.
        if scan.is_err() && store.objects.generation() != generation {
            return self.scan_once(store, work_dir, root, occasion, cancel);
        }
        scan
    }

    fn scan_once(
        &mut self,
        store: &Store,
        work_dir: &WorkDir,
        root: &Path,
        occasion: Occasion,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, CheckpointError> {
        if root.parent().is_none() || is_user_home(work_dir, root) {
            return Err(CheckpointError::HomeOrRoot);
        }
        let cache = StampCache::new(store, root);
        let is_first = self.latest.is_none();
        let held = self.latest.get_or_insert_with(|| cache.load()).totals;
        let generation = store.objects.generation();
        // It is put back at the end, so that after any failure everything is looked at.
        let validity = self.validity.take().filter(|validity| validity.generation == generation);
        let request = Request {
            store,
            work_dir,
            root,
            occasion,
            cancel,
            budget: Budget::new(self.limits, held),
            is_store_intact: validity.is_some(),
        };
        let (folder, validity) = self.update(&request, validity)?;

        if !cancel.is_cancelled() {
            tree::write(&store.objects, &folder).map_err(CheckpointError::Write)?;
        }
        // What a cancelled scan has stored is kept too, so that the next one goes on from there.
        store.flush()?;
        if store.objects.generation() != generation {
            return Err(CheckpointError::Write(io::Error::other(
                "a pack was lost during the scan",
            )));
        }
        self.unsaved_reads += request.budget.reads();
        let tolerated_reads = if is_first { 0 } else { FEW_READS };
        if store.durable
            && self.unsaved_reads > tolerated_reads.max(folder.totals.entries / ENTRIES_PER_READ)
        {
            cache.save(&folder);
            self.unsaved_reads = 0;
        }
        if cancel.is_cancelled() {
            return Err(CheckpointError::Interrupted);
        }
        self.validity = Some(validity);
        self.has_scanned = true;

        let mut listings = Listings::default();
        if occasion == Occasion::Before {
            self.listings = self.listings.updated(root, &folder, &self.silent);
            listings = self.listings.clone();
            self.command_began_at = Some(Instant::now());
        }
        let taken_at = match occasion {
            Occasion::Before => Some(self.clock.dividing_time(folder.totals.skipped > 0)),
            Occasion::After => None,
        };
        Ok(Arc::new(Scan {
            root: folder,
            taken_at,
            listings,
            lost_arrivals: self.lost_arrivals,
            ..Scan::default()
        }))
    }

    /// The top folders of the repositories that scans have met.
    pub(crate) fn repositories(&self) -> Vec<PathBuf> {
        self.sources.repositories()
    }

    /// Has the next scan look at every file, whatever the watcher says.
    pub(crate) fn distrust_watcher(&mut self) {
        self.validity = None;
    }

    /// The workspace as far as the watcher tells. The scan after this one looks at every file.
    pub(crate) fn reported_scan(
        &mut self,
        store: &Store,
        work_dir: &WorkDir,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, CheckpointError> {
        self.command_began_at = None;
        let scan = self.scan(store, work_dir, work_dir.root(), Occasion::After, cancel);
        self.distrust_watcher();
        scan
    }

    /// Walks what is stale, and then what that walk has shown to be stale too.
    fn update(
        &mut self,
        request: &Request<'_>,
        validity: Option<Validity>,
    ) -> Result<(Arc<Folder>, Validity), CheckpointError> {
        let identity = identify(request.root);
        if validity.is_some_and(|validity| validity.root != identity) {
            self.watching.stop();
        }
        let (mut stale, may_hide_a_link) = self.find_stale(request);
        if let Some(validity) = validity
            && !stale.everything
            && !self.is_full_walk_due(request, validity)
        {
            let (folder, notes) = self.walk(request, &stale)?;
            let is_suspect = may_hide_a_link || notes.unscanned_changed;
            if !is_suspect || folder.totals.entries > MAX_ENTRIES_FOR_SUSPICION {
                return Ok((self.walk_other_names(request, folder, notes)?, validity));
            }
        }
        stale.everything = true;
        self.silent.clear();
        self.unchecked_since = None;
        self.watching.begin_full_walk();
        let (folder, _) = self.walk(request, &stale)?;
        let generation = request.store.objects.generation();
        Ok((folder, Validity { root: identity, generation, walked_fully_at: Instant::now() }))
    }

    fn is_full_walk_due(&self, request: &Request<'_>, validity: Validity) -> bool {
        let for_size = TIME_BETWEEN_FULL_WALKS_PER_ENTRY * request.budget.entries() as u32;
        match request.occasion {
            _ if self.watching.is_small(request.budget.entries()) => true,
            // What such a walk found would belong to no command.
            Occasion::Before if self.unchecked_since.is_some() => false,
            Occasion::Before => {
                validity.walked_fully_at.elapsed() > MIN_TIME_BETWEEN_FULL_WALKS + for_size
            }
            Occasion::After => self
                .command_began_at
                .is_some_and(|time| time.elapsed() > MIN_TIME_FOR_HIDDEN_WRITES + for_size),
        }
    }

    /// Also returns whether a hard link may have come and gone.
    fn find_stale(&mut self, request: &Request<'_>) -> (Stale, bool) {
        let mut stale = Stale::default();
        let mut paths = self.sources.refresh(request.root, request.work_dir.is_confined());
        let Some((changes, unwatched)) = self.watching.take_changes() else {
            stale.everything = true;
            return (stale, false);
        };
        let may_hide_a_link = changes.may_hide_a_link();
        self.lost_arrivals += usize::from(changes.has_lost_arrival);
        paths.extend(changes.paths);
        paths.append(&mut self.silent);
        for path in paths.iter().filter_map(|path| path.strip_prefix(request.root).ok()) {
            stale.at(path).everything = true;
        }
        for path in unwatched.iter().filter_map(|path| path.strip_prefix(request.root).ok()) {
            stale.at(path).listing = true;
        }
        if request.occasion == Occasion::Before
            && let Some(latest) = &self.latest
        {
            let can_retry = |entry: &Entry| {
                entry.skipped() == Some(&SkipReason::OverBudget)
                    && budget::has_room_for_retry(&request.store.objects, entry.stamp.size.into())
            };
            for (path, _) in latest.search(MAX_RETRIES, |totals| totals.waiting > 0, can_retry) {
                stale.at(&path).everything = true;
            }
        }
        (stale, may_hide_a_link)
    }

    /// Looks at the older names of files that have gained one, since those get no event.
    fn walk_other_names(
        &mut self,
        request: &Request<'_>,
        folder: Arc<Folder>,
        notes: Notes,
    ) -> Result<Arc<Folder>, CheckpointError> {
        if notes.newly_linked.is_empty() {
            return Ok(folder);
        }
        let inodes: HashSet<u64> = notes.newly_linked.into_iter().collect();
        let is_other_name = |entry: &Entry| {
            let Stamp { inode, linked, .. } = entry.stamp;
            !linked && inodes.contains(&inode)
        };
        let mut stale = Stale::default();
        for (path, _) in folder.search(usize::MAX, |_| true, is_other_name) {
            stale.at(&path).everything = true;
        }
        Ok(self.walk(request, &stale)?.0)
    }

    fn walk(
        &mut self,
        request: &Request<'_>,
        stale: &Stale,
    ) -> Result<(Arc<Folder>, Notes), CheckpointError> {
        let old = self.latest.clone().unwrap_or_default();
        if stale.is_empty() {
            return Ok((old, Notes::default()));
        }
        let mut excluded = vec![request.store.folder.as_path()];
        excluded.extend(request.work_dir.home.as_deref());
        excluded.extend(request.work_dir.trace_file.as_deref());
        let walk = Walk {
            objects: &request.store.objects,
            sources: &self.sources,
            watching: &self.watching,
            budget: &request.budget,
            excluded: &excluded,
            cancel: request.cancel,
            started_at: scan::now(),
            is_store_intact: request.is_store_intact,
            retries: request.occasion == Occasion::Before,
            keeps_covered: self.has_scanned,
            notes: Default::default(),
        };
        let folder = match walk.run(request.root, &old, stale) {
            Ok(folder) => folder,
            Err(SkipReason::TooManyFiles) => {
                return Err(CheckpointError::TooManyFiles { limit: self.limits.entries });
            }
            // A command may have deleted all of it, which can be undone like any other deletion.
            Err(_) if request.root.read_dir().is_err_and(|error| walk::is_missing(&error)) => {
                Arc::default()
            }
            Err(reason) => return Err(CheckpointError::UnreadableWorkspace(reason)),
        };
        let mut notes = walk.notes.into_inner();
        self.silent.extend(mem::take(&mut notes.silent));
        self.latest = Some(folder.clone());
        Ok((folder, notes))
    }
}

fn identify(root: &Path) -> RootIdentity {
    let metadata = root.metadata().ok()?;
    Some((metadata.dev(), metadata.ino(), scan::born_at(&metadata)))
}

fn is_user_home(work_dir: &WorkDir, folder: &Path) -> bool {
    let Some(home) = &work_dir.user_home else { return false };
    home.canonicalize().is_ok_and(|home| home == folder)
}

#[cfg(test)]
mod tests;
