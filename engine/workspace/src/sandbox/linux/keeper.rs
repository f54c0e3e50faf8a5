//! The process that stays above a command's shell, until all that the command has started has ended.
//!
//! Orphans fall to it, and so remain the engine's descendants. That is how they are known, and what
//! most systems demand before the engine may read the arguments of their calls. When the engine ends,
//! however it does, they could open no file any more, so the keeper kills them.
//!
//! It is a fork of the engine, which has other threads, so nothing here may allocate or take a lock.

use std::io::{PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd};

use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::SignalFd;
use nix::unistd::{Pid, setsid};
use rustix::fs::{Mode, OFlags};
use rustix::process::{WaitOptions, wait};

/// Says on `ends` which process the shell is, and later how it has ended, as `wait` gives it. The
/// engine holds that pipe open for as long as it lives.
#[expect(unsafe_code, reason = "std cannot close all files, or exit without running handlers")]
pub(super) fn keep(shell: Pid, mut ends: &PipeWriter) -> ! {
    // Neither the terminal's keys nor the engine's handlers are meant for it.
    SigSet::all().thread_block().ok();
    // If the engine is gone, the watch below says so.
    ends.write_all(&shell.as_raw().to_ne_bytes()).ok();
    setsid().ok();
    let kept = ends.as_raw_fd();
    // SAFETY: nothing in this process uses any other descriptor again.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, kept - 1, 0);
        libc::syscall(libc::SYS_close_range, kept + 1, libc::c_uint::MAX, 0);
    }
    // However the watch ends, nothing may be left without a keeper.
    watch(shell, ends).ok();
    while wait(WaitOptions::NOHANG).is_ok()
        && kill_children().is_ok()
        && wait(WaitOptions::empty()).is_ok()
    {}
    // SAFETY: it ends the process at once, without touching the engine's state.
    unsafe { libc::_exit(0) }
}

/// Returns when the last child or the engine has ended.
fn watch(shell: Pid, mut ends: &PipeWriter) -> nix::Result<()> {
    let endings = SignalFd::new(&SigSet::from(Signal::SIGCHLD))?;
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((ended, status))) => {
                if ended.as_raw_pid() == shell.as_raw() {
                    // If the engine is gone, the poll below says so.
                    ends.write_all(&status.as_raw().to_ne_bytes()).ok();
                }
                continue;
            }
            Ok(None) => {}
            Err(_) => return Ok(()),
        }
        let mut events = [
            PollFd::new(endings.as_fd(), PollFlags::POLLIN),
            PollFd::new(ends.as_fd(), PollFlags::empty()),
        ];
        poll(&mut events, PollTimeout::NONE)?;
        if events[1].any() != Some(false) {
            return Ok(());
        }
        endings.read_signal()?;
    }
}

/// Their own children then fall to the keeper, and are killed in the next round.
fn kill_children() -> rustix::io::Result<()> {
    let list = rustix::fs::open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty())?;
    let mut bytes = [0; 4096];
    let length = rustix::io::read(list, &mut bytes)?;
    let list = str::from_utf8(&bytes[..length]).unwrap_or_default();
    // Each number is followed by a space, unless the list was cut inside it.
    for child in list.split_inclusive(' ').filter_map(|word| word.strip_suffix(' ')?.parse().ok()) {
        kill(Pid::from_raw(child), Signal::SIGKILL).ok();
    }
    Ok(())
}
