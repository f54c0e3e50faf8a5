//! What a model is offered and what it answers, in no provider's own format.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::CallId;

/// The most calls that one reply may make.
pub const MAX_CALLS: usize = 1000;

/// A tool as the model sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
}

/// Data that only the provider understands, such as a signature. It is sent back verbatim.
pub type Opaque = Map<String, Value>;

/// One whole answer to one request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub parts: Vec<Part>,
    pub finish: Finish,
    pub usage: Usage,
    /// In US dollars. `None` when the price is unknown.
    pub cost: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        opaque: Opaque,
    },
    Reasoning {
        text: String,
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        opaque: Opaque,
    },
    Call(Call),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: CallId,
    pub name: String,
    pub arguments: Map<String, Value>,
    /// Why the arguments could not be read. Such a call is never run, and `arguments` is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Opaque,
}

/// Why the model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Complete,
    /// It reached the limit on output tokens.
    Length,
    /// The provider withheld the rest.
    Filtered,
}

/// Token counts as the provider reported them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached parts included.
    pub input: u64,
    /// The whole reply, reasoning included.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub reasoning: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    pub fn add(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.reasoning = self.reasoning.saturating_add(more.reasoning);
    }
}

impl Call {
    /// What the call seems to be about, for showing one that never got a plan.
    pub fn subject(&self) -> String {
        crate::words::excerpt(self.arguments.values().find_map(Value::as_str).unwrap_or(""), 80)
    }
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), opaque: Opaque::new() }
    }

    pub fn as_call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            _ => None,
        }
    }
}

impl Reply {
    /// Gives every call a well-formed name and an id of its own, since providers refuse a history
    /// without. New ids are made from `seq`, the number of the latest event.
    pub fn name_calls(&mut self, seq: u64, in_use: impl Fn(&CallId) -> bool) {
        let mut taken = Vec::new();
        for part in &mut self.parts {
            let Part::Call(call) = part else { continue };
            if call.id.as_str().is_empty() || taken.contains(&call.id) || in_use(&call.id) {
                call.id = CallId::new(format!("c{seq:06x}{:02x}", taken.len()));
            }
            let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
            call.name = match call.name.trim() {
                "" => "unnamed".to_owned(),
                name => name.chars().take(64).map(plain).collect(),
            };
            taken.push(call.id.clone());
        }
    }

    /// The answer, without reasoning or calls.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(Part::as_call)
    }
}
