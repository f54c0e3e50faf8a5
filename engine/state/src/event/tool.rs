//! Events about tool calls and their approval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::{ChangeKind, FileDiff, Hunk};
use crate::{Answer, ApprovalMode, CallId, Image, Risk, RunId};

/// What a person is asked before a call runs, or before an undo destroys what may be theirs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// The call that waits.
    pub call_id: CallId,
    /// The name of its tool.
    pub tool: String,
    /// The path, command or query.
    pub target: String,
    /// How much harm it can do.
    pub risk: Risk,
    /// Exactly what it would do.
    pub preview: Preview,
    /// Why it is asked, if that is not plain from the mode.
    pub reason: Option<String>,
    /// The narrow rules that "always" would save. Empty if that is not on offer.
    pub patterns: Vec<String>,
    /// Whether "always this tool" is on offer.
    pub blanket: bool,
    /// The calls that can be allowed until the user leaves, if that is on offer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SimilarCalls>,
    /// Whether turning on `auto` mode for the project is on offer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto: bool,
}

/// The calls of the same kind as one that is asked about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SimilarCalls {
    /// What they have in common.
    pub kind: Similarity,
    /// The patterns of the rules that allow them.
    pub patterns: Vec<String>,
}

/// What makes other calls similar to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Similarity {
    /// They create or edit a file in the workspace.
    Edits,
    /// They use the same tool.
    Tool,
    /// They run the same command, or touch the same path.
    Pattern,
}

impl Question {
    /// Whether the answer is one that this question takes.
    pub fn offers(&self, answer: &Answer) -> bool {
        match answer {
            Answer::Session => self.session.is_some(),
            Answer::Auto => self.auto,
            Answer::Always => !self.patterns.is_empty(),
            Answer::AlwaysTool => self.blanket,
            Answer::Reply { .. } => self.takes_reply(),
            Answer::Once | Answer::Deny { .. } => true,
        }
    }

    /// Whether it is the model's own question, and not one about permission.
    pub fn takes_reply(&self) -> bool {
        matches!(self.preview, Preview::Choices { .. })
    }

    /// The calls that an answer allows until the user leaves. A host is asked about only once.
    pub fn allowed_by(&self, answer: &Answer) -> Option<&SimilarCalls> {
        match (answer, &self.preview) {
            (Answer::Session, _) | (Answer::Once, Preview::Fetch {}) => self.session.as_ref(),
            _ => None,
        }
    }
}

/// Exactly what a call would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    /// The target says it all.
    #[default]
    None,
    /// It would run a shell command.
    Command {
        /// The whole command.
        command: String,
        /// Where it would run, unless that is the workspace.
        cwd: Option<String>,
        /// Whether it would go on after the program has ended.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        keep: bool,
    },
    /// It would type into a command that is running.
    Input {
        /// That command.
        command: String,
        /// What it would type.
        text: String,
    },
    /// It would change several files.
    Patch {
        /// In the patch's order.
        files: Vec<FileDiff>,
    },
    /// It would fetch the address that is its target.
    Fetch {},
    /// It is no call, but the model's own question. The target holds its words.
    Choices {
        /// The answers that the model suggests. The user may give another.
        choices: Vec<String>,
    },
    /// It is an undo, and would destroy what may be the user's.
    Undo {
        /// In the order of their paths.
        files: Vec<DoubtfulFile>,
    },
    /// It would change a file.
    #[serde(untagged)]
    Diff(FileDiff),
}

/// A file that changed while a command ran, perhaps by someone else's hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DoubtfulFile {
    /// As the user is shown it.
    pub path: String,
    /// What an undo does to it.
    pub action: UndoAction,
}

/// What an undo does to a path.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum UndoAction {
    /// It was deleted, and comes back.
    BringBack,
    /// It goes back to where it was moved from.
    MoveBack,
    /// It is new, and goes.
    Delete,
    /// It gets its earlier content or mode.
    Overwrite,
}

/// The data of `tool_approval_answered`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QuestionAnswered {
    /// The call that was asked about.
    pub call_id: CallId,
    /// What the person said.
    pub answer: Answer,
}

/// On disk before the tool acts, so a call without this event has certainly not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolStarted {
    /// The call that begins.
    pub call_id: CallId,
    /// The name of its tool.
    pub tool: String,
    /// The path, command or query.
    pub target: String,
    /// Whether it is a command that counts as a read, and runs where it can do nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub as_read: bool,
    /// Whether it is a command that only reads as far as its text tells, wherever it runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_looks: bool,
    /// The tool whose work the call does, and whose permission it has, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acts_as: Option<String>,
}

/// The latest output of a running command, for display only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolOutput {
    /// The call that runs the command.
    pub call_id: CallId,
    /// It replaces the output that was shown before.
    pub content: String,
}

/// The data of `tool_call_completed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCompleted {
    /// The call that is over.
    pub call_id: CallId,
    /// The name of its tool.
    pub tool: String,
    /// The path, command or query.
    pub target: String,
    /// What came of it.
    #[serde(flatten)]
    pub result: ToolResult,
}

