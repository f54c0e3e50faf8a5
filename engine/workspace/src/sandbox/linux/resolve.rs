//! Finds the file that a caller's path means, as the kernel would for the caller.
//!
//! The result is a handle, so what is checked is what is then used. Links are followed here and not by
//! the kernel, since to the kernel `/proc/self` would be the engine.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use praisonai_state::event::Restriction;
use rustix::fs::{
    FileType, Mode, OFlags, ResolveFlags, Stat, fstat, fstatfs, openat, openat2, readlinkat,
};
use rustix::io::Errno;
use rustix::path::DecInt;

use super::broker::Broker;
use super::caller::Caller;
use super::request::GivenPath;

const MAX_LINKS: usize = 40;
/// The flags for a handle, which gives no access by itself.
pub(super) const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// Something that exists.
pub(super) struct Found {
    pub(super) handle: OwnedFd,
    pub(super) stat: Stat,
}

/// A name in a folder.
pub(super) struct Slot {
    pub(super) folder: OwnedFd,
    pub(super) name: OsString,
}

/// What a path means. It has at least one of `slot` and `found`.
pub(super) struct Target {
    /// The real path. A pipe or the like has a description here, which is not absolute.
    pub(super) path: PathBuf,
    /// The real path of each link that stood for the whole file. Their names count too.
    pub(super) aliases: Vec<PathBuf>,
    /// What was reached through a descriptor has none.
    pub(super) slot: Option<Slot>,
    pub(super) found: Option<Found>,
    /// Whether the path ended in a slash.
    pub(super) wants_folder: bool,
}

impl Found {
    pub(super) fn new(handle: OwnedFd) -> Result<Self, Errno> {
        Ok(Self { stat: fstat(&handle)?, handle })
    }

    pub(super) fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.stat.st_mode)
    }

    /// A path by which the engine reaches this very file.
    pub(super) fn link(&self) -> PathBuf {
        link_to(&self.handle)
    }

    /// Opens this very file.
    pub(super) fn open(&self, flags: OFlags) -> Result<OwnedFd, Errno> {
        let flags = (flags | OFlags::CLOEXEC) - OFlags::NOFOLLOW;
        openat(own_descriptors()?, DecInt::from_fd(&self.handle), flags, Mode::empty())
    }

    pub(super) fn is_in_proc(&self) -> Result<bool, Errno> {
        // Asking about the file system can mean asking a server, and nothing in /proc has blocks.
        Ok(self.stat.st_blocks == 0
            && fstatfs(&self.handle)?.f_type == rustix::fs::PROC_SUPER_MAGIC)
    }
}

impl Target {
    fn of_handle(handle: OwnedFd, aliases: Vec<PathBuf>) -> Result<Self, Errno> {
        let found = Found::new(handle)?;
        let mut path = real_path(&found.handle)?;
        // A deleted file is still judged by the name that it had.
        if let Some(name) = path.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
            path = OsStr::from_bytes(name).into();
        }
        Ok(Self { path, aliases, slot: None, found: Some(found), wants_folder: false })
    }

    pub(super) fn existing(&self) -> Result<&Found, Errno> {
        let found = self.found.as_ref().ok_or(Errno::NOENT)?;
        if self.wants_folder && found.kind() != FileType::Directory {
            return Err(Errno::NOTDIR);
        }
        Ok(found)
    }

    /// The name to make, move or remove. The kernel refuses that for `.` and `..`.
    pub(super) fn named(&self) -> Result<&Slot, Errno> {
        self.slot.as_ref().ok_or(Errno::INVAL)
    }
}

impl Broker {
    pub(super) fn resolve(&self, caller: Caller, given: &GivenPath) -> Result<Target, Errno> {
        let Some(path) = &given.path else {
            return Target::of_handle(caller.handle(given.base)?, Vec::new());
        };
        if path.is_empty() {
            return Err(Errno::NOENT);
        }
        let is_absolute = path.as_bytes().starts_with(b"/");
        let start = if is_absolute { self.root()? } else { caller.handle(given.base)? };
        self.walk(caller, start, path.as_bytes(), given.follows)
    }

