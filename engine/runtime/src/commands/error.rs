//! Why a command fails.

use std::error::Error;

use praisonai_log::LogError;
use praisonai_state::event::{Cause, RunFailed};
use praisonai_state::{FailureKind, MessageTooLarge};
use praisonai_workspace::{GitError, PathError, ToolError};

use crate::run::{RunError, Stop};
use crate::sessions::{SessionError, failure_kind_of};

/// The failures that commands share. A command keeps those of its own beside its code, and passes
/// them to [`CommandError::own`].
#[derive(Debug, thiserror::Error)]
pub(crate) enum CommandError {
    #[error("Unknown command: /{name}.{} /help lists them all.", suggestion(nearest.as_deref()))]
    Unknown { name: String, nearest: Option<String> },
    #[error("/{0} takes no arguments.")]
    TakesNoArguments(&'static str),
    #[error("/{0} cannot run during a turn. Wait, or press Ctrl-C first.")]
    Busy(&'static str),
    /// It holds how the command is written.
    #[error("Usage: {0}")]
    Usage(&'static str),
    #[error("A quote is not closed.")]
    OpenQuote,
    #[error("{0} does not exist.")]
    NoSuchPath(String),
    #[error(transparent)]
    TooLarge(#[from] MessageTooLarge),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Shell(#[from] ToolError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Session(#[from] SessionError),
    /// The command's job was cancelled, or its request to the model failed.
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Own(Box<dyn Error + Send + Sync>),
}

fn suggestion(nearest: Option<&str>) -> String {
    nearest.map(|name| format!(" Did you mean /{name}?")).unwrap_or_default()
}

impl CommandError {
    /// Wraps an error that only one command, or a few, can have.
    pub(crate) fn own(error: impl Error + Send + Sync + 'static) -> Self {
        Self::Own(Box::new(error))
    }

    pub(crate) fn kind(&self) -> FailureKind {
        match self {
            Self::Unknown { .. } | Self::NoSuchPath(_) => FailureKind::NotFound,
            Self::TakesNoArguments(_) | Self::Usage(_) | Self::OpenQuote | Self::Path(_) => {
                FailureKind::Invalid
            }
            Self::Busy(_) => FailureKind::Busy,
            Self::TooLarge(_) => FailureKind::TooLarge,
            Self::Log(error) | Self::Session(SessionError::Log(error)) => failure_kind_of(error),
            Self::Git(_) | Self::Shell(_) | Self::Session(_) | Self::Run(_) | Self::Own(_) => {
                FailureKind::Failed
            }
        }
    }
}

impl From<CommandError> for Stop {
    fn from(error: CommandError) -> Self {
        match error {
            CommandError::Run(error) => error.into(),
            error => Self::Failed(RunFailed::new(error.to_string(), Cause::Command)),
        }
    }
}