/// What came of a call. `content` and `summary` are only ever shown: code reads the other fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    /// Whether it worked.
    pub outcome: Outcome,
    /// What the model reads.
    pub content: String,
    /// A few words for the user.
    pub summary: String,
    /// The status with which a command exited by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The signal that killed a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
    /// Whether a command reached its time limit. With a `task_id`, it goes on as that task.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    /// How many of the first lines of `content` a command printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub printed: Option<usize>,
    /// What became of the file that is the call's target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<ChangeKind>,
    /// The lines of it that changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<Vec<Hunk>>,
    /// The version of a file that the model now knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<FileVersion>,
    /// The pictures that the model sees with `content`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The files that a patch has changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patched: Vec<PatchedFile>,
    /// The model's checklist, if the call has replaced it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checklist: Option<Vec<ChecklistItem>>,
    /// The background task that the call started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_id: Option<RunId>,
    /// The background task whose end the result tells of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_task: Option<RunId>,
    /// The tools that the model is told of from now on, though there are too many to tell it of all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded_tools: Vec<String>,
    /// Who or what denied the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denial: Option<Denial>,
    /// What the sandbox kept a command from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<Blocked>,
    /// The pattern of each deny rule that kept a file from a search.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_by: Vec<String>,
    /// The turn's answer as JSON, if the call has given one that fits the user's schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// If it was a change to a file about which nobody could be asked, the mode that would allow it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_needs: Option<ApprovalMode>,
}

/// One thing that a command tried, and the sandbox refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Blocked {
    /// Why it was refused.
    pub restriction: Restriction,
    /// The path, the socket or the number of the process. It is empty for the network.
    pub target: String,
}

/// What a sandboxed command may not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Restriction {
    /// Use a file that may hold secrets.
    Secret,
    /// Read such a file. The program was given an empty one, so that it could go on.
    SecretSeenEmpty,
    /// Have git print every committed file, the hidden ones included.
    History,
    /// Use a file that one of the user's rules restricts.
    Rule,
    /// Change what later runs or decides outside the sandbox.
    Protected,
    /// Change anything outside the writable folders.
    Outside,
    /// Change anything, when it was taken for a command that only reads.
    ReadOnly,
    /// Use a disk, the user's terminal or another device.
    Device,
    /// Reach a local service that runs outside the sandbox.
    Socket,
    /// Signal a process outside the sandbox.
    Signal,
    /// Use the network.
    Network,
}

/// A file as the model has seen it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileVersion {
    /// Relative to the workspace if the file is inside it.
    pub path: String,
    /// The hash of its bytes, or `None` once it is deleted.
    pub hash: Option<String>,
    /// Whether the model made it by an edit of a version that it had not read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unread: bool,
}

/// One of the files that a patch has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PatchedFile {
    /// What became of it.
    pub diff: FileDiff,
    /// The version that the patch has left.
    pub seen: FileVersion,
}

/// One line of the model's checklist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChecklistItem {
    /// What is to be done.
    pub text: String,
    /// Whether it is ticked.
    pub done: bool,
}

/// Who or what denied a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Denial {
    /// One of the user's rules.
    Rule {
        /// The rule's pattern.
        pattern: String,
    },
    /// The run may change nothing, as in plan mode or a review.
    ReadOnly,
    /// The call needs approval, and the approval mode is `reject`.
    RejectMode,
    /// The call needs approval, and nobody can be asked.
    Unattended,
    /// One of the user's hooks.
    Hook {
        /// What it gave as its reason.
        reason: String,
    },
    /// The person who was asked.
    User {
        /// What they gave as their reason.
        reason: Option<String>,
    },
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It did what was asked.
    Ok,
    /// It failed, or its command did.
    Error,
    /// It was not permitted.
    Denied,
    /// The turn ended before it began.
    NotRun,
    /// It began, and may or may not have had its effect.
    Interrupted,
}

impl ToolResult {
    /// A result with no further facts.
    pub fn new(outcome: Outcome, content: impl Into<String>, summary: impl Into<String>) -> Self {
        Self {
            outcome,
            content: content.into(),
            summary: summary.into(),
            exit_code: None,
            signal: None,
            timed_out: false,
            printed: None,
            change: None,
            diff: None,
            seen: None,
            images: Vec::new(),
            patched: Vec::new(),
            checklist: None,
            task_id: None,
            ended_task: None,
            loaded_tools: Vec::new(),
            denial: None,
            blocked: Vec::new(),
            hidden_by: Vec::new(),
            answer: None,
            change_needs: None,
        }
    }

    /// Every version of a file that the call has read or made.
    pub fn versions(&self) -> impl Iterator<Item = &FileVersion> {
        self.seen.iter().chain(self.patched.iter().map(|file| &file.seen))
    }

    /// The result of a call that did what was asked.
    pub fn ok(content: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::new(Outcome::Ok, content, summary)
    }

    /// The result of a call that failed.
    pub fn error(message: impl std::fmt::Display) -> Self {
        let message = message.to_string();
        let summary = message.lines().next().unwrap_or_default();
        Self::new(Outcome::Error, format!("Error: {message}"), crate::words::excerpt(summary, 200))
    }

    /// The result of a call whose turn ended before it began.
    pub fn not_run() -> Self {
        Self::new(Outcome::NotRun, "Not run: the turn ended before this call began.", "not run")
    }

    /// The result of a call that was cut short.
    pub fn interrupted() -> Self {
        let content =
            "Interrupted while running. The outcome is unknown: check before repeating it.";
        Self::new(Outcome::Interrupted, content, "interrupted")
    }
}
