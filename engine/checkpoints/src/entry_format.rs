//! The bytes of one entry, in a stored tree and in the stamp cache.
//!
//! An entry is its name, a zero byte, its zone, its kind, and then what that kind needs. How a
//! folder's own entries follow is up to the caller.

use std::ffi::OsString;
use std::io::{self, BufRead, ErrorKind, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::Arc;

use blake3::Hash;

use crate::folder::{Content, Entry, Folder, Zone};
use crate::scan::Stamp;
use crate::skip::SkipReason;

const FILE: u8 = b'f';
const LINK: u8 = b'l';
const FOLDER: u8 = b'd';
const SKIPPED: u8 = b's';
/// A zone is stored as its place in this list, which is also its number in the enum.
const ZONES: [Zone; 4] = [Zone::Ordinary, Zone::SmallIgnored, Zone::LargeIgnored, Zone::Build];

/// Appends an entry, without its stamp and without what it holds if it is a folder.
pub(crate) fn write(entry: &Entry, bytes: &mut Vec<u8>) {
    write_text(entry.name.as_bytes(), bytes);
    bytes.push(entry.zone as u8);
    match &entry.content {
        Content::File { hash, mode } => {
            bytes.push(FILE);
            bytes.extend_from_slice(&mode.to_le_bytes());
            bytes.extend_from_slice(hash.as_bytes());
        }
        Content::Link(target) => {
            bytes.push(LINK);
            write_text(target.as_os_str().as_bytes(), bytes);
        }
        Content::Folder { mode, .. } => {
            bytes.push(FOLDER);
            bytes.extend_from_slice(&mode.to_le_bytes());
        }
        Content::Skipped(reason) => {
            bytes.push(SKIPPED);
            write_text(reason.as_str().as_bytes(), bytes);
        }
    }
}

fn write_text(text: &[u8], bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(text);
    bytes.push(0);
}

/// Reads an entry, which has no stamp. For a folder, `read_folder` is given the input and the name.
pub(crate) fn read<R: BufRead>(
    input: &mut R,
    read_folder: impl FnOnce(&mut R, &OsString) -> io::Result<Arc<Folder>>,
) -> io::Result<Entry> {
    let name = read_text(input)?;
    let [zone, kind] = read_array(input)?;
    let zone = *ZONES.get(usize::from(zone)).ok_or(ErrorKind::InvalidData)?;
    let content = match kind {
        FILE => {
            let mode = u16::from_le_bytes(read_array(input)?);
            Content::File { hash: Hash::from_bytes(read_array(input)?), mode }
        }
        LINK => Content::Link(PathBuf::from(read_text(input)?).into()),
        FOLDER => {
            let mode = u16::from_le_bytes(read_array(input)?);
            Content::Folder { folder: read_folder(input, &name)?, mode }
        }
        SKIPPED => Content::Skipped(SkipReason::from_stored(&read_text(input)?.to_string_lossy())),
        _ => return Err(ErrorKind::InvalidData.into()),
    };
    Ok(Entry { name: name.as_os_str().into(), content, zone, stamp: Stamp::default() })
}

/// Reads up to and including a zero byte.
pub(crate) fn read_text(input: &mut impl BufRead) -> io::Result<OsString> {
    let mut text = Vec::new();
    input.read_until(0, &mut text)?;
    if text.pop() != Some(0) {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(OsString::from_vec(text))
}

pub(crate) fn read_array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}
