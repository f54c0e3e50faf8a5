//! The `mock:` section of a script.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::script::{Ordered, Scalar, Seconds};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockConfig {
    pub seed: u64,
    /// Before each chunk.
    pub default_delay: Seconds,
    /// Whether a prompt with no reply of its own fails now and then.
    pub simulate_errors: bool,
    pub error_rate: f64,
    /// One for each request, in order, before anything else is tried.
    pub replies: Vec<MockReply>,
    /// Whether a request that comes after the last of `replies` is an error.
    pub strict: bool,
    /// How many tokens the model takes.
    pub window: Option<u64>,
    /// Tried in order: the first whose key is in the prompt answers it.
    #[schemars(with = "std::collections::BTreeMap<String, MockReply>")]
    pub responses: Ordered<String, MockReply>,
    pub default_response: Option<String>,
    /// Replies to give first, in order. With `record_mode` it is written instead.
    pub playback_file: Option<PathBuf>,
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

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockReply {
    pub content: String,
    /// The content, cut up by hand.
    pub chunks: Option<Vec<String>>,
    pub delay_per_chunk: Option<Seconds>,
    pub tool_calls: Vec<MockCall>,
    /// Fails the request, after any content.
    pub error: Option<String>,
    /// Goes wrong as a provider does, after any content.
    #[serde(deserialize_with = "fault")]
    pub fault: Option<Fault>,
    /// The prompt's size, as the provider counts it.
    pub input_tokens: u64,
    pub tokens: Option<u64>,
    pub cost: f64,
    /// The reply to the results of `tool_calls`. Without one, the turn ends there.
    pub then: Option<Box<MockReply>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MockCall {
    #[serde(default)]
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// A 429, which asks for a wait of one second.
    #[serde(alias = "429")]
    RateLimit,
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
    /// The arguments of each call are not JSON.
    BrokenArguments,
}

/// A status may be written without quotes.
fn fault<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Fault>, D::Error> {
    let name = Option::<Scalar>::deserialize(deserializer)?;
    name.map(|name| Fault::deserialize(serde::de::IntoDeserializer::into_deserializer(name.0)))
        .transpose()
}

impl MockReply {
    pub(super) fn silence() -> Self {
        Self { tokens: Some(0), ..Self::default() }
    }
}

/// Scripts written for the Python original rely on these exact words and figures.
pub(super) fn builtin_replies() -> [(String, MockReply); 5] {
    let reply = |content: &str, tokens, cost| MockReply {
        content: content.to_owned(),
        tokens: Some(tokens),
        cost,
        ..MockReply::default()
    };
    let arguments = Map::from_iter([("query".to_owned(), "test".into())]);
    let call = MockCall { id: "call_mock_001".to_owned(), name: "mock_tool".to_owned(), arguments };
    [
        ("hello", reply("Hello! I'm a mock AI assistant. How can I help you today?", 20, 0.0001)),
        ("help", reply("I can help you with various tasks. Just ask me anything!", 15, 0.00008)),
        ("test", reply("This is a test response. Everything is working correctly.", 12, 0.00006)),
        (
            "error",
            MockReply {
                error: Some("Simulated error for testing".to_owned()),
                ..MockReply::default()
            },
        ),
        (
            "tool",
            MockReply {
                tool_calls: vec![call],
                ..reply("I'll use a tool to help with that.", 25, 0.00012)
            },
        ),
    ]
    .map(|(key, reply)| (key.to_owned(), reply))
}
