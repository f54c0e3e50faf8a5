//! A scan in the store: an object for each run of each folder.
//!
//! A folder of one run is that run's object. Any other is a list of the hashes of its runs. So a
//! change to one file adds objects only for the folders above it.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use blake3::Hash;
use parking_lot::Mutex;

use crate::folder::{Content, Entry, Folder, Run, Stored};
use crate::objects::Objects;
use crate::{entry_format, tree_format1};

/// The first byte of a run. Entries follow, and each folder among them ends with its hash.
const RUN: u8 = b'R';
/// The first byte of a list of runs.
const LIST: u8 = b'L';
/// The first byte of the root of a tree of format 1.
const FORMAT_1: u8 = b'[';

/// Stores what is not stored yet of a folder, and returns its hash. The caller must flush.
pub(crate) fn write(objects: &Objects, folder: &Folder) -> io::Result<Hash> {
    if let [run] = folder.runs.as_slice() {
        return write_run(objects, run);
    }
    write_once(objects, &folder.stored, || {
        let mut bytes = vec![LIST];
        for run in &folder.runs {
            bytes.extend_from_slice(write_run(objects, run)?.as_bytes());
        }
        Ok(bytes)
    })
}

fn write_run(objects: &Objects, run: &Run) -> io::Result<Hash> {
    write_once(objects, &run.stored, || {
        let mut bytes = vec![RUN];
        for entry in &run.entries {
            entry_format::write(entry, &mut bytes);
            if let Some(folder) = entry.folder() {
                bytes.extend_from_slice(write(objects, folder)?.as_bytes());
            }
        }
        Ok(bytes)
    })
}

fn write_once(
    objects: &Objects,
    stored: &Mutex<Option<Stored>>,
    encode: impl FnOnce() -> io::Result<Vec<u8>>,
) -> io::Result<Hash> {
    let generation = objects.generation();
    if let Some(stored) = *stored.lock()
        && stored.generation == generation
    {
        return Ok(stored.hash);
    }
    let hash = objects.put_hashed(&encode()?)?;
    *stored.lock() = Some(Stored { hash, generation });
    Ok(hash)
}

/// Reads a stored scan. What it has in common with `similar` is shared and not read, and the other
/// entries have no stamps.
pub(crate) fn read(objects: &Objects, root: &str, similar: &Folder) -> io::Result<Arc<Folder>> {
    let root = Hash::from_hex(root).map_err(io::Error::other)?;
    let bytes = objects.get_hashed(root)?;
    if bytes.first() == Some(&FORMAT_1) {
        return tree_format1::read(objects, &bytes);
    }
    decode_folder(objects, &bytes, similar)
}

fn decode_folder(objects: &Objects, bytes: &[u8], similar: &Folder) -> io::Result<Arc<Folder>> {
    let Some((&LIST, hashes)) = bytes.split_first() else {
        return Ok(Folder::from_runs(Vec::from_iter(decode_run(objects, bytes, similar)?)));
    };
    let mut runs = Vec::new();
    for hash in split_hashes(hashes) {
        match similar.runs.iter().find(|run| is_stored_as(&run.stored, hash)) {
            Some(run) => runs.push(run.clone()),
            None => runs.extend(decode_run(objects, &objects.get_hashed(hash)?, similar)?),
        }
    }
    Ok(Folder::from_runs(runs))
}

fn decode_run(objects: &Objects, bytes: &[u8], similar: &Folder) -> io::Result<Option<Arc<Run>>> {
    let Some((&RUN, mut input)) = bytes.split_first() else {
        return Err(ErrorKind::InvalidData.into());
    };
    let mut entries = Vec::new();
    while !input.is_empty() {
        entries.push(entry_format::read(&mut input, |input, name| {
            let hash = Hash::from_bytes(entry_format::read_array(input)?);
            let similar = similar.get(name).and_then(Entry::folder).cloned().unwrap_or_default();
            let stored = match similar.runs.as_slice() {
                [run] => &run.stored,
                _ => &similar.stored,
            };
            if is_stored_as(stored, hash) {
                return Ok(similar);
            }
            decode_folder(objects, &objects.get_hashed(hash)?, &similar)
        })?);
    }
    Ok(Run::new(entries))
}

fn is_stored_as(stored: &Mutex<Option<Stored>>, hash: Hash) -> bool {
    stored.lock().is_some_and(|stored| stored.hash.as_bytes() == hash.as_bytes())
}

fn split_hashes(bytes: &[u8]) -> impl Iterator<Item = Hash> {
    bytes.as_chunks().0.iter().copied().map(Hash::from_bytes)
}

