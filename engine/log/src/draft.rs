//! The file of a new log. Until it has its name nothing depends on it, so the five waits for the
//! disk that making and filling a database takes are put off, and done as one.

use std::fs::File;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

type Outcome<T> = Result<T, BackendError>;

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    file: Arc<FileBackend>,
    is_finished: Arc<AtomicBool>,
}

impl Draft {
    pub(crate) fn new(file: File) -> Self {
        Self { file: Arc::new(FileBackend::new(file)), is_finished: Arc::default() }
    }

    /// Makes all that was written durable. From now on it is an ordinary file.
    pub(crate) fn finish(&self) -> Outcome<()> {
        self.is_finished.store(true, Ordering::SeqCst);
        self.sync_data()
    }
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $kind),*) -> Outcome<$result> {
            self.file.$name($($argument),*)
        })*
    };
}

impl StorageBackend for Draft {
    fn sync_data(&self) -> Outcome<()> {
        if self.is_finished.load(Ordering::SeqCst) { self.file.sync_data() } else { Ok(()) }
    }

    pass_on! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
        set_len(length: u64) -> ();
        write(offset: u64, data: &[u8]) -> ();
        close() -> ();
        try_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        try_lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        lock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> ();
        unlock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        query_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
    }
}
