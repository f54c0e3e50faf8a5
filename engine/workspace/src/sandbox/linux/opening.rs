//! Opens and creates files for a command.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use praisonai_state::event::Restriction;
use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, openat, openat2};
use rustix::io::Errno;

use super::attributes::restore_masked_bits;
use super::broker::{Broker, identity};
use super::caller::Caller;
use super::listener::Reply;
use super::request::GivenPath;
use super::resolve::{Found, Target};
use super::stand_ins::file_holding;
use crate::sandbox::changing::{Change, Guard};
use crate::sandbox::reading::Sight;

const FREE_DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full"];
const READABLE_DEVICES: &[&str] = &["/dev/random", "/dev/urandom"];
const TERMINAL_MAKERS: &[&str] = &["/dev/ptmx", "/dev/pts/ptmx"];
/// The first device number of the terminals under `/dev/pts`.
const FIRST_TERMINAL_MAJOR: u32 = 136;
/// What `ps` and its kin read about any process. The rest, such as `environ`, is the user's alone.
const PUBLIC_IN_PROC: &[&str] = &[
    "stat",
    "statm",
    "status",
    "cmdline",
    "comm",
    "cgroup",
    "wchan",
    "children",
    "mountinfo",
    "mounts",
];

impl Broker {
    pub(super) fn open(
        &mut self,
        caller: Caller,
        given: &GivenPath,
        flags: OFlags,
        mode: Mode,
    ) -> Result<Reply, Errno> {
        let close_on_exec = flags.contains(OFlags::CLOEXEC);
        let flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
        if let Some(file) = self.open_system_file(given, flags)? {
            return Ok(Reply::File { file, close_on_exec });
        }
        if flags.contains(OFlags::CREATE) {
            self.permit_checkout(caller, given)?;
        }
        self.permit_history(caller, given)?;
        if !writes(flags)
            && let Some(file) = self.open_git_attributes(caller, given, flags)?
        {
            return Ok(Reply::File { file, close_on_exec });
        }
        let target = match self.resolve(caller, given) {
            Ok(target) if target.found.is_some() || flags.contains(OFlags::CREATE) => target,
            Ok(target) => return Err(self.explain_missing(&target.path, Errno::NOENT)),
            Err(error) => {
                return Err(self
                    .explain_missing(Path::new(given.path.as_deref().unwrap_or_default()), error));
            }
        };
        if writes(flags) && self.profile.ignores_changes_to(&target.path) {
            return Ok(Reply::File { file: file_holding("")?, close_on_exec });
        }
        if target.found.is_none() {
            return match self.create(caller, &target, flags, mode) {
                // Another process has made it meanwhile.
                Err(Errno::EXIST) if !flags.contains(OFlags::EXCL) => {
                    let flags = if close_on_exec { flags } else { flags - OFlags::CLOEXEC };
                    self.open(caller, given, flags - OFlags::CREATE, mode)
                }
                created => Ok(Reply::File { file: created?, close_on_exec }),
            };
        }
        let found = target.existing()?;
        if flags.contains(OFlags::CREATE | OFlags::EXCL) {
            return Err(Errno::EXIST);
        }
        let file = match found.kind() {
            FileType::Symlink => return Err(Errno::LOOP),
            FileType::Directory if flags.contains(OFlags::TMPFILE) => {
                self.permit(&target.path.join("unnamed"), Change::Write)?;
                let file = openat(&found.handle, ".", flags, mode - caller.umask()?)?;
                self.note_created(file)
            }
            FileType::RegularFile => self.open_regular(caller, &target, found, flags)?,
            FileType::CharacterDevice | FileType::BlockDevice => {
                self.open_device(caller, &target.path, found, flags)?
            }
            FileType::Fifo => {
                if writes(flags) && target.path.is_absolute() {
                    self.permit(&target.path, Change::Write)?;
                }
                // Opening one end of a pipe waits for the other.
                let found = Found::new(rustix::io::fcntl_dupfd_cloexec(&found.handle, 0)?)?;
                let open = move || Ok(Reply::File { file: found.open(flags)?, close_on_exec });
                return Ok(Reply::Later(Box::new(open)));
            }
            _ => found.open(flags)?,
        };
        Ok(Reply::File { file, close_on_exec })
    }

