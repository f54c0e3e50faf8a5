//! A workspace and a store in temporary folders, for the tests of this crate.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_state::RunId;
use praisonai_state::event::{FileChange, FilesChanged, ToolResult};
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{Access, WorkDir};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::objects::Objects;
use crate::tracker::{Checkpoints, Tracker};

/// A workspace that the log knows as `/w`.
pub(crate) struct Fixture {
    work_dir: WorkDir,
    checkpoints: Checkpoints,
    _folder: TempDir,
}

impl Fixture {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("project");
        fs::create_dir(&root).unwrap();
        let work_dir = WorkDir::open(&root, Arc::new(SystemShell::new([]))).unwrap();
        let checkpoints = Checkpoints::new(folder.path().join("store"), false);
        let fixture = Self { work_dir: work_dir.confined_as("/w"), checkpoints, _folder: folder };
        for (name, content) in files {
            fixture.write(name, content);
        }
        fixture
    }

    pub(crate) fn tracker(&self) -> Tracker<'_> {
        self.checkpoints.tracking(&self.work_dir)
    }

    pub(crate) fn objects(&self) -> &Objects {
        let objects = &self.tracker().store.objects;
        objects.refresh().unwrap();
        objects
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.work_dir.root().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Tracks `act` as if it were a shell command, and returns what it changed.
    pub(crate) fn command(&self, act: impl FnOnce()) -> FilesChanged {
        let tracker = self.tracker();
        let access = Access::Other(String::new());
        let call = tracker.begin_call(&RunId::new("run"), &access, &CancellationToken::new());
        act();
        tracker.finish_call(&call.unwrap(), &ToolResult::ok("", "")).unwrap()
    }
}

pub(crate) fn paths(changes: &[FileChange]) -> Vec<&str> {
    changes.iter().map(|change| change.path.to_str().unwrap()).collect()
}
