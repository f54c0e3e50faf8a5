//! What an undo must do, worked out from pictures alone.
//!
//! The model knows nothing of hashes, scans, inodes or ignore rules. It has a picture from before
//! and after each of the agent's steps, and walks each path back through them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::picture::{Node, Picture, is_folder};
use crate::world::OUTSIDE;

/// What a command does in a folder with such a name may go unnoticed.
const UNSCANNED_FOLDERS: &[&str] = &["build", "node_modules", ".git"];

/// One call of the agent's, or one undo.
#[derive(Clone)]
pub struct Step {
    pub before: Picture,
    pub after: Picture,
    /// A file tool's change is recorded wherever it is made.
    pub is_file_tool: bool,
    /// Whether it is a command whose text says what it moves.
    pub is_spelled_out: bool,
}

/// What is being taken back, and what came of it.
pub struct Reversal<'a> {
    /// Oldest first.
    pub steps: &'a [Step],
    pub before: &'a Picture,
    pub after: &'a Picture,
    /// The report's lines about what the steps changed without a record.
    pub uncovered: &'a [String],
    /// Its lines about what stays as it is.
    pub left: &'a [String],
    /// The things that the undo says it has moved back, each from the first path to the second.
    pub moved: &'a [(PathBuf, PathBuf)],
    /// The paths to and from which the steps are recorded to have moved what is not stored.
    pub recorded_ends: &'a [PathBuf],
    /// Whether the undo goes ahead only once the user has seen what it overwrites.
    pub user_was_asked: bool,
    pub modes_bind: bool,
}

/// What a path must be once the steps are taken back.
#[derive(Debug, PartialEq)]
enum Expected<'a> {
    Exactly(Option<&'a Node>),
    /// Both edited the file. It has these marks and this mode, or it stays and is named.
    Merged(BTreeSet<&'a str>, u32),
    /// It stays and is named.
    Conflict,
    /// A merge may or may not have given exactly what an earlier step left, so it is either this
    /// or a conflict.
    Perhaps(Box<Self>),
}

impl Expected<'_> {
    fn may_be_absent(&self) -> bool {
        match self {
            Self::Perhaps(inner) => inner.may_be_absent(),
            _ => *self == Self::Exactly(None),
        }
    }
}

impl Step {
    fn changes(&self, path: &Path) -> bool {
        self.before.get(path) != self.after.get(path)
    }

    /// Whether it neither deletes a copy of a mark, nor both moves and edits one without saying so.
    /// Only the command's text tells such a file from a new one in every mode.
    fn at_most_moves(&self, mark: &str) -> bool {
        let has_mark = |(_, node): &(&PathBuf, &Node)| node.marks().contains(mark);
        let old: Vec<_> = self.before.iter().filter(has_mark).collect();
        let new: Vec<_> = self.after.iter().filter(has_mark).collect();
        let is_traceable = |(path, node): &(&PathBuf, &Node)| {
            old.iter()
                .any(|(old_path, old_node)| old_path == path || old_node.marks() == node.marks())
        };
        new.len() >= old.len() && (self.is_spelled_out || new.iter().all(is_traceable))
    }

    /// Whether it could have met anything that is not stored.
    pub fn may_leave_uncovered(&self, modes_bind: bool) -> bool {
        self.before.iter().chain(&self.after).any(|(path, node)| {
            path.ends_with("x.log") || is_unscanned(path) || (modes_bind && node.is_closed())
        })
    }
}

pub fn is_unscanned(path: &Path) -> bool {
    path.iter().any(|name| UNSCANNED_FOLDERS.iter().any(|folder| name == *folder))
}

/// Whether a line of a report is about this path.
fn is_named(lines: &[String], path: &Path) -> bool {
    let shown = path.display();
    lines.iter().any(|line| {
        line.starts_with(&format!("{shown} (")) || line.starts_with(&format!("{shown}/ ("))
    })
}

