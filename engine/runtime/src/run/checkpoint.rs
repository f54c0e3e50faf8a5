//! Records what each call does to files, and finishes what a crash left half recorded or half undone.

use praisonai_checkpoints::{CheckpointError, Relocation, TrackedCall};
use praisonai_state::event::{
    Baseline, CallChanges, ChangeOwner, CheckpointTaken, FilesChanged, Level, ToolResult,
};
use praisonai_state::timeline::OpenCall;
use praisonai_state::{CallId, EventKind, RunId, words};
use praisonai_workspace::Access;

use super::calls::PlannedCall;
use super::{Agent, RunError};

/// Stands for changes that could not be found out.
fn unknown_changes(what: &str, why: &CheckpointError) -> FilesChanged {
    let uncovered = vec![format!("whatever {what} changed ({why})")];
    FilesChanged { uncovered, ..FilesChanged::default() }
}

impl Agent {
    /// Logs the session's baseline, waiting for the scan if it is still going or has not begun.
    pub(crate) async fn log_baseline(&self) -> Result<(), CheckpointError> {
        let logged = self.state(|state| state.timeline.baseline.clone());
        if logged.is_some_and(|logged| self.effects.workspace.find(&logged.workspace).is_some()) {
            return Ok(());
        }
        let cancel = self.cancel.clone();
        let tree = self.in_workspace(move |workspace| workspace.tracker()?.baseline(&cancel));
        let baseline =
            Baseline { tree: tree.await?, workspace: self.effects.workspace.reference() };
        self.recorder.record(EventKind::BaselineTaken(baseline));
        Ok(())
    }

    /// Notes how things stand before a call that can change them.
    pub(super) async fn checkpoint(&self, planned: &PlannedCall) -> Option<TrackedCall> {
        let can_change =
            planned.tool.effect().mutates() && !matches!(planned.access, Access::Read(_));
        if !can_change || self.effects.workspace.checkpoints.is_none() {
            return None;
        }
        if let Err(error) = self.log_baseline().await {
            // `/diff` tries again, and says so then.
            tracing::debug!("there is no baseline: {error}");
        }
        let _looking = self.unless_cancelled(self.services.looking.lock()).await.ok()?;
        let run = self.run.clone();
        let access = planned.access.clone();
        let cancel = self.cancel.clone();
        let begun = self
            .in_workspace(move |workspace| workspace.tracker()?.begin_call(&run, &access, &cancel))
            .await;
        let owner = self.owner_of(&planned.call.id);
        match begun {
            Ok(tracked) => {
                let checkpoint = tracked.checkpoint.clone();
                self.recorder
                    .record(EventKind::CheckpointTaken(CheckpointTaken { checkpoint, owner }));
                Some(tracked)
            }
            Err(_) if self.cancel.is_cancelled() => None,
            Err(error) => {
                let what = format!("`{}`", words::excerpt(planned.access.target(), 40));
                let changed = unknown_changes(&what, &error);
                self.recorder.record(EventKind::FilesChanged(CallChanges { changed, owner }));
                None
            }
        }
    }

    /// Finds and records what a call has changed since its checkpoint.
    pub(super) async fn record_changes(
        &self,
        call: &CallId,
        tracked: TrackedCall,
        result: ToolResult,
    ) {
        let _looking = self.services.looking.lock().await;
        let (found, tracked) = self
            .in_workspace(move |workspace| {
                let tracker = workspace.tracker();
                (tracker.and_then(|tracker| tracker.finish_call(&tracked, &result)), tracked)
            })
            .await;
        let found = found.unwrap_or_else(|error| unknown_changes("a call", &error));
        self.recorder.record(self.changes_event(&self.run, self.owner_of(call), found));

        // The store must not be pruned before the log says what it needs.
        let logged = self.recorder.journal.commit();
        tokio::spawn(async move { logged.await.map(|()| tracked.close()) });
    }

    fn owner_of(&self, call: &CallId) -> ChangeOwner {
        let workspace = self.effects.workspace.reference();
        ChangeOwner { call_id: call.clone(), turn: self.turn(), workspace }
    }

    /// The event for what was found changed around a run's call, less what other runs did meanwhile.
    fn changes_event(&self, run: &RunId, owner: ChangeOwner, found: FilesChanged) -> EventKind {
        let changes = self.state(|state| state.timeline.own_changes(run, found.changes));
        let changed = FilesChanged { changes, ..found };
        EventKind::FilesChanged(CallChanges { changed, owner })
    }

    /// Records the changes of calls that were cut short, and finishes an undo that was.
    pub(crate) async fn recover(self) -> Result<(), RunError> {
        for call in self.state(|state| state.unsettled()) {
            self.settle(call).await;
        }
        if self.state(|state| state.timeline.restoring.is_some()) {
            let failed = self.restore_files().await?;
            let mut text = "An undo or redo was cut short, and has now been finished".to_owned();
            if !failed.is_empty() {
                text += &format!(", except for: {}", failed.join(", "));
            }
            self.recorder.notify(Level::Warning, text + ".");
        }
        Ok(())
    }

    async fn settle(&self, call: OpenCall) {
        let OpenCall { run, owner, checkpoint, .. } = call;
        let _looking = self.services.looking.lock().await;
        let interrupted = run.clone();
        let made_in = owner.workspace.clone();
        let found = self
            .in_workspace(move |workspace| {
                let checkpoint = Relocation::new(workspace, &made_in)?.checkpoint(&checkpoint);
                workspace.tracker()?.recover_call(&interrupted, &checkpoint)
            })
            .await
            .unwrap_or_else(|error| unknown_changes("an interrupted call", &error));
        let agent = self.state(|state| state.ui.run(&run).map(|run| run.agent.clone()));
        let recorder = self.recorder.for_new_run(&run, &agent.unwrap_or_default());
        let owner = ChangeOwner { workspace: self.effects.workspace.reference(), ..owner };
        recorder.record(self.changes_event(&run, owner, found));
    }

    /// Writes the files of the undo or redo that was last logged, and names those that it could not.
    pub(crate) async fn restore_files(&self) -> Result<Vec<String>, RunError> {
        let Some(writes) = self.state(|state| state.timeline.restoring.clone()) else {
            return Ok(Vec::new());
        };
        self.recorder.journal.commit().await?;
        let _looking = self.services.looking.lock().await;
        let failed = self
            .in_workspace(move |workspace| {
                let changes =
                    Relocation::new(workspace, &writes.workspace)?.changes(&writes.changes);
                Ok(workspace.tracker()?.restore(&changes))
            })
            .await
            .unwrap_or_else(|error: CheckpointError| vec![format!("all files ({error})")]);
        self.recorder.record(EventKind::FilesRestored { failed: failed.clone() });
        Ok(failed)
    }
}
