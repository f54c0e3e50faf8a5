//! Takes changes to files back, for an undo or a redo. It asks first about those that may be the user's.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use praisonai_checkpoints::{CheckpointError, Relocation, Restoration};
use praisonai_state::diff::FileDiff;
use praisonai_state::event::{
    DoubtfulFile, FileChange, Level, Preview, Question, UndoAction, Version, WorkspaceRef, Writes,
};
use praisonai_state::report::Report;
use praisonai_state::timeline::{RecordedCall, Turn, calls_in_order};
use praisonai_state::words::counted;
use praisonai_state::{Answer, BytePath, CallId, EventKind, Risk};

use crate::run::{Agent, RunError};

/// Changes that are to be taken back, with paths of the present workspace.
#[derive(Default)]
pub(super) struct Reversal {
    /// In the order in which they were made.
    made: Vec<FileChange>,
    /// The paths that someone else may have changed.
    doubtful: HashSet<BytePath>,
    /// Those of them that changed while only a background process ran.
    likely_the_users: HashSet<BytePath>,
    /// The paths that may hold all that is left of something that cannot be brought back.
    only_copies: HashSet<BytePath>,
    /// The changes that stay, because nobody agreed to take them back.
    kept: Vec<FileChange>,
}

/// How a reversal would go. It has written nothing yet.
pub(super) struct ReversalPlan {
    /// `None` if there is nothing to take back, and the store was not opened.
    restoration: Option<Restoration>,
    diff: Vec<FileDiff>,
}

impl Reversal {
    /// Adds changes that came after those so far. It fails if they were made in another working tree.
    pub(super) fn add(
        &mut self,
        agent: &Agent,
        made_in: &WorkspaceRef,
        changes: &[FileChange],
    ) -> Result<(), CheckpointError> {
        if changes.is_empty() {
            return Ok(());
        }
        let changes = Relocation::new(&agent.effects.workspace, made_in)?.changes(changes);
        self.made.extend(changes);
        Ok(())
    }

