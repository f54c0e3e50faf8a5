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

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use nix::errno::Errno;
use nix::libc;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process;
use rustix::thread::{self, CapabilitySet};

use super::filter::Filter;
use super::keeper;
use super::namespaces::Namespaces;
use super::program::Program;
use crate::platform;
use crate::sandbox::Profile;

/// All that a child needs to enter the sandbox.
pub(super) struct Entry {
    namespaces: Option<Arc<Namespaces>>,
    cwd: CString,
    ruleset: OwnedFd,
    filter: Filter,
    /// The keeper's number and the filter's listener are sent to the engine through this.
    sender: UnixStream,
    ends: PipeWriter,
}

impl Entry {
    /// Also gives the engine's ends of the socket for the listener, and of the keeper's pipe.
    pub(super) fn new(
        profile: &Profile,
        namespaces: Option<Arc<Namespaces>>,
        cwd: &Path,
    ) -> io::Result<(Self, UnixStream, PipeReader)> {
        let (sender, receiver) = UnixStream::pair()?;
        let (reader, ends) = io::pipe()?;
        let ruleset: Option<OwnedFd> = ruleset(profile).map_err(io::Error::other)?.into();
        let entry = Self {
            namespaces,
            cwd: CString::new(cwd.as_os_str().as_bytes())?,
            ruleset: ruleset.ok_or(io::ErrorKind::Unsupported)?,
            filter: Filter::new(profile.network),
            sender,
            ends,
        };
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
        if let Some(namespaces) = &self.namespaces {
            namespaces.join()?;
            process::chdir(self.cwd.as_c_str())?;
        }
        drop_capabilities()?;
        thread::set_no_new_privs(true)?;
        // SAFETY: the call takes a descriptor that is open, and no pointer.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0)
        })?;
        let listener = self.filter.install()?;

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

/// Refuses every write, so that a call which the filter does not know fails. It also keeps the
/// command from tracing any process outside. The two things that the broker cannot do for a command
/// are left to it: making a socket, and taking the other end of a terminal that it has opened.
fn ruleset(profile: &Profile) -> Result<RulesetCreated, RulesetError> {
    let places = &profile.places;
    let for_sockets =
        std::iter::once(&places.root).chain(&places.temporary).chain(&places.also_writable);
    let for_sockets = for_sockets.filter(|path| !profile.read_only && path.is_dir());
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .create()?
        .add_rules(path_beneath_rules(for_sockets, AccessFs::MakeSock))?
        .add_rules(path_beneath_rules(["/dev/pts"], AccessFs::WriteFile))
}
