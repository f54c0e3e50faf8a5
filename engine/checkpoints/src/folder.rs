//! A scanned folder in memory. It never changes, and a later scan shares all of it that is still
//! true, so what two scans have in common is found by comparing pointers.
//!
//! A folder's entries are sorted by name and cut into runs. A run ends after a name whose hash
//! begins with a zero byte. Where runs end thus depends on the names alone, and a change to one
//! file in a huge folder makes one new run.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::iter;
use std::ops::AddAssign;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use blake3::Hash;
use parking_lot::Mutex;
use praisonai_state::event::Version;

use crate::name::Name;
use crate::scan::Stamp;
use crate::skip::SkipReason;

/// No scan goes deeper, so that code which follows the folders down cannot run out of stack.
pub(crate) const MAX_DEPTH: usize = 100;

/// What a folder holds.
#[derive(Default)]
pub(crate) struct Folder {
    /// None is empty.
    pub(crate) runs: Vec<Arc<Run>>,
    pub(crate) totals: Totals,
    pub(crate) stored: Mutex<Option<Stored>>,
}

/// Neighbouring entries of a folder.
pub(crate) struct Run {
    pub(crate) entries: Box<[Entry]>,
    totals: Totals,
    pub(crate) stored: Mutex<Option<Stored>>,
}

/// The object that a folder or a run was stored as.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub(crate) hash: Hash,
    /// The store's generation at the time. In a later one, the object may be gone.
    pub(crate) generation: u64,
}

/// One name in a folder.
#[derive(Clone, PartialEq)]
pub(crate) struct Entry {
    pub(crate) name: Name,
    pub(crate) content: Content,
    pub(crate) zone: Zone,
    pub(crate) stamp: Stamp,
}

// Most of a scan's memory is its entries.
const _: () = assert!(size_of::<Entry>() <= 96);

/// What is at a name.
#[derive(Clone)]
pub(crate) enum Content {
    File {
        hash: Hash,
        mode: u16,
    },
    Link(Box<Path>),
    Folder {
        folder: Arc<Folder>,
        mode: u16,
    },
    /// It is not stored. If it is a folder, nothing is known of what it holds.
    Skipped(SkipReason),
}

/// How the ignore rules bear on an entry, and on what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Zone {
    /// No rule ignores it, or it is a file that git tracks or that was covered before the rule came.
    #[default]
    Ordinary,
    /// It is ignored, but small enough to be covered.
    SmallIgnored,
    /// It is ignored. Only what git tracks in it is covered, and the repositories in it.
    LargeIgnored,
    /// It is ignored, and a tool can make it again. Only what git tracks in it is covered.
    Build,
}

/// Counts of all that lies under a folder, which let a search pass over most of a scan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) entries: usize,
    /// The entries that are not stored, for whatever reason.
    pub(crate) skipped: usize,
    /// Those of them that a user would expect to be stored.
    pub(crate) gaps: usize,
    /// Those of the gaps that only wait for a scan with time to spare.
    pub(crate) waiting: usize,
    /// The names of files that have several.
    pub(crate) linked: usize,
    /// The ignored files that are stored.
    pub(crate) ignored_files: usize,
    /// Their size.
    pub(crate) ignored_bytes: u64,
}

/// The entries that two folders have under one name. At least one is there.
pub(crate) type Pair<'a> = (Option<&'a Entry>, Option<&'a Entry>);

/// Whether a run ends after this name.
pub(crate) fn ends_run(name: &OsStr) -> bool {
    blake3::hash(name.as_bytes()).as_bytes()[0] == 0
}

