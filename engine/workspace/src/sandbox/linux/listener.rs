//! The kernel's channel between a command's held calls and the broker.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use nix::libc::{self, Ioctl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rustix::io::Errno;
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// Has the broker woken on the caller's own core, which makes a held call several times quicker.
const WAKE_ON_SAME_CORE: usize = 1;

pub(super) struct Listener(OwnedFd);

/// A call that waits for its answer.
#[derive(Clone, Copy)]
pub(super) struct HeldCall {
    id: u64,
    /// The thread that made it.
    pub(super) thread: i32,
    pub(super) number: libc::c_long,
    pub(super) arguments: [u64; 6],
}

/// How a held call succeeds.
pub(super) enum Reply {
    /// The broker has made the call.
    Done,
    /// The caller gets this as a descriptor of its own.
    File { file: OwnedFd, close_on_exec: bool },
    /// The caller makes the call itself. What it points to may have changed since it was checked.
    Proceed,
    /// The call can take long, so another thread makes it.
    Later(Box<dyn FnOnce() -> Result<Reply, Errno> + Send>),
}

impl Listener {
    pub(super) fn new(descriptor: OwnedFd) -> Self {
        let listener = Self(descriptor);
        let flags = std::ptr::without_provenance_mut::<u8>(WAKE_ON_SAME_CORE);
        // Linux before 6.6 is only slower.
        listener.control(libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, flags).ok();
        listener
    }

    /// Waits for the next call. There is none once every process of the command has ended.
    pub(super) fn next(&self) -> Option<HeldCall> {
        loop {
            let mut ready = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
            match poll(&mut ready, PollTimeout::NONE) {
                Ok(_) if ready[0].revents()?.contains(PollFlags::POLLIN) => {}
                Err(nix::Error::EINTR) => continue,
                _ => return None,
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut held = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // It fails when the caller has been killed meanwhile.
            if self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut held).is_ok() {
                return Some(HeldCall {
                    id: held.id,
                    thread: held.pid.cast_signed(),
                    number: held.data.nr.into(),
                    arguments: held.data.args,
                });
            }
        }
    }

    /// Whether the caller still waits, and so whether its number still means the same thread.
    pub(super) fn is_waiting(&self, call: &HeldCall) -> bool {
        let mut id = call.id;
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw mut id).is_ok()
    }

    pub(super) fn answer(&self, call: &HeldCall, reply: Result<Reply, Errno>) {
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match reply {
            Ok(Reply::Done) => {}
            Ok(Reply::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Reply::Later(work)) => return self.answer(call, work()),
            // A program cannot be run while anyone has it open for writing, so the broker's own
            // descriptor is closed here, before the caller goes on.
            Ok(Reply::File { file, close_on_exec }) => {
                let mut addition = libc::seccomp_notif_addfd {
                    id: call.id,
                    flags: 0,
                    srcfd: file.as_raw_fd().cast_unsigned(),
                    newfd: 0,
                    newfd_flags: if close_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
                };
                let add = || self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw mut addition);
                match on_one_core(call.thread, add) {
                    Ok(descriptor) => response.val = descriptor.into(),
                    Err(error) => response.error = -error.raw_os_error(),
                }
            }
            Err(error) => response.error = -error.raw_os_error(),
        }
        // It fails when the caller has been killed meanwhile.
        self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response).ok();
    }

    #[expect(unsafe_code, reason = "no library wraps these requests")]
    fn control<T>(&self, request: Ioctl, argument: *mut T) -> Result<i32, Errno> {
        // SAFETY: each caller in this file passes what its request takes, and it outlives the call.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, argument) } {
            ..0 => Err(Errno::from_raw_os_error(nix::Error::last_raw())),
            result => Ok(result),
        }
    }
}

/// Keeps this thread and a waiting caller on this core during `exchange`. To add a descriptor, each
/// wakes the other, and the kernel would wake both on another core, which costs more than all the rest.
fn on_one_core<T>(caller: i32, exchange: impl FnOnce() -> T) -> T {
    let mut here = CpuSet::new();
    here.set(sched_getcpu());
    let threads = [None, Pid::from_raw(caller)];
    // Where a thread cannot be moved, it is only slower.
    let usual_cores = threads.map(|thread| {
        let cores = sched_getaffinity(thread).ok()?;
        sched_setaffinity(thread, &here).ok()?;
        Some(cores)
    });
    let result = exchange();
    for (thread, cores) in threads.into_iter().zip(usual_cores) {
        if let Some(cores) = cores {
            sched_setaffinity(thread, &cores).ok();
        }
    }
    result
}
