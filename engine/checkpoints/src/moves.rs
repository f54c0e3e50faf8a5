//! Moves of things that are not stored, such as the `.git` and `node_modules` of a renamed folder.
//!
//! No content is needed to take such a move back, only the thing itself. It is logged as one change
//! between [`Version::Absent`] and [`Version::Moved`], which names the other end.

use std::path::{Component, Path, PathBuf};

use praisonai_state::event::{FileChange, Version};

use crate::scan::Identity;

/// One move, between real paths.
#[derive(Clone)]
pub(crate) struct Move {
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
    pub(crate) identity: Identity,
}

impl Move {
    /// The move that a change at the real path `path` stands for, if it does.
    pub(crate) fn of(path: &Path, change: &FileChange) -> Option<Self> {
        let (moved, has_arrived) = match (&change.before, &change.after) {
            (Version::Absent, moved) => (moved, true),
            (moved, Version::Absent) => (moved, false),
            _ => return None,
        };
        let Version::Moved { other_end, inode, born } = moved else { return None };
        let identity = Identity { inode: *inode, born: *born };
        let arrival = Self { from: follow(path, other_end), to: path.to_owned(), identity };
        Some(if has_arrived { arrival } else { arrival.reversed() })
    }

    pub(crate) fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, identity: self.identity }
    }

    /// The move as a change at the path that it leads to.
    pub(crate) fn arrival(&self) -> FileChange {
        FileChange::new(self.to.clone().into(), Version::Absent, self.version(&self.to, &self.from))
    }

    /// The move as a change at the path that it leaves.
    pub(crate) fn departure(&self) -> FileChange {
        let before = self.version(&self.from, &self.to);
        FileChange::new(self.from.clone().into(), before, Version::Absent)
    }

    fn version(&self, here: &Path, there: &Path) -> Version {
        let Identity { inode, born } = self.identity;
        Version::Moved { other_end: way_between(here, there).into(), inode, born }
    }

    /// Whether the thing that is moved is at this path now.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|now| Identity::of(&now) == self.identity)
    }
}

pub(crate) fn is_move(change: &FileChange) -> bool {
    [&change.before, &change.after].iter().any(|side| matches!(side, Version::Moved { .. }))
}

/// Joins the moves of each thing into one. They are given in order.
pub(crate) fn joined(moves: Vec<Move>) -> Vec<Move> {
    let mut joined = Vec::<Move>::new();
    for next in moves {
        match joined.iter_mut().find(|it| it.identity == next.identity && it.to == next.from) {
            Some(earlier) => earlier.to = next.to,
            None => joined.push(next),
        }
    }
    joined.retain(|it| it.from != it.to);
    joined
}

/// The way from the folder that holds `here` to `there`. It stays true wherever the workspace goes.
pub(crate) fn way_between(here: &Path, there: &Path) -> PathBuf {
    let folder = here.parent().unwrap_or(here);
    let shared = folder.iter().zip(there).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| Component::ParentDir.as_os_str());
    up.chain(there.iter().skip(shared)).collect()
}

/// Where a [`way_between`] leads from `here`.
pub(crate) fn follow(here: &Path, way: &Path) -> PathBuf {
    let mut path = here.parent().unwrap_or(here).to_owned();
    for step in way.components() {
        if step == Component::ParentDir {
            path.pop();
        } else {
            path.push(step);
        }
    }
    path
}
