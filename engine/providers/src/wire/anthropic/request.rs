//! Writes an Anthropic Messages request.

use praisonai_state::event::Outcome;
use praisonai_state::{Message, Part, Step};
use serde_json::{Value, json};

use super::{REDACTED, SIGNATURE};
use crate::wire::{Outgoing, push_merged};

/// The API demands a cap. A model that takes less says so, and is then sent that.
const USUAL_CAP: u64 = 32_000;

pub(in crate::wire) fn encode(outgoing: Outgoing<'_>) -> Value {
    let Outgoing { request, model, quirks, .. } = outgoing;
    let (mut messages, marker) = (Vec::new(), json!({"type": "ephemeral"}));
    for message in &request.messages {
        match message {
            Message::User(user) => {
                let image = |(kind, data)| json!({"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}});
                let blocks = outgoing
                    .images(user)
                    .into_iter()
                    .map(image)
                    .chain([json!({"type": "text", "text": user.text})]);
                push_merged(&mut messages, "user", "content", blocks.collect());
            }
            Message::Assistant(step) => {
                push_merged(
                    &mut messages,
                    "assistant",
                    "content",
                    step.parts.iter().filter_map(|part| block(outgoing, step, part)).collect(),
                );
                let results = step.results().map(|(call, outcome, content)| {
                    json!({"type": "tool_result", "tool_use_id": outgoing.id(step, call), "content": content, "is_error": outcome != Outcome::Ok})
                });
                push_merged(&mut messages, "user", "content", results.collect());
            }
        }
    }
    // A marker finds a cached prefix only within 20 blocks, so the end of the last request gets one too.
    for message in messages.iter_mut().rev().filter(|message| message["role"] == "user").take(2) {
        if let Some(block) = message["content"].as_array_mut().and_then(|blocks| blocks.last_mut())
        {
            block["cache_control"] = marker.clone();
        }
    }
    let cap = outgoing.cap().unwrap_or(USUAL_CAP).min(quirks.highest_cap.unwrap_or(u64::MAX));
    let thinking = match outgoing.budget() {
        Some(budget) => {
            Some(json!({"type": "enabled", "budget_tokens": budget.min(cap * 3 / 4).max(1024)}))
        }
        None => outgoing.effort().map(|_| json!({"type": "adaptive", "display": "summarized"})),
    };
    let mut body = json!({
        "model": model,
        "stream": !quirks.no_stream,
        "max_tokens": cap,
        "temperature": outgoing.temperature(),
        "thinking": thinking,
        "output_config": {"effort": outgoing.effort().filter(|_| !quirks.reasoning_by_budget)},
        "system": [{"type": "text", "text": request.system, "cache_control": marker}],
        "tools": outgoing.tools(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})),
    });
    body["messages"] = messages.into();
    body
}

fn block<'a>(outgoing: Outgoing<'a>, step: &Step, part: &'a Part) -> Option<Value> {
    match part {
        Part::Text { text, .. } => {
            (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
        }
        Part::Call(call) => Some(
            json!({"type": "tool_use", "id": outgoing.id(step, call), "name": call.name, "input": call.arguments}),
        ),
        // A signature holds only while everything before it is as it was.
        Part::Reasoning { .. } if !outgoing.wrote(step) || step.rebased => None,
        Part::Reasoning { text, opaque } => match opaque.get(REDACTED) {
            Some(data) => Some(json!({"type": "redacted_thinking", "data": data})),
            None => Some(
                json!({"type": "thinking", "thinking": text, "signature": opaque.get(SIGNATURE)?}),
            ),
        },
    }
}
