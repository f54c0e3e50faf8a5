//! The sandbox on Linux.
//!
//! Landlock can only add rights to a folder, and a mount can only cover a path that exists. Neither
//! can say "no `.env` at any depth" or "no `.claude`, even a new one". So a command gets no right to
//! write at all, and a seccomp `filter` holds up each call that opens or changes a file. A thread of
//! the engine, the `broker`, finds the file that is meant (`resolve`), asks the profile, and makes
//! the call itself (`opening`, `naming`, `attributes`). The command never makes the call that was
//! checked, so it cannot swap a path in between. `sockets` and `signals` are checked likewise.
//!
//! Nothing is scanned before a command starts, so its cost does not grow with the project.
//!
//! Where the system allows `namespaces`, mounts cover the known secrets and settings a second time,
//! and a command without the network still has a loopback of its own. `entry` is what runs in the
//! child before the shell does, and a `keeper` stays above it.

mod attributes;
mod broker;
mod caller;
mod confinement;
mod entry;
mod filter;
mod git;
mod keeper;
mod listener;
mod moving;
mod namespaces;
mod naming;
mod opening;
mod program;
mod request;
mod resolve;
mod signals;
mod sockets;
mod stand_ins;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_state::event::Blocked;
use praisonai_state::report::SandboxLevel;

use self::broker::{Broker, Refusals};
use self::confinement::Confinement;
use self::entry::Entry;
use super::Profile;
use crate::platform;

/// A launch needs only a few, but a suite of scripts needs one for each workspace.
const KEPT_CONFINEMENTS: usize = 8;

/// What the sandboxed commands of one launch share. One may stop or call a server that another
/// has started.
#[derive(Clone, Default)]
pub(crate) struct Sandboxes(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The process above each command. Whatever descends from one is in the sandbox.
    keepers: Mutex<HashSet<i32>>,
    /// The addresses at which commands have made sockets. An abstract one starts with a zero byte.
    sockets: Mutex<HashSet<PathBuf>>,
    /// Held from the check of a change to a name until the change is made.
    naming: Mutex<()>,
    /// Those that were made last, the newest first.
    confinements: Mutex<Vec<Arc<Confinement>>>,
}

/// A sandbox that is ready for its command.
pub(crate) struct Launch {
    shared: Arc<Shared>,
    profile: Arc<Profile>,
    confinement: Arc<Confinement>,
    cwd: PathBuf,
}

impl Sandboxes {
    /// The levels that this system may have, the strongest first.
    pub(super) const LEVELS: &[SandboxLevel] = &[SandboxLevel::Namespaces, SandboxLevel::Landlock];

    pub(crate) fn prepare(
        &self,
        level: SandboxLevel,
        profile: Arc<Profile>,
        cwd: &Path,
    ) -> io::Result<Launch> {
        let mut kept = self.0.confinements.lock();
        let confinement = match kept.iter().find(|confinement| confinement.fits(&profile)) {
            Some(confinement) => confinement.clone(),
            None => {
                let confinement = Arc::new(Confinement::new(level, &profile)?);
                kept.insert(0, confinement.clone());
                kept.truncate(KEPT_CONFINEMENTS);
                confinement
            }
        };
        Ok(Launch { shared: self.0.clone(), profile, confinement, cwd: cwd.to_owned() })
    }
}

impl Launch {
    /// The program to start, and its first arguments, so that `shell` runs in the sandbox.
    pub(crate) fn command_line(&self, shell: &Path) -> (PathBuf, Vec<OsString>) {
        (shell.to_owned(), Vec::new())
    }

    /// Starts a command that was made from the [`command_line`](Self::command_line), as the leader of a
    /// session. It [announces itself](platform::detach) to `watcher`.
    pub(crate) fn spawn(
        self,
        mut command: Command,
        watcher: Option<OwnedFd>,
    ) -> io::Result<Confined> {
        let (entry, receiver, ends) = Entry::new(self.confinement.clone(), &self.cwd)?;
        entry.arrange(&mut command, watcher)?;
        let mut confined =
            Confined { id: 0, ends: Arc::new(ends), status: None, refusals: Refusals::default() };
        let broker = Broker::new(
            self.profile,
            self.shared,
            self.confinement.namespaces.clone(),
            confined.refusals.clone(),
        )?;

        // The broker starts first, so that it is ready for the shell's first call.
        let (hand_over, take_over) = mpsc::channel::<Child>();
        let ends = confined.ends.clone();
        thread::Builder::new().name("sandbox".to_owned()).spawn(move || {
            if let Err(error) = broker.serve(&receiver) {
                tracing::debug!(%error, "the sandbox does not serve a command");
            }
            // Closing this pipe has the keeper kill what is left, should the broker have given up.
            drop(ends);
            take_over.recv().map(|mut keeper| keeper.wait())
        })?;
        // The thread ends only after it has been handed the keeper.
        hand_over.send(command.spawn()?).ok();
        // It holds the writing ends of pipes, which would keep the pipes from ending.
        drop(command);
        confined.id = confined.read_number()?.cast_unsigned();
        Ok(confined)
    }
}

/// A command that runs in the sandbox.
pub(crate) struct Confined {
    id: u32,
    /// The keeper says here which process the shell is, and then how it has ended.
    ends: Arc<PipeReader>,
    status: Option<ExitStatus>,
    refusals: Refusals,
}

impl Confined {
    /// The number of the shell's process.
    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    /// How the shell has ended, if it does so within `patience`.
    pub(crate) fn wait_for(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        let milliseconds = u8::try_from(patience.as_millis()).unwrap_or(u8::MAX);
        if self.status.is_none() && platform::wait_until_readable(self.ends.as_fd(), milliseconds) {
            self.wait()?;
        }
        Ok(self.status)
    }

    /// Waits for the shell to end. What it has left running goes on.
    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        let status = ExitStatus::from_raw(self.read_number()?);
        Ok(*self.status.insert(status))
    }

    fn read_number(&self) -> io::Result<i32> {
        let mut bytes = [0; size_of::<i32>()];
        self.ends.as_ref().read_exact(&mut bytes)?;
        Ok(i32::from_ne_bytes(bytes))
    }

    /// What the sandbox has stopped so far, given how the command has fared.
    pub(crate) fn blocked(&self, has_failed: bool, output: &str) -> Vec<Blocked> {
        let complains = ["ermission denied", "EACCES"].iter().any(|words| output.contains(words));
        self.refusals.list(has_failed || complains)
    }
}
