//! The branches and leaves of redb's trees. Nothing here panics, whatever bytes it is given.

use xxhash_rust::xxh3::xxh3_128;

use super::header::REGION_BLOCKS;
use super::{BLOCK_BYTES, bytes_at, u32_at};

const LEAF: u8 = 1;
const BRANCH: u8 = 2;
const COUNT_AT: usize = 2;
const LEAF_OFFSETS_AT: usize = 4;
const BRANCH_CHECKSUMS_AT: usize = 8;
const OFFSET_BYTES: usize = 4;
const CHECKSUM_BYTES: usize = 16;
const PAGE_NUMBER_BYTES: usize = 8;

/// How a tree lays out its pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The size of every key, if they all have the same.
    key_bytes: Option<u32>,
    value_bytes: Option<u32>,
    /// Whether its values describe tables, and so point to more trees.
    holds_tables: bool,
}

impl Shape {
    /// A table whose keys and values can have any size.
    pub(crate) const BY_NAME: Self =
        Self { key_bytes: None, value_bytes: None, holds_tables: false };
    /// A table whose keys are 64-bit numbers.
    pub(crate) const BY_NUMBER: Self = Self { key_bytes: Some(8), ..Self::BY_NAME };
    /// A list of tables.
    pub(crate) const TABLES: Self = Self { holds_tables: true, ..Self::BY_NAME };
}

/// Where a page is, and what its parent says it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub(crate) offset: u64,
    pub(crate) length: usize,
    pub(crate) checksum: u128,
    pub(crate) shape: Shape,
}

impl Pointer {
    /// A page number holds an index in 20 bits, then a region in 20, and the size in its top 5.
    fn new(number: [u8; PAGE_NUMBER_BYTES], checksum: [u8; CHECKSUM_BYTES], shape: Shape) -> Self {
        let number = u64::from_le_bytes(number);
        let order = number >> 59;
        let index = number & ((REGION_BLOCKS - 1) >> order);
        let region = (number >> 20) & 0xF_FFFF;
        let block = 1 + region * REGION_BLOCKS + (index << order);
        Self {
            offset: block * BLOCK_BYTES as u64,
            length: BLOCK_BYTES << order,
            checksum: u128::from_le_bytes(checksum),
            shape,
        }
    }

    /// Reads a page number and the checksum after it.
    pub(super) fn to_root(bytes: &[u8], shape: Shape) -> Option<Self> {
        Some(Self::new(bytes_at(bytes, 0)?, bytes_at(bytes, PAGE_NUMBER_BYTES)?, shape))
    }

    /// The pointers in `page`, or `None` if it is not the page that this points to.
    pub(crate) fn follow(&self, page: &[u8]) -> Option<Vec<Self>> {
        if *page.first()? == BRANCH {
            return self.follow_branch(page);
        }
        let leaf = Leaf::new(page, self.shape)?;
        if leaf.checksum() != self.checksum {
            return None;
        }
        if !self.shape.holds_tables {
            return Some(Vec::new());
        }
        Some(leaf.entries().filter_map(|(_, table)| Table::parse(table)?.root).collect())
    }

    /// A branch holds its children's checksums, their page numbers, and then the keys between them.
    fn follow_branch(&self, page: &[u8]) -> Option<Vec<Self>> {
        let keys = count(page)?;
        let numbers_at = BRANCH_CHECKSUMS_AT + CHECKSUM_BYTES * (keys + 1);
        let keys_at = numbers_at + PAGE_NUMBER_BYTES * (keys + 1);
        let end = match self.shape.key_bytes {
            Some(bytes) => keys_at + bytes as usize * keys,
            None => u32_at(page, keys_at + OFFSET_BYTES * (keys - 1))?,
        };
        if xxh3_128(page.get(..end)?) != self.checksum {
            return None;
        }
        let mut children = Vec::with_capacity(keys + 1);
        for child in 0..=keys {
            let checksum = bytes_at(page, BRANCH_CHECKSUMS_AT + CHECKSUM_BYTES * child)?;
            let number = bytes_at(page, numbers_at + PAGE_NUMBER_BYTES * child)?;
            children.push(Self::new(number, checksum, self.shape));
        }
        Some(children)
    }

