//! Where databases are kept: the interface, and the folder on disk.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_state::SessionId;
use redb::{Builder, ConcurrencyMode, Database, DatabaseError};

use crate::card::Card;
use crate::draft::Draft;
use crate::error::Fault;
use crate::log::Handle;

const CACHE_BYTES: usize = 8 << 20;

/// The right to write to a session. Dropping it gives the right up.
pub(crate) type Lock = Box<dyn Send>;
/// Puts the first events into a new database.
pub(crate) type Fill<'a> = &'a dyn Fn(&Database) -> Result<(), Fault>;

pub(crate) trait Shelf: Send + Sync {
    /// Whether other processes can reach it, which also makes its I/O slow enough to need a thread.
    fn is_shared(&self) -> bool;
    /// How an error names a session's log, or with `None` the shelf.
    fn place(&self, id: Option<&SessionId>) -> String;
    fn ids(&self) -> Result<Vec<SessionId>, Fault>;
    fn contains(&self, id: &SessionId) -> bool;
    fn open(&self, id: &SessionId, writable: bool) -> Result<Handle, Fault>;
    /// Makes a log, which others see only once it is filled.
    fn create(&self, id: &SessionId, fill: Fill<'_>) -> Result<Handle, Fault>;
    fn remove(&self, id: &SessionId) -> Result<(), Fault>;
    fn try_lock(&self, id: &SessionId) -> Result<Option<Lock>, Fault>;

    /// The index. Without one, every log is read.
    fn cards(&self) -> Vec<Card> {
        Vec::new()
    }

    /// Failures are ignored, since the index can be made again.
    fn swap_card(&self, _old: Option<&Card>, _new: Option<&Card>) {}
}

/// Creates a folder, and any above it, that only the owner can enter.
fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(crate) struct Folder(pub(crate) PathBuf);

impl Folder {
    fn file(&self, id: &SessionId, ending: &str) -> PathBuf {
        self.0.join(format!("{id}.{ending}"))
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

impl Shelf for Folder {
    fn cards(&self) -> Vec<Card> {
        let entries = fs::read_dir(self.0.join("index")).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).map(Card).collect()
    }

    fn swap_card(&self, old: Option<&Card>, new: Option<&Card>) {
        let index = self.0.join("index");
        let file = |card: &Card| {
            OpenOptions::new().append(true).create(true).mode(0o600).open(index.join(&card.0))
        };
        let is_filed = new.is_none_or(|new| {
            file(new).or_else(|_| create_private_dir(&index).and_then(|()| file(new))).is_ok()
        });
        if is_filed && let Some(old) = old {
            fs::remove_file(index.join(&old.0)).ok();
        }
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn place(&self, id: Option<&SessionId>) -> String {
        id.map_or_else(|| self.0.clone(), |id| self.file(id, "redb")).display().to_string()
    }

    fn ids(&self) -> Result<Vec<SessionId>, Fault> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut ids = Vec::new();
        for entry in entries {
            let name = entry?.file_name();
            ids.extend(
                name.to_str().and_then(|name| name.strip_suffix(".redb")).map(SessionId::new),
            );
        }
        Ok(ids)
    }

    fn contains(&self, id: &SessionId) -> bool {
        self.file(id, "redb").exists()
    }

    fn open(&self, id: &SessionId, writable: bool) -> Result<Handle, Fault> {
        let path = self.file(id, "redb");
        if !writable {
            match builder().open_read_only(&path) {
                // After a crash only a writable handle can open the file. It adds no event.
                Err(DatabaseError::RepairAborted) => {}
                opened => return Ok(Handle::ReadOnly(opened?)),
            }
        }
        Ok(Handle::Writable(Arc::new(builder().open(&path)?)))
    }

    fn create(&self, id: &SessionId, fill: Fill<'_>) -> Result<Handle, Fault> {
        create_private_dir(&self.0)?;
        let draft = tempfile::Builder::new().prefix(".new-").tempfile_in(&self.0)?;
        let file = Draft::new(draft.reopen()?);
        let database = builder().create_with_backend(file.clone())?;
        fill(&database)?;
        file.finish().map_err(redb::StorageError::from)?;
        draft.persist_noclobber(self.file(id, "redb")).map_err(|failed| failed.error)?;
        File::open(&self.0)?.sync_all()?;
        Ok(Handle::Writable(Arc::new(database)))
    }

    fn remove(&self, id: &SessionId) -> Result<(), Fault> {
        for ending in ["redb", "lock"] {
            match fs::remove_file(self.file(id, ending)) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }

    fn try_lock(&self, id: &SessionId) -> Result<Option<Lock>, Fault> {
        create_private_dir(&self.0)?;
        let file =
            OpenOptions::new().append(true).create(true).mode(0o600).open(self.file(id, "lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}
