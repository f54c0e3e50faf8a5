//! Remembers that the user lets the agent work on its own in a checkout.
//!
//! Like trust, this is for one very folder. A project keeps its id through more than that, such as
//! being cloned again.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use super::{FolderProof, Project};
use crate::write_private;

const FILE: &str = "auto.json";

impl Project {
    /// Whether the user has chosen `auto` mode for this very folder.
    pub fn remembers_auto(&self) -> bool {
        let Some(file) = self.auto_file() else { return false };
        let Ok(bytes) = fs::read(&file) else { return false };
        let chosen_for = serde_json::from_slice::<FolderProof>(&bytes);
        if let (Ok(chosen_for), Some(present)) = (chosen_for, FolderProof::of(self.root()))
            && chosen_for.covers(&present)
        {
            return true;
        }
        tracing::debug!(?file, "the choice of auto mode is damaged, or is for another folder");
        false
    }

    /// Records the choice in the home, and says whether there is one to keep it in.
    pub fn remember_auto(&self) -> io::Result<bool> {
        let Some(file) = self.auto_file() else { return Ok(false) };
        // The folder may have been moved or replaced during this launch.
        let proof = match FolderProof::of(self.root()) {
            Some(proof) if self.checkout.folder.is_at(self.root()) => proof,
            _ => return Err(io::Error::other("the project's folder has been moved")),
        };
        self.save();
        write_private(&file, format!("{:#}\n", serde_json::json!(proof)).as_bytes())?;
        Ok(true)
    }

    /// Takes the choice back, and says whether it held.
    pub fn forget_auto(&self) -> io::Result<bool> {
        let Some(file) = self.auto_file() else { return Ok(false) };
        let held = self.remembers_auto();
        match fs::remove_file(file) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(held),
        }
    }

    fn auto_file(&self) -> Option<PathBuf> {
        Some(self.checkout_data()?.join(FILE))
    }
}
