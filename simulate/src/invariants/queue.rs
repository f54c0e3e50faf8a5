//! No waiting message is lost or started twice.

use std::collections::HashSet;

use praisonai_state::{Event, EventKind, RunId, UIStateModel};

use super::violation::Violation;

#[derive(Default)]
pub(super) struct QueueWatcher {
    started: HashSet<RunId>,
    /// The turns that were shown as waiting, and have neither started nor been cancelled.
    waiting: HashSet<RunId>,
}

impl QueueWatcher {
    pub(super) fn observe(&mut self, event: &Event) -> Result<(), Violation> {
        let Some(run) = &event.run_id else { return Ok(()) };
        match event.kind {
            EventKind::RunStarted {} => {
                self.waiting.remove(run);
                if !self.started.insert(run.clone()) {
                    return Err(Violation::StartedTwice(run.clone()));
                }
            }
            EventKind::RunCancelled {} | EventKind::RunMerged { .. } => {
                self.waiting.remove(run);
            }
            _ => {}
        }
        Ok(())
    }

    /// A message counts as waiting only behind another. Otherwise it is about to start.
    pub(super) fn note_waiting(&mut self, snapshot: &UIStateModel) {
        if snapshot.foreground().is_some() {
            self.waiting.extend(snapshot.queue.iter().map(|run| run.id.clone()));
        }
    }

    pub(super) fn check_waiting(&self, ui: &UIStateModel) -> Result<(), Violation> {
        for run in &self.waiting {
            if !ui.queue.iter().any(|queued| queued.id == *run) {
                return Err(Violation::LeftQueue(run.clone()));
            }
        }
        Ok(())
    }

    /// `stored` is what a new engine found in the log.
    pub(super) fn check_survived(&self, stored: &[Event]) -> Result<(), Violation> {
        for run in &self.waiting {
            if !stored.iter().any(|event| event.run_id.as_ref() == Some(run)) {
                return Err(Violation::QueuedLostInCrash(run.clone()));
            }
        }
        Ok(())
    }

    pub(super) fn forget_waiting(&mut self) {
        self.waiting.clear();
    }

    /// A start that was never logged has sent a request at most, and may be made again.
    pub(super) fn forget_unlogged_starts(&mut self, stored: &[Event]) {
        let starts = stored.iter().filter(|event| event.kind == EventKind::RunStarted {});
        let logged: HashSet<_> = starts.filter_map(|event| event.run_id.as_ref()).collect();
        self.started.retain(|run| logged.contains(run));
    }
}
