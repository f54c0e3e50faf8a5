//! Finds the files that have changed since a server was last told.
//!
//! A server reads the files that are not open from disk, and counts on its client to say when one
//! changes. Looking before each question covers every writer alike: a tool, a command, an undo and
//! the user's editor.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ls_types::{FileChangeType, FileEvent};
use praisonai_workspace::files;
use rayon::prelude::*;

use super::uri;

/// A workspace with more files is looked at only in part.
const MAX_FILES: usize = 200_000;
/// Ignored folders whose entries say which libraries are installed.
const LIBRARY_FOLDERS: [&str; 3] = ["node_modules", ".venv/lib", "venv/lib"];
/// Down to `pythonX.Y/site-packages/NAME`.
const LIBRARY_DEPTH: usize = 3;

/// The size of a file, and when it last changed in any way.
type Stamp = (u64, i64, i64);

pub(super) struct Disk {
    root: PathBuf,
    stamps: HashMap<PathBuf, Stamp>,
}

impl Disk {
    pub(super) fn look_at(root: &Path) -> Self {
        Self { root: root.to_owned(), stamps: stamps(root) }
    }

    /// What has changed since the last look.
    pub(super) fn changes(&mut self) -> Vec<FileEvent> {
        let mut before = std::mem::replace(&mut self.stamps, stamps(&self.root));
        let mut changes = Vec::new();
        for (path, stamp) in &self.stamps {
            match before.remove(path) {
                None => changes.push((path, FileChangeType::CREATED)),
                Some(old) if old != *stamp => changes.push((path, FileChangeType::CHANGED)),
                Some(_) => {}
            }
        }
        changes.extend(before.keys().map(|path| (path, FileChangeType::DELETED)));
        changes
            .into_iter()
            .filter_map(|(path, kind)| Some(FileEvent::new(uri::from_path(path).ok()?, kind)))
            .collect()
    }
}

fn stamps(root: &Path) -> HashMap<PathBuf, Stamp> {
    let entries = files::walk(root).build().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .take(MAX_FILES)
        .map(|entry| entry.into_path())
        .collect();
    for folder in LIBRARY_FOLDERS {
        let depth = if folder.contains('/') { LIBRARY_DEPTH } else { 1 };
        let mut walk = files::walk(&root.join(folder));
        let entries = walk.standard_filters(false).max_depth(Some(depth)).build().flatten();
        paths.extend(entries.filter(|entry| entry.depth() == depth).map(|entry| entry.into_path()));
    }
    let stamp = |path: PathBuf| {
        let file = path.metadata().ok()?;
        // A folder's time changes whenever a cache is written into it.
        Some((
            path,
            if file.is_dir() {
                (file.ino(), 0, 0)
            } else {
                (file.len(), file.ctime(), file.ctime_nsec())
            },
        ))
    };
    paths.into_par_iter().filter_map(stamp).collect()
}
