//! A workspace, a folder beside it and a store, all temporary.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_checkpoints::{Checkpoints, ScanMode, Tracker};
use praisonai_state::RunId;
use praisonai_state::event::{FilesChanged, ToolResult};
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{Access, WorkDir};
use tempfile::TempDir;

use crate::picture::{self, Picture};

/// The path from the workspace to the folder beside it.
pub const OUTSIDE: &str = "../outside";

pub struct World {
    work_dir: WorkDir,
    checkpoints: Checkpoints,
    pub mode: ScanMode,
    folder: TempDir,
}

impl World {
    pub fn new(mode: ScanMode) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("project");
        fs::create_dir(&root).unwrap();
        fs::create_dir(root.join(OUTSIDE)).unwrap();
        let work_dir = WorkDir::open(&root, Arc::new(SystemShell::new([]))).unwrap();
        let checkpoints = Checkpoints::new(folder.path().join("store"), false);
        checkpoints.set_scan_mode(mode);
        Self { work_dir: work_dir.confined_as("/w"), checkpoints, mode, folder }
    }

    /// Forgets all that is in memory, as a new process would.
    pub fn relaunch(&mut self) {
        self.checkpoints = Checkpoints::new(self.store(), false);
        self.checkpoints.set_scan_mode(self.mode);
    }

    pub fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.work_dir.root().join(path)
    }

    pub fn tracker(&self) -> Tracker<'_> {
        self.checkpoints.tracking(&self.work_dir)
    }

    /// Whether modes keep this user from reading and writing, which they do not for root.
    pub fn modes_bind(&self) -> bool {
        self.folder.path().metadata().unwrap().uid() != 0
    }

    pub fn picture(&self) -> Picture {
        let mut picture = Picture::new();
        for folder in ["", OUTSIDE] {
            picture::add_folder(&mut picture, self.work_dir.root(), Path::new(folder));
        }
        picture
    }

    /// Tracks `act` as a shell command.
    pub fn command(&self, act: impl FnOnce()) -> FilesChanged {
        self.call(&Access::Other(String::new()), act).unwrap()
    }

    /// The same, for a command whose `text` says what `act` does.
    pub fn spelled_command(&self, text: &str, act: impl FnOnce()) -> FilesChanged {
        let cwd = self.work_dir.resolved_path(self.work_dir.root().to_owned());
        let access = Access::Command { command: text.to_owned(), cwd, unsandboxed: false };
        self.call(&access, act).unwrap()
    }

    /// Tracks `act` as a file tool. It is not run if the file cannot be stored.
    pub fn file_tool(&self, path: &Path, act: impl FnOnce()) -> Option<FilesChanged> {
        self.call(&Access::Write(self.work_dir.resolved_path(self.path(path))), act)
    }

    fn call(&self, access: &Access, act: impl FnOnce()) -> Option<FilesChanged> {
        let call =
            self.tracker().begin_call(&RunId::new("run"), access, &Default::default()).ok()?;
        act();
        let changed = self.tracker().finish_call(&call, &ToolResult::ok("", "")).unwrap();
        call.close();
        Some(changed)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        picture::open_up(self.folder.path());
    }
}
