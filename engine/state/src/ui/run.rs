//! A run as frontends see it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Spend;
use crate::event::{Purpose, Retry, RunKind};
use crate::{Attachment, Input, RunId, Text, Timestamp, TraceId};

/// One piece of work: a turn, a slash command's job, a sub-agent or a background task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// Its id.
    pub id: RunId,
    /// The launch that owns it.
    pub trace_id: TraceId,
    /// The name of its agent.
    pub agent: String,
    /// The run that started it and waits for it.
    pub parent: Option<RunId>,
    /// The turn whose undo takes back what it changes. A turn has this from its start, and a retry
    /// that goes on with a failed turn has that turn's.
    pub turn: Option<RunId>,
    /// How it stands to the conversation and the queue.
    pub kind: RunKind,
    /// What it is for, if it answers no message.
    pub purpose: Option<Purpose>,
    /// Whether its words are kept out of the transcript.
    pub quiet: bool,
    /// Whether the running turn may take it up at its next step.
    pub steers: bool,
    /// The failed run whose input it has taken over.
    pub retry_of: Option<RunId>,
    /// The event that queued it.
    pub queued_seq: u64,
    /// The slash command that it came from.
    pub command_seq: Option<u64>,
    /// Its message or task.
    pub input: Arc<Input>,
    /// Those of the input's attachments that were added apart from the message. They are kept while
    /// it waits, so that taking it back does not lose them.
    pub added_attachments: Vec<Attachment>,
    /// How far it has come.
    pub state: RunState,
    /// Whether it was asked to stop and has not yet.
    pub cancelling: bool,
    /// Whether it was stopped because the program was ending.
    pub leaving: bool,
    /// Whether it is a task whose command goes on by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub kept: bool,
    /// The model of its latest request.
    pub model: String,
    /// The text of its finished steps.
    pub answer: Text,
    /// The text of the reply that is streaming in.
    pub draft: Text,
    /// The end of `answer`, if that was cut off at the output limit. The next reply goes on with it.
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    pub cut_off: Text,
    /// Why it failed.
    pub error: Option<String>,
    /// When it was queued.
    pub created_at: Timestamp,
    /// When it began.
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// The retry that it is waiting for.
    pub retry: Option<Retry>,
    /// Where its time has gone.
    pub timing: Timing,
    /// What it and its sub-agents have used.
    #[serde(default)]
    pub spend: Spend,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// It starts when its turn comes.
    #[default]
    Queued,
    /// Left in the queue by an earlier launch. It starts only when the user says so.
    Paused,
    /// It is going.
    Running,
    /// It has ended well.
    Succeeded,
    /// It has ended with an error.
    Failed,
    /// It was stopped, or taken out of the queue.
    Cancelled,
}

/// Where a run's time has gone, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    /// From its start to the first word of reasoning or answer.
    pub first_token: Option<u64>,
    /// In requests.
    pub model: u64,
    /// In tool calls.
    pub tools: u64,
    /// Waiting for a person or a retry.
    pub waiting: u64,
    /// What it is doing now.
    pub phase: Phase,
    since: Timestamp,
}

/// What a run is spending its time on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// None of the others.
    #[default]
    Other,
    /// A request.
    Model,
    /// Tool calls.
    Tools,
    /// A question or the pause before a retry.
    Waiting,
}

impl Timing {
    pub(crate) fn enter(&mut self, phase: Phase, now: Timestamp) {
        let spent = now.since(self.since).as_millis() as u64;
        match self.phase {
            Phase::Model => self.model += spent,
            Phase::Tools => self.tools += spent,
            Phase::Waiting => self.waiting += spent,
            Phase::Other => {}
        }
        self.phase = phase;
        self.since = now;
    }
}

impl Run {
    /// Everything that it has said so far.
    pub fn output(&self) -> Text {
        let mut output = self.answer.clone();
        self.append(&mut output, &self.draft.to_string());
        output
    }

    pub(crate) fn finish_step(&mut self, text: &str, is_cut_off: bool) {
        self.draft = Text::default();
        let mut answer = std::mem::take(&mut self.answer);
        self.append(&mut answer, text);
        self.answer = answer;
        if !is_cut_off {
            self.cut_off = Text::default();
        } else if !text.trim().is_empty() {
            self.cut_off.push(text);
        }
    }

    /// Adds a reply as a paragraph of its own, unless it goes on with the last.
    fn append(&self, text: &mut Text, reply: &str) {
        if reply.trim().is_empty() {
            return;
        }
        if !text.is_empty() && self.cut_off.is_empty() {
            text.push("\n\n");
        }
        text.push(reply);
    }
}
