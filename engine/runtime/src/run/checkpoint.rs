//! Records what each call does to files, and mends what a crash left half recorded or half undone.

use praisonai_checkpoints::TrackedCall;
use praisonai_state::event::{
    CallChanges, ChangeOwner, CheckpointTaken, FilesChanged, Level, ToolResult,
};
use praisonai_state::{EventKind, words};
use praisonai_tools::Workspace;
use praisonai_workspace::{Access, blocking};

use super::{Agent, Stop};
use crate::journal::Author;

fn unknown(what: &str, why: &impl std::fmt::Display) -> FilesChanged {
    FilesChanged {
        changes: Vec::new(),
        uncovered: vec![format!("whatever {what} changed ({why})")],
    }
}

impl Agent {
    fn owner(&self) -> ChangeOwner {
        let turn = self.journal.read(|state| {
            state
                .timeline
                .undoable(praisonai_state::event::Scope::BOTH)
                .last()
                .map(|turn| turn.run.clone())
        });
        ChangeOwner { turn, ..ChangeOwner::default() }
    }

    fn changed(&self, changed: FilesChanged) -> EventKind {
        EventKind::FilesChanged(CallChanges { changed, owner: self.owner() })
    }

    pub(crate) async fn in_workspace<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workspace) -> T + Send + 'static,
    ) -> T {
        let workspace = self.effects.workspace.clone();
        blocking(move || work(&workspace)).await
    }

    /// Logs the session's baseline, waiting for the scan if it is still going or has not begun.
    pub(crate) async fn log_baseline(&self) -> Result<(), String> {
        if self.journal.read(|state| state.timeline.baseline.is_none()) {
            let cancel = self.cancel.clone();
            self.record(EventKind::BaselineTaken(
                self.in_workspace(move |workspace| workspace.tracker()?.baseline(&cancel))
                    .await
                    .map_err(|error| error.to_string())?,
            ));
        }
        Ok(())
    }

    /// Notes how things stand before a call that can change them.
    pub(super) async fn watch(&self, access: &Access) -> Option<TrackedCall> {
        self.effects.workspace.checkpoints.as_ref()?;
        // Without a baseline, /diff says so when it is asked.
        self.log_baseline().await.ok();
        let run = self.author.run.clone();
        let looked_at = access.clone();
        let cancel = self.cancel.clone();
        match self
            .in_workspace(move |workspace| {
                workspace.tracker()?.begin_call(&run, &looked_at, &cancel)
            })
            .await
        {
            Ok(watch) => {
                self.record(EventKind::CheckpointTaken(CheckpointTaken {
                    checkpoint: watch.checkpoint.clone(),
                    owner: self.owner(),
                }));
                Some(watch)
            }
            Err(_) if self.cancel.is_cancelled() => None,
            Err(why) => {
                self.record(
                    self.changed(unknown(
                        &format!("`{}`", words::excerpt(access.target(), 40)),
                        &why,
                    )),
                );
                None
            }
        }
    }

    pub(super) async fn observe(&self, watch: TrackedCall, result: &ToolResult) -> TrackedCall {
        let result = result.clone();
        let (changed, watch) = self
            .in_workspace(move |workspace| {
                (
                    workspace.tracker().and_then(|tracker| tracker.finish_call(&watch, &result)),
                    watch,
                )
            })
            .await;
        self.record(self.changed(changed.unwrap_or_else(|why| unknown("a call", &why))));
        watch
    }

    /// Settles the calls of runs that are over, and finishes an undo.
    pub(crate) async fn mend(&self) -> Result<(), Stop> {
        for praisonai_state::timeline::OpenCall { run, checkpoint, .. } in
            self.journal.read(|state| state.unsettled())
        {
            let author = Author { run: run.clone(), agent: self.author.agent.clone() };
            let changed = self
                .in_workspace(move |workspace| workspace.tracker()?.recover_call(&run, &checkpoint))
                .await;
            self.journal.record(
                Some(&author),
                self.changed(changed.unwrap_or_else(|why| unknown("an interrupted call", &why))),
            );
        }
        if self.journal.read(|state| state.timeline.restoring.is_some()) {
            let failed = self.restore().await?;
            let except = if failed.is_empty() {
                String::new()
            } else {
                format!(", except for: {}", failed.join(", "))
            };
            self.notify(
                Level::Warning,
                format!("An undo or redo was cut short, and has now been finished{except}."),
            );
        }
        Ok(())
    }

    /// Writes the files of the undo or redo that was last logged, and names those that it could not.
    pub(crate) async fn restore(&self) -> Result<Vec<String>, Stop> {
        let Some(changes) = self.journal.read(|state| state.timeline.restoring.clone()) else {
            return Ok(Vec::new());
        };
        self.journal.commit().await?;
        let failed = self
            .in_workspace(move |workspace| match workspace.tracker() {
                Ok(tracker) => tracker.restore(&changes),
                Err(why) => vec![format!("all files ({why})")],
            })
            .await;
        self.record(EventKind::FilesRestored { failed: failed.clone() });
        Ok(failed)
    }
}
