//! Writes a Chat Completions request.

use praisonai_state::{Call, Message, Opaque, Part, Step};
use serde_json::{Value, json};

use super::{EXTRA_CONTENT, IN_CONTENT, REASONING_DETAILS, REASONING_FIELD};
use crate::wire::{CallResult, Image, Outgoing, RESULT_IMAGES};

/// What the model is made to say where the user may not follow a tool's result.
const AFTER_RESULTS: &str = "I have the results.";

pub(super) fn encode(outgoing: Outgoing<'_>) -> Value {
    let quirks = outgoing.quirks;
    let max_tokens_field = if quirks.renamed_cap { "max_completion_tokens" } else { "max_tokens" };
    let mut stream_options = Value::Null;
    if outgoing.streams() && !quirks.no_stream_options {
        stream_options = json!({"include_usage": true});
    }
    // Claude caches only when asked, also behind a gateway.
    let mut cache_control = Value::Null;
    if outgoing.model.starts_with("anthropic/") && !quirks.no_cache_hints {
        cache_control = json!({"type": "ephemeral"});
    }
    let mut body = json!({
        "model": outgoing.model,
        "stream": outgoing.streams(),
        "stream_options": stream_options,
        max_tokens_field: outgoing.max_tokens(),
        "temperature": outgoing.temperature(),
        "reasoning_effort": outgoing.effort(),
        "cache_control": cache_control,
        "tools": outgoing.tools(|tool| json!({"type": "function", "function": tool})),
    });
    body["messages"] = messages(outgoing).into();
    body
}

fn messages(outgoing: Outgoing<'_>) -> Vec<Value> {
    let mut messages = Vec::from_iter(
        outgoing.system().map(|system| json!({"role": "system", "content": system})),
    );
    let push_user = |messages: &mut Vec<Value>, text: &str, images| {
        if outgoing.quirks.no_user_after_tool
            && messages.last().is_some_and(|last| last["role"] == "tool")
        {
            messages.push(json!({"role": "assistant", "content": AFTER_RESULTS}));
        }
        messages.push(user_message(text, images));
    };
    let mut history = outgoing.request.messages.iter().peekable();
    // A result holds only text, so its pictures go into the user's message after it.
    let mut owed_images = Vec::new();
    while let Some(message) = history.next() {
        match message {
            Message::User(user) => {
                let (text, images) = outgoing.said(user);
                owed_images.extend(images);
                push_user(&mut messages, &text, std::mem::take(&mut owed_images));
            }
            Message::Assistant(step) => {
                messages.push(assistant_message(outgoing, step));
                for CallResult { call, content, images, .. } in outgoing.results(step) {
                    let id = outgoing.call_id(step, call);
                    messages.push(json!({"role": "tool", "tool_call_id": id, "content": content}));
                    owed_images.extend(images);
                }
                if !owed_images.is_empty() && !matches!(history.peek(), Some(Message::User(_))) {
                    push_user(&mut messages, RESULT_IMAGES, std::mem::take(&mut owed_images));
                }
            }
        }
    }
    messages
}

fn user_message(text: &str, images: Vec<Image<'_>>) -> Value {
    if images.is_empty() {
        return json!({"role": "user", "content": text});
    }
    let mut content = vec![json!({"type": "text", "text": text})];
    for image in images {
        content.push(json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
    }
    json!({"role": "user", "content": content})
}

fn assistant_message(outgoing: Outgoing<'_>, step: &Step) -> Value {
    let text = step.text();
    let content = if text.trim().is_empty() { None } else { Some(text) };
    let mut message = json!({"role": "assistant", "content": content});
    let takes_reasoning = !outgoing.quirks.no_reasoning_replay;
    let mut calls = Vec::new();
    for part in &step.parts {
        match part {
            Part::Call(call) => calls.push(tool_call(outgoing, step, call)),
            Part::Reasoning { text, opaque } if takes_reasoning && outgoing.is_own(step) => {
                add_reasoning(&mut message, text, opaque);
            }
            _ => {}
        }
    }
    if calls.is_empty() {
        return message;
    }
    message["tool_calls"] = calls.into();
    // DeepSeek wants the field on every step with calls, even one that another model wrote.
    let is_deepseek = outgoing.request.model.starts_with("deepseek");
    let needs_field = outgoing.quirks.needs_reasoning_field || (is_deepseek && takes_reasoning);
    if needs_field && message.get("reasoning_content").is_none() {
        message["reasoning_content"] = "".into();
    }
    message
}

fn tool_call(outgoing: Outgoing<'_>, step: &Step, call: &Call) -> Value {
    let mut encoded = json!({
        "id": outgoing.call_id(step, call),
        "type": "function",
        "function": {"name": call.name, "arguments": json!(call.arguments).to_string()},
    });
    if outgoing.is_own(step)
        && let Some(extra) = call.opaque.get(EXTRA_CONTENT)
    {
        encoded[EXTRA_CONTENT] = extra.clone();
    }
    encoded
}

/// Reasoning goes back in the fields that it came in.
fn add_reasoning(message: &mut Value, text: &str, opaque: &Opaque) {
    if let Some(Value::String(field)) = opaque.get(REASONING_FIELD) {
        let earlier = message[field].as_str().unwrap_or("");
        message[field] = format!("{earlier}{text}").into();
    }
    if opaque.contains_key(IN_CONTENT) {
        let mut content = match message["content"].take() {
            Value::Array(items) => items,
            Value::String(text) => vec![json!({"type": "text", "text": text})],
            _ => Vec::new(),
        };
        let place = content.partition_point(|item| item["type"] == "thinking");
        content.insert(
            place,
            json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]}),
        );
        message["content"] = content.into();
    }
    if let Some(details) = opaque.get(REASONING_DETAILS) {
        message[REASONING_DETAILS] = details.clone();
    }
}
