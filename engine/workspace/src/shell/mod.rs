//! Running shell commands. It is an effect, so that a simulation can answer them from a script.

mod hook;
mod job;
pub mod kept;
mod leftovers;
mod output;
mod process;
mod reaper;
mod streams;
mod system;
mod user_shell;

pub use self::hook::HookJob;
pub use self::job::{Ending, Finished, Job, Rest, Shell};
pub use self::leftovers::Leftovers;
pub use self::output::{Console, SavedOutputs, Streams};
pub use self::process::PipedProcess;
pub use self::system::{HELPER_FLAG, SystemShell};
