//! Contents by hash, compressed and kept in packs. Writers in different processes never wait for
//! each other, since each adds packs of its own.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;
use parking_lot::Mutex;
use praisonai_workspace::create_private_dir;
use zstd::bulk::Compressor;

use crate::object_index::ObjectIndex;
use crate::pack::{self, Pack, PackWriter, Row};
use crate::scan::Stamp;
use crate::{pack_check, unfinished};

/// The most that one project's store may hold.
pub(crate) const MAX_STORE_BYTES: u64 = 4 << 30;
/// A pack is finished once it is this large, so that a long scan that is killed keeps its work.
const FULL_PACK_BYTES: u64 = 64 << 20;
/// The same for the number of its objects.
const FULL_PACK_OBJECTS: usize = 50_000;

thread_local! {
    /// Making a compressor costs more than compressing a small file, so each thread keeps one.
    static COMPRESSOR: RefCell<io::Result<Compressor<'static>>> = RefCell::new(Compressor::new(1));
}

/// A folder of packs. Where a hash is a string, it is in hex digits, as the log holds it.
pub(crate) struct Objects {
    folder: PathBuf,
    durable: bool,
    state: Mutex<State>,
}

/// What this process knows of the folder.
#[derive(Default)]
struct State {
    index: ObjectIndex,
    generation: u64,
    /// The objects that were put since the last flush.
    pending: Option<PackWriter>,
    /// The folder's stamp when it was last listed, or last changed by this process.
    folder_stamp: Option<Stamp>,
}

impl Objects {
    /// Nothing is read or created before the first [`refresh`](Self::refresh).
    pub(crate) fn new(folder: PathBuf, durable: bool) -> Self {
        Self { folder, durable, state: Mutex::default() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Catches up with other processes, and lists the folder only if they have changed it.
    ///
    /// A pack that they add at the same moment as we do can be missed. Its objects are then stored
    /// twice, or found when they are asked for.
    pub(crate) fn refresh(&self) -> io::Result<()> {
        let mut state = self.state.lock();
        // A pruning within one tick of the clock leaves the stamp as it was, but not the packs.
        let is_current = state.folder_stamp.is_some()
            && state.folder_stamp == self.folder_stamp()
            && state.index.newest_pack().is_none_or(Path::exists);
        if is_current { Ok(()) } else { self.read_new_packs(&mut state) }
    }

    /// Catches up with every pack, as is needed before any is deleted.
    pub(crate) fn refresh_fully(&self) -> io::Result<()> {
        self.read_new_packs(&mut self.state.lock())
    }

    fn folder_stamp(&self) -> Option<Stamp> {
        Some(Stamp::new(&self.folder.metadata().ok()?, 0))
    }

    fn read_new_packs(&self, state: &mut State) -> io::Result<()> {
        create_private_dir(&self.folder)?;
        let stamp = self.folder_stamp();
        let on_disk = self.list_packs()?;
        if !state.index.packs().iter().all(|pack| on_disk.contains(&**pack)) {
            state.forget_packs();
        }
        for path in on_disk {
            if state.index.packs().contains(path.as_path()) {
                continue;
            }
            // What a damaged pack held is missing, and is stored again if a scan finds it.
            let rows = pack::read_rows(&path).unwrap_or_else(|error| {
                tracing::debug!(?path, %error, "a damaged pack counts as empty");
                Vec::new()
            });
            state.index.add_pack(Pack { path, rows });
        }
        state.folder_stamp = stamp;
        Ok(())
    }

    /// Also deletes what killed processes have left half written.
    fn list_packs(&self) -> io::Result<BTreeSet<PathBuf>> {
        let mut packs = BTreeSet::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == pack::EXTENSION) {
                packs.insert(path);
            } else {
                unfinished::remove_if_abandoned(&path);
            }
        }
        Ok(packs)
    }

