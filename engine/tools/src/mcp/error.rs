//! Why an MCP server could not be used. No message quotes an address or a header, which may hold a token.

use std::io;
use std::time::Duration;

use praisonai_state::words::excerpt;
use praisonai_workspace::ToolError;

/// Why a server did not start. Each message follows the server's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum StartError {
    #[error("{0}")]
    Config(#[source] serde_json::Error),
    #[error("the old SSE transport is not supported; use its streamable HTTP address")]
    SseTransport,
    #[error("it has neither a `command` nor a `url`")]
    NoCommand,
    #[error("its `url` is no http or https address")]
    NoWebAddress,
    #[error("`{program}` did not start: {source}")]
    Spawn { program: String, source: io::Error },
    #[error("its pipes cannot be used: {0}")]
    Pipes(#[source] io::Error),
    #[error("it ended, or does not speak MCP")]
    NoHandshake,
    #[error("a header is malformed")]
    MalformedHeader,
    #[error("{}", excerpt(&.0.to_string(), 200))]
    HttpClient(#[source] reqwest::Error),
    #[error("it wants credentials: check its `headers`")]
    Unauthorized,
    #[error("its address does not answer as an MCP server: check its `url` and `headers`")]
    WrongAddress,
    #[error("it did not answer in {} s", .0.as_secs_f64())]
    Timeout(Duration),
}

/// Why a request to an MCP server that had started got no answer.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    /// The server is no longer connected.
    #[error("the server is gone")]
    Gone,
    /// It was silent for as long as its `timeout`.
    #[error("the MCP server did not answer in {} s", .0.as_secs_f64())]
    Timeout(Duration),
    /// It answered with an error, or the connection broke.
    #[error("the MCP server failed: {0}")]
    Failed(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl From<McpError> for ToolError {
    fn from(error: McpError) -> Self {
        error.to_string().into()
    }
}
