//! A workspace and a store in temporary folders, for the tests of this crate.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, thread};

use praisonai_state::RunId;
use praisonai_state::event::{FileChange, FilesChanged, ToolResult};
use praisonai_workspace::files::atomic;
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{Access, WorkDir};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::call::TrackedCall;
use crate::objects::Objects;
use crate::tracker::{Checkpoints, Tracker};

/// The user and group `nobody`.
const NOBODY: u32 = 65534;

/// A workspace that the log knows as `/w`.
pub(crate) struct Fixture {
    work_dir: WorkDir,
    checkpoints: Checkpoints,
    folder: Arc<Scratch>,
}

/// A temporary folder that is deleted even if it holds read-only ones.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().canonicalize().unwrap()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        make_writable(self.0.path());
    }
}

fn make_writable(folder: &Path) {
    if folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).unwrap();
        for entry in folder.read_dir().unwrap() {
            make_writable(&entry.unwrap().path());
        }
    }
}

impl Fixture {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let folder = Arc::new(Scratch::new());
        let root = folder.path().join("project");
        fs::create_dir(&root).unwrap();
        let mut work_dir = WorkDir::open(&root, Arc::new(SystemShell::new([]))).unwrap();
        work_dir.system = Some(SystemShell::new([("HOME".into(), folder.path().into())]));
        let checkpoints = Checkpoints::new(folder.path().join("store"), false);
        let fixture = Self { work_dir: work_dir.confined_as("/w"), checkpoints, folder };
        for (name, content) in files {
            fixture.write(name, content);
        }
        fixture
    }

    /// Another session with the same store, whose workspace is at this path from ours.
    pub(crate) fn other_session(&self, workspace: &str) -> Self {
        let work_dir =
            WorkDir::open(&self.path(workspace), Arc::new(SystemShell::new([]))).unwrap();
        let checkpoints = Checkpoints::new(self.folder.path().join("store"), false);
        Self { work_dir: work_dir.confined_as("/w"), checkpoints, folder: self.folder.clone() }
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

    /// Runs a script in the workspace, and fails if any of its commands does.
    pub(crate) fn sh(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env("HOME", self.folder.path());
        let status = shell.current_dir(self.path("")).status();
        assert!(status.unwrap().success(), "{script}");
    }

    /// Every entry of the workspace, with its mode, its number of names and its content.
    pub(crate) fn picture(&self) -> Vec<String> {
        let mut picture = Vec::new();
        for entry in walkdir::WalkDir::new(self.path("")) {
            let path = entry.unwrap().into_path();
            let metadata = path.symlink_metadata().unwrap();
            let content = fs::read_to_string(&path).unwrap_or_default();
            picture.push(format!("{path:?} {:o} {} {content}", metadata.mode(), metadata.nlink()));
        }
        picture.sort();
        picture
    }

    /// Tracks `act` as if it were a shell command, and returns what it changed.
    pub(crate) fn command(&self, act: impl FnOnce()) -> FilesChanged {
        let call = self.begin_command();
        act();
        self.finish(&call)
    }

    /// Runs and tracks a script as the shell tool does, which tells the tracker its text.
    pub(crate) fn shell(&self, script: &str) -> FilesChanged {
        let call = self.begin_shell(script);
        self.sh(script);
        self.finish(&call)
    }

    pub(crate) fn begin_shell(&self, script: &str) -> TrackedCall {
        let cwd = self.work_dir.resolved_path(self.work_dir.root().to_owned());
        self.begin(&Access::Command { command: script.to_owned(), cwd, unsandboxed: false })
    }

    /// Writes a file as a file tool does, and returns what that changed.
    pub(crate) fn file_tool(&self, name: &str, content: &str) -> FilesChanged {
        let call = self.begin_file_tool(name);
        atomic::write(&self.path(name), content.as_bytes(), None).unwrap();
        self.finish(&call)
    }

    pub(crate) fn begin_command(&self) -> TrackedCall {
        self.begin(&Access::Other(String::new()))
    }

    pub(crate) fn begin_file_tool(&self, name: impl AsRef<Path>) -> TrackedCall {
        self.begin(&Access::Write(self.work_dir.resolved_path(self.work_dir.root().join(name))))
    }

    fn begin(&self, access: &Access) -> TrackedCall {
        self.tracker().begin_call(&RunId::new("run"), access, &CancellationToken::new()).unwrap()
    }

    pub(crate) fn finish(&self, call: &TrackedCall) -> FilesChanged {
        self.tracker().finish_call(call, &ToolResult::ok("", "")).unwrap()
    }

    /// Takes changes back, and fails unless all of them go.
    pub(crate) fn undo(&self, made: &[FileChange]) {
        let plan = self.tracker().plan_reversal(made).unwrap();
        assert_eq!(plan.left, [""; 0]);
        assert_eq!(self.tracker().restore(&plan.changes), [""; 0]);
    }
}

pub(crate) fn is_root() -> bool {
    tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0
}

/// Runs the body of a test as a user whom modes bind. Root runs the test again in a child process.
pub(crate) fn as_ordinary_user(test: impl FnOnce()) {
    if !is_root() {
        return test();
    }
    // This link leads to the program even if the folders above that are closed to the user.
    let mut program = PathBuf::from("/proc/self/exe");
    if !program.exists() {
        program = env::current_exe().unwrap();
    }
    let mut child = Command::new(program);
    child.args(["--exact", thread::current().name().unwrap()]).current_dir("/");
    let output = child.uid(NOBODY).gid(NOBODY).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(" 1 passed"), "{printed}");
}

pub(crate) fn paths(changes: &[FileChange]) -> Vec<&str> {
    changes.iter().map(|change| change.path.to_str().unwrap()).collect()
}
