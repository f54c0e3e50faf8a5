//! Keeps the ids of tool calls apart.
//!
//! An id is unique only within the conversation as it stood. When a lost undo, clear or compaction
//! brings earlier calls back, a later one can have the same id, which providers refuse.

use praisonai_state::{CallId, EventKind, Reply, RunId};

use super::rebuild::Rebuild;

impl Rebuild<'_> {
    pub(super) fn rename_calls(&mut self, run: &RunId, kind: &mut EventKind) {
        let id = match kind {
            EventKind::ReplyReceived(reply) => return self.name_calls(run, reply),
            EventKind::ToolApprovalRequired(question) => &mut question.call_id,
            EventKind::ToolApprovalAnswered(answered) => &mut answered.call_id,
            EventKind::ToolApprovalWithdrawn { call_id } => call_id,
            EventKind::ToolCallStarted(started) => &mut started.call_id,
            EventKind::ToolOutput(output) => &mut output.call_id,
            EventKind::ToolCallCompleted(completed) => &mut completed.call_id,
            EventKind::CheckpointTaken(taken) => &mut taken.owner.call_id,
            EventKind::FilesChanged(changes) => &mut changes.owner.call_id,
            _ => return,
        };
        match self.call_ids.get(&(run.clone(), id.clone())) {
            Some(renamed) => *id = renamed.clone(),
            // The reply that made the call is lost, and its result must not go to a namesake.
            None if self.has_gap
                && !self.whole_runs.contains(run)
                && self.is_in_last_step(run, id) =>
            {
                *id = CallId::new(format!("{id}-lost"));
            }
            None => {}
        }
    }

    fn name_calls(&mut self, run: &RunId, reply: &mut Reply) {
        let ids = |reply: &Reply| -> Vec<_> { reply.calls().map(|call| call.id.clone()).collect() };
        let original = ids(reply);
        if self.has_gap {
            self.session.state.name_calls(reply);
        }
        for (original, renamed) in original.into_iter().zip(ids(reply)) {
            self.call_ids.insert((run.clone(), original), renamed);
        }
    }

    /// Whether the latest step of the run's conversation has a call with this id.
    fn is_in_last_step(&self, run: &RunId, id: &CallId) -> bool {
        let latest = self.session.state.conversation(run).steps().next_back();
        latest.is_some_and(|step| step.calls().any(|(call, _)| call.id == *id))
    }
}
