//! A workspace in a temporary folder, for the tests of this crate.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;

use crate::WorkDir;
use crate::shell::SystemShell;

/// A temporary folder that holds the workspace `project` and the user's home `user`.
pub(crate) struct Fixture(TempDir);

impl Fixture {
    /// Makes the folders, and writes `files`, whose paths are relative to the workspace.
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let fixture = Self(tempfile::tempdir().unwrap());
        fs::create_dir(fixture.path("project")).unwrap();
        fs::create_dir(fixture.path("user")).unwrap();
        for (name, content) in files {
            let path = fixture.path("project").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        fixture
    }

    /// The real path of something in the temporary folder.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    /// Makes a symbolic link in the workspace.
    pub(crate) fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path("project").join(name)).unwrap();
    }

    pub(crate) fn work_dir(&self) -> WorkDir {
        let shell = Arc::new(SystemShell::new([]));
        let mut work_dir = WorkDir::open(&self.path("project"), shell).unwrap();
        work_dir.user_home = Some(self.path("user"));
        work_dir
    }
}
