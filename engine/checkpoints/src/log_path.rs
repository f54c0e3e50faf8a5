//! Converts between real paths and those in the log, which are relative to the workspace unless
//! they lie outside it.

use std::path::{Path, PathBuf};

use praisonai_state::BytePath;
use praisonai_state::event::FileChange;
use praisonai_workspace::WorkDir;

/// A real path as the log holds it.
pub(crate) fn from_real(work_dir: &WorkDir, real: &Path) -> BytePath {
    real.strip_prefix(work_dir.root()).unwrap_or(real).into()
}

/// The real path of one from the log.
pub(crate) fn to_real(work_dir: &WorkDir, logged: &Path) -> PathBuf {
    // For the root itself, `join` would add a slash.
    work_dir.root().iter().chain(logged).collect()
}

/// A path from the log as the user is shown it.
pub(crate) fn to_shown(work_dir: &WorkDir, logged: &Path) -> String {
    work_dir.resolved_path(to_real(work_dir, logged)).shown
}

/// Changes from the log, with their real paths.
pub(crate) fn all_to_real(work_dir: &WorkDir, changes: &[FileChange]) -> Vec<FileChange> {
    let mut real_changes = changes.to_vec();
    for change in &mut real_changes {
        change.path = to_real(work_dir, &change.path).into();
    }
    real_changes
}