    /// A number that grows whenever objects may have been lost. While it stays the same, all that
    /// was put is still there.
    pub(crate) fn generation(&self) -> u64 {
        self.state.lock().generation
    }

    pub(crate) fn contains(&self, hash: &str) -> bool {
        Hash::from_hex(hash).is_ok_and(|hash| self.contains_hashed(hash))
    }

    pub(crate) fn contains_hashed(&self, hash: Hash) -> bool {
        self.stored_size(hash).is_some()
    }

    /// How many objects there are.
    pub(crate) fn count(&self) -> usize {
        self.state.lock().index.count()
    }

    /// The compressed size of all objects.
    pub(crate) fn bytes(&self) -> u64 {
        self.state.lock().index.bytes()
    }

    /// The compressed size of an object, if it is stored.
    pub(crate) fn stored_size(&self, hash: Hash) -> Option<u64> {
        Some(self.state.lock().index.get(hash)?.length.into())
    }

    /// Stores a content, and returns its hash. It is on disk only after a [`flush`](Self::flush).
    pub(crate) fn put(&self, bytes: &[u8]) -> io::Result<Arc<str>> {
        Ok(self.put_hashed(bytes)?.to_hex().as_str().into())
    }

    pub(crate) fn put_hashed(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = blake3::hash(bytes);
        if self.has_sound_copy(hash) {
            return Ok(hash);
        }
        // The lock is not held meanwhile, so that a scan compresses on every core.
        let frame = compress(bytes)?;
        let mut state = self.state.lock();
        if state.index.bytes() + frame.len() as u64 > MAX_STORE_BYTES {
            return Err(io::Error::new(ErrorKind::StorageFull, "the checkpoint store is full"));
        }
        if state.index.get(hash).is_none() {
            self.append(&mut state, hash, &frame)?;
        }
        Ok(hash)
    }

    /// A copy in a finished pack is read back, since now is the time to replace it if it is damaged.
    fn has_sound_copy(&self, hash: Hash) -> bool {
        let state = self.state.lock();
        let Some(location) = state.index.get(hash) else { return false };
        let is_pending = state.index.pack_of(location).is_none();
        drop(state);
        is_pending || self.get_hashed(hash).is_ok()
    }

    fn append(&self, state: &mut State, hash: Hash, frame: &[u8]) -> io::Result<()> {
        let writer = match &mut state.pending {
            Some(writer) => writer,
            None => state.pending.insert(PackWriter::create(&self.folder)?),
        };
        if let Err(error) = writer.append(hash, frame) {
            state.discard_pending();
            return Err(error);
        }
        state.index.add_to_open_pack(Row { hash, length: frame.len() as u32 });
        if writer.rows().len() >= FULL_PACK_OBJECTS
            || state.index.open_pack_bytes() >= FULL_PACK_BYTES
        {
            self.finish_pending(state)?;
        }
        Ok(())
    }

    /// Finishes the pack that holds all that was put since the last flush.
    pub(crate) fn flush(&self) -> io::Result<()> {
        self.finish_pending(&mut self.state.lock())
    }

    fn finish_pending(&self, state: &mut State) -> io::Result<()> {
        let Some(writer) = state.pending.take() else { return Ok(()) };
        let finished = writer.finish(&self.folder, self.durable);
        let pack = finished.inspect_err(|_| state.discard_pending())?;
        if let Err(error) = pack_check::seal(&pack.path) {
            tracing::debug!(%error, "a new pack has no seal, and will be read back");
        }
        state.index.close_open_pack(pack.path);
        if state.folder_stamp.is_some() {
            state.folder_stamp = self.folder_stamp();
        }
        Ok(())
    }

    /// Reads a content. It fails if the content is missing or does not match its hash.
    pub(crate) fn get(&self, hash: &str) -> io::Result<Vec<u8>> {
        self.get_hashed(Hash::from_hex(hash).map_err(io::Error::other)?)
    }

