//! What a child does between its fork and the start of the shell.
//!
//! The engine has other threads, so nothing here may allocate or take a lock. All that is needed is
//! made beforehand, in [`Entry::new`].

use std::ffi::CString;
use std::io::{self, IoSlice, IoSliceMut, PipeReader, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use nix::errno::Errno;
use nix::libc;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process;
use rustix::thread::{self, CapabilitySet};

use super::confinement::Confinement;
use super::keeper;
use super::program::Program;
use crate::platform;

/// All that a child needs to enter the sandbox.
pub(super) struct Entry {
    confinement: Arc<Confinement>,
    cwd: CString,
    /// The keeper's number and the filter's listener are sent to the engine through this.
    sender: UnixStream,
    ends: PipeWriter,
}

impl Entry {
    /// Also gives the engine's ends of the socket for the listener, and of the keeper's pipe.
    pub(super) fn new(
        confinement: Arc<Confinement>,
        cwd: &Path,
    ) -> io::Result<(Self, UnixStream, PipeReader)> {
        let (sender, receiver) = UnixStream::pair()?;
        let (reader, ends) = io::pipe()?;
        let entry =
            Self { confinement, cwd: CString::new(cwd.as_os_str().as_bytes())?, sender, ends };
        Ok((entry, receiver, reader))
    }

    /// Makes the command's child a keeper, which starts the program in the sandbox. That leads a
    /// session, and announces itself to `watcher`.
    #[expect(unsafe_code, reason = "only pre_exec runs in the child before its program")]
    pub(super) fn arrange(self, command: &mut Command, watcher: Option<OwnedFd>) -> io::Result<()> {
        let mut program = Program::of(command)?;
        let enter = move || {
            process::set_child_subreaper(Some(process::getpid()))?;
            let shell = program.start(&|| {
                platform::begin_session(watcher.as_ref())?;
                self.confine()
            })?;
            keeper::keep(shell, &self.ends)
        };
        // SAFETY: the closure makes only system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(enter);
        }
        Ok(())
    }

    #[expect(unsafe_code, reason = "the landlock crate's own call may allocate")]
    fn confine(&self) -> io::Result<()> {
        let Confinement { namespaces, ruleset, filter, .. } = &*self.confinement;
        if let Some(namespaces) = namespaces {
            namespaces.join()?;
            process::chdir(self.cwd.as_c_str())?;
        }
        drop_capabilities()?;
        thread::set_no_new_privs(true)?;
        // SAFETY: the call takes a descriptor that is open, and no pointer.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)
        })?;
        let listener = filter.install()?;

        let descriptors = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let number = nix::unistd::getppid().as_raw().to_ne_bytes();
        sendmsg(&self.sender, &[IoSlice::new(&number)], &mut control, SendFlags::empty())?;
        Ok(())
    }
}

/// Takes the keeper's number and the listener that the child has sent.
pub(super) fn receive_listener(receiver: &UnixStream) -> io::Result<(i32, OwnedFd)> {
    let mut number = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(receiver, &mut [IoSliceMut::new(&mut number)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    if let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next()
        && let Some(listener) = descriptors.next()
    {
        return Ok((i32::from_ne_bytes(number), listener));
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

/// Leaves the calling thread, if it is root's, only the powers that ordinary work on files needs.
pub(super) fn drop_capabilities() -> io::Result<()> {
    let kept = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::NET_BIND_SERVICE;
    let mut sets = thread::capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    Ok(thread::set_capabilities(None, sets)?)
}
