//! What the broker does for git, which would otherwise print hidden files from its history, or
//! leave a checkout half made.
//!
//! This goes by the program's name, which a command can choose freely. Nothing here gives a command
//! more than it had.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use praisonai_state::event::Restriction;
use praisonai_state::report::SandboxLevel;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;

use super::Sandboxes;
use super::broker::Broker;
use super::caller::Caller;
use super::request::GivenPath;
use super::stand_ins::file_holding;
use crate::path::resolve_links;
use crate::project::project_of;
use crate::sandbox::changing::Change;
use crate::sandbox::git_calls::{files_shown, listings, prints_binary_files};
use crate::sandbox::reading::{Sight, text_of};

impl Caller {
    fn folder(self) -> Result<PathBuf, Errno> {
        fs::read_link(format!("/proc/{}/cwd", self.0)).map_err(|_| Errno::SRCH)
    }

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

    /// Keeps git from its repository, by refusing it `HEAD`, if it is told to print a hidden file in
    /// spite of the attributes.
    pub(super) fn permit_history(&self, caller: Caller, given: &GivenPath) -> Result<(), Errno> {
        if !Path::new(given.path.as_deref().unwrap_or_default()).ends_with("HEAD") {
            return Ok(());
        }
        let Some(arguments) = caller.git_arguments() else { return Ok(()) };
        if prints_binary_files(&arguments) {
            self.refusals.add(Restriction::History, String::new(), true);
            return Err(Errno::ACCESS);
        }
        for name in files_shown(&arguments) {
            let folder = caller.folder()?;
            let start = if name.starts_with("./") || name.starts_with("../") {
                &folder
            } else {
                project_of(&folder)
            };
            let Some(path) = resolve_links(&start.join(name)) else { continue };
            if let Sight::Nothing(restriction) = self.profile.sight_by_name(&path) {
                return Err(self.refuse(restriction, &path));
            }
        }
        Ok(())
    }

    /// git passes over a file that it cannot write, and moves `HEAD` all the same. So a checkout that
    /// would meet one may make nothing in git's folder, which it has to before it changes anything.
    pub(super) fn permit_checkout(&mut self, caller: Caller, new: &GivenPath) -> Result<(), Errno> {
        let new = Path::new(new.path.as_deref().unwrap_or_default());
        let is_gits = new.ends_with("index.lock") || new.iter().any(|name| name == ".git");
        if !is_gits || self.checked_gits.contains(&caller.0) {
            return Ok(());
        }
        let Some(arguments) = caller.git_arguments() else { return Ok(()) };
        // By now git has gone to the top of its working tree.
        let top = caller.folder()?;
        for alternatives in listings(&arguments) {
            let list = |listing: &Vec<String>| {
                let names = self.list_files(&top, listing);
                names
                    .inspect_err(|error| tracing::debug!(?listing, %error, "git lists nothing"))
                    .ok()
            };
            for name in
                alternatives.iter().find_map(list).unwrap_or_default().split_terminator('\0')
            {
                let path = top.join(name);
                if let Err(restriction) = self.profile.check_change(&path, Change::Write) {
                    self.refusals.add(restriction, self.profile.shown(&path), false);
                    return Err(Errno::ACCESS);
                }
            }
        }
        self.checked_gits.insert(caller.0);
        Ok(())
    }

    /// Asks git in a sandbox of its own, since a repository's settings can have it start programs.
    fn list_files(&self, top: &Path, arguments: &[String]) -> io::Result<String> {
        let mut profile = (*self.profile).clone();
        profile.read_only = true;
        profile.network = false;
        let (mut output, writer) = io::pipe()?;
        let mut command = Command::new(self.profile.safe_git().ok_or(io::ErrorKind::NotFound)?);
        command.env_clear().envs(profile.places.user_home.iter().map(|home| ("HOME", home)));
        command.args(arguments).current_dir(top);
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
