//! Contents by hash, compressed and kept in packs. Writers in different processes never wait for
//! each other, since each adds packs of its own.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;
use parking_lot::Mutex;
use praisonai_workspace::create_private_dir;
use zstd::bulk::Compressor;

use crate::pack::{self, Pack, PackWriter};

/// The most that one project's store may hold.
pub(crate) const MAX_STORE_BYTES: u64 = 2 << 30;

thread_local! {
    /// Making a compressor costs more than compressing a small file, so each thread keeps one.
    static COMPRESSOR: RefCell<io::Result<Compressor<'static>>> = RefCell::new(Compressor::new(1));
}

/// A folder of packs. Hashes are given and returned as hex digits, as the log holds them.
pub(crate) struct Objects {
    folder: PathBuf,
    durable: bool,
    index: Mutex<Index>,
}

/// What this process knows of the folder.
#[derive(Default)]
struct Index {
    packs: BTreeSet<PathBuf>,
    locations: HashMap<Hash, Location>,
    /// The compressed size of all objects.
    bytes: u64,
    generation: u64,
    /// The objects that were put since the last flush.
    pending: Option<PackWriter>,
}

/// Where an object's compressed frame lies.
#[derive(Clone)]
struct Location {
    pack: Arc<Path>,
    offset: u64,
    length: u32,
}

impl Objects {
    /// Nothing is read or created before the first [`refresh`](Self::refresh).
    pub(crate) fn new(folder: PathBuf, durable: bool) -> Self {
        Self { folder, durable, index: Mutex::default() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Catches up with the packs that other processes have added or pruned.
    pub(crate) fn refresh(&self) -> io::Result<()> {
        create_private_dir(&self.folder)?;
        let mut index = self.index.lock();
        let on_disk = self.list_packs()?;
        if !index.packs.is_subset(&on_disk) {
            index.forget_packs();
        }
        for path in &on_disk - &index.packs {
            // What a damaged pack held is missing, and is stored again if a scan finds it.
            let rows = pack::read_rows(&path).unwrap_or_else(|error| {
                tracing::debug!(?path, %error, "a damaged pack counts as empty");
                Vec::new()
            });
            index.add_pack(Pack { path, rows });
        }
        Ok(())
    }

    fn list_packs(&self) -> io::Result<BTreeSet<PathBuf>> {
        let mut packs = BTreeSet::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == pack::EXTENSION) {
                packs.insert(path);
            }
        }
        Ok(packs)
    }

    /// A number that grows whenever objects may have been lost. While it stays the same, all that
    /// was put is still there.
    pub(crate) fn generation(&self) -> u64 {
        self.index.lock().generation
    }

    pub(crate) fn contains(&self, hash: &str) -> bool {
        let Ok(hash) = Hash::from_hex(hash) else { return false };
        self.index.lock().contains(&hash)
    }

    /// The compressed size of an object, or 0 if it is in no pack.
    pub(crate) fn stored_size(&self, hash: &str) -> u64 {
        let Ok(hash) = Hash::from_hex(hash) else { return 0 };
        self.index.lock().locations.get(&hash).map_or(0, |location| location.length.into())
    }

    /// Stores a content, and returns its hash. It is on disk only after a [`flush`](Self::flush).
    pub(crate) fn put(&self, bytes: &[u8]) -> io::Result<Arc<str>> {
        let hash = blake3::hash(bytes);
        let is_stored = self.index.lock().contains(&hash);
        if !is_stored {
            // The lock is not held meanwhile, so that a scan compresses on every core.
            let frame = compress(bytes)?;
            let mut index = self.index.lock();
            if index.bytes + frame.len() as u64 > MAX_STORE_BYTES {
                return Err(io::Error::new(ErrorKind::StorageFull, "the checkpoint store is full"));
            }
            index.append(&self.folder, hash, &frame)?;
        }
        Ok(hash.to_hex().as_str().into())
    }

    /// Finishes the pack that holds all that was put since the last flush.
    pub(crate) fn flush(&self) -> io::Result<()> {
        let mut index = self.index.lock();
        let Some(writer) = index.pending.take() else { return Ok(()) };
        match writer.finish(&self.folder, self.durable) {
            Ok(pack) => {
                index.add_pack(pack);
                Ok(())
            }
            Err(error) => {
                index.generation += 1;
                Err(error)
            }
        }
    }

    /// Reads a content. It fails if the content is missing or does not match its hash.
    pub(crate) fn get(&self, hash: &str) -> io::Result<Vec<u8>> {
        self.flush()?;
        let hash = Hash::from_hex(hash).map_err(io::Error::other)?;
        let location = self.index.lock().locations.get(&hash).cloned();
        let frame = location.ok_or(ErrorKind::NotFound)?.read()?;
        let bytes = zstd::decode_all(frame.as_slice())?;
        if blake3::hash(&bytes) != hash {
            return Err(ErrorKind::InvalidData.into());
        }
        Ok(bytes)
    }

