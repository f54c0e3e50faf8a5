//! A run as frontends see it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::event::{Retry, RunKind};
use crate::{Input, RunId, Text, Timestamp, TraceId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    /// The launch that owns it.
    pub trace_id: TraceId,
    pub agent: String,
    pub parent: Option<RunId>,
    pub kind: RunKind,
    pub quiet: bool,
    pub steers: bool,
    pub retry_of: Option<RunId>,
    pub input: Arc<Input>,
    pub state: RunState,
    /// Whether it was asked to stop and has not yet.
    pub cancelling: bool,
    /// Whether it was stopped because the program was ending.
    pub left: bool,
    /// The model of its latest request.
    pub model: String,
    /// The text of its finished steps.
    pub answer: Text,
    /// The text of the reply that is streaming in.
    pub draft: Text,
    pub error: Option<String>,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// The retry that it is waiting for.
    pub retry: Option<Retry>,
    pub timing: Timing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Queued,
    /// Left in the queue by an earlier launch. It starts only when the user says so.
    Paused,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

/// Where a run's time has gone, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// From its start to the first word of reasoning or answer.
    pub first_token: Option<u64>,
    pub model: u64,
    pub tools: u64,
    /// For a person or a retry.
    pub waiting: u64,
    pub phase: Phase,
    since: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Other,
    Model,
    Tools,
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
        (self.phase, self.since) = (phase, now);
    }
}

impl Run {
    /// Everything that it has said so far.
    pub fn output(&self) -> Text {
        let mut output = self.answer.clone();
        append_paragraph(&mut output, &self.draft.to_string());
        output
    }

    pub(crate) fn finish_step(&mut self, text: &str) {
        self.draft = Text::default();
        append_paragraph(&mut self.answer, text);
    }
}

fn append_paragraph(text: &mut Text, paragraph: &str) {
    if paragraph.trim().is_empty() {
        return;
    }
    if !text.is_empty() {
        text.push("\n\n");
    }
    text.push(paragraph);
}
