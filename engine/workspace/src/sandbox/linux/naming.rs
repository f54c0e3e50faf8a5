//! Makes and removes names for a command: folders, pipes and links.

use rustix::fs::{AtFlags, CWD, FileType, Mode, linkat, mkdirat, mknodat, symlinkat, unlinkat};
use rustix::io::Errno;

use super::attributes::restore_masked_bits;
use super::broker::Broker;
use super::caller::Caller;
use super::request::{GivenPath, NewEntry};
use crate::sandbox::changing::Change;

impl Broker {
    pub(super) fn make(
        &self,
        caller: Caller,
        given: &GivenPath,
        entry: &NewEntry,
    ) -> Result<(), Errno> {
        let _naming = self.shared.naming.lock();
        let target = self.resolve(caller, given)?;
        if target.found.is_some() {
            return Err(Errno::EXIST);
        }
        let slot = target.named()?;
        match entry {
            NewEntry::Folder(mode) => {
                self.permit(&target.path, Change::MakeFolder)?;
                let mode = *mode - caller.umask()?;
                mkdirat(&slot.folder, &slot.name, mode)?;
                restore_masked_bits(slot, mode)
            }
            NewEntry::Node(kind_and_mode) => {
                self.permit(&target.path, Change::Place)?;
                let kind = match FileType::from_raw_mode(*kind_and_mode) {
                    FileType::CharacterDevice | FileType::BlockDevice => return Err(Errno::PERM),
                    FileType::Unknown => FileType::RegularFile,
                    kind => kind,
                };
                let mode = Mode::from_raw_mode(kind_and_mode & 0o7777) - caller.umask()?;
                mknodat(&slot.folder, &slot.name, kind, mode, 0)?;
                restore_masked_bits(slot, mode)
            }
            NewEntry::Link(leads_to) => {
                self.permit(&target.path, Change::Place)?;
                symlinkat(leads_to, &slot.folder, &slot.name)
            }
        }
    }

    pub(super) fn remove(
        &self,
        caller: Caller,
        given: &GivenPath,
        flags: AtFlags,
    ) -> Result<(), Errno> {
        let _naming = self.shared.naming.lock();
        let target = self.resolve(caller, given)?;
        let found = target.existing()?;
        let slot = target.named()?;
        if self.profile.ignores_changes_to(&target.path) {
            return Ok(());
        }
        self.keep_if_seen_empty(&target.path, found)?;
        // Programs try to remove the folders above a file, and stop at the first that is in use.
        if found.kind() == FileType::Directory
            && self.profile.check_change(&target.path, Change::Remove).is_err()
        {
            if !flags.contains(AtFlags::REMOVEDIR) {
                return Err(Errno::ISDIR);
            } else if std::fs::read_dir(found.link())
                .is_ok_and(|mut entries| entries.next().is_some())
            {
                return Err(Errno::NOTEMPTY);
            }
        }
        self.permit(&target.path, Change::Remove)?;
        unlinkat(&slot.folder, &slot.name, flags)
    }

    pub(super) fn link(
        &self,
        caller: Caller,
        from: &GivenPath,
        to: &GivenPath,
    ) -> Result<(), Errno> {
        let _naming = self.shared.naming.lock();
        let (from, to) = (self.resolve(caller, from)?, self.resolve(caller, to)?);
        let found = from.existing()?;
        if to.found.is_some() {
            return Err(Errno::EXIST);
        }
        self.permit(&to.path, Change::Place)?;
        // The new name would let the file be changed. On this error programs copy it instead.
        if self.profile.check_change(&from.path, Change::Write).is_err() {
            return Err(Errno::XDEV);
        }
        self.keep_hidden(&from.path, &to.path, found)?;
        let slot = to.named()?;
        linkat(CWD, found.link(), &slot.folder, &slot.name, AtFlags::SYMLINK_FOLLOW)
    }
}
