//! The names at the top of the folders that are not scanned.
//!
//! A folder's stamp changes whether a command adds to it or takes from it. Only after the second
//! can a new file be all that is left of what was there, and the names tell the two apart.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use crate::folder::Folder;
use crate::ignored::{self, SAMPLED_ENTRIES};
use crate::scan::{self, Stamp};
use crate::walk::MAX_SAMPLED_DEPTH;

/// A folder with more names is not listed.
const MAX_NAMES: usize = 100_000;
/// The same for a folder in an unscanned one.
const MAX_INNER_NAMES: usize = 2000;
/// With more entries than this below an unscanned folder, it is taken to have changed.
const MAX_DEEP_ENTRIES: usize = 20_000;

/// The listings of a scan's unscanned folders, by their paths from its root.
#[derive(Clone, Default)]
pub(crate) struct Listings(HashMap<PathBuf, Arc<Listing>>);

/// What one unscanned folder held.
struct Listing {
    stamp: Stamp,
    /// The sorted hashes of its names, or `None` if they are not known.
    names: Option<Vec<u64>>,
    /// The same for the folders in it that its stamp covers, by their real paths.
    inner: Vec<(PathBuf, Vec<u64>)>,
}

impl Listings {
    /// Lists the unscanned folders among the real `paths`, unless their stamps are as they were.
    pub(crate) fn updated(&self, root: &Path, scanned: &Folder, paths: &[PathBuf]) -> Self {
        let mut listings = HashMap::new();
        for real in paths {
            let Ok(path) = real.strip_prefix(root) else { continue };
            let Some(entry) = scanned.find(path) else { continue };
            // The other paths are files with several names.
            if entry.skipped().is_none() || entry.stamp.linked {
                continue;
            }
            let listing = match self.0.get(path) {
                Some(known) if known.stamp == entry.stamp => known.clone(),
                _ => {
                    let is_sampled = path.iter().count() <= MAX_SAMPLED_DEPTH + 1;
                    let inner = if is_sampled { inner_names(real) } else { Vec::new() };
                    let names = names_in(real, MAX_NAMES);
                    Arc::new(Listing { stamp: entry.stamp, names, inner })
                }
            };
            listings.insert(path.to_owned(), listing);
        }
        Self(listings)
    }

    /// Whether an unscanned folder was at this path.
    pub(crate) fn contains(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    /// The paths of the unscanned folders.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    /// Whether a name may have gone from the unscanned folder at `path`, which has changed. The
    /// real paths in `except` do not count.
    pub(crate) fn has_lost_entry(&self, root: &Path, path: &Path, except: &[&Path]) -> bool {
        let Some(listing) = self.0.get(path) else { return false };
        let Some(names) = &listing.names else { return true };
        lacks_any(&root.join(path), names, except)
            || listing.inner.iter().any(|(folder, names)| lacks_any(folder, names, except))
    }
}

/// Whether anything below `top` that is older than `time` has changed since. In a folder a name may
/// have come or gone, and no listing reaches deep enough to tell which.
pub(crate) fn has_changed_below(top: &Path, time: i64) -> bool {
    let is_worth_a_look = |entry: &DirEntry| {
        entry.depth() == 0
            || (entry.file_name() != ".git" && !ignored::has_build_name(entry.file_name()))
    };
    let entries = WalkDir::new(top).into_iter().filter_entry(is_worth_a_look).flatten();
    for (count, entry) in entries.skip(1).enumerate() {
        if count == MAX_DEEP_ENTRIES {
            return true;
        }
        let Ok(metadata) = entry.path().symlink_metadata() else { continue };
        let is_new = scan::born_at(&metadata).is_some_and(|born_at| born_at >= time);
        if !is_new && scan::modified_at(&metadata) >= time {
            return true;
        }
    }
    false
}

fn inner_names(folder: &Path) -> Vec<(PathBuf, Vec<u64>)> {
    let mut inner = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(SAMPLED_ENTRIES) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !ignored::is_cache(&entry.file_name())
            && let Some(names) = names_in(&entry.path(), MAX_INNER_NAMES)
        {
            inner.push((entry.path(), names));
        }
    }
    inner
}

fn lacks_any(folder: &Path, names: &[u64], except: &[&Path]) -> bool {
    let mut now = names_in(folder, usize::MAX).unwrap_or_default();
    let excepted = except.iter().filter(|path| path.parent() == Some(folder));
    now.extend(excepted.filter_map(|path| path.file_name()).map(hash_of));
    now.sort_unstable();
    names.iter().any(|name| now.binary_search(name).is_err())
}

/// The sorted hashes of a folder's names, unless it cannot be read or has more than `limit`.
fn names_in(folder: &Path, limit: usize) -> Option<Vec<u64>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).ok()? {
        if names.len() == limit {
            return None;
        }
        names.push(hash_of(&entry.ok()?.file_name()));
    }
    names.sort_unstable();
    Some(names)
}

fn hash_of(name: &OsStr) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish()
}