    /// Copies these objects into one new pack, and deletes all else. The caller must have the store
    /// to itself, and must refresh it before its next use.
    pub(crate) fn keep_only(&self, hashes: &HashSet<String>) -> io::Result<()> {
        let old_files: Vec<PathBuf> =
            fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()).collect();
        let mut index = self.index.lock();
        let mut kept = std::mem::take(&mut index.locations);
        kept.retain(|hash, _| hashes.contains(hash.to_hex().as_str()));
        index.forget_packs();

        let mut writer = index.pending.take();
        for (hash, location) in kept {
            let writer = match &mut writer {
                Some(writer) => writer,
                None => writer.insert(PackWriter::create(&self.folder)?),
            };
            writer.append(hash, &location.read()?)?;
        }
        let new_pack = match writer {
            Some(writer) => Some(writer.finish(&self.folder, self.durable)?.path),
            None => None,
        };

        for path in old_files {
            // A pack is named by its table, so the new one can have the name of an old one.
            if new_pack.as_ref() != Some(&path) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| match compressor {
        Ok(compressor) => compressor.compress(bytes),
        Err(error) => Err(error.kind().into()),
    })
}

impl Index {
    fn contains(&self, hash: &Hash) -> bool {
        self.locations.contains_key(hash)
            || self.pending.as_ref().is_some_and(|writer| writer.contains(hash))
    }

    /// Forgets every finished pack, and keeps the pending one.
    fn forget_packs(&mut self) {
        let generation = self.generation + 1;
        *self = Self { generation, pending: self.pending.take(), ..Self::default() };
    }

    fn add_pack(&mut self, pack: Pack) {
        let path = Arc::<Path>::from(pack.path.as_path());
        let mut offset = 0;
        for row in pack.rows {
            let location = Location { pack: path.clone(), offset, length: row.length };
            self.locations.insert(row.hash, location);
            offset += u64::from(row.length);
        }
        let indexed: u64 = self.locations.values().map(|location| u64::from(location.length)).sum();
        self.bytes = indexed.max(offset);
        self.packs.insert(pack.path);
    }

    fn append(&mut self, folder: &Path, hash: Hash, frame: &[u8]) -> io::Result<()> {
        let mut writer = match self.pending.take() {
            Some(writer) => writer,
            None => PackWriter::create(folder)?,
        };
        if let Err(error) = writer.append(hash, frame) {
            // The writer is dropped, and with it all that it held.
            self.generation += 1;
            return Err(error);
        }
        self.bytes += frame.len() as u64;
        self.pending = Some(writer);
        Ok(())
    }
}

impl Location {
    fn read(&self) -> io::Result<Vec<u8>> {
        let mut frame = vec![0; self.length as usize];
        File::open(&self.pack)?.read_exact_at(&mut frame, self.offset)?;
        Ok(frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(folder: &Path) -> Objects {
        let objects = Objects::new(folder.to_owned(), false);
        objects.refresh().unwrap();
        objects
    }

    #[test]
    fn others_see_a_content_once_it_is_flushed() {
        let folder = tempfile::tempdir().unwrap();
        let writer = open(folder.path());
        let hash = writer.put(b"").unwrap();
        assert_eq!(&*hash, "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
        assert!(writer.contains(&hash));
        assert!(!open(folder.path()).contains(&hash));
        writer.flush().unwrap();
        assert_eq!(open(folder.path()).get(&hash).unwrap(), b"");
    }

    #[test]
    fn content_that_does_not_match_its_hash_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let hash = blake3::hash(b"right");
        let mut writer = PackWriter::create(folder.path()).unwrap();
        writer.append(hash, &compress(b"wrong").unwrap()).unwrap();
        writer.finish(folder.path(), false).unwrap();
        let error = open(folder.path()).get(&hash.to_hex()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
    }

    #[test]
    fn pruning_keeps_what_is_named_and_starts_a_generation_for_others() {
        let folder = tempfile::tempdir().unwrap();
        let objects = open(folder.path());
        let kept = objects.put(b"kept").unwrap();
        let dropped = objects.put(b"dropped").unwrap();
        objects.flush().unwrap();
        // The second time, the new pack has the name of the old one.
        for _ in 0..2 {
            open(folder.path()).keep_only(&HashSet::from([kept.to_string()])).unwrap();
        }
        objects.refresh().unwrap();
        assert_eq!(objects.generation(), 1);
        assert_eq!(objects.get(&kept).unwrap(), b"kept");
        assert!(!objects.contains(&dropped));
    }
}
