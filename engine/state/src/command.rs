//! What a frontend can ask of the engine.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::{Screen, Switch, Widget};
use crate::{ApprovalMode, Attachment, CallId, RunId, SessionId};

/// A request to the engine. Commands are carried out in order, except that a cancel, an answer
/// or a change of mode never waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    /// A slash command or a message.
    Input {
        /// The line as the user typed it.
        text: String,
    },
    /// A message, whatever it starts with.
    Submit {
        /// Its text.
        content: String,
        /// The persona that is to answer.
        agent: Option<String>,
    },
    /// A message with material that goes with it or, if it is refused, with none.
    Message {
        /// Its text, whatever that starts with.
        content: String,
        /// The material.
        #[serde(default)]
        attachments: Vec<Attachment>,
    },
    /// A message that is already put together, such as a team's.
    #[serde(skip_deserializing)]
    Assign {
        /// The message, with its assignments.
        input: Box<crate::Input>,
    },
    /// Holds material for the next message.
    Attach {
        /// The material.
        attachment: Attachment,
    },
    /// Stops a run. A second cancel stops waiting for a step that is stuck.
    Cancel {
        /// By default, the run that the user is waiting for.
        run_id: Option<RunId>,
    },
    /// Runs a failed turn again.
    Retry {
        /// By default, the latest turn.
        run_id: Option<RunId>,
    },
    /// Answers the question about a tool call.
    Answer {
        /// The call that was asked about.
        call_id: CallId,
        /// What the person said.
        answer: Answer,
    },
    /// Sends later requests to another model.
    SetModel {
        /// Its name, as `--model` takes it.
        model: String,
    },
    /// Changes how hard the model thinks, for the rest of the session.
    SetEffort {
        /// `None` goes back to the launch's setting.
        effort: Option<crate::event::Effort>,
    },
    /// Changes this launch's approval mode, for the running turn too.
    SetMode {
        /// The new mode. `plan` turns plan mode on, and any other turns it off.
        mode: ApprovalMode,
    },
    /// Goes on to the next of `prompt`, `accept-edits`, `auto` and `plan`, for this launch alone.
    NextMode,
    /// Turns the read-only plan mode on or off.
    SetPlan {
        /// Whether it is to be on.
        on: bool,
    },
    /// Turns one of this launch's switches on or off.
    Switch {
        /// Which one.
        switch: Switch,
        /// Whether it is to be on.
        on: bool,
    },
    /// Goes to another screen.
    Navigate {
        /// The screen to show.
        screen: Screen,
    },
    /// Moves the focus.
    Focus {
        /// The widget that is to take keys.
        widget: Widget,
    },
    /// Takes a message back out of the queue, unless it has started. What was attached to it waits
    /// for the next message again.
    Unqueue {
        /// The message's run.
        run_id: RunId,
    },
    /// Deletes a stored session that is not the open one.
    DeleteSession {
        /// Its whole id.
        session_id: SessionId,
    },
    /// Stands for input that a frontend could not read, so that the error is an event like any other.
    #[serde(skip_deserializing)]
    Malformed {
        /// What was wrong with it.
        error: String,
    },
    /// Interrupts what is running, saves, and ends the engine.
    Shutdown,
    /// A command whose end is told of in an [`Update::Replied`](crate::Update::Replied).
    #[serde(skip)]
    Tracked {
        /// The sender's own number for it.
        id: u64,
        /// The command.
        command: Box<Command>,
        /// Material for the message that it sends, if it sends one. It goes with no other.
        attachments: Vec<Attachment>,
    },
    /// Does nothing. Its reply tells that the commands before it have been taken up.
    #[serde(skip)]
    Mark,
}

impl Command {
    /// The same command, with a reply that has this `id`.
    #[must_use]
    pub fn tracked(self, id: u64) -> Self {
        Self::Tracked { id, command: Box::new(self), attachments: Vec::new() }
    }

    /// What is asked for, whether or not it is tracked.
    pub fn untracked(&self) -> &Self {
        match self {
            Self::Tracked { command, .. } => command.untracked(),
            command => command,
        }
    }
}

/// A person's answer to a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Yes, for this call.
    Once,
    /// Yes, and allow the question's `session` calls until this launch ends. Nothing is saved.
    Session,
    /// Yes, in the sandbox, and use `auto` mode in this project from now on.
    Auto,
    /// Yes, and save the question's `patterns` as rules.
    Always,
    /// Yes, and save a rule for every use of the tool.
    AlwaysTool,
    /// The answer to a question of the model's own.
    Reply {
        /// A choice, its number from 1, or the person's own words.
        text: String,
    },
    /// No.
    Deny {
        /// The model is told this.
        reason: Option<String>,
    },
}
