//! Tells one working tree from another, so that logged paths are never applied to the wrong one.

use std::path::{Path, PathBuf};

use praisonai_state::event::WorkspaceRef;

use crate::WorkDir;

impl WorkDir {
    /// Names this workspace in the log.
    pub fn reference(&self) -> WorkspaceRef {
        let folder = self.shown_root().strip_prefix(self.project.root()).unwrap_or(Path::new(""));
        WorkspaceRef {
            checkout: self.project.checkout().to_owned(),
            folder: folder.into(),
            path: self.shown_root().into(),
        }
    }

    /// The real path that a logged workspace has now, if it is part of this working tree.
    pub fn find(&self, logged: &WorkspaceRef) -> Option<PathBuf> {
        if !self.is_confined() {
            return self.project.find(logged, self.user_home.as_deref());
        }
        if *logged == self.reference() { Some(self.root().to_owned()) } else { None }
    }

    /// The ids of the folders above whose sessions count as this one's, the nearest first. Only a
    /// workspace outside a repository has any.
    pub fn outer_checkouts(&self) -> Vec<String> {
        if self.is_confined() {
            return Vec::new();
        }
        let outer = self.project.outer_checkouts(self.user_home.as_deref());
        outer.into_iter().map(|(id, _)| id).collect()
    }
}
