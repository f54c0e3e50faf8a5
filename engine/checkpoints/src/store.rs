//! One project's folder on disk: its lock, its size, and pruning it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use blake3::Hash;
use praisonai_workspace::create_private_dir;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::CheckpointError;
use crate::objects::{MAX_STORE_BYTES, Objects};
use crate::{pack, tree};

const LOCK_FILE: &str = "lock";
/// The caches of stamps, which name every file of a workspace.
const STAMPS_PREFIX: &str = "stamps-";
/// A process that is suspended while it prunes must not hold this one up for long.
const LOCK_ATTEMPTS: u32 = 250;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(20);
/// Each call that changes something adds a pack, and every pack is opened at the start.
const MAX_PACKS: usize = 400;
const PRUNE_ABOVE_BYTES: u64 = MAX_STORE_BYTES / 4 * 3;
const PRUNE_DOWN_TO_BYTES: u64 = MAX_STORE_BYTES / 2;

/// The objects that one session's log refers to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SessionObjects {
    /// The hashes of the roots of scans. All that a scan holds is needed too.
    pub trees: Vec<String>,
    /// The hashes of files' contents.
    pub contents: Vec<String>,
}

/// How much of what sessions need a pruning keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// All of it.
    AllThatIsNeeded,
    /// All of it too, unless that leaves the store nearly full. Then the oldest sessions lose their
    /// checkpoints, so that new ones can be taken.
    WithinBudget,
}

/// What became of a pruning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pruned {
    /// The store holds only what is needed.
    Done,
    /// Nothing was deleted, because a process is using the store.
    InUse,
    /// Nothing was deleted, because what sessions need is not known.
    NeedsUnknown,
}

/// The folder that holds one project's packs, stamp caches and heartbeat files.
pub(crate) struct Store {
    pub(crate) folder: PathBuf,
    /// Whether the store outlives this launch. A temporary store does not wait for the disk.
    pub(crate) durable: bool,
    pub(crate) objects: Objects,
}

/// Keeps the store from being pruned for as long as it lives.
pub(crate) struct StoreGuard {
    /// Closing the file releases its shared lock.
    _lock: File,
}

impl Store {
    pub(crate) fn new(folder: PathBuf, durable: bool) -> Self {
        let objects = Objects::new(folder.join("packs"), durable);
        Self { folder, durable, objects }
    }

    /// Locks the store against pruning, and catches up with what other processes have done to it.
    pub(crate) fn open(&self) -> Result<StoreGuard, CheckpointError> {
        let cannot_open = |source| CheckpointError::Open { folder: self.folder.clone(), source };
        for _ in 0..LOCK_ATTEMPTS {
            match self.open_lock_file() {
                // A pruning may have removed the store, and this file with it.
                Ok(lock) if lock.try_lock_shared().is_ok() && is_linked(&lock) => {
                    self.objects.refresh().map_err(cannot_open)?;
                    return Ok(StoreGuard { _lock: lock });
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(cannot_open(error));
                }
                _ => thread::sleep(LOCK_RETRY_DELAY),
            }
        }
        Err(CheckpointError::Busy { folder: self.folder.clone() })
    }

    /// Links the packs of another store into this one. A pack never changes, so both can use it.
    pub(crate) fn share_from(&self, other: &Self) -> Result<(), CheckpointError> {
        if !other.objects.folder().exists() {
            return Ok(());
        }
        let _guards = (self.open()?, other.open()?);
        let link_all = || {
            for entry in fs::read_dir(other.objects.folder())? {
                let pack = entry?.path();
                let is_pack = pack.extension().is_some_and(|ending| ending == pack::EXTENSION);
                let link = self.objects.folder().join(pack.file_name().unwrap_or_default());
                if is_pack && !link.exists() && fs::hard_link(&pack, &link).is_err() {
                    let copy = tempfile::NamedTempFile::new_in(self.objects.folder())?;
                    fs::copy(&pack, copy.path())?;
                    copy.persist(link)?;
                }
            }
            self.objects.refresh_fully()
        };
        link_all().map_err(CheckpointError::Write)
    }

    /// Puts on disk all that has been stored, so that the log may refer to it.
    pub(crate) fn flush(&self) -> Result<(), CheckpointError> {
        self.objects.flush().map_err(CheckpointError::Write)
    }

    fn open_lock_file(&self) -> io::Result<File> {
        create_private_dir(&self.folder)?;
        open_marker(&self.folder.join(LOCK_FILE))
    }

    pub(crate) fn size(&self) -> u64 {
        let entries = WalkDir::new(&self.folder).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.flat_map(|file| file.metadata()).map(|metadata| metadata.len()).sum()
    }

    pub(crate) fn needs_pruning(&self) -> bool {
        let mut packs = 0;
        let mut bytes = 0;
        for entry in WalkDir::new(self.objects.folder()).min_depth(1).into_iter().flatten() {
            if let Ok(metadata) = entry.metadata() {
                packs += 1;
                bytes += metadata.len();
            }
        }
        bytes > PRUNE_ABOVE_BYTES || packs > MAX_PACKS
    }