impl<'a> Reversal<'a> {
    /// Says what is wrong, if anything is.
    pub fn check(&self) -> Result<(), String> {
        let mut paths: BTreeSet<&PathBuf> = self.before.keys().chain(self.after.keys()).collect();
        for step in self.steps {
            paths.extend(step.before.keys().chain(step.after.keys()));
        }
        for (from, to) in self.moved {
            self.check_move(from, to)?;
        }
        let ends: Vec<_> = self.moved.iter().flat_map(|(from, to)| [from, to]).collect();
        for path in paths.iter().filter(|path| !ends.iter().any(|end| path.starts_with(end))) {
            let expected = self.expected(path);
            if !self.is_right(path, &expected) && !self.is_excused(path, &expected, &paths) {
                let (was, is) = (self.before.get(*path), self.after.get(*path));
                return Err(format!("{path:?} was {was:?}, is {is:?}, and must be {expected:?}"));
            }
        }
        self.check_nothing_is_lost()
    }

    /// A move must reverse one of the steps', overwrite nothing, and take everything along. A file
    /// with several names may be restored on the way.
    fn check_move(&self, from: &Path, to: &Path) -> Result<(), String> {
        let held = |picture: &'a Picture, top: &Path| -> Vec<&'a Path> {
            picture.keys().filter_map(|path| path.strip_prefix(top).ok()).collect()
        };
        let is_changed = |path| self.steps.iter().any(|step| step.changes(path));
        if is_changed(from)
            && is_changed(to)
            && !self.before.contains_key(to)
            && !self.after.contains_key(from)
            && held(self.before, from) == held(self.after, to)
        {
            return Ok(());
        }
        Err(format!("{from:?} was wrongly moved to {to:?}"))
    }

    fn expected(&self, path: &Path) -> Expected<'a> {
        let mut expected = Expected::Exactly(self.before.get(path));
        for step in self.steps.iter().rev().filter(|step| step.changes(path)) {
            expected = step_back(expected, step.before.get(path), step.after.get(path));
        }
        expected
    }

    fn is_right(&self, path: &Path, expected: &Expected<'_>) -> bool {
        let actual = self.after.get(path);
        match expected {
            Expected::Exactly(node) => actual == *node,
            Expected::Merged(marks, mode) if has(actual, marks, *mode) => true,
            Expected::Perhaps(inner) if self.is_right(path, inner) => true,
            _ => self.stays_and_is_named(path),
        }
    }

    fn stays_and_is_named(&self, path: &Path) -> bool {
        self.after.get(path) == self.before.get(path) && is_named(self.left, path)
    }

    /// The reasons for which a path may be other than expected.
    fn is_excused(&self, path: &Path, expected: &Expected<'_>, paths: &BTreeSet<&PathBuf>) -> bool {
        // What is in a folder needs the folder, even if that was to go or the user had deleted it.
        let is_inside = |inner: &&PathBuf| inner.starts_with(path) && *inner != path;
        let held: Vec<_> = self.after.keys().filter(is_inside).collect();
        let has_arrival =
            held.iter().any(|inner| self.before.get(*inner) != self.after.get(*inner));
        if has_arrival && (expected.may_be_absent() || !self.before.contains_key(path)) {
            return true;
        }
        if (!held.is_empty() || self.is_last_copy(path)) && self.stays_and_is_named(path) {
            return true;
        }
        if self.follows_twin(path) {
            return true;
        }
        if !self.steps.iter().any(|step| step.changes(path)) {
            return false;
        }
        if self.is_out_of_sight(path) || path.ancestors().any(|at| is_named(self.uncovered, at)) {
            return true;
        }
        // A move that cannot go back is named by where it ended.
        if self.recorded_ends.iter().any(|end| path.starts_with(end))
            && self.recorded_ends.iter().any(|end| is_named(self.left, end))
        {
            return true;
        }
        let is_blocked = path.ancestors().skip(1).any(|above| {
            is_named(self.left, above)
                || (paths.contains(&above.to_owned()) && !is_folder(self.after.get(above)))
        });
        let was_unreadable = self.modes_bind && is_closed_at_or_above(self.before, path);
        (is_blocked || was_unreadable) && self.stays_and_is_named(path)
    }

    /// Whether a step gave the path the text that another, which has to stay, had before.
    fn is_last_copy(&self, path: &Path) -> bool {
        let stranded = self.steps.iter().flat_map(|step| &step.before);
        let mut stranded =
            stranded.filter(|(other, _)| *other != path && is_named(self.left, other));
        stranded.any(|(_, old)| {
            let mut versions = self.steps.iter().filter_map(|step| step.after.get(path));
            matches!(old, Node::File { .. }) && versions.any(|new| new.marks() == old.marks())
        })
    }

    /// A change that reached a hard link out of sight goes back in the file itself, and so also
    /// under whatever name that link has by now.
    fn follows_twin(&self, path: &Path) -> bool {
        self.before.iter().any(|(twin, node)| {
            let mut steps = self.steps.iter().filter(|step| step.changes(twin));
            twin != path
                && self.before.get(path) == Some(node)
                && self.after.get(path) == self.after.get(twin)
                && steps.any(|step| {
                    step.after.iter().any(|(hidden, node)| {
                        hidden != twin
                            && Some(node) == step.after.get(twin)
                            && self.is_out_of_sight(hidden)
                    })
                })
        })
    }

    /// Whether a step changed the path where undo does not promise to look.
    fn is_out_of_sight(&self, path: &Path) -> bool {
        let folder = path.parent().unwrap();
        self.steps.iter().filter(|step| step.changes(path)).any(|step| {
            let is_closed = [&step.before, &step.after]
                .into_iter()
                .any(|picture| is_closed_at_or_above(picture, folder));
            path.starts_with(OUTSIDE)
                || (!step.is_file_tool && is_unscanned(path))
                || path.iter().any(|name| name == ".git")
                || (self.modes_bind && is_closed)
        })
    }

    /// If nobody else has acted, what was there before the steps and has outlived them must outlive
    /// their undo, wherever it has been moved.
    fn check_nothing_is_lost(&self) -> Result<(), String> {
        let starts = self.steps.iter().skip(1).map(|step| &step.before).chain([self.before]);
        if self.user_was_asked || !self.steps.iter().map(|step| &step.after).eq(starts) {
            return Ok(());
        }
        let marks = |picture: &'a Picture| -> BTreeSet<&str> {
            picture.values().flat_map(Node::marks).collect()
        };
        let mut lost = &(&marks(&self.steps[0].before) & &marks(self.before)) - &marks(self.after);
        lost.retain(|mark| self.steps.iter().all(|step| step.at_most_moves(mark)));
        if lost.is_empty() { Ok(()) } else { Err(format!("the lines {lost:?} are lost")) }
    }
}

