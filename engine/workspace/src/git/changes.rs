//! The uncommitted changes as patches. Every changed file has its patch, or the reason for none.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use super::patches::{MAX_PATCH_BYTES, PLAIN_DIFF, Patches};
use super::status::{ChangedFile, pathspec};
use super::{Git, GitError};
use crate::files::{self, FileError};
use crate::path::ResolvedPath;

/// The uncommitted changes, with paths from the repository's root.
#[derive(Debug, Default)]
pub struct Changes {
    /// The files that could be read, in git's order.
    pub patches: Vec<Patch>,
    /// The other changed files.
    pub unread: Vec<(String, Unread)>,
    /// What git could not look at, in its own words.
    pub warnings: Vec<String>,
}

/// What has changed in one file.
#[derive(Debug)]
pub struct Patch {
    /// The file.
    pub path: String,
    /// The unified diff. It is empty if the working tree takes back what is staged.
    pub text: String,
}

/// Why a changed file has no patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    /// It may hold secrets, or a rule restricts reading it.
    Secret,
    /// Its patch is too long.
    TooLarge,
    /// The patches before it have filled the room.
    NoRoom,
    /// It is not text, or git is told not to compare it.
    Binary,
    /// The system refused, or it is no regular file.
    Unreadable,
    /// It is a submodule or another repository, whose files git does not compare.
    Repository,
}

impl Changes {
    /// All the patches as one unified diff.
    pub fn diff(&self) -> String {
        self.patches.iter().map(|patch| patch.text.as_str()).collect()
    }

    /// Whether every change is among the patches.
    pub fn is_whole(&self) -> bool {
        self.unread.is_empty() && self.warnings.is_empty()
    }

    /// Counts each file whose patch has more than `limit` characters as unread.
    pub fn limit_each(&mut self, limit: usize) {
        let long = self.patches.extract_if(.., |patch| patch.text.chars().count() > limit);
        self.unread.extend(long.map(|patch| (patch.path, Unread::TooLarge)));
    }
}

impl Git {
    /// What has changed since the last commit, under `path` if one is given: in the index if
    /// `staged`, and otherwise in the working tree, with its untracked files.
    pub fn changes(&self, staged: bool, path: Option<&str>) -> Result<Changes, GitError> {
        let scope = match path {
            Some(path) => self.workspace.locate_entry(path)?.real,
            None => self.root().to_owned(),
        };
        let mut status = self.status(&scope)?;
        if staged {
            status.files.retain(ChangedFile::has_staged_changes);
            status.warnings.clear();
        }
        let mut changes = Changes { warnings: status.warnings, ..Changes::default() };

        let mut arguments = Vec::from(PLAIN_DIFF.map(OsString::from));
        if staged {
            arguments.push("--cached".into());
        }
        arguments.extend([self.base()?.into(), "--".into(), pathspec("literal", &scope)]);
        let mut readable = Vec::new();
        for file in status.files {
            let resolved = self.resolve(&file.path);
            let reason = if self.policy.hides(&resolved) {
                Unread::Secret
            } else if !staged && cannot_be_opened(&resolved) {
                // One such file would make all of `git diff` fail.
                Unread::Unreadable
            } else {
                readable.push((file, resolved));
                continue;
            };
            if !file.is_untracked() {
                arguments.push(pathspec("exclude,literal", &file.path));
            }
            changes.unread.push((file.path.display().to_string(), reason));
        }

        let (mut patches, _warnings) = self.read(&arguments, Patches::read)?;
        for (file, resolved) in readable {
            if self.cancel.is_cancelled() {
                return Err(GitError::Interrupted);
            }
            let path = file.path.display().to_string();
            let patch = if is_repository(&resolved) {
                Err(Unread::Repository)
            } else if file.is_untracked() {
                new_file(&path, &resolved).and_then(|text| patches.keep(text))
            } else if file.is_conflicted() && staged {
                Ok(format!("* Unmerged path {path}\n"))
            } else {
                patches.take(&file.path).unwrap_or(Ok(String::new()))
            };
            match patch {
                Ok(text) => changes.patches.push(Patch { path, text }),
                Err(reason) => changes.unread.push((path, reason)),
            }
        }
        Ok(changes)
    }
}

fn cannot_be_opened(path: &ResolvedPath) -> bool {
    let Ok(metadata) = path.real.symlink_metadata() else { return false };
    !metadata.is_symlink() && !metadata.is_dir() && files::open(path).is_err()
}

fn is_repository(path: &ResolvedPath) -> bool {
    !path.real.is_symlink() && path.real.join(".git").exists()
}

/// The patch that creates an untracked file, which `git diff` does not show. As in git, the content
/// of a link is its target's name.
fn new_file(name: &str, path: &ResolvedPath) -> Result<String, Unread> {
    let bytes = match fs::read_link(&path.real) {
        Ok(target) => target.into_os_string().into_vec(),
        Err(_) => files::read(path).map_err(|error| match error {
            FileError::TooLarge { .. } => Unread::TooLarge,
            _ => Unread::Unreadable,
        })?,
    };
    if bytes.len() > MAX_PATCH_BYTES {
        return Err(Unread::TooLarge);
    }
    let diff = files::diff(name, None, Some(&bytes));
    if diff.omitted.is_some() { Err(Unread::Binary) } else { Ok(diff.to_string()) }
}
