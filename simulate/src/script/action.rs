//! What a step can do, with its arguments.

use std::time::Duration;

use praisonai_state::ui::{Screen, Widget};
use praisonai_state::words::unknown_name;
use praisonai_state::{ApprovalMode, EventKind};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, json};
use serde_saphyr::Spanned;

use super::Fields;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[serde(tag = "action", content = "args")]
pub(crate) enum Action {
    /// Sends a line as if it were typed: a slash command, or a message.
    #[serde(alias = "command")]
    Input {
        content: Scalar,
    },
    /// Types into the full screen. A key's name goes in angle brackets, as in `<Enter>` or `<C-q>`.
    Keys {
        keys: Scalar,
    },
    /// Sets the size of the full screen.
    Resize {
        columns: u8,
        rows: u8,
    },
    /// Holds a text for the next message.
    Attach {
        name: Scalar,
        content: Scalar,
    },
    /// Writes a file as the user.
    Edit {
        path: Scalar,
        content: Scalar,
    },
    /// Deletes a file as the user.
    Delete {
        path: Scalar,
    },
    /// Kills the engine, and resumes the session in a new one.
    Crash {},
    /// Leaves in good order, and resumes the session.
    Restart {
        #[schemars(with = "Option<String>")]
        approval: Option<ApprovalMode>,
    },
    /// Sends a message, and does not wait for the answer.
    Submit {
        content: Scalar,
        agent: Option<Scalar>,
    },
    Wait {
        #[serde(default)]
        condition: Condition,
        /// Waits for this type of event, in place of a condition.
        event: Option<Scalar>,
        /// How many of them.
        count: Option<usize>,
        run_id: Option<Scalar>,
        timeout: Option<Seconds>,
    },
    Cancel {
        run_id: Option<Scalar>,
    },
    Retry {
        run_id: Option<Scalar>,
    },
    Approve {
        always: Option<Always>,
        /// Does nothing unless a question is waiting.
        #[serde(default)]
        optional: bool,
    },
    Deny {
        reason: Option<Scalar>,
        #[serde(default)]
        optional: bool,
    },
    Navigate {
        #[serde(default)]
        screen: Screen,
    },
    Focus {
        #[serde(default)]
        widget: Widget,
    },
    Model {
        model: Option<Scalar>,
    },
    Snapshot {},
    Sleep {
        seconds: Option<Seconds>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Always {
    Pattern,
    Tool,
}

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

/// Text, which YAML lets a person write without quotes even when it is `42` or `true`.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(extend("type" = ["string", "integer", "boolean"]))]
pub(crate) struct Scalar(pub(crate) String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            whole if whole.is_i64() || whole.is_boolean() => Ok(Self(whole.to_string())),
            other => {
                Err(de::Error::custom(format!("expected text, found {other}. Put it in quotes")))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        match seconds {
            0.0..=1e7 => Ok(Self(Duration::from_secs_f64(seconds))),
            _ => Err(format!("{seconds} is not a number of seconds from 0 to 10,000,000")),
        }
    }
}

impl From<Seconds> for f64 {
    fn from(seconds: Seconds) -> Self {
        seconds.0.as_secs_f64()
    }
}

impl Action {
    /// On failure, also gives the argument at fault, if it is one.
    pub(super) fn read<'a>(
        name: &str,
        args: &'a Fields,
    ) -> Result<Self, (Option<&'a Spanned<String>>, String)> {
        let attempt = |count: usize| {
            let args: Map<_, _> = args.0[..count]
                .iter()
                .map(|(key, value)| (key.value.clone(), value.clone()))
                .collect();
            let action = Self::deserialize(json!({"action": name, "args": args}))
                .map_err(|error| error.to_string())?;
            match &action {
                Self::Edit { path, .. } | Self::Delete { path } => {
                    super::inside_workspace(&path.0).map(drop)?;
                }
                Self::Keys { keys } => praisonai_frontends::fullscreen::keys(&keys.0).map(drop)?,
                Self::Wait { event: Some(event), .. } => EventKind::check_name(&event.0)?,
                _ => {}
            }
            Ok::<_, String>(action)
        };
        attempt(args.0.len()).map_err(|error| {
            // The argument at fault is the first with which the same error appears.
            let first =
                (0..=args.0.len()).find(|count| attempt(*count).is_err_and(|early| early == error));
            let key = first.and_then(|count| count.checked_sub(1)).map(|index| &args.0[index].0);
            (key, explain(&error, key.map(|key| key.value.as_str())))
        })
    }
}

/// serde reports an unknown name with all the valid ones after it, each in backticks.
fn explain(error: &str, key: Option<&str>) -> String {
    let names: Vec<_> = error.split('`').skip(1).step_by(2).collect();
    match (names.split_first(), key) {
        (Some((typed, valid)), Some(_)) if error.starts_with("unknown field") => {
            unknown_name("argument", typed, valid)
        }
        (Some((typed, valid)), key) if error.starts_with("unknown variant") => {
            unknown_name(key.unwrap_or("action"), typed, valid)
        }
        (_, Some(key)) => format!("`{key}`: {error}"),
        (_, None) => error.replace("missing field", "missing argument"),
    }
}
