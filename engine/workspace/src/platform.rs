//! The calls that the standard library lacks, that differ between systems, or that need `unsafe`.

use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, fchown};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{self, Pid};

/// A process together with the children that it starts. It is displayed as its number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProcessGroup(Pid);

impl ProcessGroup {
    /// The group of a child that was [detached](detach).
    pub(crate) fn led_by(child: &Child) -> Self {
        Self::of(child.id())
    }

    /// The group whose leader has this number.
    pub(crate) fn of(leader: u32) -> Self {
        Self(Pid::from_raw(leader.cast_signed()))
    }

    /// The process that the group, and its session, are named for.
    pub(crate) fn leader(self) -> Pid {
        self.0
    }

    /// Asks every process in the group to stop.
    pub(crate) fn terminate(self) {
        self.signal(Signal::SIGTERM);
    }

    /// Does to the group what Ctrl-C would.
    pub(crate) fn interrupt(self) {
        self.signal(Signal::SIGINT);
    }

    /// Stops every process in the group at once.
    pub(crate) fn kill(self) {
        self.signal(Signal::SIGKILL);
    }

    fn signal(self, signal: Signal) {
        // It fails when the group is already empty, which is the aim.
        killpg(self.0, signal).ok();
    }

    pub(crate) fn is_empty(self) -> bool {
        killpg(self.0, None).is_err()
    }
}

impl fmt::Display for ProcessGroup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Makes the command lead a session of its own. It then has no terminal but one that it is given as
/// its input, and it can be stopped together with its children. Just before it starts, it writes
/// `+PID` and a newline to `watcher`.
#[expect(unsafe_code, reason = "only pre_exec runs in the child before its program")]
pub(crate) fn detach(command: &mut Command, watcher: Option<OwnedFd>) {
    // SAFETY: `begin_session` makes only system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || begin_session(watcher.as_ref()));
    }
}

/// What a [detached](detach) command does before it starts.
#[expect(unsafe_code, reason = "std cannot take a controlling terminal")]
pub(crate) fn begin_session(watcher: Option<&OwnedFd>) -> io::Result<()> {
    let leader = unistd::setsid()?;
    // SAFETY: the call takes no pointer. It fails, and does nothing, unless the input is a free terminal.
    unsafe { nix::libc::ioctl(0, nix::libc::TIOCSCTTY as _, 0) };
    if let Some(watcher) = watcher {
        let mut line = io::Cursor::new([0; 16]);
        writeln!(line, "+{leader}")?;
        unistd::write(watcher, &line.get_ref()[..line.position() as usize])?;
    }
    Ok(())
}

/// Every program of this name on a `PATH`, in order. Relative folders are left out, so that a project
/// cannot supply the program.
pub(crate) fn programs_on(search_path: &OsStr, name: &str) -> impl Iterator<Item = PathBuf> {
    let folders = std::env::split_paths(search_path).filter(|folder| folder.is_absolute());
    folders.map(move |folder| folder.join(name)).filter(|file| file.is_file())
}

/// The signal that ended a process, if one did.
pub(crate) fn fatal_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// How a child has ended, if it does so within `patience`.
pub(crate) fn wait_for(child: &mut Child, patience: Duration) -> io::Result<Option<ExitStatus>> {
    let began = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || began.elapsed() >= patience {
            return Ok(status);
        }
        // A child is most often asked about just as it ends.
        std::thread::sleep(began.elapsed());
    }
}

/// Waits until a read from the pipe would not block, and returns `false` if the time runs out.
pub(crate) fn wait_until_readable(pipe: BorrowedFd<'_>, milliseconds: u8) -> bool {
    poll(&mut [PollFd::new(pipe, PollFlags::POLLIN)], milliseconds) == Ok(1)
}

/// Every process, or `None` on a system without `/proc`.
pub(crate) fn processes() -> Option<impl Iterator<Item = Pid>> {
    let entries = fs::read_dir("/proc").ok()?.flatten();
    Some(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw))
}

/// Kills every process whose environment holds this `NAME=value`. It finds none without `/proc`.
pub(crate) fn kill_marked(mark: &str) {
    for process in processes().into_iter().flatten() {
        // The environment of another user's process cannot be read, and it is not one of ours.
        let Ok(environment) = fs::read(format!("/proc/{process}/environ")) else { continue };
        if environment.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes()) {
            // It may have ended by itself meanwhile.
            kill(process, Signal::SIGKILL).ok();
        }
    }
}

/// Gives a file the owner and group of another. Only root may give a file away, so for anyone else
/// it stays theirs, as it would in an editor.
pub(crate) fn copy_owner(from: &Metadata, to: &File) {
    if let Err(error) = fchown(to, Some(from.uid()), Some(from.gid())) {
        tracing::debug!(%error, "a rewritten file does not keep its owner");
    }
}

/// Copies those extended attributes that the user may read and set.
pub(crate) fn copy_extended_attributes(from: &Path, to: &Path) {
    let Ok(names) = xattr::list(from) else { return };
    for name in names {
        if let Ok(Some(value)) = xattr::get(from, &name)
            && let Err(error) = xattr::set(to, &name, &value)
        {
            tracing::debug!(path = ?from, ?name, %error, "a rewritten file loses an attribute");
        }
    }
}
