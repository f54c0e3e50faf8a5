//! The thread that made a held call: its memory, its open files and its place among the processes.

use std::ffi::OsString;
use std::fs;
use std::io::IoSliceMut;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;

use nix::libc;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

const MAX_PATH_BYTES: usize = 4096;
/// Texts are read in aligned pieces of this size, so that no read runs into a page that is missing.
const PIECE_BYTES: usize = 256;

/// A thread, by its number.
#[derive(Clone, Copy)]
pub(super) struct Caller(pub(super) i32);

impl Caller {
    pub(super) fn read(self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let wanted = RemoteIoVec { base: address as usize, len: buffer.len() };
        match process_vm_readv(Pid::from_raw(self.0), &mut [IoSliceMut::new(buffer)], &[wanted]) {
            Ok(length) if length == wanted.len => Ok(()),
            Ok(_) => Err(Errno::FAULT),
            Err(error) => Err(Errno::from_raw_os_error(error as i32)),
        }
    }

    /// Reads a path that ends in a zero byte.
    pub(super) fn read_path(self, address: u64) -> Result<OsString, Errno> {
        let mut path = Vec::new();
        while path.len() < MAX_PATH_BYTES {
            let next = address.wrapping_add(path.len() as u64);
            let mut piece = [0; PIECE_BYTES];
            let piece = &mut piece[next as usize % PIECE_BYTES..];
            self.read(next, piece)?;
            match memchr::memchr(0, piece) {
                Some(end) => {
                    path.extend(&piece[..end]);
                    return Ok(OsString::from_vec(path));
                }
                None => path.extend(&*piece),
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// A handle on what one of its descriptors stands for, or on its folder for `AT_FDCWD`.
    pub(super) fn handle(self, descriptor: i32) -> Result<OwnedFd, Errno> {
        let link = match descriptor {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.0),
            _ => format!("/proc/{}/fd/{descriptor}", self.0),
        };
        match rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
            Err(Errno::NOENT) => Err(Errno::BADF),
            opened => opened,
        }
    }

    /// The process that the thread belongs to.
    pub(super) fn process(self) -> Result<i32, Errno> {
        self.status("Tgid:", 10)
    }

    /// The bits that it leaves out of the modes of new files.
    pub(super) fn umask(self) -> Result<Mode, Errno> {
        Ok(Mode::from_raw_mode(self.status("Umask:", 8)?.cast_unsigned()))
    }

    fn status(self, field: &str, radix: u32) -> Result<i32, Errno> {
        let status = self.read_proc("status")?;
        let value = status.lines().find_map(|line| line.strip_prefix(field));
        i32::from_str_radix(value.unwrap_or_default().trim(), radix).map_err(|_| Errno::SRCH)
    }

    pub(super) fn family(self) -> Result<Family, Errno> {
        let stat = self.read_proc("stat")?;
        // The program's name comes first, in brackets, and may hold anything.
        let (_, fields) = stat.rsplit_once(')').ok_or(Errno::SRCH)?;
        let numbers: Vec<i32> =
            fields.split(' ').skip(2).take(4).filter_map(|field| field.parse().ok()).collect();
        let &[parent, group, _session, terminal] = numbers.as_slice() else {
            return Err(Errno::SRCH);
        };
        Ok(Family { parent, group, terminal })
    }

    /// One of the files that the system keeps about it.
    pub(super) fn read_proc(self, name: &str) -> Result<String, Errno> {
        let bytes = fs::read(format!("/proc/{}/{name}", self.0)).map_err(|_| Errno::SRCH)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Where a process stands among the others.
pub(super) struct Family {
    pub(super) parent: i32,
    pub(super) group: i32,
    /// The device number of its controlling terminal, or 0.
    pub(super) terminal: i32,
}
