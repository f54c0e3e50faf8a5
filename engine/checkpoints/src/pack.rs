//! The format of a pack: compressed objects end to end, then a table with a row for each, then the
//! number of rows. A pack never changes once it has its name.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use blake3::Hash;
use tempfile::NamedTempFile;

use crate::unfinished;

pub(crate) const EXTENSION: &str = "pack";

const HASH_BYTES: usize = 32;
/// Lengths and the count are little-endian numbers of this size.
const NUMBER_BYTES: usize = 4;
const ROW_BYTES: usize = HASH_BYTES + NUMBER_BYTES;
const WRITE_BUFFER_BYTES: usize = 1 << 18;

/// A pack on disk, with its table.
pub(crate) struct Pack {
    pub(crate) path: PathBuf,
    pub(crate) rows: Vec<Row>,
}

/// One object in a pack's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    /// The hash of the content before compression.
    pub(crate) hash: Hash,
    /// The length of the compressed frame.
    pub(crate) length: u32,
}

impl Row {
    fn decode(bytes: &[u8; ROW_BYTES]) -> Self {
        let [hash @ .., a, b, c, d] = *bytes;
        Self { hash: Hash::from_bytes(hash), length: u32::from_le_bytes([a, b, c, d]) }
    }
}

/// Reads a pack's table. It fails if the lengths do not add up to the size of the file.
pub(crate) fn read_rows(path: &Path) -> io::Result<Vec<Row>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let table_end = size.checked_sub(NUMBER_BYTES as u64).ok_or(ErrorKind::InvalidData)?;
    let mut count = [0; NUMBER_BYTES];
    file.read_exact_at(&mut count, table_end)?;

    let table_bytes = u64::from(u32::from_le_bytes(count)) * ROW_BYTES as u64;
    let table_start = table_end.checked_sub(table_bytes).ok_or(ErrorKind::InvalidData)?;
    let mut table = vec![0; table_bytes as usize];
    file.read_exact_at(&mut table, table_start)?;
    let (encoded_rows, _) = table.as_chunks();
    let rows: Vec<Row> = encoded_rows.iter().map(Row::decode).collect();

    let object_bytes: u64 = rows.iter().map(|row| u64::from(row.length)).sum();
    if object_bytes != table_start {
        return Err(ErrorKind::InvalidData.into());
    }
    Ok(rows)
}

/// The content of a frame. It fails unless the content has this hash.
pub(crate) fn decode(hash: Hash, frame: &[u8]) -> io::Result<Vec<u8>> {
    let bytes = zstd::decode_all(frame)?;
    if blake3::hash(&bytes) != hash {
        return Err(ErrorKind::InvalidData.into());
    }
    Ok(bytes)
}

/// Whether a pack's table and all of its objects are as they were written.
pub(crate) fn is_sound(path: &Path) -> io::Result<bool> {
    let rows = match read_rows(path) {
        Err(error) if error.kind() == ErrorKind::InvalidData => return Ok(false),
        rows => rows?,
    };
    let mut file = BufReader::new(File::open(path)?);
    // Making a context costs more than reading a small object.
    let mut context = zstd::zstd_safe::DCtx::create();
    let mut frame = Vec::new();
    let mut content = Vec::new();
    for row in rows {
        frame.resize(row.length as usize, 0);
        file.read_exact(&mut frame)?;
        content.clear();
        let decoded = zstd::Decoder::with_context(&*frame, &mut context).read_to_end(&mut content);
        if decoded.is_err() || blake3::hash(&content) != row.hash {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Replaces a damaged pack in `folder` by one that has only its sound objects. A pack that cannot
/// be read at all stays, since that may pass.
pub(crate) fn salvage(path: &Path, folder: &Path, durable: bool) -> io::Result<()> {
    let rows = match read_rows(path) {
        Err(error) if error.kind() == ErrorKind::InvalidData => return fs::remove_file(path),
        rows => rows?,
    };
    let mut file = BufReader::new(File::open(path)?);
    let mut writer = PackWriter::create(folder)?;
    for row in &rows {
        let mut frame = vec![0; row.length as usize];
        file.read_exact(&mut frame)?;
        match decode(row.hash, &frame) {
            Ok(_) => writer.append(row.hash, &frame)?,
            Err(error) => tracing::debug!(?path, %error, "a damaged object is dropped"),
        }
    }
    if writer.rows().len() < rows.len() {
        writer.finish(folder, durable)?;
        fs::remove_file(path)?;
    }
    Ok(())
}

/// A pack that is being written under a temporary name. Dropping it deletes the file.
pub(crate) struct PackWriter {
    file: BufWriter<NamedTempFile>,
    rows: Vec<Row>,
}

impl PackWriter {
    pub(crate) fn create(folder: &Path) -> io::Result<Self> {
        let file = BufWriter::with_capacity(WRITE_BUFFER_BYTES, unfinished::create(folder)?);
        Ok(Self { file, rows: Vec::new() })
    }

    pub(crate) fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Adds a compressed object. After an error, the writer must be dropped.
    pub(crate) fn append(&mut self, hash: Hash, frame: &[u8]) -> io::Result<()> {
        self.file.write_all(frame)?;
        self.rows.push(Row { hash, length: frame.len() as u32 });
        Ok(())
    }

    /// Writes the table, and gives the pack its name. If `durable`, it also waits for the disk.
    pub(crate) fn finish(mut self, folder: &Path, durable: bool) -> io::Result<Pack> {
        let mut trailer = Vec::with_capacity(self.rows.len() * ROW_BYTES + NUMBER_BYTES);
        for row in &self.rows {
            trailer.extend_from_slice(row.hash.as_bytes());
            trailer.extend_from_slice(&row.length.to_le_bytes());
        }
        trailer.extend_from_slice(&(self.rows.len() as u32).to_le_bytes());
        let path = folder.join(format!("{}.{EXTENSION}", &blake3::hash(&trailer).to_hex()[..24]));

        self.file.write_all(&trailer)?;
        let file = self.file.into_inner()?;
        if durable {
            file.as_file().sync_data()?;
        }
        file.persist(&path)?.unlock()?;
        if durable {
            praisonai_disk::sync_folder(folder)?;
        }
        Ok(Pack { path, rows: self.rows })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_objects(folder: &Path) -> Pack {
        let mut writer = PackWriter::create(folder).unwrap();
        writer.append(Hash::from_bytes([1; 32]), b"abc").unwrap();
        writer.append(Hash::from_bytes([2; 32]), b"de").unwrap();
        writer.finish(folder, false).unwrap()
    }

    #[test]
    fn a_pack_is_its_objects_then_its_table_then_their_number() {
        let folder = tempfile::tempdir().unwrap();
        let pack = two_objects(folder.path());
        let parts: [&[u8]; 6] =
            [b"abcde", &[1; 32], &[3, 0, 0, 0], &[2; 32], &[2, 0, 0, 0], &[2, 0, 0, 0]];
        assert_eq!(fs::read(&pack.path).unwrap(), parts.concat());
        assert_eq!(read_rows(&pack.path).unwrap(), pack.rows);
    }

    #[test]
    fn a_pack_whose_lengths_do_not_add_up_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let pack = two_objects(folder.path());
        let whole = fs::read(&pack.path).unwrap();
        let damaged: [&[u8]; 4] = [&[], &[0xff; 4], &whole[1..], &whole[..whole.len() - 1]];
        for bytes in damaged {
            fs::write(&pack.path, bytes).unwrap();
            assert_eq!(read_rows(&pack.path).unwrap_err().kind(), ErrorKind::InvalidData);
        }
    }
}
