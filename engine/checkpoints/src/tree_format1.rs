//! Reads the trees that release 0.1.0 stored.
//!
//! The root is a JSON list of the hashes of runs. A run is a JSON list of paths with their
//! versions, and together the runs are a depth-first walk by name.

use std::io::{self, ErrorKind};
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::Hash;
use praisonai_state::event::Version;

use crate::folder::{Content, Entry, Folder, Zone};
use crate::objects::Objects;
use crate::scan::Stamp;
use crate::skip::SkipReason;
use crate::tree::References;

type StoredEntry = (PathBuf, Result<Version, SkipReason>);

/// Reads the tree whose root object is `root`.
pub(crate) fn read(objects: &Objects, root: &[u8]) -> io::Result<Arc<Folder>> {
    let mut entries: Vec<StoredEntry> = Vec::new();
    for hash in serde_json::from_slice::<Vec<String>>(root)? {
        entries.append(&mut serde_json::from_slice(&objects.get(&hash)?)?);
    }
    take_folder(Path::new(""), &mut entries.into_iter().peekable())
}

fn take_folder(
    folder: &Path,
    walk: &mut Peekable<impl Iterator<Item = StoredEntry>>,
) -> io::Result<Arc<Folder>> {
    let mut entries = Vec::new();
    while let Some((path, version)) = walk.next_if(|(path, _)| path.parent() == Some(folder)) {
        let content = match version {
            Ok(Version::File { hash, mode }) => {
                Content::File { hash: parse_hash(&hash)?, mode: mode as u16 }
            }
            Ok(Version::Link { target }) => Content::Link((*target).into()),
            Ok(Version::Folder { mode }) => {
                Content::Folder { folder: take_folder(&path, walk)?, mode: mode as u16 }
            }
            Ok(Version::Absent | Version::TooLarge { .. } | Version::Moved { .. }) => continue,
            Err(reason) => Content::Skipped(reason),
        };
        let name = path.file_name().ok_or(ErrorKind::InvalidData)?.into();
        entries.push(Entry { name, content, zone: Zone::Ordinary, stamp: Stamp::default() });
    }
    // A name that was not UTF-8 was stored with stand-ins, which sort differently.
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Folder::from_entries(entries))
}

/// What a root or a run refers to.
pub(crate) fn references(bytes: &[u8]) -> io::Result<References> {
    let mut references = References::default();
    if let Ok(runs) = serde_json::from_slice::<Vec<String>>(bytes) {
        references.parts = runs.iter().map(|run| parse_hash(run)).collect::<Result<_, _>>()?;
        return Ok(references);
    }
    for (_, version) in serde_json::from_slice::<Vec<StoredEntry>>(bytes)? {
        if let Ok(Version::File { hash, .. }) = version {
            references.contents.push(parse_hash(&hash)?);
        }
    }
    Ok(references)
}

fn parse_hash(hex: &str) -> io::Result<Hash> {
    Hash::from_hex(hex).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;
    use crate::tree::{self, Reachable};

    #[test]
    fn a_tree_of_format_1_is_read_and_kept_by_pruning() {
        let fixture = Fixture::new(&[]);
        let objects = fixture.objects();
        let content = blake3::hash(b"text");
        let file = format!(r#"{{"Ok":{{"file":{{"hash":"{content}","mode":420}}}}}}"#);
        let runs = [
            r#"[["a",{"Ok":{"folder":{"mode":493}}}],["a/log",{"Err":"ignored"}]]"#.to_owned(),
            format!(r#"[["a/z",{file}],["b",{{"Ok":{{"link":{{"target":"a"}}}}}}]]"#),
        ];
        let runs = runs.map(|run| objects.put(run.as_bytes()).unwrap());
        let root = objects.put(&serde_json::to_vec(&runs).unwrap()).unwrap();

        let folder = tree::read(objects, &root, &Folder::default()).unwrap();
        let version = |path| folder.find(Path::new(path)).unwrap().version();
        assert_eq!(version("a/log"), Err(SkipReason::Ignored));
        assert_eq!(version("a/z"), serde_json::from_str(&file).unwrap());
        assert_eq!(version("b"), Ok(Version::Link { target: "a".into() }));

        let reachable = Reachable::default().add(objects, &root);
        assert_eq!(reachable.len(), 4);
        assert!(reachable.contains(&content));
    }
}
