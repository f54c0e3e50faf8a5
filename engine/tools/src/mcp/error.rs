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
    #[error("it ended, or does not speak MCP{0}")]
    NoHandshake(String),
    #[error("it refused the handshake: {}", excerpt(.0, 300))]
    Refused(String),
    #[error("it listed no tools: {0}")]
    Unlisted(#[source] McpError),
    #[error("its login cannot be used: {0}")]
    Login(String),
    #[error("a header is malformed")]
    MalformedHeader,
    #[error("{}", excerpt(&.0.to_string(), 200))]
    HttpClient(#[source] reqwest::Error),
    #[error("it wants credentials: run `praisonai mcp login {server}`, or check its `headers`")]
    Unauthorized { server: String, challenge: String },
    #[error("its address does not answer as an MCP server: check its `url` and `headers`")]
    WrongAddress,
    #[error("it did not answer in {} s{}", .0.as_secs_f64(), .1)]
    Timeout(Duration, String),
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
    /// It answered with this error.
    #[error("the MCP server failed: {}", excerpt(.0, 2000))]
    Refused(String),
    /// Its answer breaks the protocol in this way.
    #[error("the MCP server's answer is malformed at {0}")]
    Malformed(String),
    /// The connection broke. The text has the server's last words, if it had any.
    #[error(
        "the MCP server failed: the connection was lost, and is made again at the next call{0}"
    )]
    Broken(String),
    /// It had ended, and this is why it did not start again.
    #[error("the MCP server cannot be reached: {0}")]
    Unreachable(String),
    /// It wants a login, or one with more rights.
    #[error(
        "the MCP server wants a login with the right to this. The user can run `praisonai mcp login {server}`"
    )]
    Unauthorized {
        /// The server's name.
        server: String,
        /// Its `WWW-Authenticate` header.
        challenge: String,
    },
}

/// Why a login has failed.
#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    /// The server is a command.
    #[error("Only a server with a `url` takes a login.")]
    Local,
    /// The server cannot be used, for this reason.
    #[error("The server cannot be used: {0}.")]
    Server(String),
    /// The authorization server cannot be found or trusted, or has said no.
    #[error("The login failed: {0}")]
    Refused(String),
    /// The browser never came back.
    #[error("The login was not finished in time.")]
    NoAnswer,
    /// The port or the files cannot be used.
    #[error("The login failed: {0}")]
    Io(#[from] io::Error),
}

impl From<StartError> for McpError {
    fn from(error: StartError) -> Self {
        Self::Unreachable(error.to_string())
    }
}

impl From<McpError> for ToolError {
    fn from(error: McpError) -> Self {
        error.to_string().into()
    }
}
