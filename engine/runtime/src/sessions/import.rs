//! Makes a new session out of an export, a stored session of the Python original, or a plain list
//! of OpenAI-style messages. Only the conversation is taken, so a file can grant nothing.

use std::collections::HashSet;
use std::path::Path;

use praisonai_state::event::{
    Chunk, Fact, Outcome, RequestSent, RunQueued, SessionStarted, ToolCompleted, ToolResult,
};
use praisonai_state::{
    ApprovalMode, Attachment, Call, CallId, EventKind, Input, MAX_CALLS, Part, Reply, RunId,
    SessionId, Usage, words,
};
use praisonai_workspace::read_at_most;
use serde::Deserialize;
use serde_json::Value;

use super::{Draft, SessionError};
use crate::Effects;

const MAX_MIB: u64 = 64;

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
    name: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
    tool_call_id: Option<String>,
    /// The rest are our own.
    attachments: Option<Vec<Attachment>>,
    typed: Option<String>,
    model: Option<String>,
    parts: Option<Vec<Part>>,
    outcome: Option<Outcome>,
    unfinished: Option<bool>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

impl Effects {
    /// `model` is for a file that names none.
    pub fn import(&self, path: &Path, model: &str) -> Result<SessionId, SessionError> {
        let refuse =
            |why: String| SessionError::Refused(format!("Cannot import {}: {why}", path.display()));
        self.read_session(&read(path).map_err(refuse)?, model).map_err(refuse)?.save(&self.store)
    }

    fn read_session(&self, file: &Value, model: &str) -> Result<Draft, String> {
        let first = |pointers: &[&str]| {
            pointers.iter().find_map(|pointer| {
                file.pointer(pointer)?.as_str().filter(|text| !text.trim().is_empty())
            })
        };
        let model = first(&["/model", "/current_model", "/metadata/model", "/metadata/llm"])
            .unwrap_or(model)
            .to_owned();
        let mut importer = Importer {
            effects: self,
            draft: Draft::new(self, self.unused_session_id()),
            run: None,
            owed: Vec::new(),
            call_ids: HashSet::new(),
            unfinished: false,
        };
        let (workspace, project) = (self.workspace.name(), self.workspace.project());
        importer.draft.add(
            None,
            EventKind::SessionStarted(SessionStarted {
                workspace,
                project,
                model,
                mode: ApprovalMode::default(),
            }),
        );
        let own = if file.get("chat_history").is_some() { "chat_history" } else { "messages" };
        let lists = [
            ("", Some(file).filter(|file| file.is_array())),
            ("archived_messages", file.get("archived_messages")),
            (own, file.get(own)),
        ];
        for (name, list) in lists
            .into_iter()
            .filter_map(|(name, list)| Some((name, list.filter(|list| !list.is_null())?)))
        {
            for (index, message) in
                list.as_array().ok_or_else(|| format!("`{name}` is not a list"))?.iter().enumerate()
            {
                let message = Message::deserialize(message).map_err(|error| error.to_string());
                message
                    .and_then(|message| importer.take(message))
                    .map_err(|why| format!("{name}[{index}]: {why}"))?;
            }
        }
        importer.end_turn();
        let mut draft = importer.draft;
        if draft.state.ui.message_count == 0 {
            return Err(
                "it holds no messages, under `messages`, under `chat_history` or as a list"
                    .to_owned(),
            );
        }
        if let Some(title) = first(&["/title", "/metadata/title"]) {
            draft.add(None, EventKind::SessionRenamed { title: title.to_owned() });
        }
        let usage = file
            .pointer("/metadata/usage")
            .and_then(|usage| Usage::deserialize(usage).ok())
            .unwrap_or_default();
        draft.add(
            None,
            EventKind::SessionImported {
                usage,
                cost: file.pointer("/metadata/cost").and_then(Value::as_f64),
            },
        );
        Ok(draft)
    }
}

fn read(path: &Path) -> Result<Value, String> {
    let bytes = std::fs::File::open(path)
        .and_then(|file| read_at_most(file, MAX_MIB))
        .map_err(|error| error.to_string())?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => Err("it is not UTF-8".to_owned()),
        (text, ..) if text.starts_with('#') => {
            Err("it is Markdown. Export as JSON to import".to_owned())
        }
        (text, ..) => {
            serde_json::from_str(&text).map_err(|error| format!("it is not valid JSON: {error}"))
        }
    }
}

struct Importer<'a> {
    effects: &'a Effects,
    draft: Draft,
    run: Option<RunId>,
    /// The calls that have no result yet, each with the id that the file gave it.
    owed: Vec<(String, Call)>,
    call_ids: HashSet<CallId>,
    /// Whether the turn has so far no last word from the model.
    unfinished: bool,
}

