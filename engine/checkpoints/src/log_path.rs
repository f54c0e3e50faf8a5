//! Converts between real paths and those in the log. They differ in a confined workspace, whose
//! root appears under another name.

use std::path::{Path, PathBuf};

use praisonai_workspace::WorkDir;

/// A real path as the log holds it.
pub(crate) fn from_real(work_dir: &WorkDir, real: &Path) -> String {
    match real.strip_prefix(work_dir.root()) {
        Ok(relative) => work_dir.shown_root().join(relative).display().to_string(),
        Err(_) => real.display().to_string(),
    }
}

/// The real path of one from the log.
pub(crate) fn to_real(work_dir: &WorkDir, logged: &str) -> PathBuf {
    match Path::new(logged).strip_prefix(work_dir.shown_root()) {
        // For the root itself, `join` would add a slash.
        Ok(relative) => work_dir.root().iter().chain(relative).collect(),
        Err(_) => logged.into(),
    }
}

/// A path from the log as the user is shown it.
pub(crate) fn to_shown(work_dir: &WorkDir, logged: &str) -> String {
    work_dir.resolved_path(to_real(work_dir, logged)).shown
}
