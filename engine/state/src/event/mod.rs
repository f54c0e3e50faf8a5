//! Everything that can happen in a session. The payloads are grouped by subject.

mod checkpoint;
mod hook;
mod model;
mod run;
mod session;
mod tool;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::checkpoint::*;
pub use self::hook::*;
pub use self::model::*;
pub use self::run::*;
pub use self::session::*;
pub use self::tool::*;
use crate::{ApprovalMode, Input, Reply, RunId, SessionId, Timestamp, TraceId, UnknownName, Usage};

/// One entry of a log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts from 1 within a session, without gaps.
    pub seq: u64,
    /// When it was recorded.
    pub timestamp: Timestamp,
    /// The launch that recorded it.
    pub trace_id: TraceId,
    /// The session whose log it is in.
    pub session_id: SessionId,
    /// The run that it belongs to, if any.
    pub run_id: Option<RunId>,
    /// The name of that run's agent.
    pub agent_name: Option<String>,
    /// If a slash command led to it, the `seq` of that command's `command_executed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command_seq: Option<u64>,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// The type of an event, with its data. `docs/events.md` is the reference for users.
#[derive(
    Clone,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantNames,
    JsonSchema,
)]
#[strum(serialize_all = "snake_case")]
#[serde(tag = "event_type", content = "data", rename_all = "snake_case")]
pub enum EventKind {
    /// The first event of every log.
    SessionStarted(SessionStarted),
    /// The events so far are a copy of another session's.
    SessionForked {
        /// The session that was copied.
        parent: SessionId,
    },
    /// The events so far were made from a file.
    SessionImported {
        /// The tokens that the conversation had used before it came here.
        usage: Usage,
        /// What it had cost in US dollars, if the file says.
        cost: Option<f64>,
    },
    /// The user has given the session a title.
    SessionRenamed {
        /// The new title.
        title: String,
    },
    /// The session was resumed in another folder.
    WorkspaceChanged {
        /// The folder that tools now work in.
        workspace: String,
        /// Identifies its project. Format 1 has none.
        project_id: Option<String>,
        /// Identifies the workspace wherever it is moved. Format 1 has none.
        location: Option<WorkspaceRef>,
    },
    /// A turn has found the workspace on another git branch than the last one did.
    BranchChanged {
        /// `None` for a detached `HEAD`, or outside a repository.
        branch: Option<String>,
    },
    /// Later requests go to another model.
    ModelChanged {
        /// The new model.
        model: String,
    },
    /// Later requests ask for another effort.
    EffortChanged {
        /// `None` goes back to that of the launch's settings.
        effort: Option<Effort>,
    },
    /// The user has changed the approval mode, or a launch with another has taken over the session.
    ModeChanged {
        /// The new mode.
        mode: ApprovalMode,
    },
    /// What this launch allows until it ends has changed. No other launch gets it.
    LaunchRulesChanged {
        /// The patterns of all the rules that it now has.
        allowed: Vec<String>,
    },
    /// Plan mode was turned on or off.
    PlanChanged {
        /// Whether it is now on.
        on: bool,
    },
    /// A switch was turned on or off, for the event's launch alone.
    Switched {
        /// Which one.
        switch: Switch,
        /// Whether it is now on.
        on: bool,
    },
    /// The model forgets the conversation, and the screen is wiped.
    ConversationCleared {},

    /// The user has typed a slash command.
    CommandExecuted {
        /// The whole line.
        input: String,
    },
    /// Something for the user, which the model never sees.
    NoticeShown(Notice),
    /// A command or a run has failed.
    ErrorOccurred {
        /// What went wrong, and what to do about it.
        message: String,
    },
    /// The status line has changed.
    StatusUpdated {
        /// Its new text.
        status: String,
    },
    /// The event's launch has gone to another screen.
    ScreenChanged {
        /// The screen that it now shows.
        screen: Screen,
    },
    /// The event's launch has moved its focus.
    FocusChanged {
        /// The widget that now takes keys.
        widget: Widget,
    },

