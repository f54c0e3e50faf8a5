//! Stopping runs. The first cancel asks a run to stop, and the second stops waiting for it.

use praisonai_state::event::{Level, RunKind};
use praisonai_state::report::Report;
use praisonai_state::ui::Run;
use praisonai_state::{EventKind, Failure, RunId, UIStateModel};

use super::Supervisor;
use super::runs::LiveRun;
use crate::run::Stop;

/// The run that a cancel stops: the one that is named, or else the one that the user waits for. A
/// child stops with the run that it works for.
fn target<'a>(ui: &'a UIStateModel, named: Option<&RunId>) -> Option<&'a Run> {
    let is_side_question = |run: &&Run| run.kind == RunKind::Side && run.parent.is_none();
    let mut run = match named {
        Some(id) => ui.run(id)?,
        None => ui.foreground().or_else(|| ui.running.iter().find(is_side_question))?,
    };
    if run.ended_at.is_some() {
        return None;
    }
    while let Some(parent) = run.parent.as_ref().and_then(|parent| ui.run(parent)) {
        run = parent;
    }
    Some(run)
}

impl Supervisor {
    /// Asks a cancel's run to stop, if it is going here and has not been asked yet. It says whether
    /// it did, and never waits.
    pub(super) fn interrupt(&self, named: Option<&RunId>) -> bool {
        let ui = self.journal.ui();
        let Some(run) = target(&ui, named) else { return false };
        let live = self.live.iter().find(|live| live.id == run.id && !live.cancel.is_cancelled());
        let Some(live) = live else { return false };
        self.request_stop(live);
        true
    }

    /// Cancels a queued or running run. With none, it gives up a command's wait for servers.
    pub(super) async fn cancel(&mut self, named: Option<&RunId>) {
        if self.interrupt(named) {
            return;
        }
        let ui = self.journal.ui();
        let Some(run) = target(&ui, named) else {
            match named {
                None => self.stop_waiting_for_servers(),
                Some(run) if ui.run(run).is_none() => self.replies.miss_run(run),
                Some(_) => {}
            }
            return;
        };
        match self.live.iter().position(|live| live.id == run.id) {
            Some(index) => self.abandon(index).await,
            None => self.recorder().for_run(run).record(EventKind::RunCancelled {}),
        }
    }

    pub(super) fn stop_waiting_for_servers(&mut self) {
        if let Some(pending) = self.pending.take_if(|pending| pending.waits_for_servers) {
            let report = Report::Interrupted { run: RunKind::Job, leaving: false };
            pending.recorder.report(Level::Warning, report);
            self.replies.fail(pending.id, Failure::cancelled());
        }
    }

    pub(super) fn cancel_all(&self) {
        for live in &self.live {
            if !live.cancel.is_cancelled() {
                self.request_stop(live);
            }
        }
    }

    fn request_stop(&self, live: &LiveRun) {
        live.recorder.record(EventKind::CancelRequested { leaving: self.closing.is_some() });
        live.cancel.cancel();
    }

    pub(super) async fn abandon_all(&mut self) {
        while !self.live.is_empty() {
            self.abandon(0).await;
        }
    }

    /// Ends a run without waiting for its step, whose thread is left to finish unheard.
    async fn abandon(&mut self, index: usize) {
        self.live[index].task.abort();
        self.end(index, Err(Stop::Cancelled)).await;
    }
}
