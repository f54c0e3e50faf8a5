//! The things that a command names and that no scan looks at: those outside the workspace, or deep
//! in a folder that is not scanned.
//!
//! If one of them has gone afterwards, a file that the command wrote may be all that is left of it.
//! If one with several names was written, the write may have reached a file of the workspace, which
//! a watcher is silent on.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use praisonai_state::BytePath;
use serde::{Deserialize, Serialize};

use crate::command_text::CommandText;
use crate::ignored;
use crate::scan::{self, Identity, Scan};

/// What one command names, as it was before the command.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Named {
    entries: Vec<NamedEntry>,
    /// Whether the command moves something whose path its text does not give.
    moves_unknown: bool,
    makes_links: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct NamedEntry {
    real: BytePath,
    identity: Identity,
    changed_at: i64,
    /// Whether the command was to move or remove it.
    is_taken: bool,
}

impl Named {
    /// Looks at the paths in a command's `text` that `scan`, which is of `root`, does not hold.
    pub(crate) fn look(text: CommandText, root: &Path, scan: &Scan) -> Self {
        let CommandText { paths, moves_unknown, makes_links } = text;
        let mut entries = Vec::new();
        for (path, is_taken) in paths {
            let Some((real, metadata)) = resolve(&path) else { continue };
            let is_scanned = real.strip_prefix(root).is_ok_and(|it| scan.root.find(it).is_some());
            let holds_data = metadata.is_file() || metadata.is_dir();
            if holds_data
                && !is_scanned
                && !root.starts_with(&real)
                && !real.starts_with("/proc")
                && !real.iter().any(ignored::is_cache)
            {
                let (identity, changed_at) = (Identity::of(&metadata), scan::changed_at(&metadata));
                entries.push(NamedEntry { real: real.into(), identity, changed_at, is_taken });
            }
        }
        Self { entries, moves_unknown, makes_links }
    }

    /// Whether [`has_lost_any`](Self::has_lost_any) could ever be true.
    pub(crate) fn can_lose(&self) -> bool {
        self.moves_unknown || !self.entries.is_empty()
    }

    /// Whether any of it may have gone, other than from a real path that `goes_back`.
    pub(crate) fn has_lost_any(&self, goes_back: impl Fn(&Path) -> bool) -> bool {
        let is_lost = |entry: &NamedEntry| match entry.real.symlink_metadata() {
            // What is merely replaced is mostly a compiler's output.
            Ok(now) => entry.is_taken && Identity::of(&now) != entry.identity,
            Err(_) => !goes_back(&entry.real),
        };
        self.moves_unknown || self.entries.iter().any(is_lost)
    }

    /// Whether the command may have made a hard link out of sight, or written through one.
    pub(crate) fn may_hide_a_write(&self) -> bool {
        let is_written_link = |entry: &NamedEntry| {
            entry.real.symlink_metadata().is_ok_and(|now| {
                now.is_file()
                    && now.nlink() > 1
                    && Identity::of(&now) == entry.identity
                    && scan::changed_at(&now) != entry.changed_at
            })
        };
        self.makes_links || self.entries.iter().any(is_written_link)
    }
}

/// The real path of what is at a path, which is not followed if it is a link itself.
fn resolve(path: &Path) -> Option<(PathBuf, Metadata)> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_symlink() { None } else { Some((path.canonicalize().ok()?, metadata)) }
}
