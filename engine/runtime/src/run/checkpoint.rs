//! Records how things stand before each call that can change them, and what it then changed.

use praisonai_checkpoints::{CheckpointError, GitSnapshot, TrackedCall};
use praisonai_state::event::{
    CallChanges, ChangeOwner, CheckpointTaken, FilesChanged, GitBefore, GitState, ToolResult,
};
use praisonai_state::{CallId, EventKind, RunId, words};
use praisonai_workspace::Access;
use praisonai_workspace::shell::Leftovers;
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::calls::PlannedCall;
use super::periods::Stage;
use super::tasks::SHELL_AGENT;
use crate::journal::Recorder;

const SHOWN_TARGET_CHARS: usize = 40;

/// A call that has a checkpoint.
pub(super) enum Checkpointed {
    /// It writes only the files that it names.
    File(Box<TrackedCall>),
    /// It may write anywhere, so it is among the launch's [`Periods`](super::periods::Periods).
    Command(Access),
}

/// A checkpoint that is in the store, and not yet in the log.
pub(super) struct StoredCheckpoint {
    pub(super) tracked: TrackedCall,
    git: Option<GitState>,
    /// It is empty for a file tool.
    pub(super) git_snapshot: GitSnapshot,
}

/// What is known of a period of commands, besides its files.
#[derive(Default)]
pub(super) struct CommandFacts {
    pub(super) git: Option<GitState>,
    pub(super) git_before: Vec<GitBefore>,
    pub(super) shared_with: Vec<RunId>,
}

/// Logs the checkpoints and the changes of one call.
pub(super) struct CallRecorder {
    pub(super) run: RunId,
    pub(super) owner: ChangeOwner,
    pub(super) recorder: Recorder,
}

impl CallRecorder {
    /// Whether it stands for a background command or a leftover process, whose task's id is its call's.
    pub(super) fn is_task(&self) -> bool {
        self.owner.call_id.as_str() == self.run.as_str()
    }

    /// Logs the checkpoint before the call acts.
    pub(super) fn checkpoint(&self, stored: &StoredCheckpoint) {
        let checkpoint = stored.tracked.checkpoint.clone();
        let taken =
            CheckpointTaken { checkpoint, git: stored.git.clone(), owner: self.owner.clone() };
        self.recorder.record(EventKind::CheckpointTaken(taken));
    }

    /// Logs what was found changed around the call, less what other runs' tools wrote meanwhile.
    pub(super) fn changes(&self, found: FilesChanged, facts: CommandFacts) {
        let CommandFacts { git, git_before, shared_with } = facts;
        let journal = &self.recorder.journal;
        let changes = journal.read(|state| state.timeline.own_changes(&self.run, found.changes));
        let changed = FilesChanged { changes, ..found };
        let owner = self.owner.clone();
        self.recorder.record(EventKind::FilesChanged(CallChanges {
            changed,
            git,
            git_before,
            shared_with,
            owner,
        }));
    }

    /// Logs that what a call on `target` changes cannot be found out.
    pub(super) fn unknown_changes(&self, target: &str, why: &CheckpointError) {
        let what = format!("`{}`", words::excerpt(target, SHOWN_TARGET_CHARS));
        self.changes(unknown_changes(&what, why), CommandFacts::default());
    }
}

/// Stands for changes that could not be found out.
pub(super) fn unknown_changes(what: &str, why: &CheckpointError) -> FilesChanged {
    let uncovered = vec![format!("whatever {what} changed ({why})")];
    FilesChanged { uncovered, ..FilesChanged::default() }
}

/// Names the changes of a command that was still running when it was last looked at.
pub(super) fn changes_after_launch(command: &str) -> String {
    let command = words::excerpt(command, SHOWN_TARGET_CHARS);
    format!("whatever `{command}` changed later (it was still running when praisonai ended)")
}

/// The same, if only its session was left.
pub(super) fn changes_after_leaving(command: &str) -> String {
    let command = words::excerpt(command, SHOWN_TARGET_CHARS);
    format!("whatever `{command}` changed later (it was still running when you left the session)")
}

impl Agent {
    /// Whether a call can change files, and they are to be checkpointed.
    pub(super) fn needs_checkpoint(&self, planned: &PlannedCall) -> bool {
        planned.may_change() && self.effects.workspace.checkpoints.is_some()
    }

    /// Notes how things stand before a call that can change them.
    pub(super) async fn checkpoint(&self, call: &CallId, access: &Access) -> Option<Checkpointed> {
        let mut periods = self.unless_cancelled(self.services.periods.lock()).await.ok()?;
        let recorder = self.call_recorder(call);
        let begun = if access.written_files().is_some() {
            // What a running command has done to the file so far is not this call's.
            periods.catch_up(self).await;
            let stored = self.store_checkpoint(&recorder, access, self.cancel.clone()).await;
            stored.map(|stored| {
                recorder.checkpoint(&stored);
                Checkpointed::File(Box::new(stored.tracked))
            })
        } else {
            let begun = periods.begin_command(self, recorder, access.clone());
            begun.await.map(|()| Checkpointed::Command(access.clone()))
        };
        match begun {
            Ok(checkpointed) => Some(checkpointed),
            Err(_) if self.cancel.is_cancelled() => None,
            Err(error) => {
                self.warn_of_no_undo(access, &error);
                self.call_recorder(call).unknown_changes(access.target(), &error);
                None
            }
        }
    }

