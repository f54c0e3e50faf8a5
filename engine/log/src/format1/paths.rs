//! Makes the absolute paths of format 1 relative to their workspace.

use std::path::Path;

use praisonai_state::event::{Checkpoint, FileChange, WorkspaceRef};
use praisonai_state::{BytePath, EventKind};

/// Names a workspace as format 1 knew it, by the hash of its project's path. A session that had left
/// its first project did not log the new one, and the workspace then stands for it.
pub(super) fn reference(project: &str, workspace: &str) -> WorkspaceRef {
    let (top, folder) = match Path::new(workspace).strip_prefix(project) {
        Ok(folder) => (project, folder),
        Err(_) => (workspace, Path::new("")),
    };
    let checkout = blake3::hash(top.as_bytes()).to_hex()[..16].to_owned();
    WorkspaceRef { checkout, folder: folder.into(), path: workspace.into() }
}

pub(super) fn make_relative(kind: &mut EventKind) {
    match kind {
        EventKind::BaselineTaken(baseline) => shorten(&mut baseline.tree.root, &baseline.workspace),
        EventKind::CheckpointTaken(taken) => match &mut taken.checkpoint {
            Checkpoint::Tree(tree) => shorten(&mut tree.root, &taken.owner.workspace),
            Checkpoint::Paths(paths) => {
                for (path, _) in paths {
                    shorten(path, &taken.owner.workspace);
                }
            }
        },
        EventKind::FilesChanged(call) => {
            shorten_all(&mut call.changed.changes, &call.owner.workspace);
        }
        EventKind::TurnsUndone(undone) => {
            shorten_all(&mut undone.writes.changes, &undone.writes.workspace);
        }
        EventKind::TurnsRedone(writes) => shorten_all(&mut writes.changes, &writes.workspace),
        _ => {}
    }
}

fn shorten_all(changes: &mut [FileChange], workspace: &WorkspaceRef) {
    for change in changes {
        shorten(&mut change.path, workspace);
    }
}

fn shorten(path: &mut BytePath, workspace: &WorkspaceRef) {
    if let Ok(relative) = path.strip_prefix(&workspace.path) {
        *path = relative.into();
    }
}
