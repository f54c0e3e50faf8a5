//! Carries logged paths over to the present workspace. A session can be resumed in another folder of
//! its working tree, and that tree can have moved.

use std::path::{Path, PathBuf};

use praisonai_state::BytePath;
use praisonai_state::event::{Checkpoint, FileChange, Tree, WorkspaceRef};
use praisonai_workspace::WorkDir;

use crate::error::CheckpointError;
use crate::log_path;

/// Turns the paths that were logged in one workspace into those that mean the same in this one.
pub struct Relocation<'a> {
    work_dir: &'a WorkDir,
    logged: &'a WorkspaceRef,
    /// Where the logged workspace is now.
    found: PathBuf,
}

impl<'a> Relocation<'a> {
    /// Fails unless `logged` is part of the same working tree as `work_dir`. A copy is not.
    pub fn new(work_dir: &'a WorkDir, logged: &'a WorkspaceRef) -> Result<Self, CheckpointError> {
        match work_dir.find(logged) {
            Some(found) => Ok(Self { work_dir, logged, found }),
            None => Err(CheckpointError::Elsewhere { workspace: logged.path.to_path_buf() }),
        }
    }

    /// The same changes, for the present workspace.
    pub fn changes(&self, changes: &[FileChange]) -> Vec<FileChange> {
        let relocate =
            |change: &FileChange| FileChange { path: self.path(&change.path), ..change.clone() };
        changes.iter().map(relocate).collect()
    }

    /// The same checkpoint, for the present workspace.
    pub fn checkpoint(&self, checkpoint: &Checkpoint) -> Checkpoint {
        match checkpoint {
            Checkpoint::Paths(paths) => Checkpoint::Paths(
                paths.iter().map(|(path, version)| (self.path(path), version.clone())).collect(),
            ),
            Checkpoint::Tree(tree) => Checkpoint::Tree(self.tree(tree)),
        }
    }

    /// The same tree, for the present workspace.
    pub fn tree(&self, tree: &Tree) -> Tree {
        Tree { root: self.path(&tree.root), hash: tree.hash.clone() }
    }

    /// The same path, for the present workspace.
    pub fn path(&self, logged: &Path) -> BytePath {
        // What lay outside the workspace but inside its working tree has moved with the tree.
        let depth = self.logged.folder.components().count();
        let real: PathBuf = if let Some(old_top) = self.logged.path.ancestors().nth(depth)
            && let Some(new_top) = self.found.ancestors().nth(depth)
            && let Ok(in_tree) = logged.strip_prefix(old_top)
        {
            new_top.iter().chain(in_tree).collect()
        } else {
            self.found.iter().chain(logged).collect()
        };
        log_path::from_real(self.work_dir, &real)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use praisonai_workspace::shell::SystemShell;

    use super::*;

    #[test]
    fn paths_follow_their_working_tree_and_never_reach_another() {
        let folder = tempfile::tempdir().unwrap();
        let open = |name: &str| {
            fs::create_dir_all(folder.path().join(name)).unwrap();
            WorkDir::open(&folder.path().join(name), Arc::new(SystemShell::new([]))).unwrap()
        };
        fs::create_dir_all(folder.path().join("repo/.git")).unwrap();
        let (top, inner) = (open("repo"), open("repo/inner"));

        let logged = inner.reference();
        let relocation = Relocation::new(&top, &logged).unwrap();
        assert_eq!(relocation.path(Path::new("a")), "inner/a".into());
        assert_eq!(relocation.path(&top.root().join("b")), "b".into());
        assert_eq!(relocation.path(Path::new("/etc/hosts")), "/etc/hosts".into());

        let other = open("other");
        assert!(matches!(Relocation::new(&other, &logged), Err(CheckpointError::Elsewhere { .. })));
    }
}
