//! Why a command has failed, in terms that a program can act on.

use schemars::JsonSchema;
use serde::Serialize;

use crate::event::{Cause, Limit, RunFailed};

/// A command's failure.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error, JsonSchema)]
#[error("{message}")]
pub struct Failure {
    /// What sort of failure it is.
    pub kind: FailureKind,
    /// The same for a person.
    pub message: String,
    /// The limit that a turn has reached, if that is the failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
}

/// The sorts of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The input is no command.
    Malformed,
    /// The input is over a limit on its size.
    TooLarge,
    /// The command is not allowed, or makes no sense as it is.
    Invalid,
    /// It names something that does not exist.
    NotFound,
    /// It may work once other work has ended.
    Busy,
    /// The model's provider has no key.
    NoKey,
    /// The provider failed, or could not be reached.
    Provider,
    /// The provider refused the request, or withheld the reply.
    Rejected,
    /// The turn has reached a limit.
    Limit,
    /// The log cannot be read or written.
    Storage,
    /// It was stopped, taken back, or cut off by the end of the engine.
    Cancelled,
    /// It was carried out, and went wrong.
    Failed,
}

impl Failure {
    /// A failure that has to do with no limit.
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), limit: None }
    }

    /// The failure of a command that did not get to its end.
    pub fn cancelled() -> Self {
        Self::new(FailureKind::Cancelled, "Interrupted.")
    }
}

impl From<&RunFailed> for Failure {
    fn from(failed: &RunFailed) -> Self {
        let kind = match failed.cause {
            Cause::Provider => FailureKind::Provider,
            Cause::Rejected => FailureKind::Rejected,
            Cause::Limit => FailureKind::Limit,
            Cause::Storage => FailureKind::Storage,
            Cause::Command | Cause::Crash => FailureKind::Failed,
        };
        Self { kind, message: failed.error.clone(), limit: failed.limit }
    }
}
