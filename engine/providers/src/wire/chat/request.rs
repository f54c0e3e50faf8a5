//! Writes a Chat Completions request.

use praisonai_state::{Message, Part, Step};
use serde_json::{Value, json};

use super::{DETAILS, EXTRA, FIELD};
use crate::Request;
use crate::wire::Quirks;

pub(in crate::wire) fn encode(request: &Request, quirks: Quirks) -> Value {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for message in &request.messages {
        match message {
            Message::User(user) => messages.push(json!({"role": "user", "content": user.text})),
            Message::Assistant(step) => {
                messages.push(assistant(step, step.model == request.model));
                messages.extend(step.results().map(
                    |(call, _, content)| json!({"role": "tool", "tool_call_id": call.id, "content": content}),
                ));
            }
        }
    }
    let mut body = json!({"model": request.model, "stream": !quirks.no_stream});
    if !quirks.no_stream && !quirks.no_stream_options {
        body["stream_options"] = json!({"include_usage": true});
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
        body["tools"] = tools.collect();
    }
    body["messages"] = messages.into();
    body
}

/// Reasoning and signatures go back only to the model that made them.
fn assistant(step: &Step, own: bool) -> Value {
    let text = step.text();
    let mut message =
        json!({"role": "assistant", "content": (!text.trim().is_empty()).then_some(text)});
    let mut calls = Vec::new();
    for part in &step.parts {
        match part {
            Part::Call(call) => {
                let arguments = Value::from(call.arguments.clone()).to_string();
                let function = json!({"name": call.name, "arguments": arguments});
                let mut written = json!({"id": call.id, "type": "function", "function": function});
                if let Some(extra) = call.opaque.get(EXTRA).filter(|_| own) {
                    written[EXTRA] = extra.clone();
                }
                calls.push(written);
            }
            Part::Reasoning { text, opaque } if own => {
                if let Some(field) = opaque.get(FIELD).and_then(Value::as_str) {
                    message[field] =
                        format!("{}{text}", message[field].as_str().unwrap_or("")).into();
                }
                if let Some(details) = opaque.get(DETAILS) {
                    message[DETAILS] = details.clone();
                }
            }
            _ => {}
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}
