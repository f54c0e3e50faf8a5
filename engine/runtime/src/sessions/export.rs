//! A session as Markdown, or as JSON that `import` reads back without loss.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use praisonai_log::{Log, LogError};
use praisonai_state::{Entry, EventKind, Part, State, Step, UIStateModel};
use serde_json::{Value, json};

use super::iso;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Json,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
            Self::Json
        } else {
            Self::Markdown
        }
    }
}

pub struct Export {
    pub ui: UIStateModel,
    /// The whole conversation, with nothing compacted, as OpenAI-style messages.
    pub messages: Vec<Value>,
}

impl Export {
    pub fn of(log: &Log) -> Result<Self, LogError> {
        let mut state = State::default();
        for event in log.events(0) {
            let event = event?;
            if !matches!(event.kind, EventKind::Compacted(_)) {
                state.apply(&event);
            }
        }
        Ok(Self {
            messages: state.main.entries().iter().flat_map(messages).collect(),
            ui: state.ui,
        })
    }

    pub fn render(&self, format: Format) -> String {
        let ui = &self.ui;
        let (created, updated) = (iso(ui.created_at), iso(ui.active_at));
        if format == Format::Json {
            let metadata = json!({"title": ui.title, "usage": ui.spend.usage, "cost": ui.spend.known_cost(), "parent_id": ui.parent_id});
            let export = json!({
                "session_id": ui.session_id, "agent_name": "Assistant", "model": ui.model, "chat_history": self.messages,
                "metadata": metadata, "message_count": self.messages.len(), "created_at": created, "updated_at": updated,
            });
            return format!("{export:#}\n");
        }
        let facts = [
            ("Session ID", ui.session_id.to_string()),
            ("Agent", "Assistant".into()),
            ("Model", ui.model.clone()),
            ("Created", created),
            ("Updated", updated),
            ("Messages", self.messages.len().to_string()),
        ];
        let facts: String =
            facts.iter().map(|(name, value)| format!("- **{name}**: {value}\n")).collect();
        format!(
            "# Session: {}\n\n{facts}\n## Conversation\n{}",
            ui.title,
            self.messages.iter().map(markdown).collect::<String>()
        )
    }

    /// Writes to a new file that only the owner can read, or with `force` over an old one.
    pub fn write(text: &str, path: &Path, force: bool) -> Result<(), String> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .create_new(!force)
            .mode(0o600)
            .open(path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| {
            match error.kind() {
                ErrorKind::AlreadyExists => format!(
                    "{} exists. Name another file, or add --force to replace it.",
                    path.display()
                ),
                _ => format!("Cannot write {}: {error}", path.display()),
            }
        })
    }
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
            let results = step.results().map(|(call, outcome, content)| json!({"role": "tool", "tool_call_id": call.id, "content": content, "outcome": outcome}));
            [assistant(step)].into_iter().chain(results).collect()
        }
    }
}

fn assistant(step: &Step) -> Value {
    let mut message = json!({"role": "assistant", "content": step.text(), "model": step.model});
    let calls = step.calls().map(|(call, _)| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json!(call.arguments).to_string()}}));
    let calls: Vec<_> = calls.collect();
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
        let content = attachment
            .get("content")
            .or(attachment.get("output"))
            .map(|content| fenced(&text(content)));
        sections.push(format!(
            "Attached:\n\n{}",
            fenced(&text(attachment.get("name").unwrap_or(&attachment["command"])))
        ));
        sections.extend(content);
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
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}