    /// Adds all that these turns changed. If `asks`, it notes what must not go back unasked.
    pub(super) fn add_turns(
        &mut self,
        agent: &Agent,
        turns: &[&Turn],
        asks: bool,
    ) -> Result<(), CheckpointError> {
        let calls = calls_in_order(turns.iter().copied());
        let last_loss = last_loss(turns, &calls);
        for (index, call) in calls.iter().enumerate() {
            let RecordedCall { workspace, changed, is_command, .. } = &**call;
            self.add(agent, workspace, &changed.changes)?;
            if !asks || changed.changes.is_empty() {
                continue;
            }
            let relocation = Relocation::new(&agent.effects.workspace, workspace)?;
            let paths = changed.changes.iter().map(|change| relocation.path(&change.path));
            if changed.in_background {
                self.likely_the_users.extend(paths.clone());
            }
            if changed.uncertain {
                self.doubtful.extend(paths);
            }
            if last_loss.is_some_and(|last| index <= last) {
                for change in changed.new_contents() {
                    if *is_command || change.before == Version::Absent {
                        self.only_copies.insert(relocation.path(&change.path));
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) async fn plan(&self, agent: &Agent) -> Result<ReversalPlan, CheckpointError> {
        if self.made.is_empty() {
            return Ok(ReversalPlan { restoration: None, diff: Vec::new() });
        }
        let made = self.made.clone();
        let planned = agent.in_workspace(move |workspace| {
            let tracker = workspace.tracker()?;
            let restoration = tracker.plan_reversal(&made)?;
            let diff = tracker.describe(&restoration.changes, "")?;
            Ok(ReversalPlan { restoration: Some(restoration), diff })
        });
        planned.await
    }

    /// The plan's writes that would destroy what may be the user's or an only copy, or reverse what the
    /// user has most likely done. Otherwise, bringing a file back harms nobody.
    pub(super) fn at_risk<'a>(&self, plan: &'a ReversalPlan) -> Vec<&'a FileChange> {
        let mut replaced = HashSet::new();
        for change in plan.changes() {
            if change.before != Version::Absent && self.doubtful.contains(&change.path) {
                replaced.insert(&change.path);
            }
        }
        // A file that went while one with its content or its name came was moved, and the two halves
        // of a move stay together.
        let mut contents = HashSet::new();
        let mut names = HashSet::new();
        for change in self.made.iter().filter(|change| replaced.contains(&change.path)) {
            contents.extend(content_of(&change.after));
            if change.before == Version::Absent {
                names.extend(change.path.file_name());
            }
        }
        let was_moved = |change: &FileChange| {
            content_of(&change.after).is_some_and(|content| contents.contains(content))
                || change.path.file_name().is_some_and(|name| names.contains(name))
        };
        let is_at_risk = |change: &&FileChange| {
            if change.before != Version::Absent {
                return replaced.contains(&change.path) || self.only_copies.contains(&change.path);
            }
            self.likely_the_users.contains(&change.path)
                || (self.doubtful.contains(&change.path) && was_moved(change))
        };
        plan.changes().iter().filter(is_at_risk).collect()
    }

    /// The files that the plan brings back with no question, although the user may have deleted them.
    pub(super) fn brought_back(&self, plan: &ReversalPlan) -> Vec<String> {
        let asked: HashSet<&BytePath> = self.at_risk(plan).iter().map(|it| &it.path).collect();
        let is_unasked = |change: &&FileChange| {
            change.before == Version::Absent
                && self.doubtful.contains(&change.path)
                && !asked.contains(&change.path)
        };
        let unasked: Vec<_> = plan.changes().iter().filter(is_unasked).collect();
        doubtful_files(&unasked).into_iter().map(|file| file.path).collect()
    }

    /// Leaves these paths out, and with them whatever lies above or below one.
    pub(super) fn keep(&mut self, at_risk: &[&FileChange]) {
        let replaced: HashSet<&Path> = at_risk
            .iter()
            .filter(|change| !is_folder(&change.before))
            .map(|change| &*change.path)
            .collect();
        let above: HashSet<&Path> =
            at_risk.iter().flat_map(|change| change.path.ancestors()).collect();
        let stays = |change: &FileChange| {
            above.contains(&*change.path)
                || change.path.ancestors().any(|folder| replaced.contains(folder))
        };
        (self.kept, self.made) = std::mem::take(&mut self.made).into_iter().partition(stays);
    }

    pub(super) fn into_kept(self) -> Vec<FileChange> {
        self.kept
    }
}

impl ReversalPlan {
    fn changes(&self) -> &[FileChange] {
        self.restoration.as_ref().map_or(&[], |restoration| &restoration.changes)
    }

    /// Shows the diff, logs the `event`, and then writes the files. It names those that stay as they are.
    pub(super) async fn carry_out(
        self,
        agent: &Agent,
        event: impl FnOnce(Writes) -> EventKind,
    ) -> Result<Vec<String>, RunError> {
        // A log that cannot be written must stop the undo before anything is shown as done.
        agent.recorder.journal.commit().await?;
        agent.check_cancelled()?;
        let workspace = agent.effects.workspace.reference();
        let event = event(Writes { changes: self.changes().to_vec(), workspace });
        if !self.diff.is_empty() {
            agent.recorder.report(Level::Diff, Report::Diff { files: self.diff });
        }
        let failed = agent.restore_files(Some(event)).await?;
        let left = self.restoration.iter().flat_map(|restoration| restoration.left.clone());
        Ok(left.chain(failed).collect())
    }
}

/// The place of the last call that removed something for good. Removing what the turns made themselves
/// is no loss, unless something older has gone before, whose content it may have held.
fn last_loss(turns: &[&Turn], calls: &[Arc<RecordedCall>]) -> Option<usize> {
    let is_own = |time| turns.iter().any(|turn| turn.was_at_work(time));
    let mut lost = calls.iter().flat_map(|call| &call.changed.lost);
    if lost.all(|time| time.is_some_and(is_own)) {
        return None;
    }
    calls.iter().rposition(|call| !call.changed.lost.is_empty())
}

fn content_of(version: &Version) -> Option<&OsStr> {
    match version {
        Version::File { hash, .. } => Some(OsStr::new(&**hash)),
        Version::Link { target } => Some(target.as_os_str()),
        _ => None,
    }
}

fn is_folder(version: &Version) -> bool {
    matches!(version, Version::Folder { .. })
}

/// The files as the user is told of them. A folder is not named beside what is in it.
pub(super) fn doubtful_files(at_risk: &[&FileChange]) -> Vec<DoubtfulFile> {
    let above: HashSet<&Path> =
        at_risk.iter().flat_map(|change| change.path.ancestors().skip(1)).collect();
    let mut files = Vec::new();
    for change in at_risk {
        let action = match (&change.before, &change.after) {
            (Version::Absent, _) => UndoAction::BringBack,
            (Version::Moved { .. }, _) => UndoAction::MoveBack,
            (_, Version::Absent) => UndoAction::Delete,
            _ => UndoAction::Overwrite,
        };
        let suffix = match change.before {
            Version::Absent if is_folder(&change.after) => "/",
            Version::Folder { .. } => "/",
            Version::TooLarge { .. } => " (too large for /redo to bring back)",
            _ => "",
        };
        if !above.contains(&*change.path) {
            let path = format!("{}{suffix}", change.path.display());
            files.push(DoubtfulFile { path, action });
        }
    }
    files
}

/// Whether the user agrees to have these files taken back. Where nobody can be asked, they do not.
pub(super) async fn ask(agent: &Agent, files: Vec<DoubtfulFile>) -> Result<bool, RunError> {
    if !agent.settings.can_ask {
        return Ok(false);
    }
    let question = Question {
        call_id: CallId::new(agent.run.as_str()),
        tool: "/undo".to_owned(),
        target: counted(files.len(), "file"),
        risk: Risk::High,
        preview: Preview::Undo { files },
        reason: None,
        patterns: Vec::new(),
        blanket: false,
        session: None,
        auto: false,
    };
    Ok(agent.ask(question).await? == Answer::Once)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(path: &str, before: &Version, after: &Version) -> FileChange {
        FileChange::new(path.into(), before.clone(), after.clone())
    }

    #[test]
    fn a_kept_file_keeps_its_folders_and_nothing_is_restored_below_it() {
        let file = Version::File { hash: "1".into(), mode: 0o644 };
        let folder = Version::Folder { mode: 0o755 };
        let made = vec![
            change("new", &Version::Absent, &folder),
            change("new/mine", &Version::Absent, &file),
            change("new/theirs", &Version::Absent, &file),
            change("was-folder", &folder, &file),
            change("was-folder/a", &file, &Version::Absent),
        ];
        let writes = [
            change("new", &folder, &Version::Absent),
            change("new/mine", &file, &Version::Absent),
            change("was-folder", &file, &folder),
        ];
        let at_risk: Vec<_> = writes.iter().collect();
        let mut reversal = Reversal { made: made.clone(), ..Reversal::default() };
        reversal.keep(&at_risk);
        assert_eq!(reversal.made, made[2..3]);

        let named = doubtful_files(&at_risk);
        let named: Vec<_> = named.iter().map(|file| (&*file.path, file.action)).collect();
        assert_eq!(
            named,
            [("new/mine", UndoAction::Delete), ("was-folder", UndoAction::Overwrite)]
        );
    }
}
