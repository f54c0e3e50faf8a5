//! Finds out where git's `HEAD` stands. Every checkpoint asks, so it reads git's files and starts no
//! process where that can be helped.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use praisonai_state::event::GitState;

use crate::WorkDir;
use crate::project::project_of;

const BRANCHES: &str = "refs/heads/";

impl WorkDir {
    /// Returns `None` if there is a repository and it cannot be read.
    pub fn git_state(&self) -> Option<GitState> {
        let top = if self.is_confined() { self.root() } else { project_of(self.root()) };
        if !top.join(".git").exists() {
            return Some(GitState::NoRepository);
        }
        self.read_head(top).inspect_err(|error| tracing::debug!(%error, "HEAD is not known")).ok()
    }

    fn read_head(&self, top: &Path) -> io::Result<GitState> {
        let own = git_folder(top)?;
        if own.join("reftable").is_dir() {
            let branch = self.ask_git(top, &["branch", "--show-current"])?;
            let commit = self.ask_git(top, &["rev-parse", "--quiet", "--verify", "HEAD"])?;
            return Ok(GitState::Head { branch, commit });
        }
        let Some(head) = read_trimmed(&own.join("HEAD"))? else {
            return Ok(GitState::NoRepository);
        };
        let Some(reference) = head.strip_prefix("ref: ") else {
            return Ok(GitState::Head { branch: None, commit: Some(head) });
        };
        // A worktree has its own `HEAD`, and shares its branches.
        let shared = own.join(read_trimmed(&own.join("commondir"))?.unwrap_or_default());
        let commit = match read_trimmed(&shared.join(reference))? {
            Some(commit) => Some(commit),
            None => packed(&shared, reference)?,
        };
        let branch = reference.strip_prefix(BRANCHES).unwrap_or(reference);
        Ok(GitState::Head { branch: Some(branch.to_owned()), commit })
    }

    /// What git prints, unless that is nothing.
    fn ask_git(&self, top: &Path, arguments: &[&str]) -> io::Result<Option<String>> {
        let system = self.system.as_ref().ok_or(ErrorKind::Unsupported)?;
        let git = system.find("git").next().ok_or(ErrorKind::NotFound)?;
        let output = system.command(&git).args(arguments).current_dir(top).output()?;
        let line = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(if line.is_empty() { None } else { Some(line) })
    }
}

/// In a worktree or a submodule, `.git` is a file that names the real folder.
fn git_folder(top: &Path) -> io::Result<PathBuf> {
    let entry = top.join(".git");
    if entry.is_dir() {
        return Ok(entry);
    }
    let line = read_trimmed(&entry)?.unwrap_or_default();
    Ok(top.join(line.strip_prefix("gitdir: ").ok_or(ErrorKind::InvalidData)?))
}

fn packed(shared: &Path, reference: &str) -> io::Result<Option<String>> {
    let packed = read_trimmed(&shared.join("packed-refs"))?.unwrap_or_default();
    let mut entries = packed.lines().filter_map(|line| line.split_once(' '));
    Ok(entries.find(|(_, name)| *name == reference).map(|(commit, _)| commit.to_owned()))
}

/// A file's text without its last line break, or `None` if there is no such file.
fn read_trimmed(path: &Path) -> io::Result<Option<String>> {
    if !path.is_file() {
        return Ok(None);
    }
    Ok(Some(String::from_utf8_lossy(&fs::read(path)?).trim_end().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    fn head(branch: Option<&str>, commit: Option<&str>) -> GitState {
        GitState::Head { branch: branch.map(Into::into), commit: commit.map(Into::into) }
    }

    #[test]
    fn head_is_found_in_each_layout_of_a_repository() {
        let on_main = (".git/HEAD", "ref: refs/heads/main\n");
        let packed =
            (".git/packed-refs", "# pack-refs\n11 refs/heads/a/main\n22 refs/heads/main\n");
        let worktree = [
            (".git", "gitdir: store/worktrees/w\n"),
            ("store/worktrees/w/HEAD", "ref: refs/heads/a/b\n"),
            ("store/worktrees/w/commondir", "../..\n"),
            ("store/refs/heads/a/b", "44\n"),
        ];
        let table: [(&[(&str, &str)], GitState); 6] = [
            (&[(".git/config", "")], GitState::NoRepository),
            (&[on_main], head(Some("main"), None)),
            (&[on_main, packed], head(Some("main"), Some("22"))),
            (&[on_main, packed, (".git/refs/heads/main", "33\n")], head(Some("main"), Some("33"))),
            (&[(".git/HEAD", "55\n")], head(None, Some("55"))),
            (&worktree, head(Some("a/b"), Some("44"))),
        ];
        for (files, expected) in table {
            assert_eq!(Fixture::new(files).work_dir().git_state(), Some(expected), "{files:?}");
        }
    }
}
