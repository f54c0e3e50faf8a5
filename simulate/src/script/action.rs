//! What a step can do, with its arguments.

use praisonai_state::ui::{Screen, Widget};
use praisonai_state::{ApprovalMode, Assignment, EventKind, UnknownName};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::files::{OutsideWorkspace, check_inside_workspace};
use crate::values::{Scalar, Seconds};

/// One thing that the user does. These comments also describe the actions in the JSON Schema.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[serde(tag = "action", content = "args")]
pub(crate) enum Action {
    /// Sends a line as if it were typed: a slash command, or a message.
    #[serde(alias = "command")]
    Input { content: Scalar },
    /// Types into the full screen. A key's name goes in angle brackets, as in `<Enter>` or `<C-q>`.
    Keys { keys: Scalar },
    /// Sets the size of the full screen.
    Resize { columns: u8, rows: u8 },
    /// Holds a text for the next message.
    Attach { name: Scalar, content: Scalar },
    /// Writes a file as the user.
    Edit { path: Scalar, content: Scalar },
    /// Deletes a file as the user.
    Delete { path: Scalar },
    /// Kills the engine, and resumes the session in a new one.
    Crash {},
    /// Shuts the engine down in good order, and resumes the session in a new one.
    Restart {
        #[schemars(with = "Option<String>")]
        approval: Option<ApprovalMode>,
    },
    /// Sends a message, and does not wait for the answer.
    Submit { content: Scalar, agent: Option<Scalar> },
    /// Tells the running turn something, as `/steer` does. Expectations still count from the line before.
    Steer { content: Scalar },
    /// Sends a message that its `agents` work on one after another, as a team's file does.
    Team {
        content: Scalar,
        /// Each has an `agent`, its `instructions` and a `task`, and may have a `model`.
        #[schemars(with = "Vec<Value>")]
        agents: Vec<Assignment>,
    },
    /// Waits for a condition, or for an event.
    Wait {
        #[serde(default)]
        condition: Condition,
        /// Waits for this type of event, in place of a condition.
        event: Option<Scalar>,
        /// How many such events to wait for.
        count: Option<usize>,
        run_id: Option<Scalar>,
        timeout: Option<Seconds>,
    },
    /// Cancels a run that is running or queued.
    Cancel { run_id: Option<Scalar> },
    /// Runs a failed run again.
    Retry { run_id: Option<Scalar> },
    /// Waits for a question, and allows the call.
    Approve {
        always: Option<Always>,
        /// Does nothing unless a question is waiting.
        #[serde(default)]
        optional: bool,
    },
    /// Waits for a question, and refuses the call.
    Deny {
        reason: Option<Scalar>,
        /// Does nothing unless a question is waiting.
        #[serde(default)]
        optional: bool,
    },
    /// Waits for a question of the model's own, and answers it.
    Answer {
        /// A choice, its number, or other words.
        text: Scalar,
    },
    /// Changes the screen.
    Navigate {
        #[serde(default)]
        screen: Screen,
    },
    /// Moves the focus.
    Focus {
        #[serde(default)]
        widget: Widget,
    },
    /// Changes the model.
    Model { model: Option<Scalar> },
    /// Prints the state.
    Snapshot {},
    /// Lets virtual time pass.
    Sleep { seconds: Option<Seconds> },
}

/// Which later calls an approval also covers.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Always {
    /// Those that the question's patterns match.
    Pattern,
    /// Those of the same tool.
    Tool,
    /// Those of the same kind, until the next restart.
    Session,
    /// All that `auto` mode allows, until the next restart.
    Auto,
}

/// What a `wait` step waits for.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Condition {
    /// Nothing is running or queued.
    #[default]
    Idle,
    /// One run has ended.
    Run,
    /// A tool call waits for its answer.
    Approval,
}

impl Condition {
    /// The name that a script gives it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Run => "run",
            Self::Approval => "approval",
        }
    }
}

