//! A file that never gives redb a damaged page, and never lets it write to a log that is known to be damaged.
//!
//! redb reaches every page from the header, through the page's parent. So by the time that it asks
//! for a page, that page's checksum has passed through here, unless the page was written from here.
//! Reads therefore cost one hash each, however large the log is.
//!
//! Before the first write, and again whenever someone else has modified the file, all of a small log
//! is checked. redb holds its writer's lock whenever it writes, so nobody commits during the check. Of
//! a large log only the header and the length are, so that a write does not cost its whole history.
//! A commit copies only pages that it has read, so damage elsewhere stays as plain to see as it was.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::time::SystemTime;

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Damage;
use crate::pages::{self, BLOCK_BYTES, HEADER_BYTES, Header, Pointer, QUICK_TO_VERIFY};

/// redb can read the header again before it has followed the roots that it found there.
const KEPT_ROOTS: usize = 16;

#[derive(Debug)]
pub(crate) struct CheckedFile<Backend> {
    file: Backend,
    /// The same file, for what a backend cannot tell.
    raw: File,
    known: Mutex<Known>,
}

#[derive(Debug, Default)]
struct Known {
    /// The roots in the latest headers, the newest first.
    roots: VecDeque<Pointer>,
    /// What is at each offset that redb can have learnt of.
    pages: HashMap<u64, Expected>,
    /// The file's stamp when it last passed the check before a write.
    sound_at: Option<Stamp>,
    /// Whether a read has met damage. All of the file is then checked before a write, however large.
    is_suspect: bool,
}

#[derive(Debug)]
enum Expected {
    /// The page that its parent describes.
    Child(Pointer),
    /// A page with this hash, which was written from here. Its children are known already.
    Written(u64),
}

/// A file's length and the time of its last change.
type Stamp = (u64, SystemTime);

impl<Backend> CheckedFile<Backend> {
    /// `raw` must be the file that `file` reads and writes.
    pub(crate) fn new(file: Backend, raw: File) -> Self {
        Self { file, raw, known: Mutex::default() }
    }

    /// The same for a new, empty file.
    pub(crate) fn empty(file: Backend, raw: File) -> io::Result<Self> {
        let checked = Self::new(file, raw);
        checked.known.lock().sound_at = Some(checked.stamp()?);
        Ok(checked)
    }

    fn stamp(&self) -> io::Result<Stamp> {
        let metadata = self.raw.metadata()?;
        Ok((metadata.len(), metadata.modified()?))
    }

    fn modify(
        &self,
        change: impl FnOnce() -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        let mut known = self.known.lock();
        let stamp @ (length, _) = self.stamp()?;
        if known.sound_at.take() != Some(stamp) {
            if known.is_suspect || length <= QUICK_TO_VERIFY {
                pages::verify(&self.raw)?;
            } else {
                pages::verify_header(&self.raw)?;
            }
        }
        change()?;
        known.sound_at = Some(self.stamp()?);
        Ok(())
    }
}

impl Known {
    fn check_header(&mut self, bytes: &[u8]) -> Result<(), Damage> {
        // redb looks at the magic number alone before it reads the rest.
        if bytes.len() < HEADER_BYTES {
            return Ok(());
        }
        for root in Header::new(bytes)?.roots_in_use() {
            self.roots.retain(|known| *known != root);
            self.roots.push_front(root);
        }
        self.roots.truncate(KEPT_ROOTS);
        Ok(())
    }

    fn check_page(&mut self, offset: u64, page: &[u8]) -> Result<(), Damage> {
        let parent = match self.pages.get(&offset) {
            Some(Expected::Written(hash)) if *hash == xxh3_64(page) => return Ok(()),
            Some(Expected::Child(pointer)) => Some(pointer),
            _ => None,
        };
        let roots = self.roots.iter().filter(|root| root.offset == offset);
        let children = parent.into_iter().chain(roots).find_map(|pointer| pointer.follow(page));
        for child in children.ok_or(Damage::BadPage(offset))? {
            self.pages.insert(child.offset, Expected::Child(child));
        }
        Ok(())
    }
}

impl<Backend: StorageBackend> StorageBackend for CheckedFile<Backend> {
    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.file.read(offset, out)?;
        let mut known = self.known.lock();
        let checked = match offset {
            0 => known.check_header(out),
            _ => known.check_page(offset, out),
        };
        if let Err(damage) = checked {
            known.sound_at = None;
            known.is_suspect = true;
            return Err(io::Error::from(damage).into());
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.modify(|| self.file.write(offset, data))?;
        if offset >= BLOCK_BYTES as u64 {
            self.known.lock().pages.insert(offset, Expected::Written(xxh3_64(data)));
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.modify(|| self.file.set_len(length))
    }

    delegate! {
        len() -> u64;
        sync_data() -> ();
        close() -> ();
    }
    delegate_locks!();
}
