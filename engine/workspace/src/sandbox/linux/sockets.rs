//! Decides on a command's sockets.
//!
//! A local service such as Docker, tmux or the session's bus does what it is asked, outside the
//! sandbox. So a command reaches only the local sockets that sandboxed commands have made.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::libc;
use praisonai_state::event::Restriction;
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::broker::Broker;
use super::caller::Caller;
use super::listener::Reply;
use super::request::GivenPath;
use super::resolve::link_to;
use crate::sandbox::changing::Change;

/// The services that say who a user is, or write to the system's log.
const HARMLESS_SERVICES: &[&str] =
    &["/run/systemd/userdb", "/run/systemd/journal", "/var/lib/sss/pipes/nss", "/dev/log"];
/// The services that look up hosts, which is a use of the network.
const NAME_SERVICES: &[&str] =
    &["/run/nscd", "/var/run/nscd", "/run/systemd/resolve", "/run/avahi-daemon"];

/// Where a socket's address leads.
enum Address<'a> {
    File(&'a OsStr),
    /// A local name that is in no folder. It starts with a zero byte.
    Abstract(&'a OsStr),
    Internet {
        is_loopback: bool,
    },
    Other,
}

impl<'a> Address<'a> {
    fn parse(address: &'a [u8]) -> Self {
        let Some((family, rest)) = address.split_first_chunk() else { return Self::Other };
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNIX, []) => Self::Other,
            (libc::AF_UNIX, [0, ..]) => Self::Abstract(OsStr::from_bytes(rest)),
            (libc::AF_UNIX, _) => {
                Self::File(OsStr::from_bytes(rest.split(|byte| *byte == 0).next().unwrap_or(rest)))
            }
            // The port comes first, and in version 6 four more bytes before the address.
            (libc::AF_INET, _) => Self::Internet { is_loopback: rest.get(2) == Some(&127) },
            (libc::AF_INET6, _) => {
                let loopback = std::net::Ipv6Addr::LOCALHOST.octets();
                Self::Internet { is_loopback: rest.get(6..22) == Some(&loopback) }
            }
            _ => Self::Other,
        }
    }
}

impl Broker {
    /// Only a command without the network is asked about its new sockets.
    pub(super) fn socket(&self, family: i32) -> Result<Reply, Errno> {
        let has_loopback =
            self.namespaces.as_ref().is_some_and(|namespaces| namespaces.has_own_network());
        match family {
            libc::AF_UNIX | libc::AF_NETLINK => Ok(Reply::Proceed),
            libc::AF_INET | libc::AF_INET6 if has_loopback => Ok(Reply::Proceed),
            _ => {
                self.refusals.add(Restriction::Network, String::new(), true);
                Err(Errno::ACCESS)
            }
        }
    }

    /// The caller binds the socket itself, since it must learn its own address back. Landlock limits
    /// where it can do so.
    pub(super) fn bind(&self, caller: Caller, address: &[u8]) -> Result<Reply, Errno> {
        let address = match Address::parse(address) {
            Address::File(path) => {
                let target = self.resolve(caller, &given(path, false))?;
                if target.found.is_some() {
                    return Err(Errno::ADDRINUSE);
                }
                self.permit(&target.path, Change::Place)?;
                target.path
            }
            Address::Abstract(name) if !is_taken(caller, name) => name.into(),
            _ => return Ok(Reply::Proceed),
        };
        self.shared.sockets.lock().insert(address);
        Ok(Reply::Proceed)
    }

    pub(super) fn connect(
        &self,
        caller: Caller,
        socket: i32,
        mut address: Vec<u8>,
    ) -> Result<Reply, Errno> {
        let mut handle = None;
        match Address::parse(&address) {
            Address::File(path) => {
                let target = self.resolve(caller, &given(path, true))?;
                let found = target.found.ok_or(Errno::NOENT)?;
                self.permit_service(&target.path)?;
                address.truncate(size_of::<libc::sa_family_t>());
                address.extend(link_to(&found.handle).as_os_str().as_bytes());
                handle = Some(found.handle);
            }
            Address::Abstract(name) => {
                if !self.shared.sockets.lock().contains(Path::new(name)) {
                    return Err(self.refuse(Restriction::Socket, &shown_abstract(name)));
                }
            }
            Address::Internet { is_loopback } if !self.profile.network => {
                self.refusals.add(Restriction::Network, String::new(), !is_loopback);
            }
            Address::Internet { .. } | Address::Other => {}
        }
        let socket = match duplicate(caller, socket) {
            Ok(socket) => socket,
            // Docker's own filter keeps the engine from taking the socket.
            Err(Errno::PERM | Errno::NOSYS) => return Ok(Reply::Proceed),
            Err(error) => return Err(error),
        };
        Ok(Reply::Later(Box::new(move || {
            connect(&socket, &address)?;
            drop(handle);
            Ok(Reply::Done)
        })))
    }

    fn permit_service(&self, path: &Path) -> Result<(), Errno> {
        let is_among = |services: &[&str]| services.iter().any(|service| path.starts_with(service));
        if is_among(NAME_SERVICES) {
            // The C library tries these first, and does without.
            return if self.profile.network { Ok(()) } else { Err(Errno::ACCESS) };
        }
        let is_own = self.shared.sockets.lock().contains(path);
        if is_own || is_among(HARMLESS_SERVICES) || self.profile.is_granted(path) {
            return Ok(());
        }
        Err(self.refuse(Restriction::Socket, path))
    }
}

fn given(path: &OsStr, follows: bool) -> GivenPath {
    GivenPath { base: libc::AT_FDCWD, path: Some(path.to_owned()), follows }
}

/// An abstract name as the system lists it, with `@` for each zero byte.
fn shown_abstract(name: &OsStr) -> PathBuf {
    name.to_string_lossy().replace('\0', "@").into()
}

/// Whether some socket has this abstract name already.
fn is_taken(caller: Caller, name: &OsStr) -> bool {
    let Ok(sockets) = caller.read_proc("net/unix") else { return true };
    let line_end = format!(" {}\n", shown_abstract(name).display());
    sockets.contains(&line_end)
}

/// The caller's socket itself, so that what the engine does to it holds for the caller.
fn duplicate(caller: Caller, socket: i32) -> Result<OwnedFd, Errno> {
    let process = Pid::from_raw(caller.process()?).ok_or(Errno::SRCH)?;
    pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, socket, PidfdGetfdFlags::empty())
}

#[expect(unsafe_code, reason = "the address is of any family, and is passed on as it is")]
fn connect(socket: &OwnedFd, address: &[u8]) -> Result<(), Errno> {
    // SAFETY: the kernel only reads the address, and no more of it than its length.
    let result =
        unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) };
    if result < 0 { Err(Errno::from_raw_os_error(nix::Error::last_raw())) } else { Ok(()) }
}
