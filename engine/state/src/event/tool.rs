//! Events about tool calls and their approval.

use serde::{Deserialize, Serialize};

use crate::{Answer, CallId, Risk};

/// What a person is asked before a call runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub call_id: CallId,
    pub tool: String,
    pub target: String,
    pub risk: Risk,
    pub preview: Preview,
    /// Why it is asked, if that is not plain from the mode.
    pub reason: Option<String>,
    /// The narrow rules that "always" would save. Empty if that is not on offer.
    pub patterns: Vec<String>,
    /// Whether "always this tool" is on offer.
    pub blanket: bool,
}

impl Question {
    pub fn offers(&self, answer: &Answer) -> bool {
        match answer {
            Answer::Always => !self.patterns.is_empty(),
            Answer::AlwaysTool => self.blanket,
            Answer::Once | Answer::Deny { .. } => true,
        }
    }
}

/// Exactly what a call would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    /// The target says it all.
    #[default]
    None,
    /// A unified diff.
    Diff(String),
    Command {
        command: String,
        cwd: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionAnswered {
    pub call_id: CallId,
    pub answer: Answer,
}

/// On disk before the tool acts, so a call without this event has certainly not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolStarted {
    pub call_id: CallId,
    pub tool: String,
    /// The path, command or query.
    pub target: String,
}

/// The latest output of a running command, for display only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    pub call_id: CallId,
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCompleted {
    pub call_id: CallId,
    pub tool: String,
    pub target: String,
    #[serde(flatten)]
    pub result: ToolResult,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub outcome: Outcome,
    /// What the model reads.
    pub content: String,
    /// A few words for the user.
    pub summary: String,
    /// How many of the first lines of `content` a command printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub printed: Option<usize>,
    /// The change that was made, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The version of a file that the model now knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<FileVersion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileVersion {
    pub path: String,
    /// The hash of its bytes, or `None` once it is deleted.
    pub hash: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Error,
    Denied,
    NotRun,
    /// It began, and may or may not have had its effect.
    Interrupted,
}

impl ToolResult {
    pub fn new(outcome: Outcome, content: impl Into<String>, summary: impl Into<String>) -> Self {
        Self {
            outcome,
            content: content.into(),
            summary: summary.into(),
            printed: None,
            diff: None,
            seen: None,
        }
    }

    pub fn ok(content: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::new(Outcome::Ok, content, summary)
    }

    pub fn error(message: impl std::fmt::Display) -> Self {
        let message = message.to_string();
        let summary = message.lines().next().unwrap_or_default();
        Self::new(Outcome::Error, format!("Error: {message}"), crate::words::excerpt(summary, 200))
    }

    pub fn not_run() -> Self {
        Self::new(Outcome::NotRun, "Not run: the turn ended before this call began.", "not run")
    }

    pub fn interrupted() -> Self {
        let content =
            "Interrupted while running. The outcome is unknown: check before repeating it.";
        Self::new(Outcome::Interrupted, content, "interrupted")
    }
}
