//! Commands that outlive the launch that started them.
//!
//! A sandboxed command cannot go on without the process that answers its calls. So each kept command
//! has a process of its own, its `host`, which runs it as the engine would and keeps its entry in the
//! `registry`. While the engine lives, it follows the host like any command, through pipes.

mod host;
mod registry;

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use self::host::host;
pub use self::registry::{KeptCommand, KeptCommands};
use super::job::{Finished, Job};
use super::output::Streams;
use super::process::{JobProcess, Leader};
use super::streams;
use super::system::HELPER_FLAG;
use super::user_shell::Script;
use crate::platform;
use crate::running::Running;
use crate::sandbox::Profile;

/// How long a host has to stop its command, or to enter it in the registry.
const HOST_PATIENCE: Duration = Duration::from_secs(5);

/// Under what name a command is kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Keeping {
    /// Where it is entered.
    pub registry: KeptCommands,
    /// The id of its task.
    pub id: String,
    /// The session that started it.
    pub session_id: String,
    /// The command as the user is shown it.
    pub name: String,
}

/// The first line of a host's input.
#[derive(Serialize, Deserialize)]
struct Order {
    keeping: Keeping,
    script: String,
    cwd: PathBuf,
    sandbox: Option<Arc<Profile>>,
    streams: Streams,
}

/// Starts a host, and follows it until it ends, is cancelled or is let go.
pub(super) fn start(
    mut helper: Command,
    script: Script,
    job: Job,
    keeping: Keeping,
    running: &Running,
) -> io::Result<Finished> {
    let order = Order {
        keeping: keeping.clone(),
        script: script.text,
        cwd: job.cwd.clone(),
        sandbox: job.sandbox.clone(),
        streams: job.console.streams(),
    };
    let mut greeting = serde_json::to_vec(&order)?;
    greeting.push(b'\n');

    let (ours, theirs) = streams::open(Streams::Pipes)?;
    helper.args([HELPER_FLAG, "keep"]).envs(script.variables).current_dir("/");
    theirs.attach(&mut helper)?;
    platform::detach(&mut helper, None);
    let leader = Leader::Free(helper.spawn()?);
    drop(helper);

    job.console.expect_plain_text();
    let job = Job { timeout: Duration::MAX, may_go_on: false, ..job };
    let mut process = JobProcess::new(job, leader, ours.relaying(greeting));
    process.grace_period = HOST_PATIENCE;
    // Once the engine has ended, the registry is the only way to find the command.
    let began = Instant::now();
    while !keeping.registry.has(&keeping.id)
        && began.elapsed() < HOST_PATIENCE
        && process.advance()?.is_none()
    {}
    let ending = process.wait(running, |_| false)?;
    process.finished(ending)
}