    /// Most of what a program opens as it starts is under `/usr`, by a path that is its real one. That
    /// takes one call. Anything else, and anything that may not be read, is left to the long way.
    fn open_system_file(&self, given: &GivenPath, flags: OFlags) -> Result<Option<OwnedFd>, Errno> {
        let Some(path) = given.path.as_deref().map(Path::new) else { return Ok(None) };
        let bytes = path.as_os_str().as_encoded_bytes();
        let is_plain = !bytes.windows(2).any(|pair| pair == b"/." || pair == b"//");
        let only_reads = flags == OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOCTTY;
        if !bytes.starts_with(b"/usr/") || !is_plain || !only_reads {
            return Ok(None);
        }
        let below_root = &bytes[1..];
        // If it is a pipe after all, this does not wait.
        let file = match openat2(
            &self.root,
            below_root,
            flags | OFlags::NONBLOCK,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        ) {
            Ok(file) => File::from(file),
            Err(Errno::NOENT) => return Err(Errno::NOENT),
            Err(_) => return Ok(None),
        };
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        if !is_regular || self.profile.sight(path, &file) != Sight::Whole {
            return Ok(None);
        }
        rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
        Ok(Some(file.into()))
    }

    /// A folder that a mount covers looks empty, but what is missed there is a refusal all the same.
    fn explain_missing(&self, path: &Path, error: Errno) -> Errno {
        if self.namespaces.is_some() && self.profile.places.is_in_store(path) && path.exists() {
            return self.refuse(Restriction::Secret, path);
        }
        error
    }

    fn create(
        &mut self,
        caller: Caller,
        target: &Target,
        mut flags: OFlags,
        mode: Mode,
    ) -> Result<OwnedFd, Errno> {
        let slot = target.named()?;
        if target.wants_folder {
            return Err(Errno::ISDIR);
        }
        if self.profile.guard(&target.path) == Some(Guard::GitConfig) {
            // libgit2 begins a repository with an empty config. Nothing can be written to it.
            self.permit(&target.path, Change::Attributes)?;
            flags -= OFlags::RWMODE;
        } else {
            self.permit(&target.path, Change::Write)?;
        }
        let mode = mode - caller.umask()?;
        let file = {
            let _naming = self.shared.naming.lock();
            openat(&slot.folder, &slot.name, flags | OFlags::EXCL, mode)?
        };
        restore_masked_bits(slot, mode)?;
        Ok(self.note_created(file))
    }

    fn note_created(&mut self, file: OwnedFd) -> OwnedFd {
        let file = File::from(file);
        self.created.extend(identity(&file));
        file.into()
    }

    pub(super) fn open_regular(
        &mut self,
        caller: Caller,
        target: &Target,
        found: &Found,
        flags: OFlags,
    ) -> Result<OwnedFd, Errno> {
        let path = &target.path;
        if found.is_in_proc()? {
            let is_public = path.starts_with("/proc")
                && (PUBLIC_IN_PROC.iter().any(|name| path.ends_with(name))
                    || path.iter().any(|name| name == "net"));
            if writes(flags) {
                return Err(self.refuse(Restriction::Outside, path));
            } else if !is_public && !self.is_own_in_proc(path) {
                return Err(self.refuse(Restriction::Secret, path));
            }
            return found.open(flags);
        }
        if writes(flags) {
            self.permit_overwrite(path, found, reads(flags))?;
            return found.open(flags);
        }
        let file = File::from(found.open(flags)?);
        for path in std::iter::once(path).chain(&target.aliases) {
            match self.sight(path, &file) {
                Sight::Whole => {}
                Sight::Redacted(text) => return file_holding(&text),
                Sight::Nothing(restriction) => {
                    return self.stand_in(caller, path, file, restriction);
                }
            }
        }
        Ok(file.into())
    }

