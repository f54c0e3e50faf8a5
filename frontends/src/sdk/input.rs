//! Reads the lines of `--input-format stream-json`, as Claude Code's SDK writes them.

use praisonai_state::{Attachment, Command, UnknownName};
use serde_json::Value;

use super::MESSAGE;
use crate::wire::{Frame, Prompt};

/// What the SDK can set up in `initialize` and we cannot honour. A guard must not be dropped in silence.
const UNSUPPORTED_SETUP: [&str; 3] = ["hooks", "agents", "sdkMcpServers"];

pub(super) enum Input {
    /// The tracked command that gives one result.
    Message(Command),
    /// A request that is owed a response.
    Control {
        id: Value,
        command: Result<Command, Refusal>,
    },
    Nothing,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("praisonai does not support `{0}` over this stream.")]
    Unsupported(String),
    #[error(transparent)]
    Mode(#[from] UnknownName),
}

impl Input {
    /// A line that cannot be read gets a result that says so.
    pub(super) fn parse(Frame { number, message, .. }: Frame, usual_model: &str) -> Self {
        let malformed = |why: &str| {
            Self::Message(
                Command::Malformed { error: format!("Line {number} is not a message: {why}") }
                    .tracked(MESSAGE),
            )
        };
        let line = match message {
            Ok(line) => line,
            Err(fault) => return malformed(&fault.to_string()),
        };
        match line["type"].as_str() {
            Some("user") => message_of(&line["message"]["content"]).map_or_else(
                || malformed("its content must be text and base64 images"),
                Self::Message,
            ),
            Some("control_request") => Self::Control {
                id: line["request_id"].clone(),
                command: control(&line["request"], usual_model),
            },
            Some("keep_alive" | "control_cancel_request") => Self::Nothing,
            _ => malformed("its `type` must be `user` or `control_request`"),
        }
    }
}

fn message_of(content: &Value) -> Option<Command> {
    if let Some(text) = content.as_str() {
        return Some(Prompt { text: text.to_owned(), attachments: Vec::new() }.tracked(MESSAGE));
    }
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in content.as_array()? {
        match block["type"].as_str()? {
            "text" => texts.push(block["text"].as_str()?),
            "image" => images.push(Attachment::Image {
                name: format!("image {}", images.len() + 1),
                media_type: block["source"]["media_type"].as_str()?.to_owned(),
                data: block["source"]["data"].as_str()?.into(),
            }),
            _ => return None,
        }
    }
    Some(Prompt { text: texts.join("\n"), attachments: images }.tracked(MESSAGE))
}

fn control(request: &Value, usual_model: &str) -> Result<Command, Refusal> {
    let text = |key: &str| request[key].as_str().unwrap_or_default();
    match text("subtype") {
        "initialize" => {
            let is_set = |key: &&str| {
                request[key].as_object().is_some_and(|it| !it.is_empty())
                    || request[key].get(0).is_some()
            };
            let unsupported = UNSUPPORTED_SETUP.into_iter().find(is_set);
            unsupported.map_or(Ok(Command::Mark), |key| Err(Refusal::Unsupported(key.to_owned())))
        }
        "interrupt" => Ok(Command::Cancel { run_id: None }),
        "set_model" => Ok(Command::SetModel {
            model: request["model"].as_str().unwrap_or(usual_model).to_owned(),
        }),
        "set_permission_mode" => Ok(Command::SetMode { mode: text("mode").parse()? }),
        other => Err(Refusal::Unsupported(other.to_owned())),
    }
}
