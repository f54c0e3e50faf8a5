//! What a user sends in one message.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most that one message may hold, without its attachments.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// A message that is over the limit on size.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("The message is over the limit of {} MiB.", MAX_MESSAGE_BYTES >> 20)]
pub struct MessageTooLarge;

/// A message with everything that was attached to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    /// What the user wrote, or what their command stands for.
    #[serde(rename = "content")]
    pub text: String,
    /// The files, images and output that go with it.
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
    /// What those agents are held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<AgentLimits>,
}

/// A task for a sub-agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    /// The sub-agent's name.
    pub agent: String,
    /// Who it is, added to its system prompt.
    pub instructions: String,
    /// What it is asked to do.
    pub task: String,
    /// In place of the session's.
    pub model: Option<String>,
    /// Whether it may change nothing.
    #[serde(default)]
    pub read_only: bool,
}

/// What a sub-agent is held to, within the rights of its session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentLimits {
    /// If set, the only tools that it has.
    pub tools: Option<Vec<String>>,
    /// The tools that it does not have.
    pub without_tools: Vec<String>,
    /// The most requests that it may make.
    pub max_steps: Option<u32>,
}

/// Material that goes to the model with a message. It is never expanded or run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Attachment {
    /// A text file, or piped input.
    Text {
        /// What the user called it.
        name: String,
        /// Its text.
        content: Arc<str>,
    },
    /// The entries of a folder.
    Listing {
        /// The folder.
        name: String,
        /// One entry a line.
        content: Arc<str>,
        /// How many entries it has.
        items: usize,
    },
    /// A picture.
    Image {
        /// What the user called it.
        name: String,
        /// Such as `image/png`.
        media_type: String,
        /// In base64.
        data: Arc<str>,
    },
    /// The output of `!!command`.
    Shell {
        /// The command.
        command: String,
        /// What it printed.
        output: Arc<str>,
    },
}

/// A picture in a tool's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// In base64.
    pub data: Arc<str>,
}

impl Attachment {
    /// What the user called it, or the command.
    pub fn name(&self) -> &str {
        match self {
            Self::Text { name, .. } | Self::Listing { name, .. } | Self::Image { name, .. } => name,
            Self::Shell { command, .. } => command,
        }
    }

    /// Its text, which a picture does not have.
    pub fn text(&self) -> &str {
        match self {
            Self::Text { content, .. } | Self::Listing { content, .. } => content,
            Self::Shell { output, .. } => output,
            Self::Image { .. } => "",
        }
    }
}

impl Input {
    /// A message with nothing attached.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Refuses a message of this many bytes if it is over the limit.
    pub fn check_size(bytes: usize) -> Result<(), MessageTooLarge> {
        if bytes > MAX_MESSAGE_BYTES { Err(MessageTooLarge) } else { Ok(()) }
    }

    /// The message as the user typed it.
    pub fn shown(&self) -> &str {
        self.typed.as_deref().unwrap_or(&self.text)
    }

    /// The message as the model reads it.
    pub fn for_model(&self) -> String {
        let mut before = String::new();
        let mut text = self.text.clone();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shell_output_comes_before_the_message_and_files_after_it() {
        let attachments = vec![
            Attachment::Text { name: "a.txt".into(), content: "one\n".into() },
            Attachment::Shell { command: "ls".into(), output: "a.txt".into() },
        ];
        assert_eq!(
            Input { attachments, ..Input::new("Explain") }.for_model(),
            "[shell output]\n$ ls\na.txt\n\nExplain\n\n--- Content of a.txt ---\none\n--- End of a.txt ---"
        );
    }

    #[test]
    fn a_message_may_have_exactly_four_mebibytes() {
        assert_eq!(Input::check_size(4 << 20), Ok(()));
        assert_eq!(Input::check_size((4 << 20) + 1), Err(MessageTooLarge));
    }
}
