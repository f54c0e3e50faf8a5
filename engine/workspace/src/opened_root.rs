//! Notices when the workspace's path no longer leads to the folder that the launch opened.
//!
//! The user may move the project, or put another in its place, while a launch is open. A command may
//! also delete the folder itself, and that is a change like any other, which an undo takes back.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use parking_lot::Mutex;

use crate::WorkDir;
use crate::project::is_near;

/// The folder that a launch works in.
pub(crate) struct OpenedRoot(Mutex<Held>);

struct Held {
    /// While it is open, no other folder can get its inode. It is `None` once a command has deleted
    /// it, and the next folder at its path then takes its place.
    folder: Option<File>,
    /// Whether it was at its path when the latest call began.
    was_in_place: bool,
}

impl OpenedRoot {
    pub(crate) fn new(root: &Path) -> Self {
        Self(Mutex::new(Held { folder: File::open(root).ok(), was_in_place: true }))
    }
}

impl Held {
    fn is_at(&mut self, root: &Path) -> bool {
        let Some(folder) = &self.folder else {
            self.folder = open_folder(root);
            return true;
        };
        match (folder.metadata(), root.symlink_metadata()) {
            (Ok(held), Ok(found)) => (held.dev(), held.ino()) == (found.dev(), found.ino()),
            _ => false,
        }
    }
}

fn open_folder(path: &Path) -> Option<File> {
    if path.symlink_metadata().ok()?.is_dir() { File::open(path).ok() } else { None }
}

impl WorkDir {
    /// Whether the root is still the folder that was opened, or one that a command has deleted.
    pub fn is_root_in_place(&self) -> bool {
        self.opened_root.0.lock().is_at(self.root())
    }

    /// Call it before a call that can change files.
    pub fn note_root(&self) {
        let mut held = self.opened_root.0.lock();
        held.was_in_place = held.is_at(self.root());
    }

    /// Call it after that call. If the call has deleted the root, the launch goes on at the same path.
    pub fn follow_deleted_root(&self) {
        let mut held = self.opened_root.0.lock();
        if !held.was_in_place || held.is_at(self.root()) {
            return;
        }
        let metadata = held.folder.as_ref().and_then(|folder| folder.metadata().ok());
        let was_moved = metadata.is_some_and(|it| it.nlink() > 0 && is_near(&it, self.root()));
        if !was_moved {
            held.folder = open_folder(self.root());
        }
    }
}
