//! Makes read-only folders writable for as long as a restore needs them.
//!
//! Each folder's mode goes into a file in the store before it is changed. If a crash cuts the
//! restore short, its repetition finds that file and gives the modes back.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use praisonai_state::BytePath;
use praisonai_state::event::FileChange;

use crate::store::{Store, open_marker};
use crate::version;

const OWNER_ALL: u32 = 0o700;

/// The folders that one restore has made writable.
pub(crate) struct UnlockedFolders<'a> {
    store: &'a Store,
    root: &'a Path,
    /// It has a line of JSON for each folder: its path from the root, and its mode.
    journal: PathBuf,
    /// The modes to give back, by real path.
    modes: BTreeMap<PathBuf, u32>,
}

impl<'a> UnlockedFolders<'a> {
    /// Starts with the folders that an earlier attempt to write the same `changes` left writable.
    pub(crate) fn load(store: &'a Store, root: &'a Path, changes: &[FileChange]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for change in changes {
            hasher.update(change.path.as_os_str().as_encoded_bytes()).update(b"\0");
        }
        let journal = store.folder.join(format!("modes-{}", &hasher.finalize().to_hex()[..16]));
        let mut modes = BTreeMap::new();
        for line in fs::read_to_string(&journal).unwrap_or_default().lines() {
            // A line that a crash cut short is for a folder that had yet to be changed.
            if let Ok((path, mode)) = serde_json::from_str::<(BytePath, u32)>(line) {
                modes.insert(root.iter().chain(&*path).collect(), mode);
            }
        }
        Self { store, root, journal, modes }
    }

    /// Runs `write`, which adds, replaces or removes `path`. If the folder above is read-only, that
    /// is made writable.
    pub(crate) fn write(
        &mut self,
        path: &Path,
        write: impl Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        match write() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                if let Err(cause) = self.unlock_above(path) {
                    tracing::debug!(?path, %cause, "the folder above stays read-only");
                    return Err(error);
                }
                write()
            }
            written => written,
        }
    }

    /// Renames a path, and makes the folders above both ends writable if it must.
    pub(crate) fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        match self.write(from, || fs::rename(from, to)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.write(to, || fs::rename(from, to))
            }
            renamed => renamed,
        }
    }

    fn unlock_above(&mut self, path: &Path) -> io::Result<()> {
        let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
        let relative = folder.strip_prefix(self.root).map_err(io::Error::other)?;
        let metadata = folder.symlink_metadata()?;
        let mode = version::mode_of(&metadata);
        if !metadata.is_dir() || mode & OWNER_ALL == OWNER_ALL {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let line = serde_json::to_string(&(BytePath::from(relative), mode))?;
        let mut journal = open_marker(&self.journal)?;
        journal.write_all(format!("\n{line}").as_bytes())?;
        if self.store.durable {
            journal.sync_all()?;
            praisonai_disk::sync_folder(&self.store.folder)?;
        }
        fs::set_permissions(folder, Permissions::from_mode(mode | OWNER_ALL))?;
        self.modes.insert(folder.to_owned(), mode);
        Ok(())
    }

    /// Gives a folder its mode back, if it was made writable and nobody has changed it since.
    pub(crate) fn lock(&mut self, folder: &Path) -> io::Result<()> {
        let Some(mode) = self.modes.remove(folder) else { return Ok(()) };
        let Ok(metadata) = folder.symlink_metadata() else { return Ok(()) };
        if metadata.is_dir()
            && version::mode_of(&metadata) == mode | OWNER_ALL
            && !version::has_link_above(self.root, folder)
        {
            fs::set_permissions(folder, Permissions::from_mode(mode))?;
        }
        Ok(())
    }

    /// The folders that are still writable, the deepest first.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.modes.keys().rev().cloned().collect()
    }

    /// Removes the journal. Call it once every mode is back and on disk.
    pub(crate) fn forget(self) {
        if let Err(error) = fs::remove_file(&self.journal)
            && error.kind() != ErrorKind::NotFound
        {
            tracing::debug!(path = ?self.journal, %error, "a journal of modes stays");
        }
    }
}
