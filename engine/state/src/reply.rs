//! What a model is offered and what it answers, in no provider's own format.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::CallId;

/// The most calls that one reply may make.
pub const MAX_CALLS: usize = 1000;

/// A tool as the model sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    /// What the model calls it by.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
}

impl ToolSpec {
    /// Roughly how many tokens it takes in a request.
    pub fn tokens(&self) -> u64 {
        crate::conversation::tokens(
            self.name.len() + self.description.len() + self.parameters.to_string().len(),
        )
    }
}

/// Data that only the provider understands, such as a signature. It is sent back verbatim.
pub type Opaque = Map<String, Value>;

/// One whole answer to one request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// Its text, reasoning and calls, in order.
    pub parts: Vec<Part>,
    /// Why the model stopped.
    pub finish: Finish,
    /// Whether it was cut off by the end of the model's window, and not by the limit on output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fills_window: bool,
    /// Why it was withheld, if the provider said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// The tokens of the request and the reply.
    pub usage: Usage,
    /// In US dollars. `None` when the price is unknown.
    pub cost: Option<f64>,
    /// What each kind of token cost, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rates: Option<Rates>,
    /// Milliseconds until it began, if it began with a call. Words are timed by their first chunk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_token: Option<u64>,
}

/// A model's prices, in US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rates {
    /// Of the prompt.
    pub input: f64,
    /// Of the reply.
    pub output: f64,
    /// Of the prompt, where it is read from the cache.
    pub cache_read: f64,
    /// Of the prompt, where it is written to the cache.
    pub cache_write: f64,
}

impl Rates {
    /// How the prices mostly stand to each other. It splits a cost whose rates are unknown.
    pub(crate) const USUAL: Self =
        Self { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25 };
}

/// One piece of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Part {
    /// Words for the user.
    Text {
        /// The words.
        text: String,
        /// What the provider wants back with them.
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        opaque: Opaque,
    },
    /// The model's thinking.
    Reasoning {
        /// As much of it as the provider shows.
        text: String,
        /// What the provider wants back with it, such as a signature.
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        opaque: Opaque,
    },
    /// A tool call.
    Call(Call),
}

/// The model asks for a tool to be run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// Ties the result to the call.
    pub id: CallId,
    /// The tool.
    pub name: String,
    /// As the model gave them.
    pub arguments: Map<String, Value>,
    /// Why the arguments could not be read. Such a call is never run, and `arguments` is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    /// What the provider wants back with it.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub opaque: Opaque,
}

/// Why the model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// It had said all that it meant to.
    #[default]
    Complete,
    /// It reached the limit on output tokens.
    Length,
    /// The provider withheld the rest.
    Filtered,
    /// It is known to have nothing to add after its calls' results, as a script's model is. An empty
    /// reply that is only `Complete` is asked for again.
    Silent,
}

/// Token counts as the provider reported them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached parts included.
    pub input: u64,
    /// The whole reply, reasoning included.
    pub output: u64,
    /// The part of `input` that came from the provider's cache.
    pub cache_read: u64,
    /// The part of `input` that went into that cache.
    pub cache_write: u64,
    /// The part of `output` that was reasoning.
    pub reasoning: u64,
}

impl Usage {
    /// Input and output together.
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// Adds another request's counts.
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

    /// Each argument as `name: value`, on lines of its own.
    pub fn arguments_in_words(&self) -> String {
        let line = |(name, value): (&String, &Value)| match value {
            Value::String(text) => format!("{name}: {text}"),
            other => format!("{name}: {other}"),
        };
        self.arguments.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

impl Part {
    /// Plain words.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), opaque: Opaque::new() }
    }

    /// The call, if it is one.
    pub fn as_call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The words for the user, if it holds those.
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

    /// Its tool calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(Part::as_call)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_get_ids_of_their_own_and_plain_names() {
        let call = |id: &str, name: &str| {
            Part::Call(Call { id: CallId::new(id), name: name.into(), ..Call::default() })
        };
        let parts = vec![call("a", "read.file"), call("a", " "), call("", "x"), call("old", "x")];
        let mut reply = Reply { parts, ..Reply::default() };
        reply.name_calls(255, |id| id.as_str() == "old");
        let named: Vec<_> =
            reply.calls().map(|call| (call.id.as_str(), call.name.as_str())).collect();
        assert_eq!(
            named,
            [("a", "read_file"), ("c0000ff01", "unnamed"), ("c0000ff02", "x"), ("c0000ff03", "x")]
        );
    }
}
