//! Running shell commands. It is an effect, so that a simulation can answer them from a script.

mod capture;
mod reaper;
mod sandbox;
mod system;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;

pub use self::system::Helper;
pub use self::system::SystemShell;
pub use crate::platform::{has_sandbox, kill_marked};
use crate::{Running, ToolError};

pub trait Shell: Send + Sync {
    fn run(&self, job: Job, running: Running) -> BoxFuture<'static, Result<Finished, ToolError>>;
}

#[derive(Clone, Debug)]
pub struct Job {
    pub command: String,
    pub cwd: PathBuf,
    pub timeout: Duration,
    /// If set, the only places that it may write to.
    pub sandbox: Option<Vec<PathBuf>>,
    /// How many bytes of output to keep.
    pub keep: usize,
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

impl Ending {
    pub fn describe(self, timeout: Duration) -> String {
        match self {
            Self::Exit(code) => format!("exit {code}"),
            Self::Signal(signal) => format!("killed by signal {signal}"),
            Self::TimedOut => format!("timed out after {} s", timeout.as_secs_f64()),
            Self::Cancelled => "interrupted".to_owned(),
        }
    }
}
