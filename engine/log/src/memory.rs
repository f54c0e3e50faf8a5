//! Databases in memory, for simulations and for sessions that are not to be saved.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use praisonai_state::SessionId;
use redb::backends::InMemoryBackend;
use redb::{BackendError, Builder, Database, StorageBackend};

use crate::error::Fault;
use crate::log::Handle;
use crate::shelf::{Fill, Lock, Shelf};

/// A disk in memory. Clones share it, so it can outlive an engine.
#[derive(Clone, Default)]
pub struct Memory {
    files: Arc<Mutex<BTreeMap<SessionId, File>>>,
    locks: Arc<Mutex<BTreeMap<SessionId, Weak<()>>>>,
    full: Arc<AtomicBool>,
}

struct File {
    backend: Backend,
    /// The bytes take no locks, so everyone who has them open shares one database.
    open: Weak<Database>,
}

#[derive(Clone, Debug)]
struct Backend {
    bytes: Arc<InMemoryBackend>,
    full: Arc<AtomicBool>,
}

impl Memory {
    /// While it is full, every write fails.
    pub fn set_full(&self, full: bool) {
        self.full.store(full, Ordering::Relaxed);
    }
}

impl File {
    fn database(&mut self) -> Result<Arc<Database>, Fault> {
        let database = match self.open.upgrade() {
            Some(database) => database,
            None => Arc::new(Builder::new().create_with_backend(self.backend.clone())?),
        };
        self.open = Arc::downgrade(&database);
        Ok(database)
    }
}

impl Shelf for Memory {
    fn is_shared(&self) -> bool {
        false
    }

    fn place(&self, id: Option<&SessionId>) -> String {
        id.map_or_else(|| "The store in memory".to_owned(), |id| format!("The log of {id}"))
    }

    fn ids(&self) -> Result<Vec<SessionId>, Fault> {
        Ok(self.files.lock().keys().cloned().collect())
    }

    fn contains(&self, id: &SessionId) -> bool {
        self.files.lock().contains_key(id)
    }

    fn open(&self, id: &SessionId, _writable: bool) -> Result<Handle, Fault> {
        let mut files = self.files.lock();
        let file = files.get_mut(id).ok_or(io::Error::from(ErrorKind::NotFound))?;
        Ok(Handle::Writable(file.database()?))
    }

    fn create(&self, id: &SessionId, fill: Fill<'_>) -> Result<Handle, Fault> {
        let backend = Backend { bytes: Arc::default(), full: self.full.clone() };
        let mut file = File { backend, open: Weak::new() };
        let database = file.database()?;
        fill(&database)?;
        self.files.lock().insert(id.clone(), file);
        Ok(Handle::Writable(database))
    }

    fn remove(&self, id: &SessionId) -> Result<(), Fault> {
        self.files.lock().remove(id);
        Ok(())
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

impl Backend {
    fn check_space(&self) -> io::Result<()> {
        if self.full.load(Ordering::Relaxed) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl StorageBackend for Backend {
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
