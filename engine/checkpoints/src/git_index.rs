//! Lists the entries of git's index, so that no git needs to be installed or started.
//!
//! The file is read as a stream, since it can be larger than all else that a scan holds. The format
//! is that of `gitformat-index(5)`, versions 2 to 4.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::entry_format::{read_array, read_text};

/// The sizes of SHA-1 and SHA-256. An index does not say which it uses.
const HASH_SIZES: [usize; 2] = [20, 32];
/// Each entry begins with ten numbers from `stat`.
const STAT_BYTES: usize = 40;
/// Where the mode is among them.
const MODE_AT: usize = 24;
/// Where the two bits of the stage are in the flags.
const STAGE_SHIFT: u16 = 12;
/// The flag of an entry that has two more bytes of flags.
const EXTENDED: u16 = 0x4000;
/// The bits of the flags that hold the length of the path, or all ones for a longer one.
const LENGTH_MASK: u16 = 0x0fff;

/// What is staged for one path.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) path: Vec<u8>,
    pub(crate) mode: u32,
    pub(crate) hash: Vec<u8>,
    /// It is 0 unless this is one side of a conflict.
    pub(crate) stage: u16,
}

/// Goes through the entries of one index file, in the order of their paths.
#[derive(Default)]
pub(crate) struct Entries<'a> {
    input: Option<BufReader<&'a File>>,
    version: u32,
    hash_size: usize,
    unread: u32,
    current: Option<Entry>,
}

/// Calls `found` with the path of each file and submodule. After an error, some may be missing.
/// Those that have been removed from the shared part of a split index still count as tracked.
pub(crate) fn read_paths(index: &Path, found: &mut impl FnMut(&[u8])) -> io::Result<()> {
    with_either_hash(|hash_size| match read_file(index, hash_size, found)? {
        Some(name) => read_file(&index.with_file_name(name), hash_size, found).map(drop),
        None => Ok(()),
    })
}

/// Returns the name of the file that holds the other entries, if this is a split index.
fn read_file(
    path: &Path,
    hash_size: usize,
    found: &mut impl FnMut(&[u8]),
) -> io::Result<Option<String>> {
    let file = open(path)?;
    let mut entries = Entries::new(Some(&file), hash_size)?;
    while let Some(entry) = entries.current() {
        found(&entry.path);
        entries.advance()?;
    }
    entries.shared_index()
}

/// Tries `read` with each size that a hash can have.
pub(crate) fn with_either_hash<T>(mut read: impl FnMut(usize) -> io::Result<T>) -> io::Result<T> {
    let [sha1, sha256] = HASH_SIZES;
    read(sha1).or_else(|_| read(sha256))
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    // Opening a pipe would block.
    if !path.metadata()?.is_file() {
        return Err(ErrorKind::InvalidData.into());
    }
    File::open(path)
}

pub(crate) fn hex(hash: &[u8]) -> String {
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl<'a> Entries<'a> {
    /// Starts at the first entry. Without a file there is none.
    pub(crate) fn new(file: Option<&'a File>, hash_size: usize) -> io::Result<Self> {
        let Some(mut file) = file else { return Ok(Self::default()) };
        file.rewind()?;
        let mut input = BufReader::new(file);
        let signature = read_array(&mut input)?;
        let version = u32::from_be_bytes(read_array(&mut input)?);
        if signature != *b"DIRC" || !(2..=4).contains(&version) {
            return Err(ErrorKind::InvalidData.into());
        }
        let unread = u32::from_be_bytes(read_array(&mut input)?);
        let mut entries = Self { input: Some(input), version, hash_size, unread, current: None };
        entries.advance()?;
        Ok(entries)
    }

    /// It is `None` after the last.
    pub(crate) fn current(&self) -> Option<&Entry> {
        self.current.as_ref()
    }

    pub(crate) fn advance(&mut self) -> io::Result<()> {
        let mut entry = self.current.take().unwrap_or_default();
        if let Some(input) = &mut self.input
            && self.unread > 0
        {
            self.unread -= 1;
            read_entry(input, self.version, self.hash_size, &mut entry)?;
            self.current = Some(entry);
        }
        Ok(())
    }

    /// After the last entry, gives the name of the file that holds the others, if the index is split.
    pub(crate) fn shared_index(&mut self) -> io::Result<Option<String>> {
        let Some(input) = &mut self.input else { return Ok(None) };
        // Of the extensions that can follow, only a table of offsets comes before the link.
        while let Ok(signature) = read_array(input)
            && let Ok(size) = read_array(input).map(u32::from_be_bytes)
        {
            if signature == *b"link" {
                let mut hash = vec![0; self.hash_size];
                input.read_exact(&mut hash)?;
                return Ok(Some(format!("sharedindex.{}", hex(&hash))));
            }
            input.seek_relative(size.into())?;
        }
        Ok(None)
    }
}

/// Replaces `entry`, which is the one before.
fn read_entry(
    input: &mut BufReader<&File>,
    version: u32,
    hash_size: usize,
    entry: &mut Entry,
) -> io::Result<()> {
    let mut fixed_size = STAT_BYTES + hash_size + 2;
    let stat: [u8; STAT_BYTES] = read_array(input)?;
    entry.mode = u32::from_be_bytes(read_array(&mut &stat[MODE_AT..])?);
    entry.hash.resize(hash_size, 0);
    input.read_exact(&mut entry.hash)?;
    let flags = u16::from_be_bytes(read_array(input)?);
    entry.stage = (flags >> STAGE_SHIFT) & 0b11;
    if flags & EXTENDED != 0 {
        fixed_size += 2;
        input.seek_relative(2)?;
    }
    let path = &mut entry.path;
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
