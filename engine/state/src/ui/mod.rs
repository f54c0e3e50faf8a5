//! The snapshot that frontends render. Its size is bounded, however long the session is.

mod overview;
mod run;
mod tasks;
mod transcript;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::overview::{Overview, RunOverview};
pub use self::run::{Phase, Run, RunState, Timing};
pub use self::tasks::{AmbiguousTask, Task, TaskStatus};
pub use self::transcript::{Block, Body, ToolBlock, Transcript, TurnEnd};
use crate::event::{ChecklistItem, Question, RunKind, Switch, Window, WorkspaceRef};
pub use crate::event::{Screen, Widget};
use crate::{ApprovalMode, Attachment, RunId, SessionId, Text, Timestamp, Usage};

/// All that a frontend needs to draw a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UIStateModel {
    /// The session that is shown.
    pub session_id: SessionId,
    /// The last event folded in.
    pub seq: u64,
    /// The start of the first message, unless the session was renamed.
    pub title: String,
    /// The session that this one was forked from.
    pub parent_id: Option<SessionId>,
    /// The folder that tools work in.
    pub workspace: String,
    /// The repository around the workspace, or the workspace itself.
    pub project: String,
    /// The id of the working tree that the session began in, unless it began in format 1.
    pub checkout: Option<String>,
    /// The id of the project that `workspace` is in. Format 1 has none.
    pub project_id: Option<String>,
    /// Identifies `workspace` wherever it is moved. Format 1 has none.
    pub location: Option<WorkspaceRef>,
    /// The git branch that the latest turn worked on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The model that the next turn asks.
    pub model: String,
    /// How hard it thinks, if that was chosen in the session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<crate::event::Effort>,
    /// The approval mode, apart from plan mode.
    pub mode: ApprovalMode,
    /// Whether plan mode overrides `mode`.
    pub plan: bool,
    /// The patterns that this launch allows until it ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<String>,
    /// The screen that this launch shows.
    pub screen: Screen,
    /// The widget that has this launch's focus.
    pub focus: Widget,
    /// The text of the status line.
    pub status: String,
    /// When the session began.
    pub created_at: Timestamp,
    /// When a turn last began or ended.
    pub active_at: Timestamp,
    /// The recent part of what the user has seen.
    pub transcript: Transcript,
    /// The model's checklist. A finished one goes when the next turn begins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checklist: Vec<ChecklistItem>,
    /// How many messages stand, on both sides.
    pub message_count: u64,
    /// How many turns stand.
    pub turn_count: u64,
    /// The last few, oldest first.
    pub last_messages: VecDeque<Arc<ChatMessage>>,
    /// Waiting to go with this launch's next message.
    pub attachments: Vec<Attachment>,
    /// The runs that have not begun, in the order in which they will.
    pub queue: Vec<Arc<Run>>,
    /// The runs that are going, oldest first.
    pub running: Vec<Run>,
    /// The last few runs that have ended, oldest first.
    pub finished: VecDeque<Arc<Run>>,
    /// The same, of background tasks alone, so that other runs do not crowd them out.
    pub ended_tasks: VecDeque<Arc<Run>>,
    /// The questions that wait for an answer.
    pub approvals: Vec<Arc<Approval>>,
    /// What the session's requests have used.
    pub spend: Spend,
    /// The size of the model's window, once it is known.
    pub window: Option<Window>,
    /// About how many tokens of the window the conversation takes.
    pub context_tokens: u64,
    /// The switches that this launch has on.
    pub switches: BTreeSet<Switch>,
}

/// One side of a turn. All steps of a run make one assistant message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatMessage {
    /// Who said it.
    pub role: Role,
    /// What was said.
    pub content: Text,
    /// When the turn began, or for an answer, when it ended.
    pub timestamp: Timestamp,
    /// The turn's run.
    pub run_id: RunId,
    /// The agent that gave an answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
}

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The person.
    User,
    /// The model.
    Assistant,
    /// The engine, to mark a turn that was interrupted.
    System,
}

/// A question that waits for its answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    /// The run that waits.
    pub run_id: RunId,
    /// What is asked.
    pub question: Question,
}

/// What the session's requests have used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// How many requests were sent.
    pub sent: u64,
    /// Those that were answered in full. Providers report no usage for the others.
    pub requests: u64,
    /// Their tokens.
    pub usage: Usage,
    /// In US dollars, for the requests that have a price.
    pub cost: f64,
    /// How many requests have none.
    pub unpriced: u64,
}

impl Spend {
    /// Adds what others have used.
    pub fn add(&mut self, more: Self) {
        self.sent += more.sent;
        self.requests += more.requests;
        self.usage.add(more.usage);
        self.cost += more.cost;
        self.unpriced += more.unpriced;
    }

    /// Adds what one reply has used.
    pub fn add_reply(&mut self, reply: &crate::Reply) {
        let (cost, unpriced) = (reply.cost.unwrap_or(0.0), u64::from(reply.cost.is_none()));
        self.add(Self { sent: 0, requests: 1, usage: reply.usage, cost, unpriced });
    }

    /// The cost, unless some request has no price.
    pub fn known_cost(&self) -> Option<f64> {
        if self.unpriced == 0 { Some(self.cost) } else { None }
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

    /// The first waiting run that is not paused.
    pub fn next_queued(&self) -> Option<&Arc<Run>> {
        self.queue.iter().find(|run| run.state == RunState::Queued)
    }

    /// Every run in the snapshot, the newest first.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        let queued = self.queue.iter().rev().map(Arc::as_ref);
        let finished = self.finished.iter().rev().map(Arc::as_ref);
        queued.chain(self.running.iter().rev()).chain(finished)
    }

    /// The run with this id, unless it ended long ago. Running ones are looked at first, since each
    /// streamed chunk asks for its own.
    pub fn run(&self, id: &RunId) -> Option<&Run> {
        self.running.iter().chain(self.runs()).find(|run| run.id == *id)
    }
}