/// Finds the objects that trees need. What several trees share is read and reported only once.
#[derive(Default)]
pub(crate) struct Reachable {
    visited: HashSet<Hash>,
}

/// The objects that one object of a tree refers to.
#[derive(Default)]
pub(crate) struct References {
    /// Further objects of the tree.
    pub(crate) parts: Vec<Hash>,
    pub(crate) contents: Vec<Hash>,
}

impl Reachable {
    /// The objects of the tree at `root` and of its files, less the parts of earlier trees. A part
    /// that cannot be read loses only what it holds itself.
    pub(crate) fn add(&mut self, objects: &Objects, root: &str) -> Vec<Hash> {
        let mut found = Vec::new();
        let mut parts = Vec::from_iter(Hash::from_hex(root));
        while let Some(part) = parts.pop() {
            if !self.visited.insert(part) {
                continue;
            }
            found.push(part);
            match objects.get_hashed(part).and_then(|bytes| references(&bytes)) {
                Ok(references) => {
                    parts.extend(references.parts);
                    found.extend(references.contents);
                }
                Err(error) => {
                    tracing::debug!(root, %part, %error, "a part of a tree is unreadable");
                }
            }
        }
        found
    }
}

fn references(bytes: &[u8]) -> io::Result<References> {
    let mut references = References::default();
    match bytes.split_first() {
        Some((&LIST, hashes)) => references.parts.extend(split_hashes(hashes)),
        Some((&RUN, mut input)) => {
            while !input.is_empty() {
                let entry = entry_format::read(&mut input, |input, _| {
                    references.parts.push(Hash::from_bytes(entry_format::read_array(input)?));
                    Ok(Arc::default())
                })?;
                if let Content::File { hash, .. } = entry.content {
                    references.contents.push(hash);
                }
            }
        }
        _ => return tree_format1::references(bytes),
    }
    Ok(references)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::folder::tests::{entry, file, many_files};
    use crate::skip::SkipReason;
    use crate::testing::Fixture;

    fn subfolder(name: &str, folder: Arc<Folder>) -> Entry {
        entry(name, Content::Folder { folder, mode: 0o755 })
    }

    #[test]
    fn a_run_keeps_its_format() {
        let fixture = Fixture::new(&[]);
        let objects = fixture.objects();
        let folder = Folder::from_entries(vec![
            file("a", "text"),
            entry("b", Content::Link(Path::new("a").into())),
            entry("c", Content::Skipped(SkipReason::Ignored)),
            subfolder("d", Arc::default()),
        ]);
        let (text, empty) = (blake3::hash(b"text"), blake3::hash(b"L"));
        let parts: [&[u8]; 5] = [
            b"Ra\0\0f\xa4\x01",
            text.as_bytes(),
            b"b\0\0la\0c\0\0signored\0",
            b"d\0\0d\xed\x01",
            empty.as_bytes(),
        ];
        assert_eq!(objects.get_hashed(write(objects, &folder).unwrap()).unwrap(), parts.concat());
    }

    #[test]
    fn a_tree_is_read_back_and_shares_what_a_similar_one_has() {
        let fixture = Fixture::new(&[]);
        let objects = fixture.objects();
        let folder = Folder::from_entries(vec![file("a", ""), subfolder("many", many_files())]);
        let root = write(objects, &folder).unwrap();

        let alone = read(objects, &root.to_hex(), &Folder::default()).unwrap();
        assert_eq!(write(objects, &alone).unwrap(), root);
        assert_eq!(folder.differences(&alone).len(), 1);
        assert!(folder.differences(&read(objects, &root.to_hex(), &folder).unwrap()).is_empty());
    }

    #[test]
    fn a_missing_part_of_a_tree_loses_only_its_own_files() {
        let fixture = Fixture::new(&[]);
        let objects = fixture.objects();
        let lost = Folder::from_entries(vec![file("a", "lost")]);
        let stored = Stored { hash: blake3::hash(b"missing"), generation: objects.generation() };
        *lost.runs[0].stored.lock() = Some(stored);
        let sound = Folder::from_entries(vec![file("a", "sound")]);
        let folder = Folder::from_entries(vec![subfolder("a", lost), subfolder("b", sound)]);
        let root = write(objects, &folder).unwrap().to_hex();

        let mut reachable = Reachable::default();
        assert!(reachable.add(objects, &root).contains(&blake3::hash(b"sound")));
        assert!(reachable.add(objects, &root).is_empty());
    }
}
