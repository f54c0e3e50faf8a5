//! Starts git, feeds it, and reads what it prints.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::{Child, ChildStdout, ExitStatus};
use std::thread;
use std::time::Duration;

use crossbeam_channel::Receiver;

use super::{Git, GitError};
use crate::files::read_at_most;
use crate::shell::PipedProcess;

/// The most of git's words that are kept.
const MAX_TEXT_BYTES: u64 = 8 << 20;
/// The longest list of files that is read.
const MAX_LIST_MIB: u64 = 256;
/// How long output is waited for after git has exited. A hook may leave a process behind that
/// holds the pipes open.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(2);
/// Every call starts with these, so that git runs no pager or monitor and prints names as they are.
const GLOBAL_OPTIONS: [&str; 6] = [
    "--no-pager",
    "--no-optional-locks",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.quotePath=false",
];

/// A run of git that has ended.
struct Ended<T> {
    status: ExitStatus,
    stdout: io::Result<T>,
    stderr: String,
}

impl Git {
    /// Runs git in the repository's root, and returns what it says.
    pub fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        self.run_with_input(arguments, Vec::new())
    }

    /// The same, with `input` on its standard input.
    pub(super) fn run_with_input(
        &self,
        arguments: &[&str],
        input: Vec<u8>,
    ) -> Result<String, GitError> {
        let ended = self.run_to_end(arguments, input, read_text)?;
        let stdout = text_or_nothing(ended.stdout);
        if ended.status.success() {
            return Ok(stdout);
        }
        Err(GitError::Failed { output: (ended.stderr + &stdout).trim().to_owned() })
    }

    /// Runs git for output that `read` makes sense of. It also returns git's warnings.
    pub(super) fn read<T: Send + 'static>(
        &self,
        arguments: &[impl AsRef<OsStr>],
        read: fn(ChildStdout) -> io::Result<T>,
    ) -> Result<(T, String), GitError> {
        let Ended { status, stdout, stderr } = self.run_to_end(arguments, Vec::new(), read)?;
        if !status.success() {
            return Err(GitError::Failed { output: stderr.trim().to_owned() });
        }
        Ok((stdout.map_err(GitError::Output)?, stderr))
    }

    fn run_to_end<T: Send + 'static>(
        &self,
        arguments: &[impl AsRef<OsStr>],
        input: Vec<u8>,
        read: fn(ChildStdout) -> io::Result<T>,
    ) -> Result<Ended<T>, GitError> {
        let mut git = self.start(arguments)?;
        if let Some(mut stdin) = git.child.stdin.take() {
            thread::spawn(move || stdin.write_all(&input));
        }
        let stdout = PendingOutput::read(git.child.stdout.take(), read);
        let stderr = PendingOutput::read(git.child.stderr.take(), read_text);
        let status = self.wait(&mut git.child)?;
        Ok(Ended { status, stdout: stdout.wait(), stderr: text_or_nothing(stderr.wait()) })
    }

    fn start(&self, arguments: &[impl AsRef<OsStr>]) -> Result<PipedProcess, GitError> {
        let system = self.workspace.system.as_ref().ok_or(GitError::Unavailable)?;
        let program = self.workspace.git_program().ok_or(GitError::NotInstalled)?;
        let mut command = system.command(&program);
        command.args(GLOBAL_OPTIONS).args(arguments).current_dir(self.root());
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
        }
        system.start(&mut command).map_err(GitError::Start)
    }

    fn wait(&self, git: &mut Child) -> Result<ExitStatus, GitError> {
        loop {
            if let Some(status) = git.try_wait().map_err(GitError::Wait)? {
                return Ok(status);
            }
            if self.cancel.is_cancelled() {
                return Err(GitError::Interrupted);
            }
            thread::sleep(Duration::from_millis(2));
        }
    }
}

/// One of git's output streams. A thread reads it, so that git never waits on a full pipe.
struct PendingOutput<T>(Receiver<io::Result<T>>);

impl<T: Send + 'static> PendingOutput<T> {
    fn read<P: Send + 'static>(pipe: Option<P>, read: fn(P) -> io::Result<T>) -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        if let Some(pipe) = pipe {
            thread::spawn(move || sender.send(read(pipe)));
        }
        Self(receiver)
    }

    fn wait(self) -> io::Result<T> {
        self.0.recv_timeout(OUTPUT_TIMEOUT).map_err(io::Error::other)?
    }
}

fn text_or_nothing(output: io::Result<String>) -> String {
    output.unwrap_or_else(|error| {
        tracing::debug!(%error, "git's output could not be read");
        String::new()
    })
}

fn read_text(mut pipe: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    pipe.by_ref().take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
    let omitted = io::copy(&mut pipe, &mut io::sink())?;
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    if omitted > 0 {
        text += &format!("\n[{omitted} more bytes are left out]");
    }
    Ok(text)
}

/// Reads the output of a command that was given `-z`.
pub(super) fn read_entries(pipe: ChildStdout) -> io::Result<Vec<Vec<u8>>> {
    let bytes = read_at_most(pipe, MAX_LIST_MIB)?;
    let entries = bytes.split(|byte| *byte == 0).filter(|entry| !entry.is_empty());
    Ok(entries.map(<[u8]>::to_vec).collect())
}
