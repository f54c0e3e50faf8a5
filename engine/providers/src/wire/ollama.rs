//! Ollama's own API. Unlike its OpenAI-style one, it lets a request set the window, and refuse to
//! have the prompt cut.

use praisonai_state::event::Effort;
use praisonai_state::{Finish, Message, Part, Step};
use serde_json::{Value, json};

use crate::ProviderError;
use crate::assembly::{PartKind, ReplyBuilder};
use crate::frames::Framing;
use crate::quirks::Quirks;
use crate::wire::json::{check_error, list, number, parse, text};
use crate::wire::{Api, CallResult, Decoder, Outgoing, RESULT_IMAGES, WireFormat};

impl Api {
    /// Ollama's own API.
    pub const OLLAMA: Self = Self::new(&Ollama);
}

struct Ollama;

impl WireFormat for Ollama {
    fn name(&self) -> &'static str {
        "ollama"
    }

    fn path(&self, _outgoing: Outgoing<'_>) -> String {
        "/api/chat".to_owned()
    }

    fn encode(&self, outgoing: Outgoing<'_>) -> Value {
        let mut body = json!({
            "model": outgoing.model,
            "stream": outgoing.streams(),
            "truncate": false,
            "shift": false,
            "think": think(outgoing),
            "options": {
                "num_ctx": outgoing.window,
                "num_predict": outgoing.max_tokens(),
                "temperature": outgoing.temperature(),
            },
            "tools": outgoing.tools(|tool| json!({"type": "function", "function": tool})),
        });
        // Inside `json!`, the whole history would be copied once more.
        body["messages"] = messages(outgoing).into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(OllamaDecoder)
    }

    fn framing(&self) -> Framing {
        Framing::JsonLines
    }

    fn models_path(&self) -> &'static str {
        "/api/tags"
    }

    fn base_url_has_version(&self) -> bool {
        false
    }

    fn quirks(&self) -> Quirks {
        Quirks {
            efforts: vec![Effort::None, Effort::Low, Effort::Medium, Effort::High],
            ..Quirks::default()
        }
    }
}

/// Only some models take a level. The others are told whether to think.
fn think(outgoing: Outgoing<'_>) -> Option<Value> {
    Some(match outgoing.effort()? {
        Effort::None => false.into(),
        _ if outgoing.quirks.reasoning_by_budget => true.into(),
        level => json!(level),
    })
}

fn messages(outgoing: Outgoing<'_>) -> Vec<Value> {
    let mut messages = Vec::from_iter(
        outgoing.system().map(|system| json!({"role": "system", "content": system})),
    );
    for message in &outgoing.request.messages {
        match message {
            Message::User(user) => {
                let (text, images) = outgoing.said(user);
                let images: Vec<_> = images.iter().map(|image| image.base64).collect();
                messages.push(json!({"role": "user", "content": text, "images": images}));
            }
            Message::Assistant(step) => {
                messages.push(assistant_message(outgoing, step));
                let mut pictures = Vec::new();
                for CallResult { call, content, images, .. } in outgoing.results(step) {
                    messages
                        .push(json!({"role": "tool", "tool_name": call.name, "content": content}));
                    pictures.extend(images.iter().map(|image| image.base64));
                }
                if !pictures.is_empty() {
                    messages.push(
                        json!({"role": "user", "content": RESULT_IMAGES, "images": pictures}),
                    );
                }
            }
        }
    }
    messages
}

fn assistant_message(outgoing: Outgoing<'_>, step: &Step) -> Value {
    let mut thinking = String::new();
    let mut calls = Vec::new();
    for part in &step.parts {
        match part {
            Part::Reasoning { text, .. } if outgoing.is_own(step) => thinking.push_str(text),
            Part::Call(call) => {
                calls.push(json!({"function": {"name": call.name, "arguments": call.arguments}}));
            }
            _ => {}
        }
    }
    json!({"role": "assistant", "content": step.text(), "thinking": thinking, "tool_calls": calls})
}

struct OllamaDecoder;

impl Decoder for OllamaDecoder {
    fn read_frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), ProviderError> {
        let frame: Value = parse(json)?;
        check_error(&frame)?;
        let message = &frame["message"];
        reply.write(PartKind::Reasoning, text(message, "thinking"));
        reply.write(PartKind::Text, text(message, "content"));
        for call in list(message, "tool_calls") {
            let function = &call["function"];
            reply.add_call(text(call, "id"), text(function, "name"), &function["arguments"]);
        }
        if frame["done"] == true {
            reply.usage.input = number(&frame, "prompt_eval_count");
            reply.usage.output = number(&frame, "eval_count");
            reply.finish = match text(&frame, "done_reason") {
                "length" => Some(Finish::Length),
                _ => Some(Finish::Complete),
            };
            reply.ended = true;
        }
        Ok(())
    }
}