    /// Finds and records what a call has changed since its checkpoint.
    pub(super) async fn record_changes(
        &self,
        call: &CallId,
        checkpointed: Checkpointed,
        result: ToolResult,
        leftovers: &Leftovers,
    ) {
        match checkpointed {
            Checkpointed::Command(access) => self.end_command(call, access, leftovers).await,
            Checkpointed::File(tracked) => {
                let _periods = self.services.periods.lock().await;
                let (changed, tracked) = self.find_changes(*tracked, result).await;
                self.call_recorder(call).changes(changed, CommandFacts::default());
                self.release(&self.run, tracked);
            }
        }
    }

    /// If the command has left processes running, a task takes its place until they have ended.
    pub(super) async fn end_command(&self, call: &CallId, access: Access, leftovers: &Leftovers) {
        let lives_on = self.lives_on(leftovers).await;
        // The task waits for this lock too, so it cannot end before it has taken over.
        let mut periods = self.services.periods.lock().await;
        if lives_on && let Some(task) = self.start_following(access.target(), leftovers).await {
            let heir = CallRecorder {
                recorder: self.recorder.for_new_run(&task, SHELL_AGENT),
                owner: self.call_recorder(&CallId::new(task.as_str())).owner,
                run: task,
            };
            periods.hand_over(self, call, heir, access).await;
        } else {
            let outlives = lives_on && leftovers.can_outlive_launch();
            let stage = if outlives { Stage::LeftRunning } else { Stage::Ended };
            periods.end_command(self, call, stage).await;
        }
    }

    /// Records what the commands that are still running have changed so far.
    pub(crate) async fn record_running_commands(&self) {
        self.services.periods.lock().await.catch_up(self).await;
    }

    /// Records what the turn's scripts have changed out of the watcher's sight.
    pub(super) async fn record_unreported_changes(&self) {
        let Ok(periods) = self.unless_cancelled(self.services.periods.lock()).await else { return };
        // The end of a period that is still open has every file looked at, since it is a long one.
        if !periods.has_run_command || periods.is_open() {
            return;
        }
        let cancel = self.cancel.clone();
        let found = self.in_workspace(move |it| it.tracker()?.unreported_changes(&cancel));
        match found.await {
            Ok(changed) if changed.changes.is_empty() => {}
            Ok(changed) => {
                let whole_turn = CallId::new(format!("{}-end", self.run));
                self.call_recorder(&whole_turn).changes(changed, CommandFacts::default());
            }
            Err(error) => tracing::debug!("not every file was looked at after the turn: {error}"),
        }
    }

    fn call_recorder(&self, call: &CallId) -> CallRecorder {
        let workspace = self.effects.workspace.reference();
        let owner = ChangeOwner { call_id: call.clone(), turn: self.turn(), workspace };
        CallRecorder { run: self.run.clone(), owner, recorder: self.recorder.clone() }
    }

    /// Stores a checkpoint, for this run's call or another's.
    pub(super) async fn store_checkpoint(
        &self,
        call: &CallRecorder,
        access: &Access,
        cancel: CancellationToken,
    ) -> Result<StoredCheckpoint, CheckpointError> {
        let (run, access) = (call.run.clone(), access.clone());
        let in_background = call.is_task();
        let stored = self.in_workspace(move |workspace| {
            workspace.note_root();
            let mut tracker = workspace.tracker()?;
            tracker.in_background = in_background;
            let tracked = tracker.begin_call(&run, &access, &cancel)?;
            let git_snapshot = match access.written_files() {
                Some(_) => GitSnapshot::default(),
                None => tracker.git_snapshot(),
            };
            Ok(StoredCheckpoint { tracked, git: workspace.git_state(), git_snapshot })
        });
        stored.await
    }

    /// What has changed since a checkpoint, which is handed back to be [released](Self::release).
    pub(super) async fn find_changes(
        &self,
        tracked: TrackedCall,
        result: ToolResult,
    ) -> (FilesChanged, TrackedCall) {
        self.in_workspace(move |workspace| {
            workspace.follow_deleted_root();
            let found = workspace.tracker().and_then(|it| it.finish_call(&tracked, &result));
            (found.unwrap_or_else(|error| unknown_changes("a call", &error)), tracked)
        })
        .await
    }

    /// Lets go of a checkpoint once its changes are on disk. The store must not be pruned before the
    /// log says what it needs.
    pub(super) fn release(&self, run: &RunId, tracked: TrackedCall) {
        let logged = self.recorder.journal.commit();
        let journal = self.recorder.journal.clone();
        let periods = self.services.periods.clone();
        let run = run.clone();
        tokio::spawn(async move {
            let is_logged = logged.await.is_ok();
            let _periods = periods.lock().await;
            // The run's next checkpoint uses the same heartbeat file.
            let has_next = journal.read(|state| state.timeline.open.iter().any(|it| it.run == run));
            if is_logged && !has_next {
                tracked.close();
            }
        });
    }
}
