//! One project's folder on disk: its lock, its size, and pruning it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use blake3::Hash;
use praisonai_workspace::create_private_dir;
use walkdir::WalkDir;

use crate::error::CheckpointError;
use crate::objects::{MAX_STORE_BYTES, Objects};
use crate::tree;

const LOCK_FILE: &str = "lock";
/// A process that is suspended while it prunes must not hold this one up for long.
const LOCK_ATTEMPTS: u32 = 250;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(20);
/// Each call that changes something adds a pack, and every pack is opened at the start.
const MAX_PACKS: usize = 400;
const PRUNE_ABOVE_BYTES: u64 = MAX_STORE_BYTES / 4 * 3;
const PRUNE_DOWN_TO_BYTES: u64 = MAX_STORE_BYTES / 2;

/// The objects that one session's log refers to.
#[derive(Clone, Debug, Default)]
pub struct SessionObjects {
    /// The hashes of the roots of scans. All that a scan holds is needed too.
    pub trees: Vec<String>,
    /// The hashes of files' contents.
    pub contents: Vec<String>,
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
        let lock = self.open_lock_file().map_err(cannot_open)?;
        if !wait_for_shared_lock(&lock) {
            return Err(CheckpointError::Busy { folder: self.folder.clone() });
        }
        self.objects.refresh().map_err(cannot_open)?;
        Ok(StoreGuard { _lock: lock })
    }

    /// Puts on disk all that has been stored, so that the log may refer to it.
    pub(crate) fn flush(&self) -> Result<(), CheckpointError> {
        self.objects.flush().map_err(CheckpointError::Write)
    }

    fn open_lock_file(&self) -> io::Result<File> {
        create_private_dir(&self.folder)?;
        open_marker(&self.folder.join(LOCK_FILE))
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
        list_sessions: impl FnOnce() -> Option<Vec<SessionObjects>>,
    ) -> io::Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        let lock = self.open_lock_file()?;
        if let Err(error) = lock.try_lock() {
            tracing::debug!(%error, "the checkpoint store is in use, so it is not pruned");
            return Ok(());
        }
        let Some(sessions) = list_sessions() else {
            tracing::debug!("what sessions need is not known, so no checkpoint is pruned");
            return Ok(());
        };
        self.objects.refresh_fully()?;
        self.objects.keep_only(&self.objects_to_keep(&sessions))?;
        if sessions.is_empty() {
            self.remove_caches_and_heartbeats()?;
        }
        Ok(())
    }

    /// Takes whole sessions in order, until they fill the room that pruning leaves.
    fn objects_to_keep(&self, sessions: &[SessionObjects]) -> HashSet<Hash> {
        let mut trees = tree::Reachable::default();
        let mut kept = HashSet::new();
        let mut bytes = 0;
        for session in sessions {
            if bytes > PRUNE_DOWN_TO_BYTES {
                tracing::debug!(bytes, "the checkpoints of older sessions do not fit, and go");
                break;
            }
            let in_trees = session.trees.iter().flat_map(|root| trees.add(&self.objects, root));
            for hash in in_trees.chain(session.contents.iter().flat_map(Hash::from_hex)) {
                if kept.insert(hash) {
                    bytes += self.objects.stored_size(hash).unwrap_or(0);
                }
            }
        }
        kept
    }

    fn remove_caches_and_heartbeats(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if entry.file_name() != LOCK_FILE && entry.path().is_file() {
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

/// Returns whether the lock was taken in time.
fn wait_for_shared_lock(file: &File) -> bool {
    for _ in 0..LOCK_ATTEMPTS {
        if file.try_lock_shared().is_ok() {
            return true;
        }
        thread::sleep(LOCK_RETRY_DELAY);
    }
    false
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
            store.prune(|| sessions).unwrap();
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
}
