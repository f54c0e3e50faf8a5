//! Sets a file's length, mode, owner or times for a command. Landlock cannot restrict most of these.

use std::sync::LazyLock;

use rustix::fs::{
    AtFlags, CWD, FileType, Gid, Mode, OFlags, Uid, chmod, chownat, ftruncate, openat, utimensat,
};
use rustix::io::Errno;

use super::broker::Broker;
use super::caller::Caller;
use super::opening::is_in_memory;
use super::request::{Attribute, GivenPath};
use super::resolve::{Found, HANDLE, Slot};
use crate::sandbox::changing::Change;

/// An owner or a group with this number is left as it is.
const UNCHANGED: u32 = u32::MAX;

impl Broker {
    pub(super) fn set(
        &self,
        caller: Caller,
        given: &GivenPath,
        attribute: &Attribute,
    ) -> Result<(), Errno> {
        let target = self.resolve(caller, given)?;
        let found = target.existing()?;
        if self.profile.ignores_changes_to(&target.path) {
            return Ok(());
        }
        if !is_in_memory(&target.path, found) && !self.terminals.contains(&target.path) {
            self.permit(&target.path, Change::Attributes)?;
        }
        match attribute {
            Attribute::Length(length) => {
                if found.kind() != FileType::RegularFile {
                    return Err(Errno::INVAL);
                }
                self.permit_overwrite(&target.path, found, false)?;
                ftruncate(found.open(OFlags::WRONLY)?, *length)
            }
            Attribute::Mode(_) if found.kind() == FileType::Symlink => Err(Errno::OPNOTSUPP),
            Attribute::Mode(mode) => {
                // A key that the broker cannot read could no longer be told from any other file.
                if !mode.contains(Mode::RUSR)
                    && found.kind() == FileType::RegularFile
                    && let Some(restriction) = self.hidden_by(&target.path, found)
                {
                    return Err(self.refuse(restriction, &target.path));
                }
                chmod(found.link(), *mode)
            }
            Attribute::Owner { user, group } => {
                let user = if *user == UNCHANGED { None } else { Some(Uid::from_raw(*user)) };
                let group = if *group == UNCHANGED { None } else { Some(Gid::from_raw(*group)) };
                chownat(&found.handle, "", user, group, AtFlags::EMPTY_PATH)
            }
            Attribute::Times(times) => utimensat(CWD, found.link(), times, AtFlags::empty()),
        }
    }
}

/// Gives a new entry the bits of `mode` that the engine's own umask has taken from it.
pub(super) fn restore_masked_bits(slot: &Slot, mode: Mode) -> Result<(), Errno> {
    static OWN_UMASK: LazyLock<Mode> =
        LazyLock::new(|| Caller(std::process::id().cast_signed()).umask().unwrap_or(Mode::empty()));
    if !mode.intersects(*OWN_UMASK) {
        return Ok(());
    }
    let made =
        Found::new(openat(&slot.folder, &slot.name, HANDLE | OFlags::NOFOLLOW, Mode::empty())?)?;
    chmod(made.link(), Mode::from_raw_mode(made.stat.st_mode & 0o7777) | mode)
}
