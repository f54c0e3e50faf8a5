//! Events about a session as a whole, and about how one launch shows it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::WorkspaceRef;
use crate::ApprovalMode;
use crate::report::Report;

/// The data of `session_started`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionStarted {
    /// The folder that tools work in.
    pub workspace: String,
    /// The repository around the workspace, or the workspace itself.
    pub project: String,
    /// Identifies the project wherever it is moved. Format 1 has none.
    pub project_id: Option<String>,
    /// Identifies the workspace likewise.
    pub location: Option<WorkspaceRef>,
    /// The model that it begins with.
    pub model: String,
    /// The approval mode that it begins with.
    pub mode: ApprovalMode,
}

/// Something from the engine to the user, either a text or a report. The model never sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// How it is shown.
    pub level: Level,
    /// It is empty when there is a report, which the view layer's `notice_text` puts into words.
    pub text: String,
    /// The facts, where they are more than a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<Arc<Report>>,
}

/// How a notice is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// What a slash command prints.
    Output,
    /// The same, when a program or a tool wrote it. Its lines are left unbroken, so it copies cleanly.
    Verbatim,
    /// The same, when it is a diff.
    Diff,
    /// A remark that was not asked for.
    Info,
    /// Something did not go as the user may expect.
    Warning,
    /// Something has failed.
    Error,
}

impl Level {
    /// Whether it was asked for, and is no remark on the side.
    pub fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::Verbatim | Self::Diff)
    }
}

impl Notice {
    /// A notice that is a text.
    pub fn new(level: Level, text: impl Into<String>) -> Self {
        Self { level, text: text.into(), report: None }
    }

    /// A notice that is a report.
    pub fn report(level: Level, report: Report) -> Self {
        Self { level, text: String::new(), report: Some(Arc::new(report)) }
    }
}

/// What a slash command can turn on and off.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    /// Each turn is followed by its timings.
    Profile,
    /// Events are copied to a file in the home.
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

/// The screens of the full-screen frontend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Screen {
    /// The conversation.
    #[default]
    Main,
    /// The messages that wait.
    Queue,
    /// The settings of this launch.
    Settings,
    /// The project's sessions.
    Session,
    /// The keys and commands.
    Help,
}

/// The parts of the main screen that can have the focus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Widget {
    /// Where the user types.
    #[default]
    Composer,
    /// The transcript.
    Chat,
    /// The queue beside it.
    QueuePanel,
}
