//! Files that hold all of the output that was too long to give whole.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;
use parking_lot::Mutex;

use crate::temporary::TemporaryFolder;

/// The most that is saved of one command.
const MAX_FILE_BYTES: usize = 64 << 20;
/// Beyond this, the oldest files make room.
const MAX_FOLDER_BYTES: u64 = 256 << 20;

/// Where a launch saves long output. The folder is made on first use, and goes with the launch.
#[derive(Clone)]
pub struct SavedOutputs {
    parent: PathBuf,
    folder: Arc<Mutex<Option<Folder>>>,
}

struct Folder {
    temporary: TemporaryFolder,
    /// The oldest first.
    files: VecDeque<PathBuf>,
    made: u32,
}

/// The saved output of one command.
pub(super) struct SavedFile {
    path: PathBuf,
    /// `None` once it is full, or the disk is.
    file: Option<File>,
    written: usize,
}

impl SavedOutputs {
    /// Saves under this temporary folder.
    pub fn under(parent: PathBuf) -> Self {
        Self { parent, folder: Arc::default() }
    }

    /// Whether a real path is that of the folder, or lies in it.
    pub fn holds(&self, path: &Path) -> bool {
        self.folder.lock().as_ref().is_some_and(|folder| path.starts_with(folder.temporary.path()))
    }

    pub(super) fn create(&self) -> io::Result<SavedFile> {
        let mut folder = self.folder.lock();
        let folder = match &mut *folder {
            Some(folder) => folder,
            none => {
                TemporaryFolder::sweep(&self.parent);
                let temporary = TemporaryFolder::for_output(&self.parent)?;
                none.insert(Folder { temporary, files: VecDeque::new(), made: 0 })
            }
        };
        folder.make_room();
        folder.made += 1;
        let name = format!("{}.txt", folder.made);
        // Commands may write to the temporary folder, so no link that one has left is followed.
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let file =
            openat(folder.temporary.handle(), name.as_str(), flags, Mode::S_IRUSR | Mode::S_IWUSR)?;
        let path = folder.temporary.path().join(name);
        folder.files.push_back(path.clone());
        Ok(SavedFile { path, file: Some(file.into()), written: 0 })
    }
}

impl Folder {
    fn make_room(&mut self) {
        let size = |path: &PathBuf| path.symlink_metadata().map_or(0, |file| file.len());
        let mut total: u64 = self.files.iter().map(size).sum();
        while total > MAX_FOLDER_BYTES
            && let Some(oldest) = self.files.pop_front()
        {
            total = total.saturating_sub(size(&oldest));
            // What stays goes with the folder.
            fs::remove_file(oldest).ok();
        }
    }
}

impl SavedFile {
    pub(super) fn push(&mut self, text: &str) {
        let Some(file) = &mut self.file else { return };
        let fitting = &text[..text.floor_char_boundary(MAX_FILE_BYTES - self.written)];
        if let Err(error) = file.write_all(fitting.as_bytes()) {
            tracing::debug!(%error, "no more of a command's output is saved");
            self.file = None;
            return;
        }
        self.written += fitting.len();
        if fitting.len() < text.len() {
            self.file = None;
        }
    }

    /// Tells the model where to find what was left out.
    pub(super) fn advice(&self) -> String {
        let path = self.path.display();
        match self.file {
            Some(_) => format!(". The whole output is in {path} for grep and read_file"),
            None => format!(
                ". Only the first {} MiB are saved, in {path}",
                self.written.div_ceil(1 << 20)
            ),
        }
    }
}
