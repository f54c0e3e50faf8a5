//! Brings a scan up to date: looks again at what is stale, reads the files that have changed, and
//! shares all else with the scan before. A scan of everything is the case where all is stale.
//!
//! The `ignore` crate's walker would leave ignored paths out. They are noted here, because a
//! command that changes such a file, or makes it visible, has to be told apart from one that
//! creates it.

mod classify;
mod content;

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use crate::budget::Budget;
use crate::folder::{Content, Entry, Folder, MAX_DEPTH, Run, Zone, ends_run};
use crate::ignore_rules::{IGNORE_FILE, IgnoreRules, RuleSources};
use crate::ignored;
use crate::objects::Objects;
use crate::repository::is_repository;
use crate::scan::Stamp;
use crate::skip::SkipReason;
use crate::stale::{EVERYTHING, Stale};
use crate::version;
use crate::watching::Watching;

/// Handing fewer entries to other threads costs more than it saves, unless some are large folders.
const MIN_ENTRIES_FOR_THREADS: usize = 16;
/// An unscanned folder is sampled for changes only if it lies no deeper than this.
pub(crate) const MAX_SAMPLED_DEPTH: usize = 1;

/// One walk over a workspace, on several threads.
pub(crate) struct Walk<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) sources: &'a RuleSources,
    pub(crate) watching: &'a Watching,
    pub(crate) budget: &'a Budget,
    /// Folders that are no part of the workspace, wherever they lie.
    pub(crate) excluded: &'a [&'a Path],
    pub(crate) cancel: &'a CancellationToken,
    /// When the walk began, in nanoseconds since the epoch.
    pub(crate) started_at: i64,
    /// Whether the store is known to hold every content of the scan before.
    pub(crate) is_store_intact: bool,
    /// Whether files that earlier scans left out for their budget may be read.
    pub(crate) retries: bool,
    /// Whether the scan before is this launch's own. What that covers stays covered when a rule
    /// comes to ignore it, since the next command may well delete it.
    pub(crate) keeps_covered: bool,
    pub(crate) notes: Mutex<Notes>,
}

/// What a walk has met that a watcher is silent on.
#[derive(Default)]
pub(crate) struct Notes {
    /// The real paths of unscanned folders, and of files that have other names.
    pub(crate) silent: Vec<PathBuf>,
    /// The inodes of files that have gained a name.
    pub(crate) newly_linked: Vec<u64>,
    /// Whether anything has happened in an unscanned folder.
    pub(crate) unscanned_changed: bool,
}

/// A folder that the walk has entered.
struct Parent<'a> {
    path: &'a Path,
    depth: usize,
    zone: Zone,
    rules: IgnoreRules,
    /// Whether what is ignored directly in it is a build, as under the rule `build/*`.
    holds_builds: bool,
    old: Option<&'a Arc<Folder>>,
    stale: &'a Stale,
}

/// An entry that the walk is looking at.
struct Child<'a> {
    name: &'a OsStr,
    path: &'a Path,
    metadata: &'a Metadata,
    old: Option<&'a Entry>,
}