/// Why an action and its arguments cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    /// The name of the action, or of an argument, is unknown.
    #[error(transparent)]
    Unknown(UnknownName),
    #[error("missing argument `{0}`")]
    MissingArgument(String),
    /// An argument that takes one of a few words has another.
    #[error("{}", praisonai_state::words::unknown_name(argument, typed, &borrowed(valid)))]
    UnknownChoice { argument: String, typed: String, valid: Vec<String> },
    #[error("`{argument}`: {source}")]
    Argument { argument: String, source: ArgumentError },
}

/// Why the value of an argument cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ArgumentError {
    #[error(transparent)]
    Type(#[from] serde_json::Error),
    #[error(transparent)]
    Path(#[from] OutsideWorkspace),
    /// It names a key or a type of event that does not exist.
    #[error(transparent)]
    Name(#[from] UnknownName),
}

fn borrowed(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

impl ActionError {
    /// The argument to point at. Without one, the fault is with the action as a whole.
    pub(super) fn argument(&self) -> Option<&str> {
        match self {
            Self::Unknown(name) => Some(&name.typed),
            Self::MissingArgument(_) => None,
            Self::UnknownChoice { argument, .. } | Self::Argument { argument, .. } => {
                Some(argument)
            }
        }
    }
}

impl Action {
    /// Reads an action, and checks those of its arguments that have a syntax of their own.
    pub(super) fn parse(name: &str, args: &Map<String, Value>) -> Result<Self, ActionError> {
        let action = Self::from_json(name, args.clone());
        let action = action.map_err(|error| diagnose(name, args, error))?;
        let invalid = |argument: &str, source| ActionError::Argument {
            argument: argument.to_owned(),
            source,
        };
        match &action {
            Self::Edit { path, .. } | Self::Delete { path } => {
                check_inside_workspace(&path.0).map_err(|error| invalid("path", error.into()))?;
            }
            Self::Keys { keys } => {
                praisonai_frontends::fullscreen::keys(&keys.0)
                    .map_err(|error| invalid("keys", error.into()))?;
            }
            Self::Wait { event: Some(event), .. } => {
                EventKind::check_name(&event.0).map_err(|error| invalid("event", error.into()))?;
            }
            _ => {}
        }
        Ok(action)
    }

    fn from_json(name: &str, args: Map<String, Value>) -> serde_json::Result<Self> {
        Self::deserialize(json!({"action": name, "args": args}))
    }
}

/// Turns serde's error into one that names the argument and suggests the nearest name.
///
/// `serde_json` offers nothing but its message, in which the name that was typed and then the valid
/// ones each stand in backticks.
fn diagnose(action: &str, args: &Map<String, Value>, error: serde_json::Error) -> ActionError {
    let message = error.to_string();
    let mut quoted = message.split('`').skip(1).step_by(2).map(str::to_owned);
    let typed = quoted.next().unwrap_or_default();
    let valid: Vec<_> = quoted.collect();
    if message.starts_with("missing field") {
        return ActionError::MissingArgument(typed);
    }
    let Some(argument) = argument_at_fault(action, args, &message) else {
        return ActionError::Unknown(UnknownName::new("action", &typed, valid));
    };
    if message.starts_with("unknown field") {
        ActionError::Unknown(UnknownName::new("argument", &typed, valid))
    } else if message.starts_with("unknown variant") {
        ActionError::UnknownChoice { argument, typed, valid }
    } else {
        ActionError::Argument { argument, source: error.into() }
    }
}

/// Adds the arguments one by one, and gives the first with which `message` appears.
fn argument_at_fault(action: &str, args: &Map<String, Value>, message: &str) -> Option<String> {
    let fails_alike = |args: &Map<String, Value>| {
        Action::from_json(action, args.clone()).is_err_and(|error| error.to_string() == message)
    };
    let mut so_far = Map::new();
    if fails_alike(&so_far) {
        return None;
    }
    for (argument, value) in args {
        so_far.insert(argument.clone(), value.clone());
        if fails_alike(&so_far) {
            return Some(argument.clone());
        }
    }
    None
}
