//! Reads redb's file format, only in order to check it.
//!
//! A redb file is a Merkle tree. Its header holds the checksums of the root pages, and each page
//! holds those of its children. redb keeps them up to date, but it checks them only all at once,
//! which takes as long as reading the whole file. Otherwise it trusts every page, and on a damaged
//! one it panics, allocates gigabytes or returns other bytes. With this module a page can be checked
//! just as it is read, so redb is never given a damaged one.
//!
//! The format is version 3, as `docs/design.md` in redb's source describes it.

mod header;
mod page;

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub(crate) use self::header::{HEADER_BYTES, Header};
pub(crate) use self::page::{Leaf, Pointer, Shape, Table};
use crate::error::Damage;

/// The size of the smallest page. Every page begins at a multiple of it.
pub(crate) const BLOCK_BYTES: usize = 4096;

/// Every page of a log of up to this many bytes can be checked with no delay that is felt.
pub(crate) const QUICK_TO_VERIFY: u64 = 3 << 20;

/// Checks the header, and that the file is as long as that says.
pub(crate) fn verify_header(file: &File) -> io::Result<Header> {
    let header = Header::new(&read_header(file)?)?;
    header.check_length(file.metadata()?.len())?;
    Ok(header)
}

/// Checks the header, the length and every page in use. Nobody may commit to the file meanwhile.
pub(crate) fn verify(file: &File) -> io::Result<()> {
    let mut pending = verify_header(file)?.latest_roots();
    let length = file.metadata()?.len();
    let mut page = Vec::new();
    while let Some(pointer) = pending.pop() {
        if pointer.offset + pointer.length as u64 > length {
            return Err(Damage::WrongLength.into());
        }
        page.resize(pointer.length, 0);
        file.read_exact_at(&mut page, pointer.offset)?;
        pending.extend(pointer.follow(&page).ok_or(Damage::BadPage(pointer.offset))?);
    }
    Ok(())
}

/// The header's bytes. Every commit changes them, and until then no page in use is overwritten.
pub(crate) fn read_header(file: &File) -> io::Result<[u8; HEADER_BYTES]> {
    let mut bytes = [0; HEADER_BYTES];
    match file.read_exact_at(&mut bytes, 0) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(Damage::WrongLength.into())
        }
        read => read.map(|()| bytes),
    }
}

/// The `N` bytes at an offset, if there are that many.
pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(bytes_at(bytes, offset)?) as usize)
}
