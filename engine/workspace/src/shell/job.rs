//! What a shell is asked to run, and what it answers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use praisonai_state::event::{Blocked, HookOutput};

use super::hook::HookJob;
use super::kept::Keeping;
use super::output::Console;
use crate::running::{Running, ToolError};
use crate::sandbox::Profile;

/// Something that runs shell commands.
pub trait Shell: Send + Sync {
    /// Runs a command to its end. It is an error only if the command could not be run at all.
    fn run(&self, job: Job, running: Running) -> BoxFuture<'static, Result<Finished, ToolError>>;

    /// Runs a command that is meant to last, such as a server. Nothing that it starts outlives it.
    fn run_in_background(
        &self,
        job: Job,
        running: Running,
    ) -> BoxFuture<'static, Result<Finished, ToolError>> {
        self.run(job, running)
    }

    /// Runs a command that is to outlive this process. Where none can, it runs in the background.
    fn run_kept(
        &self,
        job: Job,
        _keeping: Keeping,
        running: Running,
    ) -> BoxFuture<'static, Result<Finished, ToolError>> {
        self.run_in_background(job, running)
    }

    /// Runs one of the user's hooks, outside the sandbox.
    fn run_hook(&self, hook: HookJob, running: Running) -> BoxFuture<'static, HookOutput> {
        hook.run_as(|job| self.run(job, running))
    }

    /// Has this script, which a hook has written, run before each later command that is no mere read.
    fn set_preamble(&self, _script: String) {}

    /// Does ahead of time what the first command would have to wait for. It may block.
    fn prepare(&self) {}

    /// What a word stands for, if it is one of the user's aliases. It may block.
    fn alias(&self, _name: &str) -> Option<String> {
        None
    }

    /// What has gone wrong in setting commands up, the first time that this is asked.
    fn take_problem(&self) -> Option<String> {
        None
    }
}

/// A command to run.
#[derive(Clone, Debug)]
pub struct Job {
    /// The text that the shell is given.
    pub command: String,
    /// The folder that it starts in.
    pub cwd: PathBuf,
    /// After this long it is stopped.
    pub timeout: Duration,
    /// If set, it runs in the sandbox, and may do only this.
    pub sandbox: Option<Arc<Profile>>,
    /// Where its output goes, and its input comes from.
    pub console: Console,
    /// Whether it goes on past its timeout, or while it waits at a terminal. Its caller then gets the
    /// [`Rest`].
    pub may_go_on: bool,
}

impl Job {
    /// A command that runs outside the sandbox, and is stopped at its timeout.
    pub fn new(
        command: impl Into<String>,
        cwd: impl Into<PathBuf>,
        timeout: Duration,
        console: Console,
    ) -> Self {
        Self {
            command: command.into(),
            cwd: cwd.into(),
            timeout,
            sandbox: None,
            console,
            may_go_on: false,
        }
    }
}

/// Follows a command that is still running to its end, as one in the background. It must be called.
pub type Rest = Box<dyn FnOnce(Running) -> BoxFuture<'static, Result<Finished, ToolError>> + Send>;

/// A command that has ended, or is waited for no longer.
pub struct Finished {
    /// Standard output and error as they were interleaved. Long output has its middle left out.
    pub output: String,
    /// How it ended.
    pub ending: Ending,
    /// What the sandbox kept it from.
    pub blocked: Vec<Blocked>,
    /// The rest of it, if it [may go on](Job::may_go_on) and does.
    pub rest: Option<Rest>,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It exited with this code.
    Exit(i32),
    /// This signal killed it.
    Signal(i32),
    /// It reached its timeout.
    TimedOut,
    /// It has not: it waits at its terminal, or is kept.
    StillRunning,
    /// It was stopped because the call was cancelled.
    Cancelled,
}

impl Ending {
    /// Says in a few words how a command with this timeout ended.
    pub fn describe(self, timeout: Duration) -> String {
        match self {
            Self::Exit(code) => format!("exit {code}"),
            Self::Signal(signal) => format!("killed by signal {signal}"),
            Self::TimedOut => format!("timed out after {} s", timeout.as_secs_f64()),
            Self::StillRunning => "still running".to_owned(),
            Self::Cancelled => "interrupted".to_owned(),
        }
    }
}
