//! A file that waits for the disk only where something depends on it.
//!
//! Making and filling a database asks for five syncs. Nothing depends on a new log until it is renamed
//! into place, so those are done as one. Closing asks for four, and between the last three only the
//! header is written. Each of those headers is sound by itself, so those are done as one too.

use std::fs::File;
use std::sync::Arc;

use parking_lot::Mutex;
use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use crate::pages::BLOCK_BYTES;

#[derive(Clone, Debug)]
pub(crate) struct SparingFile {
    file: Arc<dyn StorageBackend>,
    stage: Arc<Mutex<Stage>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// No sync is done.
    Unpublished,
    /// Every sync is done.
    InUse,
    /// No event is written any more.
    Closing(Unsynced),
}

/// What has been written since the last sync that was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unsynced {
    AtMostHeader,
    /// The same, and a sync was put off. It must come before anything else is changed.
    HeaderOwed,
    Pages,
}

/// Tells a file, when dropped, that all that follows is its closing.
pub(crate) struct ClosingSignal(Arc<Mutex<Stage>>);

impl Drop for ClosingSignal {
    fn drop(&mut self) {
        let mut stage = self.0.lock();
        if *stage == Stage::InUse {
            *stage = Stage::Closing(Unsynced::Pages);
        }
    }
}

impl SparingFile {
    /// For a log that others can open.
    pub(crate) fn in_use(file: File) -> Self {
        Self::at(Stage::InUse, Arc::new(FileBackend::new(file)))
    }

    /// For a log that is being made.
    pub(crate) fn unpublished(file: File) -> Self {
        Self::at(Stage::Unpublished, Arc::new(FileBackend::new(file)))
    }

    fn at(stage: Stage, file: Arc<dyn StorageBackend>) -> Self {
        Self { file, stage: Arc::new(Mutex::new(stage)) }
    }

    /// Makes all that was written durable, and has every sync done from now on.
    pub(crate) fn start_syncing(&self) -> Result<(), BackendError> {
        *self.stage.lock() = Stage::InUse;
        self.file.sync_data()
    }

    pub(crate) fn closing_signal(&self) -> ClosingSignal {
        ClosingSignal(self.stage.clone())
    }

    fn do_owed_sync(&self) -> Result<(), BackendError> {
        let mut stage = self.stage.lock();
        if let Stage::Closing(unsynced) = &mut *stage {
            if *unsynced == Unsynced::HeaderOwed {
                self.file.sync_data()?;
            }
            *unsynced = Unsynced::Pages;
        }
        Ok(())
    }
}

impl StorageBackend for SparingFile {
    fn sync_data(&self) -> Result<(), BackendError> {
        let mut stage = self.stage.lock();
        match &mut *stage {
            Stage::Unpublished => {}
            Stage::InUse => self.file.sync_data()?,
            Stage::Closing(unsynced @ Unsynced::Pages) => {
                self.file.sync_data()?;
                *unsynced = Unsynced::AtMostHeader;
            }
            Stage::Closing(unsynced) => *unsynced = Unsynced::HeaderOwed,
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        if offset >= BLOCK_BYTES as u64 {
            self.do_owed_sync()?;
        }
        self.file.write(offset, data)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.do_owed_sync()?;
        self.file.set_len(length)
    }

    /// redb still holds its writer's lock, so nobody builds on a header that is not durable.
    fn close(&self) -> Result<(), BackendError> {
        let synced = self.do_owed_sync();
        self.file.close().and(synced)
    }

    delegate! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
    }
    delegate_locks!();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Notes `h` for a write of the header, `p` for a page, `l` for a new length and `s` for a sync.
    #[derive(Debug, Default)]
    struct Noting(Mutex<String>);

    impl Noting {
        fn note(&self, letter: char) -> Result<(), BackendError> {
            self.0.lock().push(letter);
            Ok(())
        }
    }

    impl StorageBackend for Noting {
        fn len(&self) -> Result<u64, BackendError> {
            Ok(0)
        }

        fn read(&self, _: u64, _: &mut [u8]) -> Result<(), BackendError> {
            Ok(())
        }

        fn set_len(&self, _: u64) -> Result<(), BackendError> {
            self.note('l')
        }

        fn sync_data(&self) -> Result<(), BackendError> {
            self.note('s')
        }

        fn write(&self, offset: u64, _: &[u8]) -> Result<(), BackendError> {
            self.note(if offset == 0 { 'h' } else { 'p' })
        }
    }

    #[test]
    fn only_syncs_between_the_headers_of_a_closing_are_merged() {
        // The bar is where the closing begins.
        for (asked, done) in [
            ("hpshshs|", "hpshshs"),
            ("h|hpshshshs", "hhpshhhs"),
            ("|hpshslhshs", "hpshslhshs"),
            ("|shshps", "shhsps"),
        ] {
            let noted = Arc::new(Noting::default());
            let file = SparingFile::at(Stage::InUse, noted.clone());
            for letter in asked.chars() {
                match letter {
                    '|' => drop(file.closing_signal()),
                    'h' => file.write(0, b"").unwrap(),
                    'p' => file.write(BLOCK_BYTES as u64, b"").unwrap(),
                    'l' => file.set_len(0).unwrap(),
                    _ => file.sync_data().unwrap(),
                }
            }
            file.close().unwrap();
            assert_eq!(*noted.0.lock(), done, "{asked}");
        }
    }
}
