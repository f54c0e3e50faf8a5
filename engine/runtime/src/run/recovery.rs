//! Writes the files of an undo, and finishes what a crash left half recorded or half undone.

use praisonai_checkpoints::{CheckpointError, Relocation};
use praisonai_state::EventKind;
use praisonai_state::event::{ChangeOwner, Checkpoint, Level, Purpose};
use praisonai_state::timeline::OpenCall;

use super::checkpoint::{CallRecorder, CommandFacts, changes_after_launch, unknown_changes};
use super::periods::LONG_COMMAND;
use super::{Agent, RunError};

impl Agent {
    /// Records the changes of calls that were cut short, and finishes an undo that was.
    pub(crate) async fn recover(self) -> Result<(), RunError> {
        self.record_running_commands().await;
        for call in self.state(|state| state.unsettled()) {
            self.settle(call).await;
        }
        if self.state(|state| state.timeline.restoring.is_some()) {
            let failed = self.restore_files(None).await?;
            let mut text = "An undo or redo was cut short, and has now been finished".to_owned();
            if !failed.is_empty() {
                text += &format!(", except for: {}", failed.join(", "));
            }
            self.recorder.notify(Level::Warning, text + ".");
        }
        Ok(())
    }

    async fn settle(&self, call: OpenCall) {
        let OpenCall { run, owner, checkpoint, began, .. } = call;
        let _periods = self.services.periods.lock().await;
        let interrupted = run.clone();
        let made_in = owner.workspace.clone();
        let mut found = self
            .in_workspace(move |workspace| {
                let checkpoint = Relocation::new(workspace, &made_in)?.checkpoint(&checkpoint);
                let tracker = workspace.tracker()?;
                let ran_for = tracker.last_heartbeat(&interrupted).map(|last| last.since(began));
                let mut found = tracker.recover_call(&interrupted, &checkpoint)?;
                found.uncertain |=
                    matches!(checkpoint, Checkpoint::Tree(_)) && ran_for > Some(LONG_COMMAND);
                Ok(found)
            })
            .await
            .unwrap_or_else(|error| unknown_changes("an interrupted call", &error));
        let ended = self.state(|state| state.ui.run(&run).cloned());
        // A process that has detached itself survives a crash.
        if let Some(task) = &ended
            && task.purpose == Some(Purpose::Shell)
        {
            found.in_background = true;
            found.uncertain = true;
            found.uncovered.push(changes_after_launch(task.input.shown()));
        }
        let agent = ended.map(|run| run.agent);
        let recorder = self.recorder.for_new_run(&run, &agent.unwrap_or_default());
        let owner = ChangeOwner { workspace: self.effects.workspace.reference(), ..owner };
        CallRecorder { run, owner, recorder }.changes(found, CommandFacts::default());
    }

    /// Logs an undo or a redo and writes its files, and names those that it could not. Without an
    /// `event` it writes those of the one that was last logged.
    pub(crate) async fn restore_files(
        &self,
        event: Option<EventKind>,
    ) -> Result<Vec<String>, RunError> {
        // Between two periods, what is written here counts as no command's.
        let mut periods = self.services.periods.lock().await;
        periods.close(self).await;
        if let Some(event) = event {
            self.recorder.record(event);
            periods.forget_undone(self);
        }
        let failed = self.write_files().await;
        periods.open(self).await;
        failed
    }

    async fn write_files(&self) -> Result<Vec<String>, RunError> {
        let Some(writes) = self.state(|state| state.timeline.restoring.clone()) else {
            return Ok(Vec::new());
        };
        self.recorder.journal.commit().await?;
        let restored = self.in_workspace(move |workspace| {
            let relocation = Relocation::new(workspace, &writes.workspace)?;
            Ok(workspace.tracker()?.restore(&relocation.changes(&writes.changes)))
        });
        let all_failed = |error: CheckpointError| vec![format!("all files ({error})")];
        let failed = restored.await.unwrap_or_else(all_failed);
        self.recorder.record(EventKind::FilesRestored { failed: failed.clone() });
        Ok(failed)
    }
}
