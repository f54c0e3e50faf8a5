//! Background tasks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Phase, Run, RunState, UIStateModel};
use crate::event::RunKind;
use crate::{RunId, Timestamp, words};

/// How a background task stands at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    /// Its run.
    pub id: RunId,
    /// The start of its command or assignment.
    pub name: String,
    /// How far it has come.
    pub status: TaskStatus,
    /// What a sub-agent is doing.
    pub phase: Phase,
    /// How many lines it has printed or said.
    pub lines: usize,
    /// How long it has run.
    pub seconds: u64,
}

/// How far a task has come, under the names that `background list --status` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    /// It has not begun.
    Pending,
    /// It is going.
    Running,
    /// It has ended well.
    Completed,
    /// It has ended with an error.
    Failed,
    /// It was stopped.
    Cancelled,
    /// Its command was left running, and the session no longer follows it.
    Kept,
}

/// The start of an id that does not name exactly one task.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{prefix}` matches {}.", words::counted(*matches, "task"))]
pub struct AmbiguousTask {
    /// What was given.
    pub prefix: String,
    /// How many tasks begin so.
    pub matches: usize,
}

impl UIStateModel {
    /// The last few tasks that have ended, and then those that run.
    pub fn tasks(&self) -> impl Iterator<Item = &Run> {
        let running = self.running.iter().filter(|run| run.kind == RunKind::Task);
        self.ended_tasks.iter().map(AsRef::as_ref).chain(running)
    }

    /// The task with this id, or the only one whose id begins so.
    pub fn task(&self, prefix: &str) -> Result<&Run, AmbiguousTask> {
        if let Some(exact) = self.tasks().find(|task| task.id.as_str() == prefix) {
            return Ok(exact);
        }
        let found: Vec<_> =
            self.tasks().filter(|task| task.id.as_str().starts_with(prefix)).collect();
        match found.as_slice() {
            [only] => Ok(only),
            _ => Err(AmbiguousTask { prefix: prefix.to_owned(), matches: found.len() }),
        }
    }
}

impl Task {
    /// How the task of this run stands at `now`.
    pub fn of(run: &Run, now: Timestamp) -> Self {
        let status = match run.state {
            RunState::Queued | RunState::Paused => TaskStatus::Pending,
            RunState::Running => TaskStatus::Running,
            RunState::Succeeded if run.kept => TaskStatus::Kept,
            RunState::Succeeded => TaskStatus::Completed,
            RunState::Failed => TaskStatus::Failed,
            RunState::Cancelled => TaskStatus::Cancelled,
        };
        Self {
            id: run.id.clone(),
            name: words::excerpt(&run.input.text, 60),
            status,
            phase: run.timing.phase,
            lines: run.output().to_string().lines().count(),
            seconds: run.ended_at.unwrap_or(now).since(run.created_at).as_secs(),
        }
    }
}
