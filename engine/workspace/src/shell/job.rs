//! What a shell is asked to run, and what it answers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use praisonai_state::event::Blocked;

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
    /// How many bytes of output to keep.
    pub keep: usize,
}

/// A command that has ended.
#[derive(Clone, Debug)]
pub struct Finished {
    /// Standard output and error as they were interleaved. Long output has its middle left out.
    pub output: String,
    /// How it ended.
    pub ending: Ending,
    /// What the sandbox kept it from.
    pub blocked: Vec<Blocked>,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It exited with this code.
    Exit(i32),
    /// This signal killed it.
    Signal(i32),
    /// It was stopped at its timeout.
    TimedOut,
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
            Self::Cancelled => "interrupted".to_owned(),
        }
    }
}