    /// A secret cannot be changed in place either, since that could take away what it is known by.
    pub(super) fn permit_overwrite(
        &self,
        path: &Path,
        found: &Found,
        also_reads: bool,
    ) -> Result<(), Errno> {
        if is_in_memory(path, found) {
            return Ok(());
        }
        self.permit(path, Change::Write)?;
        if !also_reads && self.profile.is_approved(path) {
            return Ok(());
        }
        match self.hidden_by(path, found) {
            Some(restriction) => Err(self.refuse(restriction, path)),
            None => Ok(()),
        }
    }

    /// Why a regular file could not be read whole under this name, if it could not.
    pub(super) fn hidden_by(&self, path: &Path, found: &Found) -> Option<Restriction> {
        // A file without the right to read it could be given that right later.
        let Ok(file) = found.open(OFlags::RDONLY).map(File::from) else {
            return match self.profile.sight_by_name(path) {
                Sight::Nothing(restriction) => Some(restriction),
                _ => None,
            };
        };
        match self.sight(path, &file) {
            Sight::Whole => None,
            Sight::Redacted(_) => Some(Restriction::Secret),
            Sight::Nothing(restriction) => Some(restriction),
        }
    }

    fn sight(&self, path: &Path, file: &File) -> Sight {
        match self.profile.sight(path, file) {
            Sight::Whole => Sight::Whole,
            _ if identity(file).is_some_and(|file| self.created.contains(&file)) => Sight::Whole,
            sight => sight,
        }
    }

    /// Disks hold every secret, and the user's terminal shows what they type.
    fn open_device(
        &mut self,
        caller: Caller,
        path: &Path,
        found: &Found,
        flags: OFlags,
    ) -> Result<OwnedFd, Errno> {
        let is_among = |devices: &[&str]| devices.iter().any(|device| path == Path::new(device));
        if let Some(Sight::Nothing(restriction)) = self.profile.sight_by_place(path)
            && !is_among(&["/dev/null"])
        {
            return Err(self.refuse(restriction, path));
        }
        if path == Path::new("/dev/tty") {
            // To the kernel this name would mean the engine's own terminal.
            let terminal =
                controlling_terminal(caller).filter(|path| self.terminals.contains(path));
            return rustix::fs::open(
                terminal.ok_or(Errno::NXIO)?,
                flags - OFlags::CREATE,
                Mode::empty(),
            );
        }
        if is_among(TERMINAL_MAKERS) {
            let maker = found.open(flags)?;
            let name = rustix::pty::ptsname(&maker, Vec::new())?;
            self.terminals.insert(OsString::from_vec(name.into_bytes()).into());
            return Ok(maker);
        }
        let is_allowed = is_among(FREE_DEVICES)
            || (is_among(READABLE_DEVICES) && !writes(flags))
            || self.terminals.contains(path)
            || self.profile.is_granted(path);
        if is_allowed { found.open(flags) } else { Err(self.refuse(Restriction::Device, path)) }
    }
}

fn writes(flags: OFlags) -> bool {
    flags.intersects(OFlags::RWMODE | OFlags::TRUNC)
}

fn reads(flags: OFlags) -> bool {
    flags & OFlags::RWMODE != OFlags::WRONLY
}

/// Whether a file is one that a process has made in memory, and that is in no folder.
pub(super) fn is_in_memory(path: &Path, found: &Found) -> bool {
    let is_memory_file =
        found.stat.st_nlink == 0 && path.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
    is_memory_file || !path.is_absolute()
}

fn controlling_terminal(caller: Caller) -> Option<PathBuf> {
    let device = u64::from(caller.family().ok()?.terminal.cast_unsigned());
    let range = rustix::fs::major(device).checked_sub(FIRST_TERMINAL_MAJOR)?;
    Some(format!("/dev/pts/{}", range * 256 + rustix::fs::minor(device)).into())
}