    /// If it meets damage, all that is damaged in that pack is dropped, to be stored again by the
    /// next scan that finds it.
    pub(crate) fn get_hashed(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let read = || pack::decode(hash, &self.read_frame(hash)?);
        read().or_else(|error| {
            if let Err(error) = self.salvage_pack_of(hash) {
                tracing::debug!(%error, "a pack that cannot be read stays as it is");
            }
            // Another pack may have a sound copy.
            read().map_err(|_| error)
        })
    }

    fn salvage_pack_of(&self, hash: Hash) -> io::Result<()> {
        let state = self.state.lock();
        let path = state.index.get(hash).and_then(|location| state.index.pack_of(location));
        drop(state);
        path.map_or(Ok(()), |path| self.salvage(&path))
    }

    /// The paths of the finished packs.
    pub(crate) fn packs(&self) -> Vec<Arc<Path>> {
        self.state.lock().index.packs().iter().cloned().collect()
    }

    /// Drops all that is damaged in a pack.
    pub(crate) fn salvage(&self, path: &Path) -> io::Result<()> {
        let mut state = self.state.lock();
        // Another process may have done so already.
        if path.exists() {
            pack::salvage(path, &self.folder, self.durable)?;
        }
        self.read_new_packs(&mut state)
    }

    fn read_frame(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let mut state = self.state.lock();
        if state.index.get(hash).is_none() {
            self.read_new_packs(&mut state)?;
        }
        let location = state.index.get(hash).ok_or(ErrorKind::NotFound)?;
        if state.index.pack_of(location).is_none() {
            self.finish_pending(&mut state)?;
        }
        let pack = state.index.pack_of(location).ok_or(ErrorKind::NotFound)?;
        drop(state);

        let mut frame = vec![0; location.length as usize];
        File::open(pack)?.read_exact_at(&mut frame, location.offset)?;
        Ok(frame)
    }

    /// Copies these objects into one new pack, and deletes all else. The caller must have the store
    /// to itself, and must refresh it before its next use.
    pub(crate) fn keep_only(&self, hashes: &HashSet<Hash>) -> io::Result<()> {
        let mut kept: Vec<&Hash> = hashes.iter().filter(|it| self.contains_hashed(**it)).collect();
        kept.sort_unstable_by_key(|hash| hash.as_bytes());
        self.flush()?;
        let old_files: Vec<PathBuf> =
            fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()).collect();

        let mut new_pack = None;
        if !kept.is_empty() {
            let mut writer = PackWriter::create(&self.folder)?;
            for hash in kept {
                writer.append(*hash, &self.read_frame(*hash)?)?;
            }
            new_pack = Some(writer.finish(&self.folder, self.durable)?.path);
        }
        self.state.lock().forget_packs();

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

impl State {
    /// Forgets every finished pack, and keeps the pending one.
    fn forget_packs(&mut self) {
        self.generation += 1;
        self.folder_stamp = None;
        self.index = ObjectIndex::default();
        for row in self.pending.iter().flat_map(PackWriter::rows) {
            self.index.add_to_open_pack(*row);
        }
    }

    /// Gives up the pending pack, and with it all that it held.
    fn discard_pending(&mut self) {
        self.generation += 1;
        self.pending = None;
        self.index.discard_open_pack();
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
    fn only_an_unfinished_pack_whose_writer_has_died_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let alive = unfinished::create(folder.path()).unwrap();
        let dead = folder.path().join("unfinished-dead");
        for path in [alive.path(), &dead] {
            fs::write(path, "half").unwrap();
        }
        open(folder.path());
        assert!(alive.path().exists());
        assert!(!dead.exists());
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
            open(folder.path()).keep_only(&HashSet::from([blake3::hash(b"kept")])).unwrap();
        }
        objects.refresh().unwrap();
        assert_eq!(objects.generation(), 1);
        assert_eq!(objects.get(&kept).unwrap(), b"kept");
        assert!(!objects.contains(&dropped));
    }
}
