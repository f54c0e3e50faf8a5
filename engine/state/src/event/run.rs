//! Events about the life of a run.

use serde::{Deserialize, Serialize};

use crate::RunId;

/// The run's input is the latest submitted message, unless it is a retry or has a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunQueued {
    /// The failed run whose input this one takes over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<RunId>,
    /// The run that started this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<RunId>,
    pub kind: RunKind,
    /// The input of a run that no message began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// Whether its words are kept out of the transcript.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub quiet: bool,
    /// Whether the running turn may take it up at its next step.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub steers: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    /// The answer to a message. Turns share one conversation, and run one at a time.
    #[default]
    Turn,
    /// The work of a slash command. The next turn waits for it.
    Job,
    /// An agent with a conversation of its own.
    Side,
    /// Work in the background. Nothing waits for it.
    Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunFailed {
    pub error: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The provider could not be reached, or its reply was unusable.
    Provider,
    /// The provider refused the request as it was. If the run had no step yet, its message leaves
    /// the conversation, or it would make every later request fail too.
    Rejected,
    /// A limit on steps, repeats, cost or output ended the run.
    Limit,
    /// The log could not be written.
    Storage,
    /// A slash command could not do its work.
    Command,
    /// The process ended without closing the run.
    Crash,
}
