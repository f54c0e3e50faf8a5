//! Why a language server gave no answer.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_workspace::ToolError;

/// Why a language server gave no answer. Each message is a clause, to go inside a sentence.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LspError {
    /// The user has turned language servers off.
    #[error("language servers are off")]
    Off,
    /// No language has the file's extension.
    #[error("no language server is configured for this kind of file")]
    NotConfigured,
    /// This configured command is empty, or its quotes do not match.
    #[error("`{0}` is not a command")]
    BadCommand(String),
    /// None of these programs, which could serve the language, was found.
    #[error("{} is not installed", .0.join(" or "))]
    NotInstalled(Vec<String>),
    /// This program is installed, but the user does not trust the folder.
    #[error("{0} can run the project's code, so it needs `praisonai trust`")]
    Untrusted(String),
    /// This program is installed, but the turn may change nothing.
    #[error("{0} can run the project's code, so a read-only turn does not start it")]
    ReadOnlyTurn(String),
    /// The system could not run the program.
    #[error("{server} did not start: {source}")]
    Spawn {
        /// The program's name.
        server: String,
        /// What the system said. It is shared, because the failure is remembered.
        source: Arc<io::Error>,
    },
    /// This server has closed its output, or has written something there that is not a message.
    #[error("{0} exited")]
    Exited(String),
    /// This server left a request unanswered.
    #[error("{0} did not answer in time")]
    TimedOut(String),
    /// This server published no diagnostics for the current text of a file.
    #[error("{0} gave no diagnostics in time")]
    NoDiagnostics(String),
    /// The server answered with an error.
    #[error("{server} failed: {message}")]
    Failed {
        /// The program's name.
        server: String,
        /// The start of the server's own message.
        message: String,
    },
    /// This path cannot be written as a URI.
    #[error("{} cannot be named to a language server", .0.display())]
    BadPath(PathBuf),
    /// The caller cancelled.
    #[error("the turn was interrupted")]
    Interrupted,
}

impl From<LspError> for ToolError {
    fn from(error: LspError) -> Self {
        error.to_string().into()
    }
}

impl LspError {
    /// Whether a server is installed and was not allowed to start, so that installing will not
    /// help.
    pub fn is_withheld(&self) -> bool {
        matches!(self, Self::Untrusted(_) | Self::ReadOnlyTurn(_))
    }
}
