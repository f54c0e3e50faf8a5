//! Events about the life of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Attachment, RunId};

/// The data of `attachment_added`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttachmentAdded {
    /// The material.
    #[serde(flatten)]
    pub attachment: Attachment,
    /// The queued run whose message it goes with. Without one, it waits for the next message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_run: Option<RunId>,
}

/// The data of `run_queued`. The run's input is its own `message_submitted`, unless it is a retry or
/// has a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunQueued {
    /// The failed run whose input this one takes over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<RunId>,
    /// The run that started this one and waits for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<RunId>,
    /// The turn that a sub-agent or a background task works for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<RunId>,
    /// How it stands to the conversation and the queue.
    pub kind: RunKind,
    /// What a run that answers no message is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<Purpose>,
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

/// How a run stands to the conversation and the queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

/// What a run that answers no message is for. An agent's name does not tell, since users choose those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// A sub-agent's task, from the model, `/handoff` or a team.
    Delegation,
    /// A shell command in the background.
    Shell,
    /// The summary for a compaction.
    Summary,
    /// The message for `/git-commit`.
    CommitMessage,
    /// The answer to `/btw`.
    SideQuestion,
    /// Finishing what a crash left half done.
    Recovery,
}

/// The data of `run_failed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunFailed {
    /// What went wrong, and what to do about it.
    pub error: String,
    /// The kind of failure.
    pub cause: Cause,
    /// Which limit it was, if the cause is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// The status with which the command of a shell task exited by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The signal that killed the command of a shell task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
    /// Whether the command of a shell task was stopped at its time limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
}

impl RunFailed {
    /// A failure with no further facts.
    pub fn new(error: String, cause: Cause) -> Self {
        Self { error, cause, limit: None, exit_code: None, signal: None, timed_out: false }
    }
}

/// The kinds of failure that end a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The provider could not be reached, or its reply was unusable.
    Provider,
    /// The provider refused the request as it was. If the run had no step yet, its message leaves
    /// the conversation, or it would make every later request fail too.
    Rejected,
    /// A [`Limit`] ended the run.
    Limit,
    /// The log could not be written.
    Storage,
    /// A command could not do its work, or the user's setup is wrong.
    Command,
    /// The process ended without closing the run.
    Crash,
}

/// The limits that can end a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// `--max-steps`.
    Steps,
    /// The model made the same calls again and again.
    Repeats,
    /// `--max-cost`.
    Cost,
    /// The most that the model writes in one reply.
    Output,
    /// The tries at an answer that fits the user's schema.
    Schema,
}
