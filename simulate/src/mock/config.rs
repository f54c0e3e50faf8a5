//! The `mock:` section of a script.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::script::{Ordered, Seconds};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MockConfig {
    pub seed: u64,
    /// Before each chunk.
    pub default_delay: Seconds,
    /// Whether a prompt with no reply of its own fails now and then.
    pub simulate_errors: bool,
    pub error_rate: f64,
    /// Tried in order: the first whose key is in the prompt answers it.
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
            responses: Ordered::default(),
            default_response: None,
            playback_file: None,
            record_mode: false,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct MockReply {
    pub content: String,
    /// The content, cut up by hand.
    pub chunks: Option<Vec<String>>,
    pub delay_per_chunk: Option<Seconds>,
    pub tool_calls: Vec<MockCall>,
    /// Fails the request, after any content.
    pub error: Option<String>,
    pub tokens: Option<u64>,
    pub cost: f64,
    /// The reply to the results of `tool_calls`. Without one, the turn ends there.
    pub then: Option<Box<MockReply>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct MockCall {
    #[serde(default)]
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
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
