//! Which files differ from the last commit, and where.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::process::read_entries;
use super::{Git, GitError};

/// What `git status` says.
pub(super) struct Status {
    /// Each changed file once, with the tracked ones first.
    pub(super) files: Vec<ChangedFile>,
    /// Its warnings, which are about what it could not look at, such as a closed folder.
    pub(super) warnings: Vec<String>,
}

/// One line of `git status`.
pub(super) struct ChangedFile {
    /// git's letter for the change in the index.
    in_index: u8,
    /// git's letter for the change in the working tree.
    in_tree: u8,
    /// From the repository's root.
    pub(super) path: PathBuf,
}

impl ChangedFile {
    /// Reads one entry of `git status --porcelain -z`.
    fn parse(entry: &[u8]) -> Option<Self> {
        let [in_index, in_tree, b' ', path @ ..] = entry else { return None };
        Some(Self { in_index: *in_index, in_tree: *in_tree, path: OsStr::from_bytes(path).into() })
    }

    /// Whether a merge left the file with conflicts that are not resolved yet.
    pub(super) fn is_conflicted(&self) -> bool {
        let letters = [self.in_index, self.in_tree];
        letters.contains(&b'U') || letters == *b"AA" || letters == *b"DD"
    }

    pub(super) fn is_untracked(&self) -> bool {
        self.in_index == b'?'
    }

    /// Whether it is in the index, and no longer in the working tree.
    pub(super) fn is_missing(&self) -> bool {
        self.in_tree == b'D'
    }

    pub(super) fn has_staged_changes(&self) -> bool {
        !b" ?".contains(&self.in_index)
    }

    pub(super) fn has_unstaged_changes(&self) -> bool {
        self.in_tree != b' '
    }
}

/// A path as git is to take it, after `magic` such as `literal`.
pub(super) fn pathspec(magic: &str, path: &Path) -> OsString {
    let mut pathspec = OsString::from(format!(":({magic})"));
    pathspec.push(path);
    pathspec
}

impl Git {
    /// The changes at or below `scope`, which is a real path.
    pub(super) fn status(&self, scope: &Path) -> Result<Status, GitError> {
        let options =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"];
        let mut arguments = Vec::from(options.map(OsString::from));
        arguments.push(pathspec("literal", scope));
        let (entries, warnings) = self.read(&arguments, read_entries)?;
        let mut files: Vec<_> =
            entries.iter().filter_map(|entry| ChangedFile::parse(entry)).collect();
        // After `git rm --cached`, a file is listed as deleted and again as untracked.
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.path.clone().into_os_string()));
        Ok(Status { files, warnings: warnings.lines().map(str::to_owned).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_letters_say_where_a_change_is() {
        // Each row gives whether it is staged, unstaged and conflicted.
        for (entry, expected) in [
            ("M  a", [true, false, false]),
            (" M a", [false, true, false]),
            (" A a", [false, true, false]),
            ("AM a", [true, true, false]),
            ("?? a", [false, true, false]),
            ("UU a", [true, true, true]),
            ("AA a", [true, true, true]),
        ] {
            let file = ChangedFile::parse(entry.as_bytes()).unwrap();
            let found =
                [file.has_staged_changes(), file.has_unstaged_changes(), file.is_conflicted()];
            assert_eq!(found, expected, "{entry}");
        }
    }
}
