//! Recognises a project by what its top folder holds, for when its inode has changed.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{git_layout, short_hash};

/// A folder with more entries than this is no project's top, and has an empty outline.
const MAX_READ_ENTRIES: usize = 1_000;
/// So many entries are compared, the first by name.
const COMPARED_ENTRIES: usize = 48;
/// The oldest entries are the least likely to change before a move.
const MARKED_ENTRIES: usize = 3;

/// Hashes that describe a top folder. They give away no name and no content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Outline {
    /// Of the repository that it was cloned from.
    origin: Option<String>,
    /// Of each entry's name, and a file's size.
    entries: BTreeSet<String>,
    /// Of modification times, which a move to another file system keeps and a clone does not.
    pub(super) mark: Option<String>,
}

impl Outline {
    pub(super) fn of(root: &Path) -> Self {
        let origin = git_layout::origin(root).map(|name| short_hash(name.as_bytes()));
        let listed = fs::read_dir(root).into_iter().flatten().flatten();
        let mut listed: Vec<_> = listed.take(MAX_READ_ENTRIES + 1).collect();
        if listed.len() > MAX_READ_ENTRIES {
            listed.clear();
        }
        listed.retain(|entry| entry.file_name() != ".git");
        listed.sort_by_cached_key(fs::DirEntry::file_name);

        let mut entries = BTreeSet::new();
        let mut times = Vec::new();
        for entry in listed.iter().take(COMPARED_ENTRIES) {
            let Ok(metadata) = entry.metadata() else { continue };
            let size = if metadata.is_file() { Some(metadata.len()) } else { None };
            entries.insert(short_hash(format!("{:?} {size:?}", entry.file_name()).as_bytes()));
            times.push((metadata.mtime(), metadata.mtime_nsec(), entry.file_name()));
        }
        // Git writes this file once, so it is a better mark than any of the user's.
        if let Ok(metadata) = root.join(".git/description").metadata() {
            times = vec![(metadata.mtime(), metadata.mtime_nsec(), ".git".into())];
        }
        // Whole seconds come from an archive, and all that was unpacked from it shares them.
        times.retain(|(_, nanoseconds, _)| *nanoseconds != 0);
        times.sort_unstable();
        times.truncate(MARKED_ENTRIES);
        let mark =
            if times.is_empty() { None } else { Some(short_hash(format!("{times:?}").as_bytes())) };
        Self { origin, entries, mark }
    }

    /// Whether both look like the same project: clones of one repository, or folders with mostly
    /// the same entries.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        if self.mark.is_some() && self.mark == other.mark {
            return true;
        }
        if let (Some(own), Some(others)) = (&self.origin, &other.origin) {
            return own == others;
        }
        let shared = self.entries.intersection(&other.entries).count();
        self.entries == other.entries || shared * 2 > self.entries.len().min(other.entries.len())
    }
}
