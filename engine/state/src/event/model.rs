//! Events about requests to a model.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ToolSpec;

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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub content: String,
    pub attempt: u32,
}