    pub(crate) fn prune(
        &self,
        keep: Keep,
        list_sessions: impl FnOnce() -> Option<Vec<SessionObjects>>,
    ) -> io::Result<Pruned> {
        if !self.folder.exists() {
            return Ok(Pruned::Done);
        }
        let lock = self.open_lock_file()?;
        if lock.try_lock().is_err() || !is_linked(&lock) {
            return Ok(Pruned::InUse);
        }
        let Some(sessions) = list_sessions() else { return Ok(Pruned::NeedsUnknown) };
        if sessions.is_empty() {
            self.remove()?;
            return Ok(Pruned::Done);
        }
        self.objects.refresh_fully()?;
        let (mut kept, bytes) = self.objects_to_keep(&sessions, u64::MAX);
        if keep == Keep::WithinBudget && bytes > PRUNE_ABOVE_BYTES {
            (kept, _) = self.objects_to_keep(&sessions, PRUNE_DOWN_TO_BYTES);
        }
        let is_one_pack = fs::read_dir(self.objects.folder())?.count() == 1;
        if kept.is_empty() || !is_one_pack || kept.len() != self.objects.count() {
            self.objects.keep_only(&kept)?;
        }
        if kept.is_empty() {
            self.remove_entries(|name| name.starts_with(STAMPS_PREFIX))?;
        }
        Ok(Pruned::Done)
    }

    /// Takes whole sessions in order until they pass `limit`, and gives their objects and size.
    fn objects_to_keep(&self, sessions: &[SessionObjects], limit: u64) -> (HashSet<Hash>, u64) {
        let mut kept = HashSet::new();
        let mut trees = tree::Reachable::default();
        let mut bytes = 0;
        for session in sessions {
            if bytes > limit {
                tracing::debug!(bytes, "the checkpoints of older sessions do not fit, and go");
                break;
            }
            let mut hashes: Vec<_> = session.contents.iter().flat_map(Hash::from_hex).collect();
            for root in &session.trees {
                // A session that has worked in several projects has trees in other stores too.
                if self.objects.contains(root) {
                    hashes.extend(trees.add(&self.objects, root));
                }
            }
            for hash in hashes {
                if let Some(size) = self.objects.stored_size(hash)
                    && kept.insert(hash)
                {
                    bytes += size;
                }
            }
        }
        (kept, bytes)
    }

    /// The lock goes last, so that nobody starts to use the store while it is being emptied.
    fn remove(&self) -> io::Result<()> {
        self.remove_entries(|name| name != LOCK_FILE)?;
        fs::remove_file(self.folder.join(LOCK_FILE))?;
        if let Err(error) = fs::remove_dir(&self.folder) {
            tracing::debug!(%error, "the folder of an emptied store stays");
        }
        Ok(())
    }

    fn remove_entries(&self, should_go: impl Fn(&str) -> bool) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if !should_go(&entry.file_name().to_string_lossy()) {
                continue;
            }
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Opens or creates a private, empty file whose lock or time is all that matters.
pub(crate) fn open_marker(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

fn is_linked(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.nlink() > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_pruned_while_the_store_is_in_use_or_a_session_is_unknown() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().to_owned(), false);
        let guard = store.open().unwrap();
        let hash = store.objects.put(b"content").unwrap();
        store.flush().unwrap();
        let survives = |sessions| {
            store.prune(Keep::AllThatIsNeeded, || sessions).unwrap();
            store.objects.refresh().unwrap();
            store.objects.contains(&hash)
        };

        assert!(survives(Some(Vec::new())));
        drop(guard);
        assert!(survives(None));
        let session = SessionObjects { trees: Vec::new(), contents: vec![hash.to_string()] };
        assert!(survives(Some(vec![session])));
        assert!(!survives(Some(Vec::new())));
    }

    #[test]
    fn a_limit_takes_whole_sessions_from_the_most_recent_on() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().to_owned(), false);
        let _guard = store.open().unwrap();
        let sessions = ["new", "old"].map(|content| SessionObjects {
            trees: Vec::new(),
            contents: vec![store.objects.put(content.as_bytes()).unwrap().to_string()],
        });
        store.flush().unwrap();
        assert_eq!(store.objects_to_keep(&sessions, u64::MAX).0.len(), 2);
        let (kept, _) = store.objects_to_keep(&sessions, 1);
        assert_eq!(Vec::from_iter(kept), [blake3::hash(b"new")]);
    }

    #[test]
    fn a_store_that_no_session_uses_is_removed_and_can_be_used_again() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().join("store"), false);
        for _ in 0..2 {
            drop(store.open().unwrap());
            let hash = store.objects.put(b"content").unwrap();
            assert_eq!(store.objects.get(&hash).unwrap(), b"content");
            store.prune(Keep::AllThatIsNeeded, || Some(Vec::new())).unwrap();
            assert!(!store.folder.exists());
        }
    }
}
