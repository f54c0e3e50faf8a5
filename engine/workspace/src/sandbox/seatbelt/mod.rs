//! The sandbox on macOS.
//!
//! Seatbelt takes a policy when a command starts, and judges each path by its text. So the profile is
//! written out as `filters` on paths: what may be read (`reading`), what may be changed (`changing`)
//! and which `sockets` may be reached. `policy` turns those into the arguments of `sandbox-exec`.
//! Seatbelt does not say what it has refused, so `refusals` works that out from a command's output.
//!
//! All of this also compiles on Linux, where the tests hold the filters against the profile itself.

mod changing;
mod filters;
mod patterns;
mod policy;
mod reading;
mod refusals;
mod sockets;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::Blocked;
use praisonai_state::report::SandboxLevel;

use self::policy::Policy;
use super::Profile;
use crate::platform;

/// It is never looked for in `PATH`, where a project could put its own.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// What the sandboxed commands of one launch share. Here, each has a sandbox of its own.
#[derive(Clone, Default)]
pub(crate) struct Sandboxes(());

/// A sandbox that is ready for its command.
pub(crate) struct Launch {
    policy: Policy,
    profile: Arc<Profile>,
    cwd: PathBuf,
}

/// A command that runs in the sandbox.
pub(crate) struct Confined {
    /// `sandbox-exec`, which becomes the shell.
    child: Child,
    profile: Arc<Profile>,
    cwd: PathBuf,
}

impl Sandboxes {
    /// The levels that this system may have.
    pub(super) const LEVELS: &[SandboxLevel] = &[SandboxLevel::Seatbelt];

    #[expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "the back ends are alike")]
    pub(crate) fn prepare(
        &self,
        _: SandboxLevel,
        profile: Arc<Profile>,
        cwd: &Path,
    ) -> io::Result<Launch> {
        let policy = Policy::of(&profile, &reading::harmless_files(&profile));
        Ok(Launch { policy, profile, cwd: cwd.to_owned() })
    }
}

impl Launch {
    /// The program to start, and its first arguments, so that `shell` runs in the sandbox.
    pub(crate) fn command_line(&self, shell: &Path) -> (PathBuf, Vec<OsString>) {
        let mut arguments = self.policy.arguments();
        arguments.extend(["--".into(), shell.into()]);
        (SANDBOX_EXEC.into(), arguments)
    }

    /// Starts a command that was made from the [`command_line`](Self::command_line), as the leader of a
    /// session. It [announces itself](platform::detach) to `watcher`.
    pub(crate) fn spawn(
        self,
        mut command: Command,
        watcher: Option<OwnedFd>,
    ) -> io::Result<Confined> {
        platform::detach(&mut command, watcher);
        Ok(Confined { child: command.spawn()?, profile: self.profile, cwd: self.cwd })
    }
}

impl Confined {
    /// The number of the process that leads the command's group.
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// How the shell has ended, if it does so within `patience`.
    pub(crate) fn wait_for(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        platform::wait_for(&mut self.child, patience)
    }

    /// Waits for the shell to end. What it has left running goes on.
    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait()
    }

    /// What the sandbox has stopped, as far as the output of a command that has failed shows it.
    pub(crate) fn blocked(&self, has_failed: bool, output: &str) -> Vec<Blocked> {
        if has_failed { refusals::infer(&self.profile, &self.cwd, output) } else { Vec::new() }
    }
}
