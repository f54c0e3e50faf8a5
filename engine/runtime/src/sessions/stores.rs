//! Where the checkpoint stores of all projects are.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use praisonai_checkpoints::Checkpoints;
use praisonai_workspace::{is_project_id, path_id, write_private};

const DEFAULT_FOLDER: &str = "checkpoints";

/// The checkpoint stores of one home. Each is a folder that is named by its project's id.
#[derive(Clone, Debug)]
pub struct CheckpointStores {
    home: PathBuf,
    /// Where this launch keeps stores.
    folder: PathBuf,
}

impl CheckpointStores {
    /// The stores in `home`, or in the folder that the user has `chosen`, which starts from there.
    pub fn new(home: PathBuf, chosen: Option<&Path>) -> Self {
        let folder = home.join(chosen.unwrap_or(Path::new(DEFAULT_FOLDER)));
        Self { home, folder }
    }

    /// The store of the project with this id. It is created on first use.
    pub fn of(&self, project_id: &str) -> Checkpoints {
        Checkpoints::new(self.folder_of(project_id), true)
    }

    /// Where the store of the project with this id is, or would be.
    pub fn folder_of(&self, project_id: &str) -> PathBuf {
        self.folder.join(project_id)
    }

    /// The file that saves a pruning from reading every session.
    pub(super) fn needs_file(&self) -> PathBuf {
        self.home.join("checkpoint-needs.json")
    }

    fn notes_folder(&self) -> PathBuf {
        self.home.join("registry/storage")
    }

    /// Notes a chosen folder in the home, since a pruning may run under another config.
    pub(super) fn note_folder(&self) {
        let note = self.notes_folder().join(path_id(&self.folder));
        if self.folder != self.home.join(DEFAULT_FOLDER)
            && !note.exists()
            && let Err(error) = write_private(&note, self.folder.as_os_str().as_encoded_bytes())
        {
            tracing::debug!(%error, "only a launch with this config can prune its checkpoints");
        }
    }

    /// The project's id and the folder of every store that exists, wherever launches have kept them.
    pub(super) fn all(&self) -> Vec<(String, PathBuf)> {
        let mut folders = BTreeSet::from([self.folder.clone(), self.home.join(DEFAULT_FOLDER)]);
        for note in entries_of(&self.notes_folder()) {
            if let Ok(bytes) = fs::read(note.path()) {
                folders.insert(OsString::from_vec(bytes).into());
            }
        }
        let mut stores = Vec::new();
        for entry in folders.iter().flat_map(|folder| entries_of(folder)) {
            // A chosen folder may hold other things of the user's.
            if let Ok(name) = entry.file_name().into_string()
                && is_project_id(&name)
                && entry.path().join("lock").is_file()
                && entry.path().join("packs").is_dir()
            {
                stores.push((name, entry.path()));
            }
        }
        stores
    }

    /// Removes the caches of `/map`, which quote files, of every project that is not `in_use`.
    pub(super) fn remove_map_caches(&self, in_use: impl Fn(&str) -> bool) -> io::Result<()> {
        for project in entries_of(&self.home.join("projects")) {
            if in_use(&project.file_name().to_string_lossy()) {
                continue;
            }
            for file in entries_of(&project.path()) {
                if file.file_name().to_string_lossy().starts_with("map-") {
                    fs::remove_file(file.path())?;
                }
            }
        }
        Ok(())
    }
}

/// A folder that is missing or cannot be read has none.
fn entries_of(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
