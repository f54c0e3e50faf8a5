//! The user's hooks, which are commands that run at fixed points of a session.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::CallId;

/// A point at which hooks run. The names are those that users' files have.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum HookEvent {
    /// Before a launch's first turn in a session, and after a clearing or a compaction.
    SessionStart,
    /// Before a message goes to the model.
    UserPromptSubmit,
    /// Before a call is permitted.
    PreToolUse,
    /// Before the user is asked about a call.
    PermissionRequest,
    /// After a call that went well.
    PostToolUse,
    /// After a call that failed.
    PostToolUseFailure,
    /// When the model has answered.
    Stop,
    /// Before a sub-agent begins.
    SubagentStart,
    /// When a sub-agent has answered.
    SubagentStop,
    /// Before a compaction.
    PreCompact,
    /// After a compaction.
    PostCompact,
    /// When the user is needed.
    Notification,
    /// When a session is left or cleared.
    SessionEnd,
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// What a hook has decided. Among several, the latest in this list wins.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum HookDecision {
    /// The call needs no approval.
    Allow,
    /// The call needs approval.
    Ask,
    /// It objects: a call is denied, a message is dropped, a turn goes on, or the model is told.
    Block,
    /// The turn is to end.
    Stop,
}

/// How a hook's command ended, and what it printed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HookOutput {
    /// What it exited with, unless it timed out, was killed or could not be started.
    pub exit_code: Option<i32>,
    /// Whether it reached its timeout.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    /// Its standard output.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stdout: String,
    /// Its standard error, or why it could not be started.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
}

/// One run of one hook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HookRan {
    /// When it ran.
    pub event: HookEvent,
    /// Its command, as it is written.
    pub command: String,
    /// The file and line at which it is written.
    pub origin: String,
    /// What its matcher was held against, such as the tool's name.
    pub subject: String,
    /// The call that it ran for, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<CallId>,
    /// How it ended. `None` for one that was started in the background, and is not waited for.
    pub output: Option<HookOutput>,
    /// How long it was waited for.
    pub milliseconds: u64,
    /// What it decided, if anything.
    pub decision: Option<HookDecision>,
    /// The reason that it gave.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}