impl Folder {
    pub(crate) fn empty() -> &'static Self {
        static EMPTY: LazyLock<Folder> = LazyLock::new(Folder::default);
        &EMPTY
    }

    pub(crate) fn from_runs(runs: Vec<Arc<Run>>) -> Arc<Self> {
        let mut totals = Totals::default();
        for run in &runs {
            totals += run.totals;
        }
        Arc::new(Self { runs, totals, stored: Mutex::default() })
    }

    /// Makes a folder of entries that are sorted by name.
    pub(crate) fn from_entries(entries: Vec<Entry>) -> Arc<Self> {
        Self::default().with(entries.into_iter().map(|entry| (entry.name.clone(), Some(entry))))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.runs.iter().flat_map(|run| &run.entries)
    }

    pub(crate) fn get(&self, name: &OsStr) -> Option<&Entry> {
        let entries = &self.run_for(name)?.entries;
        let index = entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok()?;
        Some(&entries[index])
    }

    /// The entry at a path from this folder.
    pub(crate) fn find(&self, path: &Path) -> Option<&Entry> {
        let mut names = path.iter();
        let mut entry = self.get(names.next()?)?;
        for name in names {
            entry = entry.folder()?.get(name)?;
        }
        Some(entry)
    }

    /// The run that holds a name, if any does.
    pub(crate) fn run_for(&self, name: &OsStr) -> Option<&Arc<Run>> {
        self.runs.get(self.runs.partition_point(|run| run.last_name() < name))
    }

    /// A copy in which these names, given in order, have a new entry or none.
    pub(crate) fn with(
        &self,
        updates: impl IntoIterator<Item = (Name, Option<Entry>)>,
    ) -> Arc<Self> {
        let mut updates = updates.into_iter().peekable();
        let mut builder = RunBuilder::default();
        for (index, run) in self.runs.iter().enumerate() {
            let is_last = index + 1 == self.runs.len();
            let in_run = |(name, _): &(Name, _)| is_last || **name <= *run.last_name();
            let mut merged: BTreeMap<_, _> = iter::from_fn(|| updates.next_if(in_run)).collect();
            if merged.is_empty() && builder.unfinished.is_empty() {
                builder.runs.push(run.clone());
                continue;
            }
            for entry in &run.entries {
                merged.entry(entry.name.clone()).or_insert_with(|| Some(entry.clone()));
            }
            builder.extend(merged.into_values().flatten());
        }
        builder.extend(updates.filter_map(|(_, entry)| entry));
        builder.end_run();
        Self::from_runs(builder.runs)
    }

    /// The names whose entries differ between this folder and `newer`, in order.
    pub(crate) fn differences<'a>(&'a self, newer: &'a Self) -> Vec<Pair<'a>> {
        let mut old = self.entries_not_shared_with(newer).peekable();
        let mut pairs = Vec::new();
        for new in newer.entries_not_shared_with(self) {
            while let Some(gone) = old.next_if(|old| old.name < new.name) {
                pairs.push((Some(gone), None));
            }
            let earlier = old.next_if(|old| old.name == new.name);
            if earlier != Some(new) {
                pairs.push((earlier, Some(new)));
            }
        }
        pairs.extend(old.map(|gone| (Some(gone), None)));
        pairs
    }

    fn entries_not_shared_with(&self, other: &Self) -> impl Iterator<Item = &Entry> {
        let shared: HashSet<*const Run> = other.runs.iter().map(Arc::as_ptr).collect();
        let own = self.runs.iter().filter(move |run| !shared.contains(&Arc::as_ptr(run)));
        own.flat_map(|run| &run.entries)
    }

    /// The first `limit` entries under this folder that are `wanted`, with their paths from it.
    /// Only the parts whose totals say that they `may_hold` one are searched.
    pub(crate) fn search(
        &self,
        limit: usize,
        may_hold: impl Fn(&Totals) -> bool,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Vec<(PathBuf, &Entry)> {
        let mut found = Vec::new();
        let mut folders = vec![(PathBuf::new(), self)];
        while let Some((path, folder)) = folders.pop() {
            let first_subfolder = folders.len();
            let runs = folder.runs.iter().filter(|run| may_hold(&run.totals));
            for entry in runs.flat_map(|run| &run.entries) {
                if found.len() == limit {
                    return found;
                }
                if wanted(entry) {
                    found.push((path.join(&*entry.name), entry));
                }
                if let Some(subfolder) = entry.folder()
                    && may_hold(&subfolder.totals)
                {
                    folders.push((path.join(&*entry.name), subfolder));
                }
            }
            folders[first_subfolder..].reverse();
        }
        found
    }
}

/// Cuts entries that come in order into runs.
#[derive(Default)]
struct RunBuilder {
    runs: Vec<Arc<Run>>,
    unfinished: Vec<Entry>,
}

impl RunBuilder {
    fn extend(&mut self, entries: impl Iterator<Item = Entry>) {
        for entry in entries {
            let is_end = ends_run(&entry.name);
            self.unfinished.push(entry);
            if is_end {
                self.end_run();
            }
        }
    }

    fn end_run(&mut self) {
        self.runs.extend(Run::new(std::mem::take(&mut self.unfinished)));
    }
}

impl Run {
    /// Returns `None` if there are no entries.
    pub(crate) fn new(entries: Vec<Entry>) -> Option<Arc<Self>> {
        if entries.is_empty() {
            return None;
        }
        let mut totals = Totals::default();
        for entry in &entries {
            totals += entry.totals();
        }
        Some(Arc::new(Self { entries: entries.into(), totals, stored: Mutex::default() }))
    }

