//! Running shell commands. It is an effect, so that a simulation can answer them from a script.

mod capture;
mod job;
mod leftovers;
mod process;
mod reaper;
mod system;

pub use self::job::{Ending, Finished, Job, Shell};
pub use self::leftovers::Leftovers;
pub use self::process::PipedProcess;
pub use self::system::SystemShell;
