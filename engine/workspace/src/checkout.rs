//! Tells one working tree from another, so that logged paths are never applied to the wrong one.

use std::path::{Path, PathBuf};

use praisonai_state::event::WorkspaceRef;

use crate::WorkDir;
use crate::work_dir::project_of;

impl WorkDir {
    /// Names this workspace in the log.
    pub fn reference(&self) -> WorkspaceRef {
        let top = self.project_root();
        let folder = self.shown_root().strip_prefix(top).unwrap_or(Path::new(""));
        WorkspaceRef { checkout: id_of(top), folder: folder.into(), path: self.shown_root().into() }
    }

    /// The real path that a logged workspace has now, if it is part of this working tree.
    pub fn find(&self, logged: &WorkspaceRef) -> Option<PathBuf> {
        if self.is_confined() {
            return (*logged == self.reference()).then(|| self.root().to_owned());
        }
        let top = self.project_root();
        if logged.checkout == id_of(top) {
            return Some(top.iter().chain(&*logged.folder).collect());
        }
        let stood_for_its_project = logged.checkout == id_of(&logged.path);
        (stood_for_its_project && project_of(&logged.path) == top)
            .then(|| logged.path.to_path_buf())
    }
}

fn id_of(top: &Path) -> String {
    blake3::hash(top.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
}
