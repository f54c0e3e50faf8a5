//! What a frontend can ask of the engine.

use serde::{Deserialize, Serialize};

use crate::event::Switch;
use crate::ui::{Screen, Widget};
use crate::{Attachment, CallId, RunId, SessionId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    /// A line as the user typed it: a slash command or a message.
    Input {
        text: String,
    },
    /// A message, whatever it starts with.
    Submit {
        content: String,
        agent: Option<String>,
    },
    /// A message that is already put together, such as a team's.
    #[serde(skip_deserializing)]
    Assign {
        input: Box<crate::Input>,
    },
    /// Holds material for the next message.
    Attach {
        attachment: Attachment,
    },
    /// Stops a run, by default the current one. A second one stops waiting for a stuck step.
    Cancel {
        run_id: Option<RunId>,
    },
    /// Runs a failed run again, by default the latest.
    Retry {
        run_id: Option<RunId>,
    },
    /// Answers the question about a tool call.
    Answer {
        call_id: CallId,
        answer: Answer,
    },
    SetModel {
        model: String,
    },
    /// Turns the read-only plan mode on or off.
    SetPlan {
        on: bool,
    },
    Switch {
        switch: Switch,
        on: bool,
    },
    Navigate {
        screen: Screen,
    },
    Focus {
        widget: Widget,
    },
    /// Takes a message out of the queue, unless it has started.
    Unqueue {
        run_id: RunId,
    },
    DeleteSession {
        session_id: SessionId,
    },
    /// Stands for input that a frontend could not read, so that the error is an event like any other.
    #[serde(skip_deserializing)]
    Malformed {
        error: String,
    },
    /// Interrupts what is running, saves, and ends the engine.
    Shutdown,
}

/// A person's answer to an approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    /// Yes, and save the question's `patterns` as rules.
    Always,
    /// Yes, and save a rule for every use of the tool.
    AlwaysTool,
    Deny {
        reason: Option<String>,
    },
}
