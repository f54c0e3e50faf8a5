//! What the broker does for git, which would otherwise print hidden files from its history, or
//! leave a checkout half made.
//!
//! This goes by the program's name, which a command can choose freely. Nothing here gives a command
//! more than it had.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use praisonai_state::report::SandboxLevel;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;

use super::Sandboxes;
use super::broker::Broker;
use super::caller::Caller;
use super::request::GivenPath;
use super::stand_ins::file_holding;
use crate::sandbox::changing::Change;
use crate::sandbox::checkout::comparisons;
use crate::sandbox::reading::text_of;

impl Caller {
    /// If it is git, its subcommand and what follows that.
    pub(super) fn git_arguments(self) -> Option<Vec<String>> {
        if self.read_proc("comm").ok()?.trim_end() != "git" {
            return None;
        }
        let line = self.read_proc("cmdline").ok()?;
        let mut words = line.split_terminator('\0').skip(1).peekable();
        while let Some(option) = words.next_if(|word| word.starts_with('-')) {
            if option == "-c" || option == "-C" {
                words.next();
            }
        }
        Some(words.map(str::to_owned).collect())
    }
}

impl Broker {
    /// If git is opening a repository's own attributes, gives those with the sandbox's after them.
    pub(super) fn open_git_attributes(
        &mut self,
        caller: Caller,
        given: &GivenPath,
        flags: OFlags,
    ) -> Result<Option<OwnedFd>, Errno> {
        let path = Path::new(given.path.as_deref().unwrap_or_default());
        if !path.ends_with("info/attributes") || caller.git_arguments().is_none() {
            return Ok(None);
        }
        let mut text = String::new();
        if let Ok(target) = self.resolve(caller, given)
            && let Some(found) = &target.found
            && found.kind() == FileType::RegularFile
            && let Ok(file) = self.open_regular(caller, &target, found, flags)
        {
            text = text_of(&File::from(file)).unwrap_or_default();
        }
        file_holding(&format!("{text}\n{}", self.profile.git_attributes())).map(Some)
    }

    /// git passes over a file that it cannot write, and moves `HEAD` all the same. So a checkout that
    /// would meet one is refused the lock on the index, which it takes before it changes anything.
    pub(super) fn permit_checkout(&self, caller: Caller, new_file: &Path) -> Result<(), Errno> {
        if !new_file.ends_with("index.lock") {
            return Ok(());
        }
        let Some(arguments) = caller.git_arguments() else { return Ok(()) };
        // By now git has gone to the top of its working tree.
        let top = fs::read_link(format!("/proc/{}/cwd", caller.0)).map_err(|_| Errno::SRCH)?;
        for revisions in comparisons(&arguments) {
            let names = match self.differing_files(&top, &revisions) {
                Ok(names) => names,
                Err(error) => {
                    tracing::debug!(?revisions, %error, "git does not compare these");
                    continue;
                }
            };
            for name in names.split_terminator('\0') {
                let path = top.join(name);
                if let Err(restriction) = self.profile.check_change(&path, Change::Write) {
                    self.refusals.add(restriction, self.profile.shown(&path), false);
                    return Err(Errno::ACCESS);
                }
            }
            break;
        }
        Ok(())
    }

    /// Asks git in a sandbox of its own, since a repository's settings can have it start programs.
    fn differing_files(&self, top: &Path, revisions: &[String]) -> io::Result<String> {
        let mut profile = (*self.profile).clone();
        profile.read_only = true;
        profile.network = false;
        let (mut output, writer) = io::pipe()?;
        let mut command = Command::new(self.profile.safe_git().ok_or(io::ErrorKind::NotFound)?);
        command.env_clear().envs(profile.places.user_home.iter().map(|home| ("HOME", home)));
        command.args(["diff", "--name-only", "-z", "--no-renames", "--ignore-submodules"]);
        command.args(revisions).arg("--").current_dir(top);
        command.stdin(Stdio::null()).stdout(writer).stderr(Stdio::null());
        // This thread has given up the powers that namespaces need.
        let launch =
            Sandboxes::default().prepare(SandboxLevel::Landlock, Arc::new(profile), top)?;
        let mut git = launch.spawn(command, None)?;
        let mut names = Vec::new();
        output.read_to_end(&mut names)?;
        if !git.wait()?.success() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        Ok(String::from_utf8_lossy(&names).into_owned())
    }
}
