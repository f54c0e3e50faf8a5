//! What a user sends in one message.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A message with everything that was attached to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// Material that goes to the model with a message. It is never expanded or run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Attachment {
    Text { name: String, content: Arc<str> },
}

impl Input {
    /// The message as the model reads it.
    pub fn for_model(&self) -> String {
        let mut text = self.text.clone();
        for attachment in &self.attachments {
            match attachment {
                Attachment::Text { name, content } => {
                    let content = content.strip_suffix('\n').unwrap_or(content);
                    text +=
                        &format!("\n\n--- Content of {name} ---\n{content}\n--- End of {name} ---");
                }
            }
        }
        text
    }
}
