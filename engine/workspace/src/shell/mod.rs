//! Running shell commands. It is an effect, so that a simulation can answer them from a script.

mod capture;
mod job;
mod leftovers;
mod process;
mod reaper;
mod sandbox;
mod system;

pub use self::job::{Ending, Finished, Job, Shell};
pub use self::leftovers::Leftovers;
pub use self::process::PipedProcess;
pub use self::sandbox::usually_writable;
pub use self::system::SystemShell;
pub use crate::platform::has_sandbox;