    /// Everything in a block that would be a child's checksum if the block were a branch.
    pub(crate) fn possible_checksums(block: &[u8]) -> impl Iterator<Item = u128> {
        let (checksums, _) = block.get(BRANCH_CHECKSUMS_AT..).unwrap_or_default().as_chunks();
        checksums.iter().copied().map(u128::from_le_bytes)
    }
}

/// A page of keys and values: where each ends, unless their size is fixed, and then their bytes.
pub(crate) struct Leaf<'a> {
    page: &'a [u8],
    shape: Shape,
    count: usize,
}

impl<'a> Leaf<'a> {
    /// Takes the start of `bytes` as a leaf, if it can be one. Its checksum is not checked.
    pub(crate) fn new(bytes: &'a [u8], shape: Shape) -> Option<Self> {
        if *bytes.first()? != LEAF {
            return None;
        }
        let leaf = Self { page: bytes, shape, count: count(bytes)? };
        Some(Self { page: bytes.get(..leaf.values_end(leaf.count)?)?, ..leaf })
    }

    pub(crate) fn checksum(&self) -> u128 {
        xxh3_128(self.page)
    }

    /// Each key with its value.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        (0..self.count).filter_map(|index| {
            let key = self.page.get(self.keys_end(index)?..self.keys_end(index + 1)?)?;
            let value = self.page.get(self.values_end(index)?..self.values_end(index + 1)?)?;
            Some((key, value))
        })
    }

    /// The size of the list of offsets for keys or values of this size.
    fn offsets_bytes(&self, fixed_size: Option<u32>) -> usize {
        if fixed_size.is_some() { 0 } else { OFFSET_BYTES * self.count }
    }

    /// Where the first `count` keys end.
    fn keys_end(&self, count: usize) -> Option<usize> {
        let Shape { key_bytes, value_bytes, .. } = self.shape;
        let start =
            LEAF_OFFSETS_AT + self.offsets_bytes(key_bytes) + self.offsets_bytes(value_bytes);
        self.end(start, key_bytes, LEAF_OFFSETS_AT, count)
    }

    /// Where the first `count` values end.
    fn values_end(&self, count: usize) -> Option<usize> {
        let offsets_at = LEAF_OFFSETS_AT + self.offsets_bytes(self.shape.key_bytes);
        self.end(self.keys_end(self.count)?, self.shape.value_bytes, offsets_at, count)
    }

    fn end(
        &self,
        start: usize,
        fixed_size: Option<u32>,
        offsets_at: usize,
        count: usize,
    ) -> Option<usize> {
        match fixed_size {
            Some(bytes) => Some(start + bytes as usize * count),
            None if count == 0 => Some(start),
            None => u32_at(self.page, offsets_at + OFFSET_BYTES * (count - 1)),
        }
    }
}

/// A value in a list of tables.
pub(crate) struct Table {
    pub(crate) rows: u64,
    /// An empty table has none.
    pub(crate) root: Option<Pointer>,
}

impl Table {
    const ROWS_AT: usize = 1;
    // Each of these is a byte that says whether the field is present, and then the field.
    const ROOT_AT: usize = 9;
    const KEY_BYTES_AT: usize = 42;
    const VALUE_BYTES_AT: usize = 47;

    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let field = |offset: usize| match bytes.get(offset..)? {
            [] | [0, ..] => None,
            [_, field @ ..] => Some(field),
        };
        let size = |offset| Some(u32::from_le_bytes(bytes_at(field(offset)?, 0)?));
        let shape = Shape {
            key_bytes: size(Self::KEY_BYTES_AT),
            value_bytes: size(Self::VALUE_BYTES_AT),
            holds_tables: false,
        };
        Some(Self {
            rows: u64::from_le_bytes(bytes_at(bytes, Self::ROWS_AT)?),
            root: field(Self::ROOT_AT).and_then(|root| Pointer::to_root(root, shape)),
        })
    }
}

/// How many keys a page has. No page has none.
fn count(page: &[u8]) -> Option<usize> {
    match u16::from_le_bytes(bytes_at(page, COUNT_AT)?) {
        0 => None,
        count => Some(count.into()),
    }
}
