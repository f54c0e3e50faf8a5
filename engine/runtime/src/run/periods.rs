//! Says whose changes are whose while commands run, perhaps several at once.
//!
//! A look at the workspace cannot tell which process wrote a file. So time is cut into periods in
//! which the same commands run, and each period has one checkpoint and one `files_changed`. Those are
//! logged for the command that began last. A period that other turns' commands ran in belongs to
//! their turns too, and is uncertain, so that no undo acts on a guess without asking.

use std::collections::HashSet;
use std::time::Duration;

use praisonai_checkpoints::{CheckpointError, TrackedCall};
use praisonai_state::event::{FileChange, ToolResult};
use praisonai_state::{BytePath, CallId, RunId, Timestamp};
use praisonai_workspace::Access;
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::checkpoint::CallRecorder;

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
}

struct RunningCommand {
    call: CallRecorder,
    access: Access,
    began: Timestamp,
    /// What it is thought to have changed so far.
    touched: HashSet<BytePath>,
}

struct Period {
    tracked: TrackedCall,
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
        self.close(agent).await;
        let began = agent.effects.clock.now();
        self.commands.push(RunningCommand { call, access, began, touched: HashSet::new() });
        let opened = self.try_open(agent, agent.cancel.clone()).await;
        if opened.is_err() {
            self.commands.pop();
            self.open(agent).await;
        } else if let Some(command) = self.commands.last_mut() {
            // The time that the checkpoint took is no part of the command's.
            command.began = agent.effects.clock.now();
        }
        opened
    }

    /// Records what a command has changed, now that it has ended.
    pub(super) async fn end_command(&mut self, agent: &Agent, call: &CallId) {
        self.close(agent).await;
        self.commands
            .retain(|command| command.call.run != agent.run || command.call.owner.call_id != *call);
        self.open(agent).await;
    }

    /// Records what the running commands have changed so far.
    pub(crate) async fn catch_up(&mut self, agent: &Agent) {
        self.close(agent).await;
        self.open(agent).await;
    }

    /// Stops following the commands of turns that are undone. Call it between two periods.
    pub(super) fn forget_undone(&mut self, agent: &Agent) {
        self.commands.retain(|command| {
            let turn = command.call.owner.turn.as_ref();
            turn.is_some_and(|turn| agent.state(|state| state.timeline.has_files_of(turn)))
        });
    }

    /// Ends the present period, and records its changes.
    pub(super) async fn close(&mut self, agent: &Agent) {
        if let Some(period) = self.current.take() {
            self.record(agent, period).await;
        }
        // A run that was abandoned never says that its command has ended.
        self.commands.retain(|command| {
            agent.state(|state| state.ui.running.iter().any(|run| run.id == command.call.run))
        });
    }

    async fn record(&mut self, agent: &Agent, period: Period) {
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
        changed.uncertain |= now.since(newest.began) > LONG_COMMAND || !shared_with.is_empty();
        newest.touched.extend(changed.changes.iter().map(|change| change.path.clone()));
        let git = agent.in_workspace(|workspace| workspace.git_state()).await;
        newest.call.changes(changed, git, shared_with);
        agent.release(&newest.call.run, tracked);
    }

    /// Begins a period if any command is running. If that fails, they are followed no further.
    pub(super) async fn open(&mut self, agent: &Agent) {
        if let Err(error) = self.try_open(agent, CancellationToken::new()).await {
            for command in self.commands.drain(..) {
                command.call.unknown_changes(command.access.target(), &error);
            }
        }
    }

    async fn try_open(
        &mut self,
        agent: &Agent,
        cancel: CancellationToken,
    ) -> Result<(), CheckpointError> {
        let Some(newest) = self.commands.last() else { return Ok(()) };
        let tracked = agent.take_checkpoint(&newest.call, newest.access.clone(), cancel).await?;
        self.current = Some(Period { tracked, began: agent.effects.clock.now() });
        Ok(())
    }
}

impl RunningCommand {
    fn has_touched_any(&self, changes: &[FileChange]) -> bool {
        changes.iter().any(|change| self.touched.contains(&change.path))
    }
}