impl Importer<'_> {
    fn add(&mut self, kind: EventKind) {
        self.draft.add(self.run.clone().as_ref(), kind);
    }

    fn take(&mut self, message: Message) -> Result<(), String> {
        let (text, images) = content(&message.content)?;
        match message.role.to_lowercase().as_str() {
            "user" => {
                let attachments = [message.attachments.unwrap_or_default(), images].concat();
                self.begin_turn(Input { attachments, typed: message.typed, ..Input::new(text) });
            }
            "system" | "developer" if text.trim().is_empty() => {}
            "system" | "developer" => {
                let name =
                    message.name.unwrap_or_else(|| format!("imported-{}", self.draft.state.ui.seq));
                self.add(EventKind::FactChanged(Fact { name, text }));
            }
            "assistant" => self.reply(message, text)?,
            "tool" => {
                let id = message.tool_call_id.unwrap_or_default();
                let index = self.owed.iter().position(|(given, _)| id.is_empty() || *given == id);
                let (_, call) = self.owed.remove(index.ok_or_else(|| {
                    format!("it is the result of `{id}`, and no such call is waiting for one")
                })?);
                self.complete(
                    call,
                    ToolResult::new(message.outcome.unwrap_or(Outcome::Ok), text, "imported"),
                );
            }
            other => {
                return Err(words::unknown_name(
                    "role",
                    other,
                    &["user", "assistant", "tool", "system"],
                ));
            }
        }
        Ok(())
    }

    fn begin_turn(&mut self, mut input: Input) {
        self.end_turn();
        if input.text.trim().is_empty() {
            input.text = "(no text)".to_owned();
        }
        (self.run, self.unfinished) = (Some(self.effects.ids.run()), true);
        self.add(EventKind::MessageSubmitted(input));
        self.add(EventKind::RunQueued(RunQueued::default()));
        self.add(EventKind::RunStarted {});
    }

    fn reply(&mut self, message: Message, text: String) -> Result<(), String> {
        // Providers want the user to speak first, and the model not to speak twice in a row.
        if self.run.is_none() || !self.unfinished {
            self.begin_turn(Input::new(""));
        }
        self.forgive();
        let (mut calls, listed) = (Vec::new(), message.tool_calls.unwrap_or_default());
        if listed.len() > MAX_CALLS {
            return Err(format!("it makes more than {MAX_CALLS} calls"));
        }
        for ToolCall { id, function } in listed {
            let arguments = match function.arguments {
                Value::String(json) if json.trim().is_empty() => Ok(None),
                Value::String(json) => serde_json::from_str(&json),
                other => serde_json::from_value(other),
            };
            let arguments: Option<_> = arguments.map_err(|error| {
                format!("the arguments of {} are not a JSON object: {error}", function.name)
            })?;
            calls.push(Call {
                id: CallId::new(id.unwrap_or_default()),
                name: function.name,
                arguments: arguments.unwrap_or_default(),
                ..Call::default()
            });
        }
        // The parts count only while the file's plain fields still agree with them.
        let agree = |reply: &Reply| {
            reply.text() == text
                && reply
                    .calls()
                    .map(|call| (&call.name, &call.arguments))
                    .eq(calls.iter().map(|call| (&call.name, &call.arguments)))
        };
        let exact = message.parts.map(|parts| Reply { parts, ..Reply::default() }).filter(agree);
        let plain = || {
            (!text.is_empty())
                .then(|| Part::text(&text))
                .into_iter()
                .chain(calls.iter().cloned().map(Part::Call))
                .collect()
        };
        let mut reply = Reply {
            parts: exact.map_or_else(plain, |reply| reply.parts),
            cost: Some(0.0),
            ..Reply::default()
        };
        let given: Vec<_> = reply.calls().map(|call| call.id.to_string()).collect();
        reply.name_calls(self.draft.state.ui.seq, |id| self.call_ids.contains(id));
        self.call_ids.extend(reply.calls().map(|call| call.id.clone()));

        let (model, parameters) = (message.model.unwrap_or_default(), Default::default());
        self.add(EventKind::RequestSent(RequestSent {
            model,
            step: 1,
            attempt: 1,
            history: 0..0,
            parameters,
        }));
        if !text.is_empty() {
            self.add(EventKind::OutputChunk(Chunk { content: text, attempt: 1 }));
        }
        if message.unfinished == Some(true) {
            self.end_turn();
            return Ok(());
        }
        self.owed = given.into_iter().zip(reply.calls().cloned()).collect();
        self.unfinished = !self.owed.is_empty() || reply.text().trim().is_empty();
        self.add(EventKind::ReplyReceived(reply));
        Ok(())
    }

    fn complete(&mut self, call: Call, result: ToolResult) {
        self.add(EventKind::ToolCallCompleted(ToolCompleted {
            target: call.subject(),
            call_id: call.id,
            tool: call.name,
            result,
        }));
    }

    /// Gives a result to each call for which the file has none.
    fn forgive(&mut self) {
        for (_, call) in std::mem::take(&mut self.owed) {
            self.complete(call, ToolResult::interrupted());
        }
    }

    fn end_turn(&mut self) {
        self.forgive();
        if let Some(output) = self
            .run
            .as_ref()
            .and_then(|run| self.draft.state.ui.run(run))
            .map(|run| run.output().into())
        {
            self.add(if self.unfinished {
                EventKind::RunCancelled {}
            } else {
                EventKind::RunCompleted { output }
            });
        }
        self.run = None;
    }
}

/// The text and the images of a message's content, which is a string or a list of parts.
fn content(content: &Value) -> Result<(String, Vec<Attachment>), String> {
    let parts = match content {
        Value::Null => return Ok(Default::default()),
        Value::String(text) => return Ok((text.clone(), Vec::new())),
        Value::Array(parts) => parts,
        _ => return Err("`content` is neither text nor a list of parts".to_owned()),
    };
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for part in parts {
        let url = part["image_url"]["url"].as_str();
        match (
            part["text"].as_str().or(url),
            url.and_then(|url| url.strip_prefix("data:")?.split_once(";base64,")),
        ) {
            (_, Some((kind, data))) => images.push(Attachment::Image {
                name: "image".to_owned(),
                media_type: kind.to_owned(),
                data: data.into(),
            }),
            (Some(text), None) => texts.push(text),
            (None, None) => {
                return Err(format!("a content part of type {} cannot be read", part["type"]));
            }
        }
    }
    Ok((texts.join("\n"), images))
}