    fn last_name(&self) -> &OsStr {
        self.entries.last().map_or(OsStr::new(""), |entry| &entry.name)
    }
}

impl Entry {
    /// What it holds, if it is a scanned folder.
    pub(crate) fn folder(&self) -> Option<&Arc<Folder>> {
        match &self.content {
            Content::Folder { folder, .. } => Some(folder),
            _ => None,
        }
    }

    /// Why it is not stored, if it is not.
    pub(crate) fn skipped(&self) -> Option<&SkipReason> {
        match &self.content {
            Content::Skipped(reason) => Some(reason),
            _ => None,
        }
    }

    pub(crate) fn version(&self) -> Result<Version, SkipReason> {
        match &self.content {
            Content::File { hash, mode } => {
                Ok(Version::File { hash: hash.to_hex().as_str().into(), mode: (*mode).into() })
            }
            Content::Link(target) => Ok(Version::Link { target: (&**target).into() }),
            Content::Folder { mode, .. } => Ok(Version::Folder { mode: (*mode).into() }),
            Content::Skipped(reason) => Err(reason.clone()),
        }
    }

    fn totals(&self) -> Totals {
        let mut totals =
            Totals { entries: 1, linked: self.stamp.linked.into(), ..Totals::default() };
        match &self.content {
            Content::Folder { folder, .. } => totals += folder.totals,
            Content::Skipped(reason) => {
                totals.skipped = 1;
                totals.gaps = reason.is_gap().into();
                totals.waiting = (*reason == SkipReason::OverBudget).into();
            }
            _ if self.zone != Zone::Ordinary => {
                totals.ignored_files = 1;
                totals.ignored_bytes = self.stamp.size.into();
            }
            _ => {}
        }
        totals
    }
}

/// Folders are equal only if they are shared.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { hash: a, mode: a_mode }, Self::File { hash: b, mode: b_mode }) => {
                a.as_bytes() == b.as_bytes() && a_mode == b_mode
            }
            (
                Self::Folder { folder: a, mode: a_mode },
                Self::Folder { folder: b, mode: b_mode },
            ) => Arc::ptr_eq(a, b) && a_mode == b_mode,
            // As paths, `a/` and `a` would be equal.
            (Self::Link(a), Self::Link(b)) => a.as_os_str() == b.as_os_str(),
            (Self::Skipped(a), Self::Skipped(b)) => a == b,
            _ => false,
        }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.entries += other.entries;
        self.skipped += other.skipped;
        self.gaps += other.gaps;
        self.waiting += other.waiting;
        self.linked += other.linked;
        self.ignored_files += other.ignored_files;
        self.ignored_bytes += other.ignored_bytes;
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn entry(name: &str, content: Content) -> Entry {
        let name = OsStr::new(name).into();
        Entry { name, content, zone: Zone::Ordinary, stamp: Stamp::default() }
    }

    pub(crate) fn file(name: &str, text: &str) -> Entry {
        entry(name, Content::File { hash: blake3::hash(text.as_bytes()), mode: 0o644 })
    }

    pub(crate) fn many_files() -> Arc<Folder> {
        Folder::from_entries((1000..3000).map(|name| file(&name.to_string(), "old")).collect())
    }

    #[test]
    fn a_change_to_one_file_makes_one_new_run() {
        let before = many_files();
        let edited = file("2000", "new");
        let after = before.with([(edited.name.clone(), Some(edited.clone()))]);
        let is_new = |run: &&Arc<Run>| !before.runs.iter().any(|old| Arc::ptr_eq(old, run));
        assert!(before.runs.len() > 2);
        assert_eq!(after.runs.iter().filter(is_new).count(), 1);
        assert!(before.differences(&after) == [(before.get(&edited.name), Some(&edited))]);
    }

    #[test]
    fn runs_join_and_split_as_the_names_that_end_them_go_and_come() {
        let lengths = |folder: &Folder| -> Vec<usize> {
            folder.runs.iter().map(|run| run.entries.len()).collect()
        };
        let whole = many_files();
        let end = whole.runs[1].entries.last().unwrap();
        let joined = whole.with([(end.name.clone(), None)]);
        assert_eq!(joined.runs.len(), whole.runs.len() - 1);
        assert!(whole.differences(&joined) == [(Some(end), None)]);
        assert_eq!(lengths(&joined.with([(end.name.clone(), Some(end.clone()))])), lengths(&whole));
    }
}
