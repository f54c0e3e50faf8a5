//! Reads a held call's arguments. The many calls that do the same thing become one request.

use std::ffi::OsString;

use nix::libc::{self, AT_FDCWD, c_long};
use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::caller::Caller;
use super::listener::HeldCall;

/// It has this number on every kind of machine.
const SYS_FCHMODAT2: c_long = 452;
/// `libc` names it only where a newer call has not replaced it, though 64-bit Arm has both.
const SYS_RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// The calls that wait for the broker whatever their arguments are.
pub(super) const ALWAYS_ASKED: &[c_long] = &[
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    SYS_RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_unlinkat,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_bind,
    libc::SYS_connect,
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// The same, of the older calls that only x86 has.
#[cfg(target_arch = "x86_64")]
pub(super) const OLDER_ASKED: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_rename,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
pub(super) const OLDER_ASKED: &[c_long] = &[];

/// A path as the caller gave it.
pub(super) struct GivenPath {
    /// The caller's descriptor of the folder that a relative path starts from.
    pub(super) base: i32,
    /// `None` stands for what `base` itself is open on.
    pub(super) path: Option<OsString>,
    /// Whether a link at its end is followed.
    pub(super) follows: bool,
}

pub(super) enum Request {
    Open {
        path: GivenPath,
        flags: OFlags,
        mode: Mode,
    },
    Make {
        path: GivenPath,
        entry: NewEntry,
    },
    Remove {
        path: GivenPath,
        flags: AtFlags,
    },
    Rename {
        from: GivenPath,
        to: GivenPath,
        flags: RenameFlags,
    },
    Link {
        from: GivenPath,
        to: GivenPath,
    },
    Set {
        path: GivenPath,
        attribute: Attribute,
    },
    Socket {
        family: i32,
    },
    Bind {
        address: Vec<u8>,
    },
    Connect {
        socket: i32,
        address: Vec<u8>,
    },
    /// It reaches a process, or if `target` is negative, a group.
    Signal {
        target: i32,
    },
    /// It reaches nobody.
    Harmless,
}

pub(super) enum NewEntry {
    Folder(Mode),
    /// A pipe or the like. The mode holds the kind too.
    Node(u32),
    Link(OsString),
}

pub(super) enum Attribute {
    Length(u64),
    Mode(Mode),
    Owner { user: u32, group: u32 },
    Times(Timestamps),
}

impl Request {
    pub(super) fn read(call: &HeldCall) -> Result<Self, Errno> {
        let arguments = Arguments { caller: Caller(call.thread), values: call.arguments };
        #[cfg(target_arch = "x86_64")]
        if let Some(request) = arguments.read_older(call.number)? {
            return Ok(request);
        }
        arguments.read(call.number)
    }
}

struct Arguments {
    caller: Caller,
    values: [u64; 6],
}

impl Arguments {
    fn read(&self, number: c_long) -> Result<Request, Errno> {
        let set = |path, attribute| Request::Set { path, attribute };
        Ok(match number {
            libc::SYS_openat => open(self.at(0)?, self.int(2), self.mode(3)),
            libc::SYS_mkdirat => {
                Request::Make { path: self.at(0)?, entry: NewEntry::Folder(self.mode(2)) }
            }
            libc::SYS_mknodat => {
                Request::Make { path: self.at(0)?, entry: NewEntry::Node(self.values[2] as u32) }
            }
            libc::SYS_symlinkat => {
                Request::Make { path: self.at(1)?, entry: NewEntry::Link(self.text(0)?) }
            }
            libc::SYS_unlinkat => Request::Remove { path: self.at(0)?, flags: self.flags(2) },
            SYS_RENAMEAT => {
                Request::Rename { from: self.at(0)?, to: self.at(2)?, flags: RenameFlags::empty() }
            }
            libc::SYS_renameat2 => {
                let flags = RenameFlags::from_bits_retain(self.values[4] as u32);
                Request::Rename { from: self.at(0)?, to: self.at(2)?, flags }
            }
            libc::SYS_linkat => {
                let follows = self.flags(4).contains(AtFlags::SYMLINK_FOLLOW);
                let from = GivenPath { follows, ..self.at_with(0, self.flags(4))? };
                Request::Link { from, to: self.at(2)? }
            }
            libc::SYS_truncate => set(self.followed(0)?, Attribute::Length(self.values[1])),
            libc::SYS_fchmod => set(self.descriptor(0), Attribute::Mode(self.mode(1))),
            libc::SYS_fchmodat => {
                set(self.at_with(0, AtFlags::empty())?, Attribute::Mode(self.mode(2)))
            }
            SYS_FCHMODAT2 => set(self.at_with(0, self.flags(3))?, Attribute::Mode(self.mode(2))),
            libc::SYS_fchown => set(self.descriptor(0), self.owner(1)),
            libc::SYS_fchownat => set(self.at_with(0, self.flags(4))?, self.owner(2)),
            libc::SYS_utimensat => {
                set(self.at_or_descriptor(self.flags(3))?, self.times(2, Some(1))?)
            }
            libc::SYS_socket => Request::Socket { family: self.int(0) },
            libc::SYS_bind => Request::Bind { address: self.address()? },
            libc::SYS_connect => Request::Connect { socket: self.int(0), address: self.address()? },
            // Signal 0 only asks whether the process exists, and a null pointer only reads a limit.
            libc::SYS_kill if self.int(1) == 0 => Request::Harmless,
            libc::SYS_prlimit64 if self.values[2] == 0 => Request::Harmless,
            libc::SYS_kill
            | libc::SYS_tkill
            | libc::SYS_tgkill
            | libc::SYS_rt_sigqueueinfo
            | libc::SYS_rt_tgsigqueueinfo
            | libc::SYS_prlimit64 => Request::Signal { target: self.int(0) },
            libc::SYS_fcntl => Request::Signal { target: self.int(2) },
            _ => return Err(Errno::NOSYS),
        })
    }

    #[cfg(target_arch = "x86_64")]
    fn read_older(&self, number: c_long) -> Result<Option<Request>, Errno> {
        const MICROSECOND: i64 = 1000;
        let set = |path, attribute| Request::Set { path, attribute };
        let creates = libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC;
        Ok(Some(match number {
            libc::SYS_open => open(self.path(0)?, self.int(1), self.mode(2)),
            libc::SYS_creat => open(self.path(0)?, creates, self.mode(1)),
            libc::SYS_mkdir => {
                Request::Make { path: self.path(0)?, entry: NewEntry::Folder(self.mode(1)) }
            }
            libc::SYS_mknod => {
                Request::Make { path: self.path(0)?, entry: NewEntry::Node(self.values[1] as u32) }
            }
            libc::SYS_symlink => {
                Request::Make { path: self.path(1)?, entry: NewEntry::Link(self.text(0)?) }
            }
            libc::SYS_unlink => Request::Remove { path: self.path(0)?, flags: AtFlags::empty() },
            libc::SYS_rmdir => Request::Remove { path: self.path(0)?, flags: AtFlags::REMOVEDIR },
            libc::SYS_rename => Request::Rename {
                from: self.path(0)?,
                to: self.path(1)?,
                flags: RenameFlags::empty(),
            },
            libc::SYS_link => Request::Link { from: self.path(0)?, to: self.path(1)? },
            libc::SYS_chmod => set(self.followed(0)?, Attribute::Mode(self.mode(1))),
            libc::SYS_chown => set(self.followed(0)?, self.owner(1)),
            libc::SYS_lchown => set(self.path(0)?, self.owner(1)),
            libc::SYS_utime => set(self.followed(0)?, self.times(1, None)?),
            libc::SYS_utimes => set(self.followed(0)?, self.times(1, Some(MICROSECOND))?),
            libc::SYS_futimesat => {
                set(self.at_or_descriptor(AtFlags::empty())?, self.times(2, Some(MICROSECOND))?)
            }
            _ => return Ok(None),
        }))
    }

    fn int(&self, index: usize) -> i32 {
        self.values[index] as i32
    }

    fn mode(&self, index: usize) -> Mode {
        Mode::from_raw_mode(self.values[index] as u32 & 0o7777)
    }

    fn flags(&self, index: usize) -> AtFlags {
        AtFlags::from_bits_retain(self.values[index] as u32)
    }

    fn owner(&self, index: usize) -> Attribute {
        Attribute::Owner { user: self.values[index] as u32, group: self.values[index + 1] as u32 }
    }

    fn text(&self, index: usize) -> Result<OsString, Errno> {
        self.caller.read_path(self.values[index])
    }

    fn path(&self, index: usize) -> Result<GivenPath, Errno> {
        Ok(GivenPath { base: AT_FDCWD, path: Some(self.text(index)?), follows: false })
    }

    fn followed(&self, index: usize) -> Result<GivenPath, Errno> {
        Ok(GivenPath { follows: true, ..self.path(index)? })
    }

    fn descriptor(&self, index: usize) -> GivenPath {
        GivenPath { base: self.int(index), path: None, follows: false }
    }

    /// A folder's descriptor, and the path that follows it.
    fn at(&self, index: usize) -> Result<GivenPath, Errno> {
        Ok(GivenPath { base: self.int(index), ..self.path(index + 1)? })
    }

    /// The same, for a call that follows a link unless its flags say otherwise.
    fn at_with(&self, index: usize, flags: AtFlags) -> Result<GivenPath, Errno> {
        let mut given = self.at(index)?;
        given.follows = !flags.contains(AtFlags::SYMLINK_NOFOLLOW);
        given.path.take_if(|path| path.is_empty() && flags.contains(AtFlags::EMPTY_PATH));
        Ok(given)
    }

    fn at_or_descriptor(&self, flags: AtFlags) -> Result<GivenPath, Errno> {
        if self.values[1] == 0 { Ok(self.descriptor(0)) } else { self.at_with(0, flags) }
    }

    /// Two times. Each is whole seconds, followed by a fraction if that has a `unit` in nanoseconds.
    fn times(&self, index: usize, unit: Option<i64>) -> Result<Attribute, Errno> {
        let mut times = [Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW }; 2];
        let mut address = self.values[index];
        let mut next_number = || {
            let mut bytes = [0; 8];
            self.caller.read(address, &mut bytes)?;
            address = address.wrapping_add(8);
            Ok(i64::from_ne_bytes(bytes))
        };
        if self.values[index] != 0 {
            for time in &mut times {
                time.tv_sec = next_number()?;
                time.tv_nsec = match unit {
                    Some(unit) => next_number()?.saturating_mul(unit),
                    None => 0,
                };
            }
        }
        let [last_access, last_modification] = times;
        Ok(Attribute::Times(Timestamps { last_access, last_modification }))
    }

    fn address(&self) -> Result<Vec<u8>, Errno> {
        let length = self.values[2] as u32 as usize;
        if !(size_of::<libc::sa_family_t>()..=size_of::<libc::sockaddr_storage>()).contains(&length)
        {
            return Err(Errno::INVAL);
        }
        let mut address = vec![0; length];
        self.caller.read(self.values[1], &mut address)?;
        Ok(address)
    }
}

fn open(path: GivenPath, flags: i32, mode: Mode) -> Request {
    let flags = OFlags::from_bits_retain(flags.cast_unsigned());
    let follows =
        !flags.contains(OFlags::NOFOLLOW) && !flags.contains(OFlags::CREATE | OFlags::EXCL);
    Request::Open { path: GivenPath { follows, ..path }, flags, mode }
}
