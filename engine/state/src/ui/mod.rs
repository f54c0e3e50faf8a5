//! The snapshot that frontends render. Its size is bounded, however long the session is.

mod report;
mod run;
mod tasks;
mod transcript;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::report::{Report, RunReport};
pub use self::run::{Phase, Run, RunState, Timing};
pub use self::tasks::task_table;
pub use self::transcript::{Block, Body, ToolBlock, Transcript};
use crate::event::{Question, RunKind, Switch, Window};
use crate::{ApprovalMode, Attachment, RunId, SessionId, Text, Timestamp, Usage};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UIStateModel {
    pub session_id: SessionId,
    /// The last event folded in.
    pub seq: u64,
    pub title: String,
    /// The session that this one was forked from.
    pub parent_id: Option<SessionId>,
    pub workspace: String,
    pub project: String,
    pub model: String,
    pub mode: ApprovalMode,
    /// Whether plan mode overrides `mode`.
    pub plan: bool,
    pub screen: Screen,
    pub focus: Widget,
    pub status: String,
    pub created_at: Timestamp,
    /// When a turn last began or ended.
    pub active_at: Timestamp,
    pub transcript: Transcript,
    pub message_count: u64,
    pub turn_count: u64,
    /// The last few, oldest first.
    pub last_messages: VecDeque<Arc<ChatMessage>>,
    /// Waiting to go with the next message.
    pub attachments: Vec<Attachment>,
    /// In the order in which they will start.
    pub queue: Vec<Arc<Run>>,
    pub running: Vec<Run>,
    /// The last few, oldest first.
    pub finished: VecDeque<Arc<Run>>,
    pub ended_tasks: VecDeque<Arc<Run>>,
    pub approvals: Vec<Arc<Approval>>,
    pub spend: Spend,
    pub window: Option<Window>,
    /// About how many tokens of the window the conversation takes.
    pub context_tokens: u64,
    pub switches: BTreeSet<Switch>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Screen {
    #[default]
    Main,
    Queue,
    Settings,
    Session,
    Help,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Widget {
    #[default]
    Composer,
    Chat,
    QueuePanel,
}

/// One side of a turn. All steps of a run make one assistant message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatMessage {
    pub role: Role,
    pub content: Text,
    pub timestamp: Timestamp,
    pub run_id: RunId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
    System,
}

/// A question that waits for its answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub run_id: RunId,
    pub question: Question,
}

/// What the session's requests have used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub sent: u64,
    /// Those that were answered in full. Providers report no usage for the others.
    pub requests: u64,
    pub usage: Usage,
    /// In US dollars, for the requests that have a price.
    pub cost: f64,
    /// How many requests have none.
    pub unpriced: u64,
}

impl Spend {
    pub fn known_cost(&self) -> Option<f64> {
        (self.unpriced == 0).then_some(self.cost)
    }
}

impl UIStateModel {
    /// Whether a run is going or about to start. Paused messages and background tasks do not count.
    pub fn is_processing(&self) -> bool {
        self.running.iter().any(|run| run.kind != RunKind::Task) || self.next_queued().is_some()
    }

    /// The run that answers the user's latest message.
    pub fn current_run(&self) -> Option<&Run> {
        self.running.iter().find(|run| run.kind == RunKind::Turn)
    }

    /// The run that the user is waiting for, and that Ctrl-C stops.
    pub fn foreground(&self) -> Option<&Run> {
        self.running.iter().rfind(|run| run.kind == RunKind::Job).or(self.current_run())
    }

    /// The approval mode that holds now.
    pub fn effective_mode(&self) -> ApprovalMode {
        if self.plan { ApprovalMode::Plan } else { self.mode }
    }

    pub fn next_queued(&self) -> Option<&Arc<Run>> {
        self.queue.iter().find(|run| run.state == RunState::Queued)
    }

    /// Every run in the snapshot, the newest first.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        let queued = self.queue.iter().rev().map(Arc::as_ref);
        queued.chain(self.running.iter().rev()).chain(self.finished.iter().rev().map(Arc::as_ref))
    }

    pub fn run(&self, id: &RunId) -> Option<&Run> {
        self.running.iter().chain(self.runs()).find(|run| run.id == *id)
    }
}
