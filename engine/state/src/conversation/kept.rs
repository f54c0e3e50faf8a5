//! What a compaction keeps beside its summary, since the model cannot do without it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::Fact;

/// Each part is word for word.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Kept {
    /// The user's earlier messages, oldest first.
    pub messages: Vec<String>,
    /// The skills that were loaded. One that did not fit has no text.
    pub skills: Vec<Fact>,
    /// The model's checklist, as it last wrote it.
    pub checklist: String,
    /// The files that have been changed.
    pub files: Vec<String>,
    /// The id and the work of each background task that is running.
    pub tasks: Vec<String>,
}

impl Kept {
    /// Whether there is nothing in it.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What the model reads.
    pub fn text(&self) -> String {
        let mut sections = Vec::new();
        for message in &self.messages {
            sections.push(format!("The user said earlier:\n{message}"));
        }
        for Fact { name, text } in &self.skills {
            sections.push(if text.is_empty() {
                format!("You had loaded the skill {name}. Call load_skill if you need it again.")
            } else {
                format!("You have loaded the skill {name}:\n{text}")
            });
        }
        for (title, text) in [
            ("Your checklist", self.checklist.clone()),
            ("Files changed so far", self.files.join("\n")),
            ("Background tasks that were running", self.tasks.join("\n")),
        ] {
            if !text.is_empty() {
                sections.push(format!("{title}:\n{text}"));
            }
        }
        sections.join("\n\n")
    }
}
