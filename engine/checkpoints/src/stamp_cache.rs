//! The file that carries a scan and its stamps to the next launch. Without it, that launch only
//! reads more.
//!
//! It needs no checksum and no `fsync`: all that a scan takes from it is the hash of a file whose
//! stamp still matches, and only if the store holds that hash.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::entry_format::{self, read_array};
use crate::folder::{Folder, MAX_DEPTH, Run};
use crate::scan::Stamp;
use crate::store::Store;
use crate::unfinished;

const HEADER: [u8; 8] = *b"stamps2\n";

/// The cache of one scanned folder.
pub(crate) struct StampCache<'a> {
    store: &'a Store,
    path: PathBuf,
}

impl<'a> StampCache<'a> {
    pub(crate) fn new(store: &'a Store, root: &Path) -> Self {
        let hash = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
        Self { store, path: store.folder.join(format!("stamps-{}", &hash[..16])) }
    }

    pub(crate) fn load(&self) -> Arc<Folder> {
        self.read().unwrap_or_else(|error| {
            tracing::debug!(path = ?self.path, %error, "no stamp cache, so every file is read");
            Arc::default()
        })
    }

    fn read(&self) -> io::Result<Arc<Folder>> {
        let mut input = BufReader::new(File::open(&self.path)?);
        if read_array(&mut input)? != HEADER {
            return Err(ErrorKind::InvalidData.into());
        }
        read_folder(&mut input, 0)
    }

    pub(crate) fn save(&self, root: &Folder) {
        if let Err(error) = self.write(root) {
            tracing::debug!(path = ?self.path, %error, "the stamp cache was not saved");
        }
    }

    fn write(&self, root: &Folder) -> io::Result<()> {
        let mut output = BufWriter::new(unfinished::create(self.store.objects.folder())?);
        output.write_all(&HEADER)?;
        write_folder(root, &mut output)?;
        output.into_inner()?.persist(&self.path)?;
        Ok(())
    }
}

/// Writes each run as its length and its entries, and then a length of zero.
fn write_folder(folder: &Folder, output: &mut impl Write) -> io::Result<()> {
    let mut bytes = Vec::new();
    for run in &folder.runs {
        output.write_all(&(run.entries.len() as u32).to_le_bytes())?;
        for entry in &run.entries {
            bytes.clear();
            write_stamp(entry.stamp, &mut bytes);
            entry_format::write(entry, &mut bytes);
            output.write_all(&bytes)?;
            if let Some(folder) = entry.folder() {
                write_folder(folder, output)?;
            }
        }
    }
    output.write_all(&0u32.to_le_bytes())
}

fn read_folder(input: &mut impl BufRead, depth: usize) -> io::Result<Arc<Folder>> {
    if depth > MAX_DEPTH {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut runs = Vec::new();
    loop {
        let mut entries = Vec::new();
        for _ in 0..u32::from_le_bytes(read_array(input)?) {
            let stamp = read_stamp(input)?;
            let mut entry = entry_format::read(input, |input, _| read_folder(input, depth + 1))?;
            entry.stamp = stamp;
            entries.push(entry);
        }
        match Run::new(entries) {
            Some(run) => runs.push(run),
            None => return Ok(Folder::from_runs(runs)),
        }
    }
}

fn write_stamp(stamp: Stamp, bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(&stamp.modified.to_le_bytes());
    bytes.extend_from_slice(&stamp.changed.to_le_bytes());
    bytes.extend_from_slice(&stamp.inode.to_le_bytes());
    bytes.extend_from_slice(&stamp.size.to_le_bytes());
    bytes.extend_from_slice(&[stamp.fresh.into(), stamp.linked.into()]);
}

fn read_stamp(input: &mut impl BufRead) -> io::Result<Stamp> {
    Ok(Stamp {
        modified: i64::from_le_bytes(read_array(input)?),
        changed: i64::from_le_bytes(read_array(input)?),
        inode: u64::from_le_bytes(read_array(input)?),
        size: u32::from_le_bytes(read_array(input)?),
        fresh: read_array(input)? != [0],
        linked: read_array(input)? != [0],
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::folder::Content;
    use crate::folder::tests::{entry, file};
    use crate::testing::Fixture;

    #[test]
    fn stamps_come_back_and_a_cache_that_is_cut_short_is_empty() {
        let fixture = Fixture::new(&[]);
        fixture.objects();
        let cache = StampCache::new(fixture.tracker().store, Path::new("/w"));
        let mut inner = file("a", "text");
        inner.stamp =
            Stamp { modified: -1, changed: 2, inode: 3, size: 4, fresh: false, linked: true };
        let folder = Folder::from_entries(vec![inner.clone()]);
        cache.save(&Folder::from_entries(vec![entry("sub", Content::Folder { folder, mode: 0 })]));
        assert!(cache.load().find(Path::new("sub/a")) == Some(&inner));

        let whole = fs::read(&cache.path).unwrap();
        for length in 0..whole.len() {
            fs::write(&cache.path, &whole[..length]).unwrap();
            assert_eq!(cache.load().totals.entries, 0);
        }
    }
}
