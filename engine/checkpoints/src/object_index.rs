//! Where each object lies. There can be a million, so a row is kept to 32 bytes.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;

use crate::pack::{Pack, Row};

/// The first half of a hash, which is as unique. A content is checked against all of it when read.
type Key = [u64; 2];

/// The objects in a store's packs, and in the pack that is being written.
#[derive(Default)]
pub(crate) struct ObjectIndex {
    /// A hash table would need three times the room for a moment whenever it grew.
    locations: BTreeMap<Key, Location>,
    /// The paths of the packs by number. The open pack has none yet.
    packs: Vec<Option<Arc<Path>>>,
    names: HashSet<Arc<Path>>,
    /// The number of the open pack, and its size so far.
    open: Option<(u32, u64)>,
    bytes: u64,
}

/// Where an object's compressed frame lies.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pack: u32,
    pub(crate) offset: u64,
    pub(crate) length: u32,
}

fn key(hash: Hash) -> Key {
    let (words, _) = hash.as_bytes().as_chunks();
    [u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1])]
}

impl ObjectIndex {
    pub(crate) fn get(&self, hash: Hash) -> Option<Location> {
        self.locations.get(&key(hash)).copied()
    }

    /// The pack that a location is in, unless that is the open one.
    pub(crate) fn pack_of(&self, location: Location) -> Option<Arc<Path>> {
        self.packs[location.pack as usize].clone()
    }

    pub(crate) fn count(&self) -> usize {
        self.locations.len()
    }

    /// The compressed size of all objects, counting each copy.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn packs(&self) -> &HashSet<Arc<Path>> {
        &self.names
    }

    pub(crate) fn newest_pack(&self) -> Option<&Path> {
        self.packs.iter().rev().find_map(Option::as_deref)
    }

    pub(crate) fn add_pack(&mut self, pack: Pack) {
        let number = self.packs.len() as u32;
        self.packs.push(None);
        let mut offset = 0;
        for row in pack.rows {
            self.insert(row, number, offset);
            offset += u64::from(row.length);
        }
        self.name_pack(number, pack.path);
    }

    /// Adds an object to the end of the open pack.
    pub(crate) fn add_to_open_pack(&mut self, row: Row) {
        let (number, offset) = self.open.unwrap_or_else(|| {
            self.packs.push(None);
            (self.packs.len() as u32 - 1, 0)
        });
        self.insert(row, number, offset);
        self.open = Some((number, offset + u64::from(row.length)));
    }

    pub(crate) fn open_pack_bytes(&self) -> u64 {
        self.open.map_or(0, |(_, bytes)| bytes)
    }

    pub(crate) fn close_open_pack(&mut self, path: PathBuf) {
        if let Some((number, _)) = self.open.take() {
            self.name_pack(number, path);
        }
    }

    /// Forgets the objects of the open pack, which could not be written.
    pub(crate) fn discard_open_pack(&mut self) {
        if let Some((number, bytes)) = self.open.take() {
            self.locations.retain(|_, location| location.pack != number);
            self.bytes -= bytes;
        }
    }

    fn insert(&mut self, row: Row, pack: u32, offset: u64) {
        self.locations.insert(key(row.hash), Location { pack, offset, length: row.length });
        self.bytes += u64::from(row.length);
    }

    fn name_pack(&mut self, number: u32, path: PathBuf) {
        let path = Arc::<Path>::from(path);
        self.names.insert(path.clone());
        self.packs[number as usize] = Some(path);
    }
}
