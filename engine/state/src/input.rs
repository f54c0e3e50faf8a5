//! What a user sends in one message.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The most that one message may hold, without its attachments.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// A message with everything that was attached to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    #[serde(rename = "content")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The slash command that the text came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    /// Whether its turn may change nothing, whatever the mode.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
    /// In place of the session's, for this turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// If there are any, the turn is theirs, one after another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assignments: Vec<Assignment>,
}

/// A task for a sub-agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub agent: String,
    pub instructions: String,
    pub task: String,
    pub model: Option<String>,
    pub read_only: bool,
}

/// Material that goes to the model with a message. It is never expanded or run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Attachment {
    Text {
        name: String,
        content: Arc<str>,
    },
    /// The entries of a folder.
    Listing {
        name: String,
        content: Arc<str>,
        items: usize,
    },
    Image {
        name: String,
        media_type: String,
        /// In base64.
        data: Arc<str>,
    },
    /// The output of `!!command`.
    Shell {
        command: String,
        output: Arc<str>,
    },
}

impl Input {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Refuses a message of this many bytes if it is over the limit.
    pub fn check_size(bytes: usize) -> Result<(), String> {
        match bytes {
            ..=MAX_MESSAGE_BYTES => Ok(()),
            _ => Err(format!("The message is over the limit of {} MiB.", MAX_MESSAGE_BYTES >> 20)),
        }
    }

    /// The message as the user typed it.
    pub fn shown(&self) -> &str {
        self.typed.as_deref().unwrap_or(&self.text)
    }

    /// The message as the model reads it.
    pub fn for_model(&self) -> String {
        let (mut before, mut text) = (String::new(), self.text.clone());
        for attachment in &self.attachments {
            match attachment {
                Attachment::Shell { command, output } => {
                    before += &format!("[shell output]\n$ {command}\n{output}\n\n");
                }
                Attachment::Image { name, .. } => text += &format!("\n\n[Image: {name}]"),
                Attachment::Text { name, content } | Attachment::Listing { name, content, .. } => {
                    let content = content.strip_suffix('\n').unwrap_or(content);
                    text +=
                        &format!("\n\n--- Content of {name} ---\n{content}\n--- End of {name} ---");
                }
            }
        }
        before + &text
    }
}
