//! What a scan needs to know of a git repository: which paths it tracks, and what it excludes.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use praisonai_workspace::{git_folder, read_git_file, shared_git_folder};

use crate::git_index;
use crate::scan::{self, Stamp};

/// Once the index has gained more paths than this, the whole repository is scanned again.
const MAX_ADDED_PATHS: usize = 10_000;

/// A folder that holds a `.git`: a repository, a submodule or a linked worktree.
pub(crate) struct Repository {
    pub(crate) folder: PathBuf,
    git_folder: Option<PathBuf>,
    /// The text of `info/exclude`.
    pub(crate) exclude: Vec<u8>,
    /// It is read when an ignored path is first asked about.
    tracked: Mutex<Option<Tracked>>,
}

/// The paths in an index, and the folders above them.
struct Tracked {
    stamp: Option<Stamp>,
    /// Their hashes, sorted. A collision only covers one more file.
    hashes: Vec<u64>,
    /// Whether any ignored path has been found among them.
    overrides_a_rule: bool,
}

/// How a repository has changed since it was last looked at.
pub(crate) enum RepositoryChange {
    /// These paths must be looked at again. There are usually none.
    Paths(Vec<PathBuf>),
    /// It must be opened again, and all of it scanned.
    Everything,
}

impl Repository {
    pub(crate) fn open(folder: &Path) -> Self {
        let git_folder = git_folder(folder);
        let mut exclude = Vec::new();
        if let Some(git_folder) = &git_folder {
            exclude = read_git_file(&shared_git_folder(git_folder).join("info/exclude"));
        }
        Self { folder: folder.to_owned(), git_folder, exclude, tracked: Mutex::default() }
    }

    /// Whether git tracks the ignored file at this real path, or anything under it.
    pub(crate) fn tracks(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(&self.folder) else { return false };
        let mut tracked = self.tracked.lock();
        let tracked = tracked.get_or_insert_with(|| self.read_index(|_, _| {}));
        let is_tracked = tracked.contains(hash_path(relative.as_os_str().as_bytes()));
        tracked.overrides_a_rule |= is_tracked;
        is_tracked
    }

    /// Catches up with the disk. No watcher looks inside `.git`, which is far too busy.
    pub(crate) fn refresh(&self) -> RepositoryChange {
        let current = Self::open(&self.folder);
        if current.git_folder != self.git_folder || current.exclude != self.exclude {
            return RepositoryChange::Everything;
        }
        let mut tracked = self.tracked.lock();
        let Some(old) = &mut *tracked else { return RepositoryChange::Paths(Vec::new()) };
        let is_same = match (old.stamp, self.index_stamp()) {
            (Some(old), Some(current)) => old.proves_unchanged(current),
            (old, current) => old == current,
        };
        let mut added = Vec::new();
        if !is_same {
            let new = self.read_index(|path, hash| {
                if added.len() <= MAX_ADDED_PATHS && !old.contains(hash) {
                    added.push(self.folder.join(OsStr::from_bytes(path)));
                }
            });
            let may_uncover =
                old.overrides_a_rule && old.hashes.iter().any(|hash| !new.contains(*hash));
            if may_uncover || added.len() > MAX_ADDED_PATHS {
                return RepositoryChange::Everything;
            }
            *old = Tracked { overrides_a_rule: old.overrides_a_rule, ..new };
        }
        RepositoryChange::Paths(added)
    }

    fn index_path(&self) -> Option<PathBuf> {
        Some(self.git_folder.as_ref()?.join("index"))
    }

    fn index_stamp(&self) -> Option<Stamp> {
        let now = scan::now();
        Some(Stamp::new(&self.index_path()?.metadata().ok()?, now))
    }

    /// `found` is given each path with its hash.
    fn read_index(&self, mut found: impl FnMut(&[u8], u64)) -> Tracked {
        let stamp = self.index_stamp();
        let mut hashes = Vec::new();
        let mut previous = Vec::new();
        let mut add = |path: &[u8]| {
            // A sparse index lists whole folders, with a slash at the end.
            let path = path.strip_suffix(b"/").unwrap_or(path);
            let hash = hash_path(path);
            found(path, hash);
            hashes.push(hash);
            for (index, byte) in path.iter().enumerate() {
                if *byte == b'/' && !previous.starts_with(&path[..=index]) {
                    hashes.push(hash_path(&path[..index]));
                }
            }
            path.clone_into(&mut previous);
        };
        if let Some(index) = self.index_path()
            && let Err(error) = git_index::read_paths(&index, &mut add)
        {
            tracing::debug!(?index, %error, "git's index cannot be read");
        }
        hashes.sort_unstable();
        hashes.shrink_to_fit();
        Tracked { stamp, hashes, overrides_a_rule: false }
    }
}

impl Tracked {
    fn contains(&self, hash: u64) -> bool {
        self.hashes.binary_search(&hash).is_ok()
    }
}

fn hash_path(path: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(path);
    hasher.finish()
}

/// Whether a folder is the top of a repository.
pub(crate) fn is_repository(folder: &Path) -> bool {
    git_folder(folder).is_some()
}
