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
mod entry;
mod filter;
mod keeper;
mod listener;
mod moving;
mod namespaces;
mod naming;
mod opening;
mod request;
mod resolve;
mod signals;
mod sockets;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_state::event::Blocked;
use praisonai_state::report::SandboxLevel;

use self::broker::{Broker, Refusals};
use self::entry::Entry;
use self::keeper::ShellEnd;
use self::namespaces::{Mounts, Namespaces};
use super::Profile;
use crate::platform;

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
    /// Joining namespaces is much quicker than making them, so they are kept.
    namespaces: Mutex<Vec<(Mounts, Arc<Namespaces>)>>,
}

/// A sandbox that is ready for its command.
pub(crate) struct Launch {
    shared: Arc<Shared>,
    profile: Arc<Profile>,
    namespaces: Option<Arc<Namespaces>>,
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
        let mut namespaces = None;
        if level == SandboxLevel::Namespaces {
            namespaces = Some(self.namespaces_for(&profile)?);
        }
        Ok(Launch { shared: self.0.clone(), profile, namespaces, cwd: cwd.to_owned() })
    }

    fn namespaces_for(&self, profile: &Profile) -> io::Result<Arc<Namespaces>> {
        let mounts = Mounts::of(profile);
        let mut made = self.0.namespaces.lock();
        if let Some((_, namespaces)) = made.iter().find(|(other, _)| *other == mounts) {
            return Ok(namespaces.clone());
        }
        let namespaces = Arc::new(Namespaces::new(&mounts)?);
        made.push((mounts, namespaces.clone()));
        Ok(namespaces)
    }
}

impl Launch {
    /// The program to start, and its first arguments, so that `shell` runs in the sandbox.
    pub(crate) fn command_line(&self, shell: &Path) -> (PathBuf, Vec<OsString>) {
        (shell.to_owned(), Vec::new())
    }

    /// Starts a command that was made from the [`command_line`](Self::command_line). Whatever else its
    /// child must do before the shell starts is added by `prepare`.
    pub(crate) fn spawn(
        self,
        mut command: Command,
        prepare: impl FnOnce(&mut Command) -> io::Result<()>,
    ) -> io::Result<Confined> {
        let (entry, receiver, ends) =
            Entry::new(&self.profile, self.namespaces.clone(), &self.cwd)?;
        entry.arrange(&mut command);
        prepare(&mut command)?;
        let process = command.spawn()?;
        // It holds the writing ends of pipes, which would keep the pipes from ending.
        drop(command);

        self.shared.keepers.lock().insert(process.id().cast_signed());
        let mut confined = Confined {
            id: process.id(),
            keeper: Some(Keeper { process, ends }),
            status: None,
            refusals: Refusals::default(),
            shared: self.shared.clone(),
        };
        let (shell, listener) = entry::receive_listener(&receiver)?;
        confined.id = shell;
        Broker::start(
            listener,
            self.profile,
            self.shared,
            self.namespaces,
            confined.refusals.clone(),
        )?;
        Ok(confined)
    }
}

/// A command that runs in the sandbox.
pub(crate) struct Confined {
    id: u32,
    /// It is `None` once it has ended.
    keeper: Option<Keeper>,
    status: Option<ExitStatus>,
    refusals: Refusals,
    shared: Arc<Shared>,
}

/// The engine's hold on a command's [`keeper`].
struct Keeper {
    process: Child,
    /// The keeper says here how the shell has ended. If this is closed, it kills what is left.
    ends: PipeReader,
}

impl Confined {
    /// The number of the shell's process.
    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    /// How the shell has ended, if it does so within `patience`.
    pub(crate) fn wait_for(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        let milliseconds = u8::try_from(patience.as_millis()).unwrap_or(u8::MAX);
        if let (None, Some(keeper)) = (self.status, &self.keeper)
            && platform::wait_until_readable(keeper.ends.as_fd(), milliseconds)
        {
            self.wait()?;
        }
        Ok(self.status)
    }

    /// Waits for the shell to end. What it has left running goes on.
    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        if let (None, Some(keeper)) = (self.status, &mut self.keeper) {
            let mut message = [0; ShellEnd::BYTES];
            keeper.ends.read_exact(&mut message)?;
            let end = ShellEnd::from_bytes(message);
            self.status = Some(ExitStatus::from_raw(end.status));
            if let Some(keeper) = self.keeper.take_if(|_| end.was_last) {
                keeper.finish(&self.shared);
            }
        }
        self.status.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    /// What the sandbox has stopped so far, given whether the command has failed.
    pub(crate) fn blocked(&self, has_failed: bool, _output: &str) -> Vec<Blocked> {
        self.refusals.list(has_failed)
    }
}

impl Keeper {
    fn finish(mut self, shared: &Shared) {
        // An error means that it is gone already.
        self.process.wait().ok();
        shared.keepers.lock().remove(&self.process.id().cast_signed());
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        if let Some(keeper) = self.keeper.take() {
            let shared = self.shared.clone();
            thread::spawn(move || keeper.finish(&shared));
        }
    }
}