    fn walk(
        &self,
        caller: Caller,
        start: OwnedFd,
        path: &[u8],
        follows: bool,
    ) -> Result<Target, Errno> {
        let wants_folder = path.ends_with(b"/");
        let mut folder = start;
        let mut pending = names_of(path);
        let mut aliases = Vec::new();
        let mut links = 0;
        skip_to_last(&mut folder, &mut pending)?;
        while let Some(name) = pending.pop() {
            let is_last = pending.is_empty();
            let found = match openat(&folder, &name, HANDLE | OFlags::NOFOLLOW, Mode::empty()) {
                Ok(handle) => Some(Found::new(handle)?),
                Err(Errno::NOENT) if is_last => None,
                Err(error) => return Err(error),
            };
            match found {
                Some(link) if link.kind() == FileType::Symlink && (follows || !is_last) => {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Errno::LOOP);
                    }
                    if is_last {
                        aliases.push(real_path(&link.handle)?);
                    }
                    let Some(leads_to) = self.read_link(caller, &link)? else {
                        folder = follow_descriptor(&folder, &name, &link)?;
                        continue;
                    };
                    if leads_to.starts_with(b"/") {
                        folder = self.root()?;
                    }
                    pending.extend(names_of(&leads_to));
                    skip_to_last(&mut folder, &mut pending)?;
                }
                Some(found) if !is_last || name == "." || name == ".." => folder = found.handle,
                found => {
                    // The file's own handle gives its name as it is spelled on the disk.
                    let path = match &found {
                        Some(found) => real_path(&found.handle)?,
                        None => real_path(&folder)?.join(&name),
                    };
                    let slot = Some(Slot { folder, name });
                    return Ok(Target { path, aliases, slot, found, wants_folder });
                }
            }
        }
        Target::of_handle(folder, aliases)
    }

    /// Where a link leads for the caller. It is `None` for one of a process's links to what it has
    /// open, which only the kernel can follow.
    fn read_link(&self, caller: Caller, link: &Found) -> Result<Option<Vec<u8>>, Errno> {
        if link.is_in_proc()? {
            let path = real_path(&link.handle)?;
            if path == Path::new("/proc/self") {
                return Ok(Some(caller.process()?.to_string().into_bytes()));
            } else if path == Path::new("/proc/thread-self") {
                return Ok(Some(format!("{}/task/{}", caller.process()?, caller.0).into_bytes()));
            } else if !self.is_own_in_proc(&path) {
                return Err(self.refuse(Restriction::Secret, &path));
            } else if process_of(&path).is_some() {
                return Ok(None);
            }
        }
        Ok(Some(readlinkat(&link.handle, "", Vec::new())?.into_bytes()))
    }

    /// Whether a path in the process file system is about the system, or a process in the sandbox.
    pub(super) fn is_own_in_proc(&self, path: &Path) -> bool {
        path.starts_with("/proc") && process_of(path).is_none_or(|process| self.is_inside(process))
    }
}

/// Follows a process's link to what it has open.
fn follow_descriptor(folder: &OwnedFd, name: &OsStr, link: &Found) -> Result<OwnedFd, Errno> {
    let found = Found::new(openat(folder, name, HANDLE, Mode::empty())?)?;
    // Anyone can take a handle on a secret. Once the file is deleted, the folder that made it a
    // secret can be renamed. The link's mode says whether the process has really opened it.
    let was_opened = Mode::from_raw_mode(link.stat.st_mode).intersects(Mode::RUSR | Mode::WUSR);
    if !was_opened && found.stat.st_nlink == 0 {
        return Err(Errno::NOENT);
    }
    Ok(found.handle)
}

/// Goes straight to the folder of the last name, if there is no link on the way.
fn skip_to_last(folder: &mut OwnedFd, pending: &mut Vec<OsString>) -> Result<(), Errno> {
    if pending.len() > 1 {
        let way: PathBuf = pending[1..].iter().rev().collect();
        let flags = HANDLE | OFlags::DIRECTORY;
        match openat2(folder.as_fd(), way, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Ok(reached) => {
                *folder = reached;
                pending.truncate(1);
            }
            Err(Errno::LOOP) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The names in a path, the last one first.
fn names_of(path: &[u8]) -> Vec<OsString> {
    let names = path.rsplit(|byte| *byte == b'/').filter(|name| !name.is_empty());
    names.map(|name| OsString::from_vec(name.to_vec())).collect()
}

/// The number in a path such as `/proc/17/environ`.
pub(super) fn process_of(path: &Path) -> Option<i32> {
    path.strip_prefix("/proc").ok()?.iter().next()?.to_str()?.parse().ok()
}

pub(super) fn link_to(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

fn real_path(handle: &OwnedFd) -> Result<PathBuf, Errno> {
    let path = readlinkat(own_descriptors()?, DecInt::from_fd(handle), Vec::new())?;
    Ok(OsString::from_vec(path.into_bytes()).into())
}

/// The engine's `/proc/self/fd`. It is kept open, since the way there costs more than a call itself.
fn own_descriptors() -> Result<&'static OwnedFd, Errno> {
    static FOLDER: LazyLock<Result<OwnedFd, Errno>> =
        LazyLock::new(|| rustix::fs::open("/proc/self/fd", HANDLE, Mode::empty()));
    FOLDER.as_ref().map_err(|error| *error)
}
