//! A file that skips every sync until it is told to start.
//!
//! Making and filling a database waits for the disk five times. Nothing depends on a new log until
//! it is renamed into place, so those waits are put off and done as one.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

#[derive(Clone, Debug)]
pub(crate) struct DeferredSyncFile {
    file: Arc<FileBackend>,
    is_syncing: Arc<AtomicBool>,
}

impl DeferredSyncFile {
    pub(crate) fn new(file: File) -> Self {
        Self { file: Arc::new(FileBackend::new(file)), is_syncing: Arc::default() }
    }

    /// Makes all that was written durable. From now on it is an ordinary file.
    pub(crate) fn start_syncing(&self) -> Result<(), BackendError> {
        self.is_syncing.store(true, Ordering::SeqCst);
        self.sync_data()
    }
}

impl StorageBackend for DeferredSyncFile {
    fn sync_data(&self) -> Result<(), BackendError> {
        if self.is_syncing.load(Ordering::SeqCst) { self.file.sync_data() } else { Ok(()) }
    }

    delegate! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
        set_len(length: u64) -> ();
        write(offset: u64, data: &[u8]) -> ();
    }
    delegate_locks!();
}
