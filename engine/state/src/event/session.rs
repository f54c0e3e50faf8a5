//! Events about a session as a whole.

use serde::{Deserialize, Serialize};

use crate::ApprovalMode;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionStarted {
    /// The folder that tools work in.
    pub workspace: String,
    /// The repository around the workspace, or the workspace itself. `-c` searches by it.
    pub project: String,
    pub model: String,
    pub mode: ApprovalMode,
}

/// Text from the engine to the user. The model never sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Level,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// What a slash command prints.
    Output,
    /// The same, when a program or a tool wrote it. Its lines are left unbroken, so it copies cleanly.
    Verbatim,
    /// The same, when it is a unified diff.
    Diff,
    Info,
    Warning,
    Error,
}

impl Level {
    /// Whether it was asked for, and is no remark on the side.
    pub fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::Verbatim | Self::Diff)
    }
}

impl Notice {
    pub fn new(level: Level, text: impl Into<String>) -> Self {
        Self { level, text: text.into() }
    }
}

/// What a slash command can turn on and off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    Profile,
    Debug,
    /// No blank lines, diffs or output between blocks.
    Dense,
    /// Enter adds a line, and sends on an empty one.
    Multiline,
    /// Each turn has a `Q:` and `A:` header and a closing line.
    Verbose,
    /// The model may delegate to sub-agents.
    Autonomy,
}
