//! The start of a redb file: its size, and two slots for the last two commits.

use xxhash_rust::xxh3::xxh3_128;

use super::{BLOCK_BYTES, Pointer, Shape, bytes_at, u32_at};
use crate::error::Damage;

pub(crate) const HEADER_BYTES: usize = 320;
/// How many blocks a full region of the file has.
pub(super) const REGION_BLOCKS: u64 = 1 << 20;

const MAGIC: &[u8] = b"redb\x1a\n\xa9\r\n";
const FLAGS_AT: usize = 9;
/// The page size, the pages in a region's header, and the pages in a region.
const GEOMETRY_AT: [usize; 3] = [12, 16, 20];
const FULL_REGIONS_AT: usize = 24;
const TRAILING_BLOCKS_AT: usize = 28;
const SLOTS_AT: [usize; 2] = [64, 192];

const SECOND_SLOT_IS_PRIMARY: u8 = 1;
const WAS_NOT_CLOSED: u8 = 2;
/// Every commit in multi-writer mode sets this. Without it, redb may go back to the commit before.
const IS_TWO_PHASE: u8 = 4;
/// While this is set, readers are served the other slot.
const PRIMARY_IS_UNFLUSHED: u8 = 8;

const FILE_VERSION: u8 = 3;
const TRANSACTION_AT: usize = 104;
const SLOT_CHECKSUM_AT: usize = 112;

pub(crate) struct Header {
    flags: u8,
    /// `None` for a slot that fails its checksum.
    slots: [Option<Commit>; 2],
    /// How long the file was at the last commit.
    length: u64,
}

#[derive(Clone, Copy)]
struct Commit {
    transaction: u64,
    /// The root of the list of our tables.
    tables: Option<Pointer>,
    /// The root of the list of redb's own tables.
    system_tables: Option<Pointer>,
}

impl Commit {
    fn parse(slot: &[u8]) -> Option<Self> {
        let checksum = u128::from_le_bytes(bytes_at(slot, SLOT_CHECKSUM_AT)?);
        if checksum != xxh3_128(&slot[..SLOT_CHECKSUM_AT]) {
            return None;
        }
        let root = |present_at: usize, root_at: usize| match slot[present_at] {
            0 => None,
            _ => Pointer::to_root(&slot[root_at..], Shape::TABLES),
        };
        let transaction = u64::from_le_bytes(bytes_at(slot, TRANSACTION_AT)?);
        Some(Self { transaction, tables: root(1, 8), system_tables: root(2, 40) })
    }

    fn roots(self) -> impl Iterator<Item = Pointer> {
        self.tables.into_iter().chain(self.system_tables)
    }
}

impl Header {
    /// Fails unless redb can safely be given these bytes.
    pub(crate) fn new(bytes: &[u8]) -> Result<Self, Damage> {
        let header = Self::unchecked(bytes).ok_or(Damage::WrongLength)?;
        let geometry = GEOMETRY_AT.map(|offset| u32_at(bytes, offset));
        let is_sound = bytes.starts_with(MAGIC)
            && geometry == [BLOCK_BYTES, 0, REGION_BLOCKS as usize].map(Some)
            && header.length > BLOCK_BYTES as u64
            && SLOTS_AT.iter().all(|offset| bytes[*offset] == FILE_VERSION)
            && header.slots_in_use().iter().all(Option::is_some)
            && header.flags & IS_TWO_PHASE != 0;
        if is_sound { Ok(header) } else { Err(Damage::BadHeader) }
    }

    /// Takes what can be read from a header that may be damaged.
    pub(crate) fn unchecked(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..HEADER_BYTES)?;
        let full_regions = u32_at(bytes, FULL_REGIONS_AT)? as u64;
        let blocks = 1 + full_regions * REGION_BLOCKS + u32_at(bytes, TRAILING_BLOCKS_AT)? as u64;
        Some(Self {
            flags: bytes[FLAGS_AT],
            slots: SLOTS_AT.map(|offset| Commit::parse(&bytes[offset..])),
            length: blocks.saturating_mul(BLOCK_BYTES as u64),
        })
    }

    /// A file may be longer than its header says, since it grows before the commit that needs it to.
    pub(super) fn check_length(&self, length: u64) -> Result<(), Damage> {
        if length < self.length || !length.is_multiple_of(BLOCK_BYTES as u64) {
            return Err(Damage::WrongLength);
        }
        Ok(())
    }

    /// The commit that a writer goes on from, and the one that readers are served.
    fn slots_in_use(&self) -> [Option<Commit>; 2] {
        let primary = usize::from(self.flags & SECOND_SLOT_IS_PRIMARY);
        let served = primary ^ usize::from(self.flags & PRIMARY_IS_UNFLUSHED != 0);
        [self.slots[primary], self.slots[served]]
    }

    /// The root pages of the last commit. After a power cut, the header can still name the commit
    /// before it for readers, though that one's pages have been used again.
    pub(crate) fn latest_roots(&self) -> Vec<Pointer> {
        let [primary, _] = self.slots_in_use();
        primary.into_iter().flat_map(Commit::roots).collect()
    }

    /// The root pages that redb may go on to read.
    pub(crate) fn roots_in_use(&self) -> Vec<Pointer> {
        let [_, served] = self.slots_in_use();
        let mut roots = self.latest_roots();
        if let Some(tables) = served.and_then(|commit| commit.tables)
            && !roots.contains(&tables)
        {
            roots.push(tables);
        }
        roots
    }

    /// The root of our tables as they last were, if that is certain.
    pub(crate) fn latest_tables(&self) -> Option<Pointer> {
        // Closing commits once more, so both slots of a closed file have the same tables.
        if self.flags & WAS_NOT_CLOSED != 0 && self.slots.iter().any(Option::is_none) {
            return None;
        }
        self.slots.iter().flatten().max_by_key(|commit| commit.transaction)?.tables
    }
}
