//! Lists the paths in git's index, so that no git needs to be installed or started.
//!
//! The file is read as a stream, since it can be larger than all else that a scan holds. The format
//! is that of `gitformat-index(5)`, versions 2 to 4.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::entry_format::{read_array, read_text};

/// The sizes of SHA-1 and SHA-256. An index does not say which it uses.
const HASH_SIZES: [usize; 2] = [20, 32];
/// Each entry begins with ten numbers from `stat`.
const STAT_BYTES: usize = 40;
/// The flag of an entry that has two more bytes of flags.
const EXTENDED: u16 = 0x4000;
/// The bits of the flags that hold the length of the path, or all ones for a longer one.
const LENGTH_MASK: u16 = 0x0fff;

/// Calls `found` with the path of each file and submodule. After an error, some may be missing.
pub(crate) fn read_paths(index: &Path, found: &mut impl FnMut(&[u8])) -> io::Result<()> {
    let mut result = Ok(());
    for hash_size in HASH_SIZES {
        result = read_file(index, hash_size, found).and_then(|shared| match shared {
            Some(name) => read_file(&index.with_file_name(name), hash_size, found).map(drop),
            None => Ok(()),
        });
        if result.is_ok() {
            break;
        }
    }
    result
}

/// Returns the name of the file that holds the other entries, if this is a split index. Those that
/// have since been removed from that file still count as tracked.
fn read_file(
    path: &Path,
    hash_size: usize,
    found: &mut impl FnMut(&[u8]),
) -> io::Result<Option<String>> {
    // Opening a pipe would block.
    if !path.metadata()?.is_file() {
        return Err(ErrorKind::InvalidData.into());
    }
    let input = &mut BufReader::new(File::open(path)?);
    let signature = read_array(input)?;
    let version = u32::from_be_bytes(read_array(input)?);
    if signature != *b"DIRC" || !(2..=4).contains(&version) {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut path = Vec::new();
    for _ in 0..u32::from_be_bytes(read_array(input)?) {
        read_entry(input, version, hash_size, &mut path)?;
        found(&path);
    }
    // Of the extensions that can follow, only a table of offsets comes before the link.
    while let Ok(signature) = read_array(input)
        && let Ok(size) = read_array(input).map(u32::from_be_bytes)
    {
        if signature == *b"link" {
            let mut hash = vec![0; hash_size];
            input.read_exact(&mut hash)?;
            let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
            return Ok(Some(format!("sharedindex.{hex}")));
        }
        input.seek_relative(size.into())?;
    }
    Ok(None)
}

/// Replaces `path`, which is that of the entry before.
fn read_entry(
    input: &mut BufReader<File>,
    version: u32,
    hash_size: usize,
    path: &mut Vec<u8>,
) -> io::Result<()> {
    let mut fixed_size = STAT_BYTES + hash_size + 2;
    input.seek_relative((STAT_BYTES + hash_size) as i64)?;
    let flags = u16::from_be_bytes(read_array(input)?);
    if flags & EXTENDED != 0 {
        fixed_size += 2;
        input.seek_relative(2)?;
    }
    let dropped = if version == 4 { read_variable_number(input)? } else { path.len() };
    path.truncate(path.len().saturating_sub(dropped));
    path.extend_from_slice(read_text(input)?.as_bytes());
    if path.len().min(LENGTH_MASK.into()) != usize::from(flags & LENGTH_MASK) {
        return Err(ErrorKind::InvalidData.into());
    }
    if version < 4 {
        let size = fixed_size + path.len() + 1;
        input.seek_relative((size.next_multiple_of(8) - size) as i64)?;
    }
    Ok(())
}

/// Reads seven bits a byte, for as long as the high bit is set.
fn read_variable_number(input: &mut impl BufRead) -> io::Result<usize> {
    let mut number = 0usize;
    loop {
        let [byte] = read_array(input)?;
        number = number.saturating_add((byte & 0x7f).into());
        if byte & 0x80 == 0 {
            return Ok(number);
        }
        number = number.saturating_add(1).saturating_mul(0x80);
    }
}
