//! Events about requests to a model.

use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Kept, Timestamp, ToolSpec};

/// The start of every request in a conversation. It changes only when the tool set does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    /// How the agent is to work.
    pub instructions: String,
    /// The facts as they were when the prompt was frozen.
    pub facts: Vec<Fact>,
    /// The tools on offer.
    pub tools: Arc<[ToolSpec]>,
}

impl Prompt {
    /// The system prompt.
    pub fn system(&self) -> String {
        let mut system = self.instructions.trim_end().to_owned();
        for fact in &self.facts {
            system.push_str("\n\n");
            system.push_str(&fact.text);
        }
        system
    }
}

/// Something that the model must know and that can change, such as the date. A later value
/// reaches the model as a new message, so the prompt stays as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    /// Identifies it, such as `date` or `rules:AGENTS.md`.
    pub name: String,
    /// What the model reads.
    pub text: String,
}

impl Fact {
    /// The rule file that it comes from, if any.
    pub fn rule_file(&self) -> Option<&str> {
        self.name.strip_prefix("rules:")
    }
}

/// The data of `request_sent`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestSent {
    /// The model that is asked.
    pub model: String,
    /// Counts from 1 within the run.
    pub step: u32,
    /// Counts from 1 within the step.
    pub attempt: u32,
    /// The entries of the conversation that the request carries.
    pub history: Range<usize>,
    /// How the model is asked to answer.
    pub parameters: Parameters,
}

/// How the model is asked to answer. What is `None` is left to the provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Parameters {
    /// How freely it samples, from 0 to 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The longest reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// How hard it thinks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Effort>,
}

/// How hard a model thinks before it answers, from least to most.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Effort {
    /// It does not think.
    None,
    /// It hardly thinks.
    Minimal,
    /// The least that every thinking model has.
    Low,
    /// Most providers' default.
    Medium,
    /// The most that every thinking model has.
    High,
    /// More than high.
    Xhigh,
    /// As much as it can.
    Max,
}

impl Effort {
    /// Their names, from least to most.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// The closest of the efforts that are `taken`, and of two the more moderate. If none is listed,
    /// it is this one.
    #[must_use]
    pub fn nearest(self, taken: &[Self]) -> Self {
        let distance = |one: Self, other: Self| (one as u8).abs_diff(other as u8);
        // No thinking is a different thing from a little, so it is given only to those who ask.
        let rank = |effort: &Self| {
            (
                *effort == Self::None && self != Self::None,
                distance(*effort, self),
                distance(*effort, Self::Medium),
            )
        };
        taken.iter().copied().min_by_key(rank).unwrap_or(self)
    }
}

/// An attempt failed, and whatever it had streamed is void.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    /// Counts from 1 within the step.
    pub number: u32,
    /// How many retries a step may have.
    pub limit: u32,
    /// When the next attempt begins.
    pub at: Timestamp,
    /// The first line of the error.
    pub reason: String,
}

/// How many tokens the session's model takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    /// The size of the window.
    pub tokens: u64,
    /// Whether the provider stated it in refusing a request, which outranks any table.
    pub from_overflow: bool,
}

/// The older part of a conversation gives way to a summary. The log keeps it all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Compacted {
    /// What stands in for the entries before `keep_from`.
    pub summary: String,
    /// The first entry that stays.
    pub keep_from: usize,
    /// If what stays is still too large, how many characters each result in it keeps.
    pub shorten_to: Option<usize>,
    /// What stays of those entries beside the summary.
    #[serde(default, skip_serializing_if = "Kept::is_empty")]
    pub kept: Kept,
    /// What the user has said that the summary must keep. `/undo` then takes it back by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub focus: Option<String>,
}

/// A piece of a reply that is streaming in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Chunk {
    /// The new text.
    pub content: String,
    /// The attempt that it belongs to. A later attempt replaces it.
    pub attempt: u32,
}
