//! Contents by hash, compressed, in packs that never change once written. Writers never wait for
//! each other, since each adds packs of its own.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;
use parking_lot::{Mutex, MutexGuard};
use tempfile::NamedTempFile;

use super::STORE_BYTES;
use praisonai_workspace::create_private_dir;

/// A pack ends with this many bytes for each object, its hash and its length, and then their number.
const ROW: usize = 36;

thread_local! {
    static COMPRESSOR: RefCell<io::Result<zstd::bulk::Compressor<'static>>> = RefCell::new(zstd::bulk::Compressor::new(1));
}

pub(super) struct Objects {
    folder: PathBuf,
    durable: bool,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    packs: BTreeSet<PathBuf>,
    places: HashMap<Hash, Place>,
    bytes: u64,
    /// Counts the times that packs have gone, so that callers know to check what they rely on.
    losses: u64,
    draft: Option<Draft>,
}

#[derive(Clone)]
struct Place {
    pack: Arc<Path>,
    offset: u64,
    length: u32,
}

struct Draft {
    file: BufWriter<NamedTempFile>,
    rows: Vec<(Hash, u32)>,
    hashes: HashSet<Hash>,
}

impl Objects {
    pub(super) fn new(folder: PathBuf, durable: bool) -> Self {
        Self { folder, durable, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    pub(super) fn refresh(&self) -> io::Result<()> {
        create_private_dir(&self.folder)?;
        let mut known = self.known();
        let mut packs = fs::read_dir(&self.folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<BTreeSet<_>>>()?;
        packs.retain(|path| path.extension().is_some_and(|ending| ending == "pack"));
        if !known.packs.is_subset(&packs) {
            *known =
                Known { losses: known.losses + 1, draft: known.draft.take(), ..Known::default() };
        }
        for pack in &packs - &known.packs {
            // A damaged pack counts as empty: what was in it is missing, and is stored again if it can be.
            known.add(pack.clone(), &read_rows(&pack).unwrap_or_default());
        }
        Ok(())
    }

    pub(super) fn losses(&self) -> u64 {
        self.known().losses
    }

    pub(super) fn has(&self, hash: &str) -> bool {
        Hash::from_hex(hash).is_ok_and(|hash| self.known().has(&hash))
    }

    pub(super) fn stored_size(&self, hash: &str) -> u64 {
        Hash::from_hex(hash)
            .ok()
            .and_then(|hash| Some(self.known().places.get(&hash)?.length.into()))
            .unwrap_or(0)
    }

    /// The content is safe once [`seal`](Self::seal) has returned.
    pub(super) fn put(&self, bytes: &[u8]) -> io::Result<Arc<str>> {
        let hash = blake3::hash(bytes);
        if !self.known().has(&hash) {
            let packed = COMPRESSOR.with_borrow_mut(|compressor| {
                compressor.as_mut().map_err(|error| error.kind())?.compress(bytes)
            })?;
            let mut known = self.known();
            if known.bytes + packed.len() as u64 > STORE_BYTES {
                return Err(io::Error::other("the checkpoint store is full"));
            }
            known.append(&self.folder, hash, &packed)?;
        }
        Ok(hash.to_hex().as_str().into())
    }

    pub(super) fn seal(&self) -> io::Result<()> {
        let mut known = self.known();
        let Some(Draft { mut file, rows, .. }) = known.draft.take() else { return Ok(()) };
        let table = rows
            .iter()
            .flat_map(|(hash, length)| hash.as_bytes().iter().copied().chain(length.to_le_bytes()));
        let table: Vec<u8> = table.chain((rows.len() as u32).to_le_bytes()).collect();
        let path = self.folder.join(format!("{}.pack", &blake3::hash(&table).to_hex()[..24]));
        let written = file.write_all(&table).and_then(|()| {
            let file = file.into_inner()?;
            if self.durable {
                file.as_file().sync_data()?;
            }
            file.persist(&path)?;
            if self.durable {
                File::open(&self.folder)?.sync_all()?;
            }
            Ok(())
        });
        match written {
            Ok(()) => known.add(path, &rows),
            Err(_) => known.losses += 1,
        }
        written
    }

    /// Fails if the content is missing or damaged.
    pub(super) fn get(&self, hash: &str) -> io::Result<Vec<u8>> {
        self.seal()?;
        let hash = Hash::from_hex(hash).map_err(io::Error::other)?;
        let place = self.known().places.get(&hash).cloned().ok_or(ErrorKind::NotFound)?;
        let bytes = zstd::decode_all(place.read()?.as_slice())?;
        if blake3::hash(&bytes) == hash { Ok(bytes) } else { Err(ErrorKind::InvalidData.into()) }
    }

    /// Copies these contents into one new pack, and deletes all else. The caller has the store to itself.
    pub(super) fn keep_only(&self, hashes: &HashSet<String>) -> io::Result<()> {
        let old = std::mem::take(&mut self.known().places);
        let before: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()).collect();
        self.known().packs.clear();
        let copied = old
            .iter()
            .filter(|(hash, _)| hashes.contains(hash.to_hex().as_str()))
            .try_for_each(|(hash, place)| self.known().append(&self.folder, *hash, &place.read()?));
        let copied = copied.and_then(|()| self.seal());
        let mut known = self.known();
        let kept = std::mem::take(&mut known.packs);
        *known = Known { losses: known.losses + 1, ..Known::default() };
        copied?;
        before.iter().filter(|path| !kept.contains(*path)).try_for_each(fs::remove_file)
    }
}

impl Known {
    fn has(&self, hash: &Hash) -> bool {
        self.places.contains_key(hash)
            || self.draft.as_ref().is_some_and(|draft| draft.hashes.contains(hash))
    }

    fn add(&mut self, pack: PathBuf, rows: &[(Hash, u32)]) {
        let (shared, mut offset) = (Arc::<Path>::from(pack.as_path()), 0);
        for (hash, length) in rows {
            self.places.insert(*hash, Place { pack: shared.clone(), offset, length: *length });
            offset += u64::from(*length);
        }
        self.bytes =
            self.places.values().map(|place| u64::from(place.length)).sum::<u64>().max(offset);
        self.packs.insert(pack);
    }

    fn append(&mut self, folder: &Path, hash: Hash, packed: &[u8]) -> io::Result<()> {
        let mut draft = match self.draft.take() {
            Some(draft) => draft,
            None => Draft {
                file: BufWriter::with_capacity(1 << 18, NamedTempFile::new_in(folder)?),
                rows: Vec::new(),
                hashes: HashSet::new(),
            },
        };
        // After a failed write the draft is dropped, and with it all that it held.
        draft.file.write_all(packed).inspect_err(|_| self.losses += 1)?;
        draft.rows.push((hash, packed.len() as u32));
        draft.hashes.insert(hash);
        self.bytes += packed.len() as u64;
        self.draft = Some(draft);
        Ok(())
    }
}

impl Place {
    fn read(&self) -> io::Result<Vec<u8>> {
        let mut packed = vec![0; self.length as usize];
        File::open(&self.pack)?.read_exact_at(&mut packed, self.offset).map(|()| packed)
    }
}

fn read_rows(pack: &Path) -> Option<Vec<(Hash, u32)>> {
    let (file, mut count) = (File::open(pack).ok()?, [0; 4]);
    let end = file.metadata().ok()?.len().checked_sub(4)?;
    file.read_exact_at(&mut count, end).ok()?;
    let start = end.checked_sub(u64::from(u32::from_le_bytes(count)) * ROW as u64)?;
    let mut table = vec![0; (end - start) as usize];
    file.read_exact_at(&mut table, start).ok()?;
    let row = |row: &[u8]| {
        Some((Hash::from_slice(&row[..32]).ok()?, u32::from_le_bytes(row[32..].try_into().ok()?)))
    };
    let rows: Vec<_> = table.chunks(ROW).map(row).collect::<Option<_>>()?;
    (rows.iter().map(|(_, length)| u64::from(*length)).sum::<u64>() == start).then_some(rows)
}
