//! Writes a Chat Completions request.

use praisonai_state::{Message, Part, Step, UserMessage};
use serde_json::{Value, json};

use super::{DETAILS, EXTRA, FIELD};
use crate::wire::Outgoing;

pub(in crate::wire) fn encode(outgoing: Outgoing<'_>) -> Value {
    let Outgoing { request, model, quirks, .. } = outgoing;
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for message in &request.messages {
        match message {
            Message::User(message) => messages.push(user(outgoing, message)),
            Message::Assistant(step) => {
                messages.push(assistant(outgoing, step));
                let result = |(call, _, content)| json!({"role": "tool", "tool_call_id": outgoing.id(step, call), "content": content});
                messages.extend(step.results().map(result));
            }
        }
    }
    let cap = if quirks.renamed_cap { "max_completion_tokens" } else { "max_tokens" };
    let mut body = json!({
        "model": model,
        "stream": !quirks.no_stream,
        "stream_options": {"include_usage": (!quirks.no_stream && !quirks.no_stream_options).then_some(true)},
        cap: outgoing.cap(),
        "temperature": outgoing.temperature(),
        "reasoning_effort": outgoing.effort(),
        // Claude caches only when asked, also behind a gateway.
        "cache_control": model.starts_with("anthropic/").then(|| json!({"type": "ephemeral"})),
        "tools": outgoing.tools(|tool| json!({"type": "function", "function": tool})),
    });
    body["messages"] = messages.into();
    body
}

fn user<'a>(outgoing: Outgoing<'a>, message: &'a UserMessage) -> Value {
    let images = outgoing.images(message);
    if images.is_empty() {
        return json!({"role": "user", "content": message.text});
    }
    let images = images.iter().map(|(kind, data)| json!({"type": "image_url", "image_url": {"url": format!("data:{kind};base64,{data}")}}));
    json!({"role": "user", "content": ([json!({"type": "text", "text": message.text})].into_iter().chain(images).collect::<Value>())})
}

fn assistant<'a>(outgoing: Outgoing<'a>, step: &'a Step) -> Value {
    let (text, own) = (step.text(), outgoing.wrote(step));
    let mut message =
        json!({"role": "assistant", "content": (!text.trim().is_empty()).then_some(text)});
    let mut calls = Vec::new();
    for part in &step.parts {
        match part {
            Part::Call(call) => {
                let function =
                    json!({"name": call.name, "arguments": json!(call.arguments).to_string()});
                let mut written = json!({"id": outgoing.id(step, call), "type": "function", "function": function});
                if let Some(extra) = call.opaque.get(EXTRA).filter(|_| own) {
                    written[EXTRA] = extra.clone();
                }
                calls.push(written);
            }
            Part::Reasoning { text, opaque } if own && !outgoing.quirks.no_reasoning_replay => {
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
        // DeepSeek wants the field on every step with calls, even one that another model wrote.
        if outgoing.request.model.starts_with("deepseek")
            && !outgoing.quirks.no_reasoning_replay
            && message.get("reasoning_content").is_none()
        {
            message["reasoning_content"] = "".into();
        }
    }
    message
}