impl Walk<'_> {
    /// Returns what is under `root` now. If the walk is cancelled, the result is a mixture of that
    /// and `old`, and is good only for its stamps.
    pub(crate) fn run(
        &self,
        root: &Path,
        old: &Arc<Folder>,
        stale: &Stale,
    ) -> Result<Arc<Folder>, SkipReason> {
        let device = root.metadata()?.dev();
        let rules = self.sources.above(root);
        let old = if old.runs.is_empty() && stale.everything { None } else { Some(old) };
        let zone = Zone::Ordinary;
        let parent = Parent { path: root, depth: 0, zone, rules, holds_builds: false, old, stale };
        self.walk_folder(parent, device)
    }

    fn walk_folder(&self, mut parent: Parent<'_>, device: u64) -> Result<Arc<Folder>, SkipReason> {
        if !parent.stale.everything && self.have_rules_changed(&parent) {
            parent.stale = &EVERYTHING;
        }
        if let Some(old) = parent.old
            && !parent.stale.everything
            && !parent.stale.listing
        {
            self.read_rules(&mut parent, |_| true);
            return Ok(self.update_named(&parent, old));
        }
        self.watching.watch(parent.path, device, self.budget.entries());
        let names = self.list(&parent)?;
        let is_listed = |name: &str| names.binary_search_by(|it| (**it).cmp(name.as_ref())).is_ok();
        self.read_rules(&mut parent, is_listed);
        Ok(self.update_all(&parent, &names))
    }

    /// Whether the folder's ignore file has changed, or the folder has become a repository.
    fn have_rules_changed(&self, parent: &Parent<'_>) -> bool {
        let is_stale = |name: &str| {
            parent.stale.listing || parent.stale.children.contains_key(OsStr::new(name))
        };
        if is_stale(".git")
            && !self.sources.knows_repository(parent.path)
            && is_repository(parent.path)
        {
            return true;
        }
        let has_changed = |name: &str| {
            let old = parent.old.and_then(|old| old.get(name.as_ref()));
            match (old, parent.path.join(name).symlink_metadata()) {
                (Some(old), Ok(now)) => !old.stamp.proves_unchanged(Stamp::new(&now, 0)),
                (old, now) => old.is_some() || now.is_ok(),
            }
        };
        let mut names = ignored::BUILD_MARKERS.into_iter().chain([IGNORE_FILE]);
        names.any(|name| is_stale(name) && has_changed(name))
    }

    /// Adds the folder's own rules. `may_have` saves asking the disk about a name that is missing.
    fn read_rules(&self, parent: &mut Parent<'_>, may_have: impl Fn(&str) -> bool) {
        if may_have(".git") && is_repository(parent.path) {
            parent.rules = self.sources.of_repository(parent.path);
        }
        if parent.zone == Zone::Ordinary && may_have(IGNORE_FILE) {
            self.sources.add_ignore_file(&mut parent.rules, parent.path);
        }
        parent.holds_builds |= ignored::BUILD_MARKERS.into_iter().any(may_have)
            && ignored::has_build_marker(parent.path);
    }

    /// The sorted names in a folder. One that is new to the scan must fit in the budget.
    fn list(&self, parent: &Parent<'_>) -> Result<Vec<OsString>, SkipReason> {
        let mut room = self.budget.limits.entries;
        if parent.old.is_none() {
            room = room.saturating_sub(self.budget.entries());
        }
        let mut names = Vec::new();
        for entry in fs::read_dir(parent.path)? {
            if names.len() == room {
                return Err(SkipReason::TooManyFiles);
            }
            names.push(entry?.file_name());
        }
        names.sort_unstable();
        let known = parent.old.iter().flat_map(|old| &old.runs).map(|run| run.entries.len());
        self.budget.add_entries(names.len().saturating_sub(known.sum()));
        Ok(names)
    }

    /// Looks only at the entries that are stale.
    fn update_named(&self, parent: &Parent<'_>, old: &Arc<Folder>) -> Arc<Folder> {
        let names: Vec<&OsString> = parent.stale.children.keys().collect();
        let is_much = names.len() >= MIN_ENTRIES_FOR_THREADS;
        let updates = filter_map(&names, is_much, |name| {
            let entry = self.visit(parent, name);
            if entry.as_ref() == old.get(name) {
                None
            } else {
                Some((name.as_os_str().into(), entry))
            }
        });
        if updates.is_empty() { old.clone() } else { old.with(updates) }
    }

    /// Looks at every entry, a run at a time, so that a huge folder is never held twice.
    fn update_all(&self, parent: &Parent<'_>, names: &[OsString]) -> Arc<Folder> {
        let is_much = names.len() >= MIN_ENTRIES_FOR_THREADS
            || (parent.stale.everything && self.budget.entries() > MIN_ENTRIES_FOR_THREADS.pow(2));
        let mut runs = Vec::new();
        for names in names.split_inclusive(|name| ends_run(name)) {
            let entries = filter_map(names, is_much, |name| self.visit(parent, name));
            let old = parent.old.and_then(|old| old.run_for(&entries.first()?.name));
            match old {
                Some(old) if *old.entries == *entries => runs.push(old.clone()),
                _ => runs.extend(Run::new(entries)),
            }
        }
        match parent.old {
            Some(old) if old.runs.iter().map(Arc::as_ptr).eq(runs.iter().map(Arc::as_ptr)) => {
                old.clone()
            }
            _ => Folder::from_runs(runs),
        }
    }

    /// Returns `None` if nothing is there, or nothing that a scan even notes.
    fn visit(&self, parent: &Parent<'_>, name: &OsStr) -> Option<Entry> {
        let old = parent.old.and_then(|old| old.get(name));
        if (name == ".git" && parent.depth == 0) || self.cancel.is_cancelled() {
            return old.cloned();
        }
        let path = parent.path.join(name);
        let entry = match path.symlink_metadata() {
            Ok(_) if self.excluded.contains(&path.as_path()) => {
                tracing::debug!(?path, "left the agent's own folder or trace out of the scan");
                return None;
            }
            // Only its coming and going is noted. For the workspace's own, the log has git's state.
            Ok(metadata) if name == ".git" => {
                let content = Content::Skipped(SkipReason::Repository);
                let stamp = Stamp::of_birth(&metadata);
                Entry { name: name.into(), content, zone: parent.zone, stamp }
            }
            Ok(metadata) => {
                let child = Child { name, path: &path, metadata: &metadata, old };
                if metadata.is_dir() {
                    self.visit_folder(parent, &child)
                } else {
                    self.visit_file(parent, &child)?
                }
            }
            Err(error) if is_missing(&error) => return None,
            Err(error) => {
                let content = Content::Skipped(error.into());
                Entry { name: name.into(), content, zone: parent.zone, stamp: Stamp::default() }
            }
        };
        if let Some(reason) = entry.skipped()
            && old.and_then(Entry::skipped) != Some(reason)
        {
            tracing::debug!(?path, %reason, "a scan did not store a path");
        }
        Some(entry)
    }

    fn visit_folder(&self, parent: &Parent<'_>, child: &Child<'_>) -> Entry {
        let (zone, is_scanned) = self.classify_folder(parent, child);
        let is_scanned = is_scanned || self.stays_covered(child);
        let scanned =
            if is_scanned { self.enter(parent, child, zone) } else { Err(SkipReason::Ignored) };
        let (content, stamp) = match scanned {
            Ok(folder) => {
                let mode = version::mode_of(child.metadata) as u16;
                (Content::Folder { folder, mode }, Stamp::of_folder(child.metadata))
            }
            Err(reason) => (Content::Skipped(reason), self.note_unscanned(parent, child)),
        };
        Entry { name: child.name.into(), content, zone, stamp }
    }

    fn enter(
        &self,
        parent: &Parent<'_>,
        child: &Child<'_>,
        zone: Zone,
    ) -> Result<Arc<Folder>, SkipReason> {
        if parent.depth >= MAX_DEPTH {
            return Err(SkipReason::TooDeep);
        }
        let mut stale = parent.stale.child(child.name);
        if let Some(old) = child.old
            && old.skipped() == Some(&SkipReason::TooManyFiles)
            && !parent.stale.everything
            && old.stamp == self.unscanned_stamp(parent, child)
        {
            return Err(SkipReason::TooManyFiles);
        }
        let old = child.old.and_then(Entry::folder);
        let is_same =
            |old: &Entry| old.zone == zone && old.stamp == Stamp::of_folder(child.metadata);
        match old {
            Some(old) if child.old.is_some_and(is_same) => {
                if stale.is_empty() {
                    return Ok(old.clone());
                }
            }
            _ => stale = &EVERYTHING,
        }
        let entered = Parent {
            path: child.path,
            depth: parent.depth + 1,
            zone,
            rules: parent.rules.clone(),
            holds_builds: ignored::has_build_name(child.name),
            old,
            stale,
        };
        self.walk_folder(entered, child.metadata.dev())
    }

    /// Stops watching a folder that is not scanned, and returns its stamp.
    fn note_unscanned(&self, parent: &Parent<'_>, child: &Child<'_>) -> Stamp {
        if let Some(old) = child.old.and_then(Entry::folder) {
            self.watching.unwatch(child.path, old);
        }
        let stamp = self.unscanned_stamp(parent, child);
        if !ignored::is_cache(child.name) {
            let mut notes = self.notes.lock();
            notes.silent.push(child.path.to_owned());
            notes.unscanned_changed |= child.old.is_none_or(|old| old.stamp != stamp);
        }
        stamp
    }

    fn unscanned_stamp(&self, parent: &Parent<'_>, child: &Child<'_>) -> Stamp {
        if ignored::is_cache(child.name) {
            return Stamp::of_folder(child.metadata);
        }
        let sample = parent.depth <= MAX_SAMPLED_DEPTH && parent.zone == Zone::Ordinary;
        ignored::unscanned_stamp(child.path, child.metadata, sample)
    }

    /// Visits anything but a folder. Returns `None` if it is deleted meanwhile.
    fn visit_file(&self, parent: &Parent<'_>, child: &Child<'_>) -> Option<Entry> {
        let stamp = Stamp::new(child.metadata, self.started_at);
        let zone = match self.classify_file(parent, child) {
            Zone::LargeIgnored | Zone::Build if self.stays_covered(child) => Zone::Ordinary,
            zone => zone,
        };
        let content = match zone {
            Zone::Ordinary | Zone::SmallIgnored => match self.content_of(child, stamp) {
                Ok(content) => content,
                Err(error) if is_missing(&error) => return None,
                Err(error) => Content::Skipped(error.into()),
            },
            Zone::LargeIgnored | Zone::Build => Content::Skipped(SkipReason::Ignored),
        };
        if stamp.linked {
            let mut notes = self.notes.lock();
            notes.silent.push(child.path.to_owned());
            if !child.old.is_some_and(|old| old.stamp.linked && old.stamp.inode == stamp.inode) {
                notes.newly_linked.push(stamp.inode);
            }
        }
        Some(Entry { name: child.name.into(), content, zone, stamp })
    }
}

pub(crate) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn filter_map<T: Sync, U: Send>(
    items: &[T],
    on_threads: bool,
    map: impl Fn(&T) -> Option<U> + Sync + Send,
) -> Vec<U> {
    if on_threads {
        items.par_iter().filter_map(map).collect()
    } else {
        items.iter().filter_map(map).collect()
    }
}
