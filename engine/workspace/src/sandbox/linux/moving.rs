//! Renames files for a command. A move must not uncover a secret, or carry settings in or out.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use praisonai_state::event::Restriction;
use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, RenameFlags, openat, renameat, renameat_with, unlinkat,
};
use rustix::io::Errno;

use super::broker::Broker;
use super::caller::Caller;
use super::request::GivenPath;
use super::resolve::{Found, HANDLE, Target};
use crate::sandbox::changing::{Change, Guard};
use crate::sandbox::git_config;
use crate::sandbox::reading::text_of;

impl Broker {
    pub(super) fn rename(
        &self,
        caller: Caller,
        from: &GivenPath,
        to: &GivenPath,
        flags: RenameFlags,
    ) -> Result<(), Errno> {
        let _naming = self.shared.naming.lock();
        let (from, to) = (self.resolve(caller, from)?, self.resolve(caller, to)?);
        let found = from.existing()?;
        let (old, new) = (from.named()?, to.named()?);
        if to.wants_folder && found.kind() != FileType::Directory {
            return Err(Errno::NOTDIR);
        }
        if flags.contains(RenameFlags::NOREPLACE) && to.found.is_some() {
            return Err(Errno::EXIST);
        }
        if flags.contains(RenameFlags::EXCHANGE) {
            self.permit_move(&to.path, &from.path, to.existing()?)?;
        } else if self.profile.guard(&to.path) == Some(Guard::GitConfig) {
            return self.replace_git_config(&from, &to);
        }
        if let Some(replaced) = &to.found
            && replaced.kind() == FileType::RegularFile
            && !self.profile.is_approved(&to.path)
            && let Some(restriction) = self.hidden_by(&to.path, replaced)
        {
            // The command cannot know what would be lost.
            return Err(self.refuse(restriction, &to.path));
        }
        self.permit_move(&from.path, &to.path, found)?;
        renameat_with(&old.folder, &old.name, &new.folder, &new.name, flags)
    }

    /// Checks the move of an entry, and of all that is under it.
    fn permit_move(&self, from: &Path, to: &Path, found: &Found) -> Result<(), Errno> {
        self.permit_entry_move(from, to, found)?;
        if found.kind() != FileType::Directory {
            return Ok(());
        }
        let top = found.link();
        for entry in walkdir::WalkDir::new(&top).min_depth(1) {
            // A folder that cannot be listed could hold anything.
            let entry = entry.map_err(|_| self.refuse(Restriction::Protected, from))?;
            let inner = entry.path().strip_prefix(&top).map_err(|_| Errno::INVAL)?;
            let handle = rustix::fs::open(entry.path(), HANDLE | OFlags::NOFOLLOW, Mode::empty())?;
            self.permit_entry_move(&from.join(inner), &to.join(inner), &Found::new(handle)?)?;
        }
        Ok(())
    }

    fn permit_entry_move(&self, from: &Path, to: &Path, found: &Found) -> Result<(), Errno> {
        self.permit(from, Change::Remove)?;
        let guard = self.profile.guard(to);
        // A repository inside the project can move as it is.
        let is_same_as_before = guard.is_some()
            && guard == self.profile.guard(from)
            && from.file_name() == to.file_name()
            && !self.profile.is_own_git(to);
        let change = match found.kind() {
            FileType::Directory => Change::MakeFolder,
            _ => Change::Place,
        };
        if is_same_as_before {
            self.profile
                .check_writable(to, change)
                .map_err(|restriction| self.refuse(restriction, to))?;
        } else {
            self.permit(to, change)?;
        }
        if found.kind() == FileType::Socket && !self.shared.sockets.lock().contains(from) {
            return Err(self.refuse(Restriction::Socket, from));
        }
        self.keep_hidden(from, to, found)
    }

    /// Refuses a new name under which a secret could be read.
    pub(super) fn keep_hidden(&self, from: &Path, to: &Path, found: &Found) -> Result<(), Errno> {
        if found.kind() == FileType::RegularFile
            && let Some(restriction) = self.hidden_by(from, found)
            && self.hidden_by(to, found).is_none()
        {
            return Err(self.refuse(restriction, from));
        }
        Ok(())
    }

    /// git changes its config by moving a new one over it. The command could go on writing to that
    /// file afterwards, so the text that was checked is put into another.
    fn replace_git_config(&self, from: &Target, to: &Target) -> Result<(), Errno> {
        self.permit(&from.path, Change::Remove)?;
        self.permit(&to.path, Change::Attributes)?;
        let refusal = || self.refuse(Restriction::Protected, &to.path);
        let found = from.existing()?;
        let new_text = read(found).ok_or_else(refusal)?;
        let old_text = match &to.found {
            Some(old) => read(old).ok_or_else(refusal)?,
            None => String::new(),
        };
        // git begins its logs with the first commit or checkout.
        let is_new = !to.path.with_file_name("logs").exists();
        if self.hidden_by(&from.path, found).is_some()
            || !git_config::is_harmless_change(&old_text, &new_text, is_new)
        {
            return Err(refusal());
        }
        let (old, new) = (from.named()?, to.named()?);
        unlinkat(&old.folder, &old.name, AtFlags::empty())?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(found.stat.st_mode & 0o777);
        let mut file = File::from(openat(&old.folder, &old.name, flags, mode)?);
        file.write_all(new_text.as_bytes()).map_err(|_| Errno::NOSPC)?;
        renameat(&old.folder, &old.name, &new.folder, &new.name)
    }
}

/// The text of a regular file that is valid UTF-8.
fn read(found: &Found) -> Option<String> {
    if found.kind() != FileType::RegularFile {
        return None;
    }
    text_of(&found.open(OFlags::RDONLY).ok()?.into()).filter(|text| !text.contains('\u{fffd}'))
}
