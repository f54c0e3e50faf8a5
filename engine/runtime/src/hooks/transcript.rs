//! The conversation in the form of Claude Code's session files, which hooks know how to read.

use praisonai_state::event::Outcome;
use praisonai_state::{Entry, Part};
use serde_json::{Value, json};

/// One line of JSON for each message.
pub(super) fn of(entries: &[Entry]) -> String {
    let row = |role: &str, content: Value| {
        format!("{}\n", json!({"type": role, "message": {"role": role, "content": content}}))
    };
    let mut text = String::new();
    for entry in entries {
        match entry {
            Entry::User(input) => text += &row("user", input.text.as_str().into()),
            Entry::Note(_) => {}
            Entry::Step(step) | Entry::Unfinished(step) => {
                let blocks = step.parts.iter().filter_map(|part| match part {
                    Part::Text { text, .. } => Some(json!({"type": "text", "text": text})),
                    Part::Call(call) => Some(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})),
                    Part::Reasoning { .. } => None,
                });
                text += &row("assistant", blocks.collect());
                for (call, outcome, content) in step.results() {
                    let result = json!({"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": outcome != Outcome::Ok});
                    text += &row("user", json!([result]));
                }
            }
        }
    }
    text
}
