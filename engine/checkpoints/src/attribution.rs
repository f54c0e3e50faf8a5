//! Narrows what changed while a command ran to what the command did, by taking out what other
//! sessions have said that they wrote.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use praisonai_state::BytePath;
use praisonai_state::event::{FileChange, FilesChanged, Version};
use praisonai_workspace::WorkDir;

use crate::command_text::SEPARATORS;
use crate::ledger::{Call, Inbox, Note};
use crate::log_path;
use crate::objects::Objects;

/// When something happened, as seen from the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Moment {
    Before,
    During,
    After,
}

/// One write to one path by another session.
#[derive(Debug)]
struct Write {
    before: Version,
    /// `None` if it has not ended.
    after: Option<Version>,
    began: Moment,
    ended: Moment,
    by_command: bool,
}

/// What other sessions did around one command.
pub(crate) struct OtherSessions<'a> {
    work_dir: &'a WorkDir,
    /// By the path as the log holds it, oldest first.
    writes: BTreeMap<BytePath, Vec<Write>>,
    /// The commands that were still running when this one stopped.
    running: Vec<Call>,
    is_complete: bool,
}

impl<'a> OtherSessions<'a> {
    pub(crate) fn new(work_dir: &'a WorkDir, inbox: &Inbox) -> Self {
        let mut others = Self {
            work_dir,
            writes: BTreeMap::new(),
            running: Vec::new(),
            is_complete: inbox.is_complete,
        };
        let mut calls = BTreeMap::<&str, (&Call, Moment)>::new();
        let mut ends = HashMap::<&str, Moment>::new();
        let mut now = Moment::Before;
        for note in &inbox.notes {
            match note {
                Note::Started { .. } => now = Moment::During,
                Note::Stopped => now = Moment::After,
                Note::Began(call) => {
                    calls.entry(&call.id).or_insert((call, now));
                }
                Note::Ended { id, is_command, changes } => {
                    ends.insert(id, now);
                    let began = calls.get(id.as_str()).map_or(Moment::Before, |(_, began)| *began);
                    for change in changes {
                        let before = change.before.clone();
                        let after = Some(change.after.clone());
                        let write =
                            Write { before, after, began, ended: now, by_command: *is_command };
                        others.add(&change.path, write);
                    }
                }
            }
        }
        for (id, (call, began)) in calls {
            others.add_unless_ended(call, began, ends.get(id).copied());
        }
        others
    }

    fn add_unless_ended(&mut self, call: &Call, began: Moment, ended: Option<Moment>) {
        match (&call.claims, ended) {
            (None, None | Some(Moment::After)) => self.running.push(call.clone()),
            (Some(claims), None) => {
                for (path, before) in claims {
                    let before = before.clone();
                    let ended = Moment::After;
                    self.add(path, Write { before, after: None, began, ended, by_command: false });
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, real: &Path, write: Write) {
        if real.starts_with(self.work_dir.root()) {
            self.writes.entry(log_path::from_real(self.work_dir, real)).or_default().push(write);
        }
    }

    /// The paths that others changed while the command ran, and that `found` does not list, each
    /// with what it was before. The command may have changed them back, as `git checkout .` does.
    pub(crate) fn missing_from(&self, found: &[FileChange]) -> BTreeMap<BytePath, Version> {
        let mut missing = BTreeMap::new();
        for (path, writes) in &self.writes {
            if let Some(first) = writes.iter().find(|write| write.ended == Moment::During) {
                missing.insert(path.clone(), first.before.clone());
            }
        }
        for change in found {
            missing.remove(&change.path);
        }
        missing
    }

    /// Leaves only the own part, of what was `found`, of the command with this `text`. A path that
    /// others changed too can have several changes, oldest first.
    pub(crate) fn subtract_from(&self, found: &mut FilesChanged, text: &str, objects: &Objects) {
        found.uncertain |= !self.is_complete;
        for change in std::mem::take(&mut found.changes) {
            let writes = self.writes.get(&change.path).map_or(&[][..], Vec::as_slice);
            let mut parts = own_parts(&change, writes);
            // A launch that is not saved keeps its contents in a store of its own.
            let lacks_content = !writes.is_empty() && !are_stored(&parts, objects);
            if lacks_content {
                parts.clear();
            }
            let shares_with_command =
                writes.iter().any(|write| write.by_command && write.ended != Moment::Before);
            let is_being_written =
                writes.iter().any(|write| write.after.is_none() && write.before != change.after);
            let is_shared = shares_with_command || is_being_written;
            if lacks_content || (is_shared && change.before != change.after) {
                let shown = log_path::to_shown(self.work_dir, &change.path);
                found.uncovered.push(format!("{shown} (another session may have changed it)"));
            }
            if !parts.is_empty()
                && (shares_with_command || self.is_command_running(&change.path, text))
            {
                found.uncertain = true;
            }
            found.changes.extend(parts);
        }
    }

    /// Whether a command that has yet to say what it changed may have written the path. A background
    /// process is taken not to have written a file that this command's `text` names.
    fn is_command_running(&self, path: &Path, text: &str) -> bool {
        let mut words = text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
        let is_named = words.any(|word| {
            let word = word.trim_start_matches("./");
            !word.is_empty() && path.ends_with(word)
        });
        let real = log_path::to_real(self.work_dir, path);
        let mut here = self.running.iter().filter(|call| real.starts_with(&call.root));
        here.any(|call| !(call.in_background && is_named))
    }
}

/// Whether the store has every content that taking these changes back would need.
fn are_stored(changes: &[FileChange], objects: &Objects) -> bool {
    if let Err(error) = objects.refresh_fully() {
        tracing::debug!(%error, "what other sessions have stored is not known");
    }
    changes.iter().flat_map(|change| [&change.before, &change.after]).all(|version| match version {
        Version::File { hash, .. } => objects.contains(hash),
        _ => true,
    })
}

/// The gaps that the `writes` of others leave in the `whole` change to a path.
fn own_parts(whole: &FileChange, writes: &[Write]) -> Vec<FileChange> {
    let part = |before: &Version, after: &Version| {
        let mut part = FileChange::new(whole.path.clone(), before.clone(), after.clone());
        part.ignored = whole.ignored;
        if *before == whole.before {
            part.unlinked = whole.unlinked.clone();
        }
        if let (Version::File { .. }, Version::File { .. }) = (before, after) {
            part.in_place = whole.in_place;
        }
        part
    };
    let mut parts = Vec::new();
    let mut current = &whole.before;
    for write in writes {
        if write.began != Moment::Before && *current != write.before {
            parts.push(part(current, &write.before));
        }
        match (&write.after, write.ended) {
            // The command had stopped, so it made no later change.
            (None, _) | (_, Moment::After) => return parts,
            // The checkpoint holds this write already.
            (Some(_), Moment::Before) if *current != write.before => {}
            (Some(after), _) => current = after,
        }
    }
    if *current != whole.after {
        parts.push(part(current, &whole.after));
    }
    parts
}

#[cfg(test)]
mod tests;
