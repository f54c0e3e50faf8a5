//! Where the databases of a store are kept: in a folder on disk, or in memory.

#[macro_use]
mod delegate;

mod checked_file;
mod disk;
mod memory;
mod sparing_file;

use std::io;

use praisonai_state::{SessionId, Timestamp};
use redb::Database;

pub(crate) use self::disk::Disk;
pub use self::memory::Memory;
pub(crate) use self::sparing_file::ClosingSignal;
use crate::error::Fault;
use crate::index::IndexEntry;
use crate::log::Handle;

/// The right to write to a session. Dropping it gives the right up.
pub(crate) type Lock = Box<dyn Send>;
/// Puts the first events into a new database.
pub(crate) type Fill<'a> = &'a dyn Fn(&Database) -> Result<(), Fault>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OpenMode {
    Read,
    Write,
}

/// Keeps one database and one lock for each session. The store checks ids before it calls this.
pub(crate) trait StoreBackend: Send + Sync {
    /// Whether other processes can reach it, which also makes its I/O slow enough to need a thread.
    fn is_shared(&self) -> bool;
    /// How an error names the whole store.
    fn store_name(&self) -> String;
    /// How an error names a session's log.
    fn log_name(&self, id: &SessionId) -> String;
    fn ids(&self) -> io::Result<Vec<SessionId>>;
    fn contains(&self, id: &SessionId) -> bool;
    fn open(&self, id: &SessionId, mode: OpenMode) -> Result<Handle, Fault>;
    /// Makes a log, which others see only once it is filled.
    fn create(&self, id: &SessionId, fill: Fill<'_>) -> Result<Handle, Fault>;
    fn remove(&self, id: &SessionId) -> Result<(), Fault>;
    /// Gives `None` if someone else holds the lock.
    fn try_lock(&self, id: &SessionId) -> Result<Option<Lock>, Fault>;

    /// Checks every page of a log, unless it has more than `limit` bytes. Nothing is written.
    fn verify(&self, _id: &SessionId, _limit: u64) -> Result<(), Fault> {
        Ok(())
    }

    /// All the bytes of a log, or `None` if it is being written too often to be copied.
    fn bytes(&self, id: &SessionId) -> Result<Option<Vec<u8>>, Fault>;

    /// When a log was last written to, if that is known.
    fn modified(&self, _id: &SessionId) -> Option<Timestamp> {
        None
    }

    /// The stored index, in any order. A backend that stores none has every log read instead.
    fn index_entries(&self) -> Vec<IndexEntry> {
        Vec::new()
    }

    /// Puts `new` in the place of `old`. Failures are passed over, since the index can be rebuilt.
    fn update_index(&self, _old: Option<&IndexEntry>, _new: Option<&IndexEntry>) {}
}
