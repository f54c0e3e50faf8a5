//! Finds which files a command has staged or unstaged.
//!
//! Git never writes inside its index, but renames a new one into place. So a file that was opened
//! before the command still has the old entries, and nothing is read unless it has been replaced.
//! Only modes and hashes are compared, since `git status` replaces the index just for newer times.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use praisonai_state::BytePath;

use crate::git_index::{self, Entries, Entry};
use crate::scan::Stamp;

/// More files than this are not listed.
const MAX_LISTED: usize = 500;
/// Stands for the entries of a path that has a conflict.
const IN_CONFLICT: &str = "conflict";

/// What the index has for each path, as `MODE,HASH`. It is `None` for a path that is not in it.
pub(crate) type Staged = BTreeMap<BytePath, Option<String>>;

/// A repository's index at one moment.
pub(crate) struct HeldIndex {
    path: PathBuf,
    /// `None` if there was no index.
    stamp: Option<Stamp>,
    file: Option<File>,
}

impl HeldIndex {
    /// Unless the file is `kept_open`, it can later be told only whether it was replaced.
    pub(crate) fn new(path: PathBuf, kept_open: bool) -> Self {
        let stamp = stamp_of(&path);
        let file = if kept_open { git_index::open(&path).ok() } else { None };
        Self { path, stamp, file }
    }

    /// What the paths that have changed since were before. It fails if they cannot all be listed.
    pub(crate) fn changes(&self) -> io::Result<Staged> {
        if stamp_of(&self.path) == self.stamp {
            return Ok(Staged::new());
        }
        if let Some(stamp) = self.stamp {
            let held = self.file.as_ref().ok_or(ErrorKind::Unsupported)?;
            let held = Stamp::new(&held.metadata()?, 0);
            // Another program has written inside the file.
            if (held.modified, held.size) != (stamp.modified, stamp.size) {
                return Err(ErrorKind::InvalidData.into());
            }
        }
        let present = open_if_present(&self.path)?;
        git_index::with_either_hash(|hash_size| {
            let before = Entries::new(self.file.as_ref(), hash_size)?;
            compare(before, Entries::new(present.as_ref(), hash_size)?)
        })
    }

    /// The [digest](Summary::digest) of the index as it was.
    pub(crate) fn digest(&self) -> Option<String> {
        if self.stamp.is_some() && self.file.is_none() {
            return None;
        }
        let summary = Summary::of_file(self.file.as_ref(), &[]);
        summary.inspect_err(|error| tracing::debug!(%error, "an index has no digest")).ok()?.digest
    }
}

/// What an index holds.
pub(crate) struct Summary {
    /// A hash of all its paths, modes and contents. A split index has none.
    pub(crate) digest: Option<String>,
    /// What it has for the paths that were asked about.
    pub(crate) entries: Staged,
}

impl Summary {
    /// Reads the index at `path`, and notes the entries of the `wanted` paths.
    pub(crate) fn read(path: &Path, wanted: &[(BytePath, Option<String>)]) -> io::Result<Self> {
        Self::of_file(open_if_present(path)?.as_ref(), wanted)
    }

    fn of_file(file: Option<&File>, wanted: &[(BytePath, Option<String>)]) -> io::Result<Self> {
        git_index::with_either_hash(|hash_size| {
            let mut found: Staged = wanted.iter().map(|(path, _)| (path.clone(), None)).collect();
            let mut hasher = blake3::Hasher::new();
            let mut entries = Entries::new(file, hash_size)?;
            while let Some(entry) = entries.current() {
                let description = describe(entry).unwrap_or_else(|| IN_CONFLICT.to_owned());
                add_to_digest(&mut hasher, &description, &String::from_utf8_lossy(&entry.path));
                if let Some(slot) = found.get_mut(&path_of(entry)) {
                    *slot = Some(description);
                }
                entries.advance()?;
            }
            let is_whole = entries.shared_index()?.is_none();
            let digest = if is_whole { Some(hasher.finalize().to_string()) } else { None };
            Ok(Self { digest, entries: found })
        })
    }
}

/// The digest of an index in which nothing is staged, from its commit's `git ls-tree -r -z`.
pub(crate) fn digest_of_tree(listing: &str) -> String {
    let mut hasher = blake3::Hasher::new();
    for (facts, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
        if let [mode, _kind, hash] = facts.split(' ').collect::<Vec<_>>()[..] {
            add_to_digest(&mut hasher, &format!("{mode},{hash}"), path);
        }
    }
    hasher.finalize().to_string()
}

fn add_to_digest(hasher: &mut blake3::Hasher, description: &str, path: &str) {
    hasher.update(description.as_bytes()).update(b",").update(path.as_bytes()).update(b"\0");
}

/// Both are sorted by path.
fn compare(mut before: Entries<'_>, mut after: Entries<'_>) -> io::Result<Staged> {
    let mut changed = Staged::new();
    while changed.len() <= MAX_LISTED {
        match (before.current(), after.current()) {
            (None, None) => {
                // Most of a split index is in another file.
                if before.shared_index()?.is_some() || after.shared_index()?.is_some() {
                    break;
                }
                return Ok(changed);
            }
            (Some(old), Some(new)) if old == new => {
                before.advance()?;
                after.advance()?;
            }
            (Some(old), new) if new.is_none_or(|new| old.path <= new.path) => {
                let Some(entry) = describe(old) else { break };
                changed.insert(path_of(old), Some(entry));
                before.advance()?;
            }
            (_, new) => {
                if let Some(new) = new {
                    changed.entry(path_of(new)).or_default();
                }
                after.advance()?;
            }
        }
    }
    Err(ErrorKind::Unsupported.into())
}

/// It is `None` for one side of a conflict.
fn describe(entry: &Entry) -> Option<String> {
    if entry.stage != 0 {
        return None;
    }
    Some(format!("{:o},{}", entry.mode, git_index::hex(&entry.hash)))
}

fn path_of(entry: &Entry) -> BytePath {
    Path::new(OsStr::from_bytes(&entry.path)).into()
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    Some(Stamp::new(&path.metadata().ok()?, 0))
}

fn open_if_present(path: &Path) -> io::Result<Option<File>> {
    match git_index::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}
