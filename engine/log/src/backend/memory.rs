//! Databases in memory, for simulations and for sessions that are not to be saved.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use praisonai_state::SessionId;
use redb::backends::InMemoryBackend;
use redb::{BackendError, Builder, Database, StorageBackend, StorageError};

use super::{Fill, Lock, OpenMode, StoreBackend};
use crate::error::Fault;
use crate::log::Handle;

/// A disk in memory. Clones share it, so it can outlive an engine.
#[derive(Clone, Default)]
pub struct Memory {
    files: Arc<Mutex<BTreeMap<SessionId, MemoryFile>>>,
    /// A lock is held for as long as its `Arc` lives.
    locks: Arc<Mutex<BTreeMap<SessionId, Weak<()>>>>,
    full: Arc<AtomicBool>,
}

struct MemoryFile {
    backend: FillableBytes,
    /// The bytes take no locks, so everyone who has them open shares one database.
    open: Weak<Database>,
}

/// The bytes of one database, which refuse to be written while the disk is full.
#[derive(Clone, Debug)]
struct FillableBytes {
    bytes: Arc<InMemoryBackend>,
    full: Arc<AtomicBool>,
}

impl Memory {
    /// Makes every write fail as on a full disk, or work again. This is for testing faults.
    pub fn set_full(&self, full: bool) {
        self.full.store(full, Ordering::Relaxed);
    }
}

impl MemoryFile {
    /// The database that is already open, or else a newly opened one.
    fn database(&mut self) -> Result<Arc<Database>, Fault> {
        let database = match self.open.upgrade() {
            Some(database) => database,
            None => Arc::new(Builder::new().create_with_backend(self.backend.clone())?),
        };
        self.open = Arc::downgrade(&database);
        Ok(database)
    }
}

impl StoreBackend for Memory {
    fn is_shared(&self) -> bool {
        false
    }

    fn store_name(&self) -> String {
        "The store in memory".to_owned()
    }

    fn log_name(&self, id: &SessionId) -> String {
        format!("The log of {id}")
    }

    fn ids(&self) -> io::Result<Vec<SessionId>> {
        Ok(self.files.lock().keys().cloned().collect())
    }

    fn contains(&self, id: &SessionId) -> bool {
        self.files.lock().contains_key(id)
    }

    fn open(&self, id: &SessionId, _mode: OpenMode) -> Result<Handle, Fault> {
        let mut files = self.files.lock();
        let file = files.get_mut(id).ok_or(io::Error::from(ErrorKind::NotFound))?;
        Ok(Handle::Writable { _closing: None, database: file.database()? })
    }

    fn create(&self, id: &SessionId, fill: Fill<'_>) -> Result<Handle, Fault> {
        let backend = FillableBytes { bytes: Arc::default(), full: self.full.clone() };
        let mut file = MemoryFile { backend, open: Weak::new() };
        let database = file.database()?;
        fill(&database)?;
        self.files.lock().insert(id.clone(), file);
        Ok(Handle::Writable { _closing: None, database })
    }

    fn remove(&self, id: &SessionId) -> Result<(), Fault> {
        self.files.lock().remove(id);
        Ok(())
    }

    fn bytes(&self, id: &SessionId) -> Result<Option<Vec<u8>>, Fault> {
        let files = self.files.lock();
        let file = &files.get(id).ok_or(io::Error::from(ErrorKind::NotFound))?.backend;
        let mut bytes = vec![0; file.len().map_err(StorageError::from)? as usize];
        file.read(0, &mut bytes).map_err(StorageError::from)?;
        Ok(Some(bytes))
    }

    fn try_lock(&self, id: &SessionId) -> Result<Option<Lock>, Fault> {
        let mut locks = self.locks.lock();
        if locks.get(id).is_some_and(|holder| holder.strong_count() > 0) {
            return Ok(None);
        }
        let lock = Arc::new(());
        locks.insert(id.clone(), Arc::downgrade(&lock));
        Ok(Some(Box::new(lock)))
    }
}

impl FillableBytes {
    fn check_space(&self) -> io::Result<()> {
        if self.full.load(Ordering::Relaxed) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl StorageBackend for FillableBytes {
    fn len(&self) -> Result<u64, BackendError> {
        self.bytes.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.bytes.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.check_space()?;
        self.bytes.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.check_space()?;
        self.bytes.write(offset, data)
    }
}
