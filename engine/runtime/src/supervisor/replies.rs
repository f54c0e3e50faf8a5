//! Follows each tracked command to its end, so that it gets exactly one reply.

use praisonai_state::ui::RunState;
use praisonai_state::{Attachment, Failure, FailureKind, RunId, UIStateModel, Update};

/// The tracked commands that have left the inbox, and have had no reply yet.
#[derive(Default)]
pub(super) struct Replies {
    open: Vec<Open>,
    /// The command that the supervisor is at work for.
    serving: Option<u64>,
}

struct Open {
    id: u64,
    runs: Vec<RunId>,
    failure: Option<Failure>,
    attachments: Vec<Attachment>,
}

impl Replies {
    /// What happens from now on is for a new command, or with `None` for no tracked one.
    pub(super) fn begin(&mut self, id: Option<u64>, attachments: Vec<Attachment>) {
        self.open.extend(id.map(|id| Open { id, runs: Vec::new(), failure: None, attachments }));
        self.serving = id;
    }

    /// The same, for a command that has begun before.
    pub(super) fn serve(&mut self, id: Option<u64>) {
        self.serving = id;
    }

    /// The same, for the command that has started a run.
    pub(super) fn serve_owner_of(&mut self, run: &RunId) {
        self.serving = self.open.iter().find(|open| open.runs.contains(run)).map(|open| open.id);
    }

    pub(super) fn serving(&self) -> Option<u64> {
        self.serving
    }

    /// The command that is served is not over before this run is.
    pub(super) fn await_run(&mut self, run: &RunId) {
        if let Some(open) = self.find(self.serving) {
            open.runs.push(run.clone());
        }
    }

    /// The material that came with the command that is served.
    pub(super) fn take_attachments(&mut self) -> Vec<Attachment> {
        self.find(self.serving)
            .map(|open| std::mem::take(&mut open.attachments))
            .unwrap_or_default()
    }

    /// The command that is served names a run that is not known. That is no error in the log, as a
    /// script may name one that never was.
    pub(super) fn miss_run(&mut self, run: &RunId) {
        self.fail(
            self.serving,
            Failure::new(FailureKind::NotFound, format!("There is no run {run}.")),
        );
    }

    /// Of several failures of one command, the first counts.
    pub(super) fn fail(&mut self, id: Option<u64>, failure: Failure) {
        if let Some(open) = self.find(id) {
            open.failure.get_or_insert(failure);
        }
    }

    fn find(&mut self, id: Option<u64>) -> Option<&mut Open> {
        self.open.iter_mut().find(|open| Some(open.id) == id)
    }

    /// The replies to the commands that are over. The one that is `pending` is not.
    pub(super) fn take_due(&mut self, ui: &UIStateModel, pending: Option<u64>) -> Vec<Update> {
        let is_over = |run: &RunId| ui.run(run).is_none_or(|run| run.ended_at.is_some());
        let was_cancelled =
            |run: &RunId| ui.run(run).is_some_and(|run| run.state == RunState::Cancelled);
        let due = self
            .open
            .extract_if(.., |open| Some(open.id) != pending && open.runs.iter().all(is_over));
        let reply = |Open { id, runs, failure, .. }| {
            let outcome = match failure {
                Some(failure) => Err(failure),
                None if runs.iter().any(was_cancelled) => Err(Failure::cancelled()),
                None => Ok(runs),
            };
            Update::Replied { id, outcome }
        };
        due.map(reply).collect()
    }
}
