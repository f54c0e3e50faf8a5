//! What a program gets in place of a secret, where a refusal would stop ordinary work.
//!
//! This goes by the program's name, which a command can choose freely. So nothing here gives away
//! what the command could not get otherwise.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Command, Stdio};

use praisonai_state::event::Restriction;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;

use super::broker::{Broker, FileIdentity, identity};
use super::caller::Caller;
use super::resolve::Found;
use crate::sandbox::reading::bytes_of;
use crate::sensitive::secrets;

const EMPTY_ENV_FILE: &str = "# praisonai's sandbox hides what this file holds.\n";
/// These show, copy or rewrite a file, and would pass an empty one off as the real one.
const FAITHFUL_PROGRAMS: &[&str] = &[
    "awk", "bzip2", "cat", "cmp", "cp", "cpio", "dd", "diff", "gawk", "git", "grep", "gzip",
    "head", "install", "mawk", "mv", "patch", "rg", "rsync", "sed", "tail", "tar", "xz", "zip",
    "zstd",
];
/// These parts of git read a tracked file only to see whether it has changed, unlike `git grep`.
const COMPARING_GIT_COMMANDS: &[&str] = &[
    "add",
    "am",
    "apply",
    "checkout",
    "cherry-pick",
    "commit",
    "describe",
    "diff",
    "diff-files",
    "diff-index",
    "ls-files",
    "merge",
    "mv",
    "pull",
    "rebase",
    "reset",
    "restore",
    "revert",
    "rm",
    "stash",
    "status",
    "switch",
    "update-index",
];

impl Broker {
    /// Answers a caller that has opened a file which it may not read.
    pub(super) fn stand_in(
        &mut self,
        caller: Caller,
        path: &Path,
        file: File,
        restriction: Restriction,
    ) -> Result<OwnedFd, Errno> {
        let program = caller.read_proc("comm").unwrap_or_default();
        let program = program.trim_end();
        if only_compares(caller) && self.is_as_in_index(path, &file) {
            return Ok(file.into());
        }
        // Vite, Flask and many others load this file by themselves, and stop if they cannot.
        let is_env_file = path
            .file_name()
            .is_some_and(|name| secrets::is_env_file(&name.to_string_lossy().to_lowercase()));
        if !is_env_file || FAITHFUL_PROGRAMS.contains(&program) {
            return Err(self.refuse(restriction, path));
        }
        self.seen_empty.extend(identity(&file));
        self.refuse(Restriction::SecretSeenEmpty, path);
        file_holding(EMPTY_ENV_FILE)
    }

    /// A move to another disk is a copy and a removal, and the copy would be empty.
    pub(super) fn keep_if_seen_empty(&self, path: &Path, found: &Found) -> Result<(), Errno> {
        let is_same = |(device, inode, _): &FileIdentity| {
            *device == found.stat.st_dev && *inode == found.stat.st_ino
        };
        if self.seen_empty.iter().any(is_same) {
            return Err(self.refuse(Restriction::Secret, path));
        }
        Ok(())
    }

    /// Whether git's index has exactly this content for the file. git reads a tracked file to see if
    /// it has changed, and can show that version in any case. The file is left at its start.
    fn is_as_in_index(&self, path: &Path, file: &File) -> bool {
        let places = &self.profile.places;
        let (Some(git), Some(folder), Some(name)) =
            (self.profile.safe_git(), path.parent(), path.file_name())
        else {
            return false;
        };
        if !path.starts_with(&places.top) {
            return false;
        }
        let Some(content) = bytes_of(file) else { return false };
        // It runs outside the sandbox, so it must start no program and fetch nothing.
        let mut command = Command::new(git);
        command
            .env_clear()
            .env("GIT_ALLOW_PROTOCOL", "none")
            .envs(places.user_home.iter().map(|home| ("HOME", home)));
        command.args([
            "-c",
            "core.fsmonitor=false",
            "-c",
            "safe.bareRepository=explicit",
            "cat-file",
            "blob",
        ]);
        command.arg(Path::new(":.").join(name)).current_dir(folder).stdin(Stdio::null());
        command.output().is_ok_and(|output| output.status.success() && output.stdout == content)
    }
}

/// Whether the caller is a git that would not show an unchanged file.
fn only_compares(caller: Caller) -> bool {
    let arguments = caller.git_arguments().unwrap_or_default();
    arguments.first().is_some_and(|name| COMPARING_GIT_COMMANDS.contains(&name.as_str()))
        && !arguments.iter().any(|word| word == "--no-index")
}

/// A file in memory with this text.
pub(super) fn file_holding(text: &str) -> Result<OwnedFd, Errno> {
    let mut file = File::from(memfd_create("stand-in", MemfdFlags::CLOEXEC)?);
    file.write_all(text.as_bytes()).and_then(|()| file.rewind()).map_err(|_| Errno::NOMEM)?;
    Ok(file.into())
}
