//! The rows of a story.

use std::sync::Arc;

use crate::event::{HookDecision, Outcome, RequestSent, Retry, RunFailed, RunQueued, ToolResult};
use crate::ui::Spend;
use crate::{Call, Event, EventKind, Finish, Input, Reply, RunId, Timestamp};

/// One thing that happened.
#[derive(Clone, Debug)]
pub struct Row {
    /// Its event. For a request that is `request_sent`, and for a call the one with its result.
    pub seq: u64,
    /// When it began.
    pub began: Timestamp,
    /// How long it took, in milliseconds.
    pub millis: u64,
    /// Its run.
    pub run: Option<RunId>,
    /// That run's agent.
    pub agent: String,
    /// The `seq` of each row that it is nested under, the outermost first.
    pub parents: Vec<u64>,
    /// What it was.
    pub what: What,
}

/// The kinds of row.
#[derive(Clone, Debug)]
pub enum What {
    /// A turn, a sub-agent or a background task has begun.
    Began {
        /// What kind of run it is.
        queued: RunQueued,
        /// What it was asked. A retry has nothing of its own.
        input: Arc<Input>,
    },
    /// Such a run has ended.
    Ended {
        /// How.
        ending: Ending,
        /// What it used, with the runs under it.
        spend: Spend,
        /// How many of its own calls failed, or were denied.
        failed_calls: usize,
        /// The last output of a background command.
        output: String,
    },
    /// A message has joined the running turn.
    Steered(Arc<Input>),
    /// One attempt to get a reply.
    Request(Box<Attempt>),
    /// A tool call.
    Call(Box<CallRow>),
    /// An event that speaks for itself, such as a command, a warning, a compaction or an undo.
    Event(Box<EventKind>),
}

/// How a run has ended.
#[derive(Clone, Debug)]
pub enum Ending {
    /// Well.
    Completed,
    /// On request.
    Cancelled,
    /// With an error.
    Failed(RunFailed),
    /// The events end while it is running.
    Unfinished,
}

/// A request, and what came of it.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The request.
    pub sent: RequestSent,
    /// Milliseconds until the first word or thought.
    pub first_token: Option<u64>,
    /// The whole reply, if one came.
    pub reply: Option<Reply>,
    /// Otherwise, what had streamed in.
    pub partial: String,
    /// Why it was made again.
    pub retry: Option<Retry>,
}

/// A call, and what came of it.
#[derive(Clone, Debug, Default)]
pub struct CallRow {
    /// As the model made it. Its arguments are unknown if the story begins after that.
    pub call: Call,
    /// The path, command or query.
    pub target: String,
    /// Milliseconds that it waited for a person's answer.
    pub waited: u64,
    /// Whether it is still waiting for one.
    pub is_asking: bool,
    /// `None` if the events end before it does.
    pub result: Option<ToolResult>,
}

impl Row {
    pub(super) fn of(event: &Event, parents: &[u64], what: What) -> Self {
        Self {
            seq: event.seq,
            began: event.timestamp,
            millis: 0,
            run: event.run_id.clone(),
            agent: event.agent_name.clone().unwrap_or_default(),
            parents: parents.to_vec(),
            what,
        }
    }

    pub(super) fn until(self, end: Timestamp) -> Self {
        Self { millis: millis(self.began, end), ..self }
    }

    /// Whether it is something that went wrong.
    pub fn is_fault(&self) -> bool {
        match &self.what {
            What::Ended { ending, .. } => !matches!(ending, Ending::Completed),
            What::Request(attempt) => {
                attempt.reply.as_ref().is_none_or(|reply| reply.finish != Finish::Complete)
            }
            What::Call(call) => call
                .result
                .as_ref()
                .is_none_or(|result| result.outcome != Outcome::Ok || !result.blocked.is_empty()),
            What::Event(kind) => match &**kind {
                EventKind::HookRan(ran) => ran.decision >= Some(HookDecision::Block),
                other => {
                    matches!(other, EventKind::ErrorOccurred { .. } | EventKind::NoticeShown(_))
                }
            },
            What::Began { .. } | What::Steered(_) => false,
        }
    }
}

pub(super) fn millis(from: Timestamp, to: Timestamp) -> u64 {
    to.since(from).as_millis() as u64
}
