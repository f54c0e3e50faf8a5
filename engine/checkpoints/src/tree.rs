//! A scan in the store: runs of entries, and a root that lists their hashes. A run ends at a path
//! with a certain hash, so a change to one file makes one new run, and the others are shared.

use std::io;
use std::sync::Arc;

use praisonai_state::event::{Tree, Version};

use super::Tracker;
use super::objects::Objects;
use super::scan::{Entry, Scan, Stamp};

type Row = (Arc<str>, Result<Version, Arc<str>>);

impl Tracker<'_> {
    pub(super) fn tree_of(&self, scan: &Scan) -> Result<Tree, String> {
        let objects = self.store.objects();
        let write = || -> io::Result<String> {
            let runs = scan
                .entries
                .split_inclusive(|entry| blake3::hash(entry.path.as_bytes()).as_bytes()[0] == 0);
            let rows = |run: &[Entry]| {
                serde_json::to_vec(
                    &run.iter().map(|entry| (&entry.path, &entry.version)).collect::<Vec<_>>(),
                )
            };
            let hashes =
                runs.map(|run| objects.put(&rows(run)?)).collect::<io::Result<Vec<_>>>()?;
            let root = objects.put(&serde_json::to_vec(&hashes)?)?;
            objects.seal().map(|()| root.to_string())
        };
        let hash = scan
            .tree
            .get()
            .cloned()
            .map_or_else(write, Ok)
            .map_err(|error| format!("the checkpoint store cannot be written: {error}"))?;
        Ok(Tree { root: self.name(), hash: scan.tree.get_or_init(|| hash).clone() })
    }
}

fn runs(objects: &Objects, root: &str) -> io::Result<Vec<String>> {
    Ok(serde_json::from_slice(&objects.get(root)?)?)
}

pub(super) fn read(objects: &Objects, root: &str) -> Result<Scan, String> {
    let read = || -> io::Result<Vec<Vec<Row>>> {
        runs(objects, root)?
            .iter()
            .map(|run| Ok(serde_json::from_slice(&objects.get(run)?)?))
            .collect()
    };
    let rows = read().map_err(|_| "its checkpoint is missing from the store")?.concat();
    Ok(Scan::of(
        rows.into_iter()
            .map(|(path, version)| Entry { path, version, stamp: Stamp::default() })
            .collect(),
    ))
}

/// Every object that a tree needs, as far as it can be read.
pub(super) fn reachable(objects: &Objects, root: &str) -> Vec<String> {
    let content = |entry: Entry| {
        if let Ok(Version::File { hash, .. }) = entry.version {
            Some(hash.to_string())
        } else {
            None
        }
    };
    let contents = read(objects, root).unwrap_or_default().entries.into_iter().filter_map(content);
    contents.chain(runs(objects, root).unwrap_or_default()).chain([root.to_owned()]).collect()
}
