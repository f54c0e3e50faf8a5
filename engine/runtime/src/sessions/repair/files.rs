//! Keeps undo harmless in a session that has lost events.

use praisonai_state::event::{CallChanges, TurnsUndone};
use praisonai_state::{EventKind, RunId};

use super::rebuild::Rebuild;

impl Rebuild<'_> {
    /// Lost events may have changed the same files again, or undone the call. So the changes before a
    /// gap become ones that an undo asks about, as do those of a run that lacks its start.
    pub(super) fn adjust_changes(&self, seq: u64, run: Option<&RunId>, call: &mut CallChanges) {
        let Some(run) = run else { return };
        let is_whole = !self.has_gap || self.whole_runs.contains(run);
        call.changed.uncertain |= seq < self.outlook.last_lost || !is_whole;
        // Format 1 ties changes to the latest turn, and takes an earlier one for it if a start is lost.
        if !is_whole && let Some(turn) = self.running(run).and_then(|run| run.turn.clone()) {
            call.owner.turn = Some(turn);
        }
    }

    /// An undo of format 1 only counts its turns.
    pub(super) fn name_undone_turns(&self, undo: &mut TurnsUndone) {
        if undo.turns.is_empty() {
            let turns = self.session.state.timeline.undoable(undo.scope);
            let undone = &turns[turns.len().saturating_sub(undo.count)..];
            undo.turns = undone.iter().map(|turn| turn.run.clone()).collect();
        }
    }

    /// An undo that looks half done would be finished when the session is opened, over whatever has
    /// been done to its files since.
    pub(super) fn end_restoring(&mut self) {
        if self.session.state.timeline.restoring.is_some() {
            self.add(None, EventKind::FilesRestored { failed: Vec::new() });
        }
    }
}
