//! A scan in the store: runs of entries, and a root that lists their hashes.
//!
//! A run ends after a path whose hash begins with a zero byte. Where runs end thus depends on the
//! paths alone, so a change to one file makes one new run, and the others are shared.

use std::io;
use std::sync::Arc;

use praisonai_state::event::Version;

use crate::objects::Objects;
use crate::scan::{Entry, Scan, Stamp};
use crate::skip::SkipReason;

/// An entry as a run holds it, without its stamp.
type StoredEntry = (Arc<str>, Result<Version, SkipReason>);

/// Stores a scan unless that has been done, and returns the hash of its root.
pub(crate) fn write(objects: &Objects, scan: &Scan) -> io::Result<String> {
    if let Some(root) = scan.tree.get() {
        return Ok(root.clone());
    }
    let mut run_hashes = Vec::new();
    for run in scan.entries.split_inclusive(ends_run) {
        let stored: Vec<_> = run.iter().map(|entry| (&entry.path, &entry.version)).collect();
        run_hashes.push(objects.put(&serde_json::to_vec(&stored)?)?);
    }
    let root = objects.put(&serde_json::to_vec(&run_hashes)?)?;
    objects.flush()?;
    Ok(scan.tree.get_or_init(|| root.to_string()).clone())
}

fn ends_run(entry: &Entry) -> bool {
    blake3::hash(entry.path.as_bytes()).as_bytes()[0] == 0
}

/// Reads a stored scan. Its entries have no stamps.
pub(crate) fn read(objects: &Objects, root: &str) -> io::Result<Scan> {
    let mut entries = Vec::new();
    for hash in run_hashes(objects, root)? {
        let run: Vec<StoredEntry> = serde_json::from_slice(&objects.get(&hash)?)?;
        for (path, version) in run {
            entries.push(Entry { path, version, stamp: Stamp::default() });
        }
    }
    Ok(Scan::from_entries(entries))
}

fn run_hashes(objects: &Objects, root: &str) -> io::Result<Vec<String>> {
    Ok(serde_json::from_slice(&objects.get(root)?)?)
}

/// The hash of every object that a tree needs, as far as the tree can be read.
pub(crate) fn reachable(objects: &Objects, root: &str) -> Vec<String> {
    let scan = read(objects, root).unwrap_or_else(|error| {
        tracing::debug!(root, %error, "a tree cannot be read, so its files are not kept");
        Scan::default()
    });
    let mut hashes = Vec::new();
    for entry in scan.entries {
        if let Ok(Version::File { hash, .. }) = entry.version {
            hashes.push(hash.to_string());
        }
    }
    hashes.extend(run_hashes(objects, root).unwrap_or_default());
    hashes.push(root.to_owned());
    hashes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    fn file(path: &str, hash: &str) -> Entry {
        let version = Ok(Version::File { hash: hash.into(), mode: 0o644 });
        Entry { path: path.into(), version, stamp: Stamp::default() }
    }

    #[test]
    fn a_run_lists_paths_with_their_versions_or_reasons() {
        let fixture = Fixture::new(&[]);
        let objects = fixture.objects();
        let ignored = Entry { version: Err(SkipReason::Ignored), ..file("b", "") };
        let root = write(objects, &Scan::from_entries(vec![file("a", "12"), ignored])).unwrap();

        let runs = run_hashes(objects, &root).unwrap();
        assert_eq!(
            String::from_utf8(objects.get(&runs[0]).unwrap()).unwrap(),
            r#"[["a",{"Ok":{"file":{"hash":"12","mode":420}}}],["b",{"Err":"ignored"}]]"#
        );
        assert_eq!(read(objects, &root).unwrap().entries[1].version, Err(SkipReason::Ignored));
        assert_eq!(reachable(objects, &root), ["12", &runs[0], &root]);
    }

    #[test]
    fn a_change_to_one_file_makes_one_new_run() {
        let fixture = Fixture::new(&[]);
        let objects = fixture.objects();
        let runs_of = |entries: &[Entry]| {
            let root = write(objects, &Scan::from_entries(entries.to_vec())).unwrap();
            run_hashes(objects, &root).unwrap()
        };
        let mut entries: Vec<_> = (0..2000).map(|name| file(&name.to_string(), "old")).collect();
        let before = runs_of(&entries);
        entries[1000] = file("1000", "new");
        let after = runs_of(&entries);
        assert!(before.len() > 2);
        assert_eq!(after.iter().filter(|run| !before.contains(run)).count(), 1);
    }
}
