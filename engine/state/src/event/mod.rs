//! Everything that can happen in a session. The payloads are grouped by subject.

mod checkpoint;
mod model;
mod run;
mod session;
mod tool;

use serde::{Deserialize, Serialize};

pub use self::checkpoint::*;
pub use self::model::*;
pub use self::run::*;
pub use self::session::*;
pub use self::tool::*;
use crate::ui::{Screen, Widget};
use crate::{ApprovalMode, Attachment, Input, Reply, RunId, SessionId, Timestamp, TraceId, Usage};

/// One entry of a log. Its JSON is a line of `--jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Counts from 1 within a session, without gaps.
    pub seq: u64,
    pub timestamp: Timestamp,
    pub trace_id: TraceId,
    pub session_id: SessionId,
    pub run_id: Option<RunId>,
    pub agent_name: Option<String>,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
#[serde(tag = "event_type", content = "data", rename_all = "snake_case")]
pub enum EventKind {
    SessionStarted(SessionStarted),
    SessionForked {
        parent: SessionId,
    },
    /// What the conversation had used before it came here.
    SessionImported {
        usage: Usage,
        cost: Option<f64>,
    },
    SessionRenamed {
        title: String,
    },
    WorkspaceChanged {
        workspace: String,
    },
    ModelChanged {
        model: String,
    },
    ModeChanged {
        mode: ApprovalMode,
    },
    PlanChanged {
        on: bool,
    },
    Switched {
        switch: Switch,
        on: bool,
    },
    ConversationCleared {},

    CommandExecuted {
        input: String,
    },
    NoticeShown(Notice),
    ErrorOccurred {
        message: String,
    },
    StatusUpdated {
        status: String,
    },
    ScreenChanged {
        screen: Screen,
    },
    FocusChanged {
        widget: Widget,
    },

    AttachmentAdded(Attachment),
    MessageSubmitted(Input),
    RunQueued(RunQueued),
    RunPaused {},
    RunResumed {},
    RunStarted {},
    /// A waiting message joins the turn that is running, and gets no turn of its own.
    RunMerged {},
    CancelRequested {
        /// Whether it is because the program is ending.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        leaving: bool,
    },
    RunCompleted {
        output: String,
    },
    RunCancelled {},
    RunFailed(RunFailed),

    PromptFrozen(Prompt),
    FactChanged(Fact),
    RequestSent(RequestSent),
    /// The wire format of the latest request, in terms that only its provider reads.
    RequestEncoded {
        encoding: serde_json::Value,
    },
    OutputChunk(Chunk),
    ReasoningChunk(Chunk),
    ReplyReceived(Reply),
    RetryScheduled(Retry),
    ReasoningDropped {},
    WindowLearnt(Window),
    Compacted(Compacted),

    ToolApprovalRequired(Question),
    ToolApprovalAnswered(QuestionAnswered),
    ToolCallStarted(ToolStarted),
    ToolOutput(ToolOutput),
    ToolCallCompleted(ToolCompleted),
    /// The latest output of a command in the background.
    TaskOutput {
        content: String,
    },

    BaselineTaken(Tree),
    CheckpointTaken(Checkpoint),
    FilesChanged(FilesChanged),
    TurnsUndone(TurnsUndone),
    TurnsRedone {
        changes: Vec<FileChange>,
    },
    FilesRestored {
        failed: Vec<String>,
    },
}

impl EventKind {
    /// Fails, with the nearest name, for a text that is no `event_type`.
    pub fn check_name(name: &str) -> Result<(), String> {
        let names = <Self as strum::VariantNames>::VARIANTS;
        if names.contains(&name) {
            Ok(())
        } else {
            Err(crate::words::unknown_name("event type", name, names))
        }
    }

    /// Its `event_type`.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// Whether this is a piece of a stream. Those come in great numbers and are saved in batches.
    pub fn is_streamed(&self) -> bool {
        matches!(
            self,
            Self::OutputChunk(_)
                | Self::ReasoningChunk(_)
                | Self::ToolOutput(_)
                | Self::TaskOutput { .. }
        )
    }
}
