//! Reads the session files of Claude Code and Codex. They are never written to.
//!
//! Both formats are JSON lines that are private to their makers and change often, so a row that is
//! unknown or torn is skipped.

mod claude;
mod codex;
mod listing;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use praisonai_state::SessionId;
use serde_json::{Value, json};

pub use self::listing::OtherAgents;

/// These files also hold every request and every version of a file that was read.
const MAX_MIB: u64 = 512;

/// What matters of a row, in the same terms for both agents.
enum Item {
    /// What the user sent, as OpenAI-style parts.
    Prompt(Vec<Value>),
    Text(String),
    Call {
        id: String,
        name: String,
        arguments: Value,
    },
    /// The reply so far is complete.
    EndOfStep,
    Mark(Mark),
}

/// A place in a conversation that concerns its compaction.
pub(super) enum Mark {
    /// The next summary leaves out the turn that is open here, and those after it.
    KeptFromHere,
    /// The model went on with this in place of what came before.
    Summary(String),
}

/// One part of a conversation that is ready to be imported.
pub(super) enum Piece {
    /// An OpenAI-style message.
    Message(Value),
    Mark(Mark),
}

/// What a file holds.
#[derive(Default)]
pub(super) struct Transcript {
    pub(super) title: Option<String>,
    items: Vec<Item>,
    /// The message that answers each call, by the call's id.
    results: HashMap<String, Value>,
}

impl Transcript {
    /// `None` if the file is of neither agent.
    pub(super) fn read(path: &Path) -> io::Result<Option<Self>> {
        let mut rows = rows(path, MAX_MIB)?.peekable();
        let Some(first) = rows.peek().filter(|row| is_row(row)) else { return Ok(None) };
        if path.metadata()?.len() > MAX_MIB << 20 {
            return Err(io::Error::other(format!("it is over the limit of {MAX_MIB} MiB")));
        }
        Ok(Some(if first.get("payload").is_some() {
            codex::read(rows)
        } else {
            claude::read(rows)
        }))
    }

    fn add_result(&mut self, id: &Value, content: &Value, has_failed: bool) {
        let outcome = if has_failed { "error" } else { "ok" };
        let message = json!({"role": "tool", "tool_call_id": id, "content": text_of(content), "outcome": outcome});
        self.results.insert(id.as_str().unwrap_or_default().to_owned(), message);
    }

    /// Each reply is one message, with the results of its calls right after it.
    pub(super) fn into_pieces(mut self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut texts = Vec::new();
        let mut calls = Vec::new();
        let mut results = Vec::new();
        for item in self.items.into_iter().chain([Item::EndOfStep]) {
            let next = match item {
                Item::Text(text) => {
                    texts.push(text);
                    continue;
                }
                Item::Call { id, name, arguments } => {
                    results.extend(self.results.remove(&id).map(Piece::Message));
                    calls.push(
                        json!({"id": id, "function": {"name": name, "arguments": arguments}}),
                    );
                    continue;
                }
                Item::Prompt(parts) => {
                    Some(Piece::Message(json!({"role": "user", "content": parts})))
                }
                Item::Mark(mark) => Some(Piece::Mark(mark)),
                Item::EndOfStep => None,
            };
            if !texts.is_empty() || !calls.is_empty() {
                let reply = json!({"role": "assistant", "content": texts.join("\n\n"), "tool_calls": calls});
                pieces.push(Piece::Message(reply));
                pieces.append(&mut results);
                texts.clear();
                calls.clear();
            }
            pieces.extend(next);
        }
        pieces
    }
}

/// The id that a file's session has here. It changes when the other agent goes on with the conversation.
pub(super) fn session_id(path: &Path) -> io::Result<SessionId> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let hash = blake3::hash(format!("{name} {}", path.metadata()?.len()).as_bytes());
    Ok(SessionId::new(&hash.to_hex()[..8]))
}

fn is_row(row: &Value) -> bool {
    row["type"].is_string()
        && ["messages", "chat_history", "role"].iter().all(|key| row.get(key).is_none())
}

/// The rows in the first `mib` of a file. One that is no JSON is `null`.
fn rows(path: &Path, mib: u64) -> io::Result<impl Iterator<Item = Value> + use<>> {
    let file = File::open(path)?;
    let content: Box<dyn Read> = match path.extension() {
        Some(extension) if extension == "zst" => Box::new(zstd::Decoder::new(file)?),
        _ => Box::new(file),
    };
    let lines = BufReader::new(content.take(mib << 20)).split(b'\n').map_while(Result::ok);
    Ok(lines
        .map(|line| serde_json::from_str(&encoding_rs::UTF_8.decode(&line).0).unwrap_or_default()))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A content that is a text, or else the texts among its parts.
fn text_of(content: &Value) -> String {
    if content.is_string() {
        return string(content);
    }
    list(content).iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
}