    /// Material was put aside for a message.
    AttachmentAdded(AttachmentAdded),
    /// The message that the event's run will answer. It holds all that was waiting to be attached.
    MessageSubmitted(Input),
    /// A run exists, and has not begun.
    RunQueued(RunQueued),
    /// A waiting run will start only when the user says so.
    RunPaused {},
    /// A paused run may start.
    RunResumed {},
    /// A run has begun.
    RunStarted {},
    /// A waiting message joins a turn that is running, and gets no turn of its own.
    RunMerged {
        /// The run of that turn.
        into: RunId,
    },
    /// A run was asked to stop.
    CancelRequested {
        /// Whether it is because the program is ending.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        leaving: bool,
    },
    /// A run has ended well.
    RunCompleted {
        /// Everything that it said.
        output: String,
    },
    /// A run has stopped on request, or was taken out of the queue.
    RunCancelled {},
    /// A run has ended with an error.
    RunFailed(RunFailed),

    /// Every later request of the conversation begins with this prompt.
    PromptFrozen(Prompt),
    /// The model is told something new, such as the date.
    FactChanged(Fact),
    /// The model is told that an earlier fact no longer holds, such as a rule file that was deleted.
    FactWithdrawn(Fact),
    /// A request has gone to the model.
    RequestSent(RequestSent),
    /// The server has accepted the run's request.
    RequestEncoded {
        /// Its wire format, in terms that only its provider reads.
        encoding: serde_json::Value,
    },
    /// A piece of the answer.
    OutputChunk(Chunk),
    /// A piece of the model's reasoning.
    ReasoningChunk(Chunk),
    /// The whole reply to the run's request.
    ReplyReceived(Reply),
    /// The request failed, and will be made again.
    RetryScheduled(Retry),
    /// The provider refused the request, which is written in another way and made again.
    RequestChanged {
        /// The first line of the refusal.
        reason: String,
    },
    /// Later requests for a model are written as the one that has just been answered, or better.
    QuirksLearnt {
        /// The model.
        model: String,
        /// How they depart from the usual, in terms that only its provider reads.
        quirks: serde_json::Value,
    },
    /// The provider refused reasoning that it had signed, which is therefore no longer sent.
    ReasoningDropped {},
    /// The size of the model's window has become known.
    WindowLearnt(Window),
    /// The older part of a conversation has given way to a summary.
    Compacted(Compacted),
    /// Items of the main conversation have given way to a short note each.
    ItemsDropped {
        /// Which.
        items: Vec<crate::Droppable>,
    },

    /// A call waits for a person's answer.
    ToolApprovalRequired(Question),
    /// The person has answered.
    ToolApprovalAnswered(QuestionAnswered),
    /// A question needs no answer any more, since the mode or a rule now decides on its call.
    ToolApprovalWithdrawn {
        /// The call that was asked about.
        call_id: crate::CallId,
    },
    /// A call is about to act.
    ToolCallStarted(ToolStarted),
    /// A running command has printed more.
    ToolOutput(ToolOutput),
    /// A call has its result. Every call gets exactly one.
    ToolCallCompleted(ToolCompleted),
    /// One of the user's hooks has run.
    HookRan(HookRan),
    /// A command in the background has printed more.
    TaskOutput {
        /// Its latest output.
        content: String,
    },
    /// A command in the background goes on by itself. Its run ends, since nothing follows it now.
    TaskKept {},

    /// The workspace as the session found it, which `/diff` compares with.
    BaselineTaken(Baseline),
    /// How things stand before a call that can change them.
    CheckpointTaken(CheckpointTaken),
    /// What a call did to files.
    FilesChanged(CallChanges),
    /// Turns are taken back.
    TurnsUndone(TurnsUndone),
    /// The latest undo that kept files takes those back too.
    UndoCompleted(Writes),
    /// The latest undo is taken back.
    TurnsRedone(Writes),
    /// The files of an undo or a redo are written.
    FilesRestored {
        /// The files that could not be written, each with the reason.
        failed: Vec<String>,
    },
}

impl EventKind {
    /// The event as a tree. Both conversions pass through text, since a second set of the
    /// derived code for every event would add half a megabyte to the binary.
    pub fn to_json(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::from_slice(&serde_json::to_vec(self)?)
    }

    /// The event that a tree holds.
    pub fn from_json(tree: &serde_json::Value) -> serde_json::Result<Self> {
        serde_json::from_slice(&serde_json::to_vec(tree)?)
    }

    /// Fails, with the nearest name, for a text that is no `event_type`.
    pub fn check_name(name: &str) -> Result<(), UnknownName> {
        let names = <Self as strum::VariantNames>::VARIANTS;
        if names.contains(&name) {
            Ok(())
        } else {
            Err(UnknownName::new("event type", name, names.iter().copied()))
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
