//! The `mock:` section of a script.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::values::{Ordered, Scalar, Seconds};

/// How the mock model answers. Its fields are the keys under `mock:` in a script.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockConfig {
    /// The seed from which `simulate_errors` draws.
    pub seed: u64,
    /// The wait before each chunk, for a reply that names none.
    pub default_delay: Seconds,
    /// Whether a prompt with no reply of its own fails now and then.
    pub simulate_errors: bool,
    /// How often it fails, from 0 to 1.
    pub error_rate: f64,
    /// One reply for each request, in order. They are used before anything else is tried.
    pub replies: Vec<MockReply>,
    /// Whether a request that comes after the last of `replies` is an error.
    pub strict: bool,
    /// How many tokens the model takes.
    pub window: Option<u64>,
    /// Replies by keyword. The first whose key is in the prompt answers it.
    #[schemars(with = "std::collections::BTreeMap<String, MockReply>")]
    pub responses: Ordered<String, MockReply>,
    /// The answer to a prompt for which there is no other.
    pub default_response: Option<String>,
    /// A file with one reply for each turn, which is tried before `responses`.
    pub playback_file: Option<PathBuf>,
    /// Whether `playback_file` is written instead of read.
    pub record_mode: bool,
}

impl Default for MockConfig {
    fn default() -> Self {
        Self {
            seed: 42,
            default_delay: Seconds(Duration::from_millis(50)),
            simulate_errors: false,
            error_rate: 0.1,
            replies: Vec::new(),
            strict: false,
            window: None,
            responses: Ordered::default(),
            default_response: None,
            playback_file: None,
            record_mode: false,
        }
    }
}

/// What the mock model does with one request.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockReply {
    /// The text, which is streamed three words at a time.
    pub content: String,
    /// The content, cut up by hand.
    pub chunks: Option<Vec<String>>,
    /// The wait before each chunk.
    pub delay_per_chunk: Option<Seconds>,
    /// The tools that the model calls.
    pub tool_calls: Vec<MockCall>,
    /// Fails the request, after any content.
    pub error: Option<String>,
    /// Goes wrong as a provider does, after any content.
    #[serde(deserialize_with = "deserialize_fault")]
    pub fault: Option<Fault>,
    /// The prompt's size, as the provider counts it.
    pub input_tokens: u64,
    /// The reply's size. By default each word counts as two tokens.
    pub tokens: Option<u64>,
    /// The price of the request, in US dollars.
    pub cost: f64,
    /// The reply to the results of `tool_calls`. Without one, the turn ends there.
    pub then: Option<Box<MockReply>>,
}

/// A tool call in a reply of the mock model.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MockCall {
    /// The call's id. Without one, the engine makes one up.
    #[serde(default)]
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The tool's arguments.
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

/// A way in which real providers fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// A 429, which asks for a wait of one second.
    #[serde(alias = "429")]
    RateLimit,
    /// A 500.
    #[serde(alias = "500")]
    ServerError,
    /// The prompt does not fit.
    Overflow,
    /// The request is refused for good.
    Rejected,
    /// Nothing more ever comes.
    Stall,
    /// The stream ends early.
    Cut,
    /// The reply reaches the limit on output.
    Length,
    /// The reply has no words and no calls, though the work is not done.
    Empty,
    /// The arguments of each call are not JSON.
    BrokenArguments,
}

/// A status such as `429` may be written without quotes.
fn deserialize_fault<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Fault>, D::Error> {
    let Some(name) = Option::<Scalar>::deserialize(deserializer)? else { return Ok(None) };
    Fault::deserialize(name.0.into_deserializer()).map(Some)
}

impl MockReply {
    /// An empty reply, which ends the turn.
    pub(super) fn empty() -> Self {
        Self { tokens: Some(0), ..Self::default() }
    }

    /// A reply that fails the request with this message.
    pub(super) fn failure(message: impl ToString) -> Self {
        Self { error: Some(message.to_string()), ..Self::default() }
    }
}

/// The replies that need no configuration, by keyword. Scripts written for the Python original rely
/// on these exact words and figures.
pub(super) fn builtin_replies() -> [(&'static str, MockReply); 5] {
    let reply = |content: &str, tokens, cost| MockReply {
        content: content.to_owned(),
        tokens: Some(tokens),
        cost,
        ..MockReply::default()
    };
    let arguments = Map::from_iter([("query".to_owned(), "test".into())]);
    let call = MockCall { id: "call_mock_001".to_owned(), name: "mock_tool".to_owned(), arguments };
    let uses_tool = reply("I'll use a tool to help with that.", 25, 0.00012);
    [
        ("hello", reply("Hello! I'm a mock AI assistant. How can I help you today?", 20, 0.0001)),
        ("help", reply("I can help you with various tasks. Just ask me anything!", 15, 0.00008)),
        ("test", reply("This is a test response. Everything is working correctly.", 12, 0.00006)),
        ("error", MockReply::failure("Simulated error for testing")),
        ("tool", MockReply { tool_calls: vec![call], ..uses_tool }),
    ]
}
