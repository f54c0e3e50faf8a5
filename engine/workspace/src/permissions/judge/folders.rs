//! Follows `cd` through a command, to know which files its relative paths may name.

use std::path::{Path, PathBuf};

use crate::path::without_steps_back;

/// A command that may be in more folders than this is not followed.
const MAX_FOLDERS: usize = 32;

/// Where one shell or subshell may be, as paths from the folder that the command starts in.
#[derive(Clone)]
pub(super) struct Folders {
    /// Where the next command may start.
    pub(super) current: Vec<PathBuf>,
    /// Wherever it may have been. Any `cd` may fail, or be skipped.
    visited: Vec<PathBuf>,
    /// Where the latest `cd` leads, until the operator after it is seen.
    ahead: Vec<PathBuf>,
    /// Whether `&&` after that `cd` goes on only if it has taken place.
    is_certain: bool,
}

impl Folders {
    pub(super) fn new() -> Self {
        let start = vec![PathBuf::new()];
        Self { current: start.clone(), visited: start, ahead: Vec::new(), is_certain: false }
    }

    /// Notes `cd target`, which stands after the token `previous`. It returns whether the command
    /// can still be followed.
    pub(super) fn enter(&mut self, target: &str, previous: &str) -> bool {
        if self.visited.len() + self.ahead.len() > MAX_FOLDERS {
            return false;
        }
        for folder in &self.current {
            let path = folder.join(target);
            // `cd link/..` goes back to where it came from, or else to the parent of the link's target.
            self.ahead.extend([without_steps_back(&path), path]);
        }
        self.ahead.sort_unstable();
        self.ahead.dedup();
        self.is_certain = !matches!(previous, "||" | "|" | "|&" | "!");
        true
    }

    /// Whether the latest command is a `cd`.
    pub(super) fn is_entering(&self) -> bool {
        !self.ahead.is_empty()
    }

    /// Notes that the latest `cd` is sure to run. If it can enter its folder, counted from `start`,
    /// the shell is no longer where it was.
    pub(super) fn confirm(&mut self, start: &Path) {
        // To look up `.` in a folder takes the same permission as to enter it.
        if self.ahead.iter().all(|folder| start.join(folder).join(".").is_dir()) {
            self.visited.clear();
        }
    }

    /// Passes the operator between two commands. A line break is given as `;`.
    pub(super) fn pass(&mut self, operator: &str) {
        let ahead = std::mem::take(&mut self.ahead);
        self.visited.extend_from_slice(&ahead);
        self.visited.sort_unstable();
        self.visited.dedup();
        match operator {
            "&&" | "|" | "|&" if ahead.is_empty() => {}
            "&&" if self.is_certain => self.current = ahead,
            _ => self.current = self.visited.clone(),
        }
    }

    /// The state of a subshell that starts here.
    pub(super) fn for_subshell(&self) -> Self {
        Self { current: self.current.clone(), visited: self.current.clone(), ..Self::new() }
    }
}