fn is_closed_at_or_above(picture: &Picture, path: &Path) -> bool {
    path.ancestors().any(|at| picture.get(at).is_some_and(Node::is_closed))
}

/// What a path would be `now`, had it not been changed from `before` to `after`.
fn step_back<'a>(
    now: Expected<'a>,
    before: Option<&'a Node>,
    after: Option<&'a Node>,
) -> Expected<'a> {
    let (marks, mode) = match now {
        Expected::Exactly(node) if node == after || node == before => {
            return Expected::Exactly(before);
        }
        // The user has changed a folder's mode, or made the folder again.
        Expected::Exactly(node) if is_folder(node) && is_folder(before) => return now,
        Expected::Exactly(node) if is_folder(node) && before.is_none() && is_folder(after) => {
            return Expected::Exactly(None);
        }
        Expected::Exactly(Some(node @ Node::File { mode, .. })) => (node.marks(), *mode),
        Expected::Merged(ref marks, mode)
            if has(after, marks, mode) || has(before, marks, mode) =>
        {
            return Expected::Perhaps(Box::new(Expected::Exactly(before)));
        }
        Expected::Merged(marks, mode) => (marks, mode),
        Expected::Perhaps(inner) => {
            return Expected::Perhaps(Box::new(step_back(*inner, before, after)));
        }
        _ => return Expected::Conflict,
    };
    let (
        Some(old @ Node::File { mode: old_mode, .. }),
        Some(new @ Node::File { mode: new_mode, .. }),
    ) = (before, after)
    else {
        return Expected::Conflict;
    };
    let added = &new.marks() - &old.marks();
    let removed = &old.marks() - &new.marks();
    let mode = if mode == *new_mode { *old_mode } else { mode };
    Expected::Merged(&(&marks - &added) | &removed, mode)
}

/// Whether the node is a file with just these marks, and this mode.
fn has(node: Option<&Node>, marks: &BTreeSet<&str>, wanted_mode: u32) -> bool {
    matches!(node, Some(file @ Node::File { mode, .. }) if file.marks() == *marks && *mode == wanted_mode)
}
