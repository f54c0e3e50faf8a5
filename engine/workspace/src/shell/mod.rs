//! Running shell commands. It is an effect, so that a simulation can answer them from a script.

mod capture;
mod reaper;
mod system;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;

pub use self::system::SystemShell;
use crate::{Running, ToolError};

pub trait Shell: Send + Sync {
    fn run(&self, job: Job, running: Running) -> BoxFuture<'static, Result<Finished, ToolError>>;
}

#[derive(Clone, Debug)]
pub struct Job {
    pub command: String,
    pub cwd: PathBuf,
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct Finished {
    /// Standard output and error as they were interleaved. Of a long one, the head and the tail.
    pub output: String,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
}
