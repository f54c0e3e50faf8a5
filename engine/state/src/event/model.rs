//! Events about requests to a model.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Timestamp, ToolSpec};

/// The start of every request in a conversation. It changes only when the tool set does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub instructions: String,
    pub facts: Vec<Fact>,
    pub tools: Arc<[ToolSpec]>,
}

impl Prompt {
    /// The system prompt.
    pub fn system(&self) -> String {
        let facts = self.facts.iter().map(|fact| fact.text.as_str());
        let paragraphs: Vec<_> = [self.instructions.trim_end()].into_iter().chain(facts).collect();
        paragraphs.join("\n\n")
    }
}

/// Something that the model must know and that can change, such as the date. A later value
/// reaches the model as a new message, so the prompt stays as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestSent {
    pub model: String,
    /// Counts from 1 within the run.
    pub step: u32,
    /// Counts from 1 within the step.
    pub attempt: u32,
    /// The entries of the conversation that the request carries.
    pub history: Range<usize>,
    pub parameters: Parameters,
}

/// How the model is asked to answer. What is `None` is left to the provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parameters {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Effort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Low,
    Medium,
    High,
}

/// An attempt failed, and whatever it had streamed is void.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    /// Counts from 1 within the step.
    pub number: u32,
    pub limit: u32,
    /// When the next attempt begins.
    pub at: Timestamp,
    pub reason: String,
}

/// How many tokens the session's model takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub tokens: u64,
    /// Whether the provider stated it in refusing a request, which outranks any table.
    pub from_overflow: bool,
}

/// The older part of a conversation gives way to a summary. The log keeps it all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compacted {
    pub summary: String,
    /// The first entry that stays.
    pub keep_from: usize,
    /// If what stays is still too large, how many characters each result in it keeps.
    pub shorten_to: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub content: String,
    pub attempt: u32,
}
