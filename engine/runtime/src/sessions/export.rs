//! A session as Markdown, or as JSON that `import` reads back without loss.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use praisonai_log::{Log, LogError};
use praisonai_state::{Entry, Part, State, Step, Timestamp, UIStateModel};
use serde_json::{Value, json};

use super::SessionError;

/// The kinds of file that a session is exported as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For people to read.
    Markdown,
    /// For programs, and for `import`.
    Json,
}

impl Format {
    /// JSON for a `.json` file, and Markdown for any other.
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            Self::Json
        } else {
            Self::Markdown
        }
    }
}

/// A session, ready to be written out.
pub struct Export {
    /// Its title, model, times and usage.
    pub ui: UIStateModel,
    /// The whole conversation, with nothing compacted, as OpenAI-style messages.
    pub messages: Vec<Value>,
}

impl Export {
    /// Reads a whole log.
    pub fn of(log: &Log) -> Result<Self, LogError> {
        let mut state = State::default();
        for event in log.events(0) {
            state.apply_uncut(&event?);
        }
        Ok(Self {
            messages: state.main.entries().iter().flat_map(messages).collect(),
            ui: state.ui,
        })
    }

    /// The text of the file.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Json => self.as_json(),
            Format::Markdown => self.as_markdown(),
        }
    }

    fn as_json(&self) -> String {
        let ui = &self.ui;
        let export = json!({
            "session_id": ui.session_id,
            "agent_name": "Assistant",
            "model": ui.model,
            "chat_history": self.messages,
            "metadata": {
                "title": ui.title,
                "usage": ui.spend.usage,
                "cost": ui.spend.known_cost(),
                "parent_id": ui.parent_id,
            },
            "message_count": self.messages.len(),
            "created_at": iso_8601(ui.created_at),
            "updated_at": iso_8601(ui.active_at),
        });
        format!("{export:#}\n")
    }

    fn as_markdown(&self) -> String {
        let ui = &self.ui;
        let facts = [
            ("Session ID", ui.session_id.to_string()),
            ("Agent", "Assistant".to_owned()),
            ("Model", ui.model.clone()),
            ("Created", iso_8601(ui.created_at)),
            ("Updated", iso_8601(ui.active_at)),
            ("Messages", self.messages.len().to_string()),
        ];
        let mut text = format!("# Session: {}\n\n", ui.title);
        for (name, value) in facts {
            text += &format!("- **{name}**: {value}\n");
        }
        text += "\n## Conversation\n";
        text.extend(self.messages.iter().map(markdown));
        text
    }

    /// Writes to a new file that only the owner can read, or with `force` over an old one.
    pub fn write(text: &str, path: &Path, force: bool) -> Result<(), SessionError> {
        let mut options = File::options();
        options.write(true).create(true).truncate(true).create_new(!force).mode(0o600);
        match options.open(path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(SessionError::FileExists(path.to_owned()))
            }
            Err(source) => Err(SessionError::Write { path: path.to_owned(), source }),
        }
    }
}

pub(super) fn iso_8601(time: Timestamp) -> String {
    let time = chrono::DateTime::from_timestamp_millis(time.0.cast_signed()).unwrap_or_default();
    time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

fn messages(entry: &Entry) -> Vec<Value> {
    match entry {
        Entry::User(input) => {
            let mut message = json!({"role": "user"});
            for (field, value) in json!(input).as_object().into_iter().flatten() {
                message[field] = value.clone();
            }
            vec![message]
        }
        Entry::Note(fact) => {
            vec![json!({"role": "system", "name": fact.name, "content": fact.text})]
        }
        Entry::Unfinished(step) if step.is_filler() => Vec::new(),
        Entry::Unfinished(step) => {
            vec![json!({"role": "assistant", "content": step.text(), "unfinished": true})]
        }
        Entry::Step(step) => {
            let mut messages = vec![assistant(step)];
            for (call, outcome, content) in step.results() {
                messages.push(json!({
                    "role": "tool", "tool_call_id": call.id, "content": content, "outcome": outcome,
                }));
            }
            messages
        }
    }
}

fn assistant(step: &Step) -> Value {
    let mut message = json!({"role": "assistant", "content": step.text(), "model": step.model});
    let mut calls = Vec::new();
    for (call, _) in step.calls() {
        let function = json!({"name": call.name, "arguments": json!(call.arguments).to_string()});
        calls.push(json!({"id": call.id, "type": "function", "function": function}));
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    // Reasoning and signatures have no place in the common form.
    let is_plain = |part: &Part| match part {
        Part::Text { opaque, .. } => opaque.is_empty(),
        Part::Call(call) => call.opaque.is_empty(),
        Part::Reasoning { .. } => false,
    };
    if !step.parts.iter().all(is_plain) {
        message["parts"] = json!(step.parts);
    }
    message
}

fn markdown(message: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or("").to_owned();
    let mut sections = vec![if message["role"] == "tool" {
        fenced(&text(&message["content"]))
    } else {
        text(&message["content"])
    }];
    for attachment in message["attachments"].as_array().into_iter().flatten() {
        let name = attachment.get("name").unwrap_or(&attachment["command"]);
        sections.push(format!("Attached:\n\n{}", fenced(&text(name))));
        if let Some(content) = attachment.get("content").or(attachment.get("output")) {
            sections.push(fenced(&text(content)));
        }
    }
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        sections.push(format!(
            "[tool call] {}\n\n{}",
            text(&call["function"]["name"]),
            fenced(&text(&call["function"]["arguments"]))
        ));
    }
    sections.retain(|section| !section.is_empty());
    format!("\n### {}\n\n{}\n", text(&message["role"]), sections.join("\n\n"))
}

/// In a fence that nothing inside it can close.
fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_is_longer_than_any_inside_it() {
        assert_eq!(fenced("a `b`\n"), "```\na `b`\n```");
        assert_eq!(fenced("````"), "`````\n````\n`````");
    }
}
