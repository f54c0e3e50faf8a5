//! Says whose changes are whose while commands run, perhaps several at once.
//!
//! A look at the workspace cannot tell which process wrote a file. So time is cut into periods in
//! which the same commands run, and each period has one checkpoint and one `files_changed`. Those are
//! logged for the command that began last. A period that other turns' commands ran in belongs to
//! their turns too, and is uncertain, so that no undo acts on a guess without asking.
//!
//! The scan that begins a period also ends the one before, so no write falls between the two.

use std::collections::HashSet;
use std::time::Duration;

use praisonai_checkpoints::{CheckpointError, GitSnapshot, TrackedCall};
use praisonai_state::event::{FileChange, FilesChanged, ToolResult};
use praisonai_state::{BytePath, CallId, RunId, Timestamp};
use praisonai_workspace::Access;
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::checkpoint::{
    CallRecorder, CommandFacts, StoredCheckpoint, changes_after_launch, changes_after_leaving,
};

/// While a command runs for longer than this, the user may well save a file.
pub(super) const LONG_COMMAND: Duration = Duration::from_secs(1);
/// In a period shorter than this, an earlier command is taken to have written nothing new.
const BRIEF_PERIOD: Duration = Duration::from_millis(250);

/// The commands of a launch that are running, and the present period.
#[derive(Default)]
pub(crate) struct Periods {
    /// In the order in which they began. The list changes only between two periods.
    commands: Vec<RunningCommand>,
    current: Option<Period>,
    /// Whether any command has begun in this launch.
    pub(super) has_run_command: bool,
}

struct RunningCommand {
    call: CallRecorder,
    access: Access,
    began: Timestamp,
    /// What it is thought to have changed so far.
    touched: HashSet<BytePath>,
    stage: Stage,
}

/// What is known of a command at the end of a period.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Running,
    Ended,
    /// Its processes live on, and nobody will see what they change.
    LeftRunning,
    /// The same, but it is the session that is left, and not the launch that ends.
    LetGo,
}

struct Period {
    tracked: TrackedCall,
    git_snapshot: GitSnapshot,
    began: Timestamp,
}

impl Periods {
    /// Takes the checkpoint for a command that is about to run.
    pub(super) async fn begin_command(
        &mut self,
        agent: &Agent,
        call: CallRecorder,
        access: Access,
    ) -> Result<(), CheckpointError> {
        self.has_run_command = true;
        let command = RunningCommand::new(agent, call, access);
        let mut stored = command.store_checkpoint(agent, agent.cancel.clone()).await;
        self.close_at(agent, stored.as_mut().ok()).await;
        match stored {
            Ok(stored) => {
                // The time that the checkpoint took is no part of the command's.
                self.commands.push(RunningCommand { began: agent.effects.clock.now(), ..command });
                self.open_with(agent, Ok(stored));
                Ok(())
            }
            Err(error) => {
                self.open(agent).await;
                Err(error)
            }
        }
    }

    /// Records what a command has changed, now that it has ended or can be followed no longer.
    pub(super) async fn end_command(&mut self, agent: &Agent, call: &CallId, stage: Stage) {
        self.set_stage(&agent.run, call, stage);
        self.catch_up(agent).await;
    }

    /// Records what a command has changed, and gives what its processes change from now on to `heir`.
    pub(super) async fn hand_over(
        &mut self,
        agent: &Agent,
        call: &CallId,
        heir: CallRecorder,
        access: Access,
    ) {
        self.set_stage(&agent.run, call, Stage::Ended);
        let heir = RunningCommand::new(agent, heir, access);
        let mut stored = heir.store_checkpoint(agent, CancellationToken::new()).await;
        self.close_at(agent, stored.as_mut().ok()).await;
        self.commands.push(heir);
        self.open_with(agent, stored);
    }

    fn set_stage(&mut self, run: &RunId, call: &CallId, stage: Stage) {
        for command in &mut self.commands {
            if command.call.run == *run && command.call.owner.call_id == *call {
                command.stage = stage;
            }
        }
    }

    /// Records what the running commands have changed so far.
    pub(crate) async fn catch_up(&mut self, agent: &Agent) {
        self.notice_abandoned(agent);
        let Some(newest) = self.commands.iter().rfind(|it| it.stage == Stage::Running) else {
            return self.close_at(agent, None).await;
        };
        let mut stored = newest.store_checkpoint(agent, CancellationToken::new()).await;
        self.record(agent, stored.as_mut().ok()).await;
        self.open_with(agent, stored);
    }

    /// Stops following the commands of turns that are undone. Call it between two periods.
    pub(super) fn forget_undone(&mut self, agent: &Agent) {
        self.commands.retain(|command| {
            let turn = command.call.owner.turn.as_ref();
            turn.is_some_and(|turn| agent.state(|state| state.timeline.has_files_of(turn)))
        });
    }

