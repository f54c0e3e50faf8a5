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
}

/// Those of the `earlier` entries that the index at `path` does not have now.
pub(crate) fn not_yet_back(path: &Path, earlier: &Staged) -> io::Result<Staged> {
    let file = open_if_present(path)?;
    let present = git_index::with_either_hash(|hash_size| {
        let mut entries = Entries::new(file.as_ref(), hash_size)?;
        let mut present = BTreeMap::new();
        while let Some(entry) = entries.current() {
            let path = path_of(entry);
            if earlier.contains_key(&path) {
                present.insert(path, describe(entry));
            }
            entries.advance()?;
        }
        Ok(present)
    })?;
    let mut left = earlier.clone();
    left.retain(|path, entry| match present.get(path) {
        Some(now) => now.is_none() || now != entry,
        None => entry.is_some(),
    });
    Ok(left)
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
