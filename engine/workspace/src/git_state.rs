//! Finds out where git's `HEAD` stands. Every checkpoint asks, so it reads git's files and starts no
//! process where that can be helped.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use praisonai_state::event::{GitHead, GitState};

use crate::WorkDir;
use crate::git_folder::{git_folder, shared_git_folder};
use crate::project::project_of;

const BRANCHES: &str = "refs/heads/";
const STASH: &str = "refs/stash";
/// What each command leaves in git's folder while it waits for a conflict to be resolved.
const UNFINISHED: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/rebasing", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

impl WorkDir {
    /// The top folder of the workspace's repository, or else its root.
    pub fn git_top(&self) -> &Path {
        if self.is_confined() { self.root() } else { project_of(self.root()) }
    }

    /// Returns `None` if there is a repository and it cannot be read.
    pub fn git_state(&self) -> Option<GitState> {
        self.git_state_at(self.git_top())
    }

    /// The same for the working tree whose top folder is `top`.
    pub fn git_state_at(&self, top: &Path) -> Option<GitState> {
        if !top.join(".git").exists() {
            return Some(GitState::NoRepository);
        }
        self.read_head(top).inspect_err(|error| tracing::debug!(%error, "HEAD is not known")).ok()
    }

    /// Whether git is sure that this commit is not in the repository at `top`.
    pub fn lacks_commit(&self, top: &Path, commit: &str) -> bool {
        let object = format!("{commit}^{{commit}}");
        let found = self.ask_git(top, &["rev-parse", "--quiet", "--verify", &object]);
        matches!(found, Ok(None))
    }

    fn read_head(&self, top: &Path) -> io::Result<GitState> {
        let own = git_folder(top).ok_or(ErrorKind::InvalidData)?;
        let marked = UNFINISHED.iter().find(|(marker, _)| own.join(marker).exists());
        let unfinished = marked.map(|(_, command)| (*command).to_owned());
        if own.join("reftable").is_dir() {
            let branch = self.ask_git(top, &["branch", "--show-current"])?;
            let commit = self.ask_git(top, &["rev-parse", "--quiet", "--verify", "HEAD"])?;
            let stash = self.ask_git(top, &["rev-parse", "--quiet", "--verify", STASH])?;
            return Ok(GitState::Head(GitHead { branch, commit, stash, unfinished }));
        }
        let Some(head) = read_trimmed(&own.join("HEAD"))? else {
            return Ok(GitState::NoRepository);
        };
        // A worktree has its own `HEAD`, and shares its branches.
        let shared = shared_git_folder(&own);
        // A stash always has a log, and without one a large `packed-refs` need not be read.
        let has_stash = shared.join("logs").join(STASH).exists();
        let stash = if has_stash { commit_of(&shared, STASH)? } else { None };
        let Some(reference) = head.strip_prefix("ref: ") else {
            return Ok(GitState::Head(GitHead {
                branch: None,
                commit: Some(head),
                stash,
                unfinished,
            }));
        };
        let commit = commit_of(&shared, reference)?;
        let branch = Some(reference.strip_prefix(BRANCHES).unwrap_or(reference).to_owned());
        Ok(GitState::Head(GitHead { branch, commit, stash, unfinished }))
    }

    /// What git prints, unless that is nothing.
    pub fn ask_git(&self, top: &Path, arguments: &[&str]) -> io::Result<Option<String>> {
        let system = self.system.as_ref().ok_or(ErrorKind::Unsupported)?;
        let git = self.git_program().ok_or(ErrorKind::NotFound)?;
        let output = system.command(&git).args(arguments).current_dir(top).output()?;
        let line = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(if line.is_empty() { None } else { Some(line) })
    }
}

fn commit_of(shared: &Path, reference: &str) -> io::Result<Option<String>> {
    if let Some(commit) = read_trimmed(&shared.join(reference))? {
        return Ok(Some(commit));
    }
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
        let (branch, commit) = (branch.map(Into::into), commit.map(Into::into));
        GitState::Head(GitHead { branch, commit, ..GitHead::default() })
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