    /// Whether a command is running, whose changes are yet to be recorded.
    pub(super) fn is_open(&self) -> bool {
        self.current.is_some()
    }

    /// Ends the present period, and records its changes.
    pub(super) async fn close(&mut self, agent: &Agent) {
        self.close_at(agent, None).await;
    }

    async fn close_at(&mut self, agent: &Agent, next: Option<&mut StoredCheckpoint>) {
        self.notice_abandoned(agent);
        self.record(agent, next).await;
    }

    /// A run that was abandoned never says that its command has ended.
    fn notice_abandoned(&mut self, agent: &Agent) {
        for command in &mut self.commands {
            if agent.state(|state| state.ui.running.iter().all(|run| run.id != command.call.run)) {
                command.stage = Stage::Ended;
            }
        }
    }

    /// Records the present period, up to the `next` checkpoint or else up to now, and forgets the
    /// commands that end with it.
    async fn record(&mut self, agent: &Agent, next: Option<&mut StoredCheckpoint>) {
        if let Some(mut period) = self.current.take() {
            if let Some(next) = next {
                period.tracked.end_at(&mut next.tracked);
            }
            self.record_changes(agent, period).await;
        }
        for command in self.commands.extract_if(.., |command| command.stage != Stage::Running) {
            let later = match command.stage {
                Stage::LeftRunning => changes_after_launch(command.access.target()),
                Stage::LetGo => changes_after_leaving(command.access.target()),
                Stage::Running | Stage::Ended => continue,
            };
            let unknown = FilesChanged { uncovered: vec![later], ..FilesChanged::default() };
            command.call.changes(unknown, CommandFacts::default());
        }
    }

    async fn record_changes(&mut self, agent: &Agent, period: Period) {
        let Some((newest, earlier)) = self.commands.split_last_mut() else { return };
        let now = agent.effects.clock.now();
        let (mut changed, tracked) =
            agent.find_changes(period.tracked, ToolResult::ok("", "")).await;

        let is_brief = now.since(period.began) < BRIEF_PERIOD;
        let mut shared_with: Vec<RunId> = Vec::new();
        for other in earlier {
            let may_have_written = !is_brief || other.has_touched_any(&changed.changes);
            if may_have_written && other.call.owner.turn != newest.call.owner.turn {
                shared_with.extend(other.call.owner.turn.clone());
            }
        }
        changed.in_background = newest.call.is_task();
        changed.uncertain |= changed.in_background
            || now.since(newest.began) > LONG_COMMAND
            || !shared_with.is_empty();
        newest.touched.extend(changed.changes.iter().map(|change| change.path.clone()));
        let snapshot = period.git_snapshot;
        // The user may well commit while tests or a server run.
        let is_git_the_users = changed.uncertain && !names_git(newest.access.target());
        let facts = agent.in_workspace(move |workspace| {
            let git_before = workspace.tracker().map(|tracker| tracker.git_changes(&snapshot));
            let mut git_before = git_before.unwrap_or_default();
            for before in &mut git_before {
                before.after.moved_between = is_git_the_users;
            }
            CommandFacts { git: workspace.git_state(), git_before, shared_with }
        });
        newest.call.changes(changed, facts.await);
        agent.release(&newest.call.run, tracked);
    }

    /// Begins a period if any command is running.
    pub(super) async fn open(&mut self, agent: &Agent) {
        let Some(newest) = self.commands.last() else { return };
        let stored = newest.store_checkpoint(agent, CancellationToken::new()).await;
        self.open_with(agent, stored);
    }

    /// Begins a period with the newest command's checkpoint. Without one, no command is followed further.
    fn open_with(&mut self, agent: &Agent, stored: Result<StoredCheckpoint, CheckpointError>) {
        let Some(newest) = self.commands.last() else { return };
        match stored {
            Ok(stored) => {
                newest.call.checkpoint(&stored);
                let StoredCheckpoint { tracked, git_snapshot, .. } = stored;
                self.current =
                    Some(Period { tracked, git_snapshot, began: agent.effects.clock.now() });
            }
            Err(error) => {
                for command in self.commands.drain(..) {
                    command.call.unknown_changes(command.access.target(), &error);
                }
            }
        }
    }
}

impl RunningCommand {
    fn new(agent: &Agent, call: CallRecorder, access: Access) -> Self {
        let began = agent.effects.clock.now();
        Self { call, access, began, touched: HashSet::new(), stage: Stage::Running }
    }

    async fn store_checkpoint(
        &self,
        agent: &Agent,
        cancel: CancellationToken,
    ) -> Result<StoredCheckpoint, CheckpointError> {
        agent.store_checkpoint(&self.call, &self.access, cancel).await
    }

    fn has_touched_any(&self, changes: &[FileChange]) -> bool {
        changes.iter().any(|change| self.touched.contains(&change.path))
    }
}

fn names_git(command: &str) -> bool {
    command.split(|c: char| !c.is_alphanumeric() && c != '.').any(|word| word == "git")
}
