//! Writes an Anthropic Messages request.

use praisonai_state::event::Effort;
use praisonai_state::{Message, Opaque, Part, Step, ToolSpec, UserMessage};
use serde_json::{Value, json};

use super::{REDACTED, SIGNATURE};
use crate::wire::json::{push_merged, text};
use crate::wire::{CallResult, Image, Outgoing};

/// The API demands a limit. This is for a model whose own is not known, and one that takes less says so.
pub(super) const DEFAULT_MAX_TOKENS: u64 = 32_000;
/// The API refuses a smaller budget for reasoning.
const SMALLEST_BUDGET: u64 = 1024;

pub(super) fn encode(outgoing: Outgoing<'_>) -> Value {
    let quirks = outgoing.quirks;
    let usual = DEFAULT_MAX_TOKENS.min(quirks.highest_cap.unwrap_or(u64::MAX));
    let max_tokens = outgoing.max_tokens().unwrap_or(usual);
    let effort =
        outgoing.effort().filter(|effort| !quirks.reasoning_by_budget && *effort != Effort::None);
    let mut messages = messages(outgoing);
    let mut system = outgoing.system().map(|text| json!([{"type": "text", "text": text}]));
    if !quirks.no_cache_hints {
        mark_for_caching(&mut messages);
        if let Some(system) = &mut system {
            system[0]["cache_control"] = cache_marker();
        }
    }
    let mut body = json!({
        "model": outgoing.model,
        "stream": outgoing.streams(),
        "max_tokens": max_tokens,
        "temperature": outgoing.temperature(),
        "thinking": thinking(outgoing, max_tokens, &messages),
        "output_config": {"effort": effort},
        "system": system,
        "tools": outgoing.tools_with_names(takes_name, |spec| tool(spec, outgoing)),
    });
    body["messages"] = messages.into();
    body
}

fn takes_name(argument: &str) -> bool {
    (1..=64).contains(&argument.len())
        && argument.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn tool(tool: &ToolSpec, outgoing: Outgoing<'_>) -> Value {
    let mut encoded = json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
    // Otherwise a long file is held back until it is whole, and the stream is silent for minutes.
    if outgoing.quirks.streams_arguments && outgoing.streams() {
        encoded["eager_input_streaming"] = true.into();
    }
    encoded
}

fn thinking(outgoing: Outgoing<'_>, max_tokens: u64, messages: &[Value]) -> Option<Value> {
    let quirks = outgoing.quirks;
    if outgoing.effort() == Some(Effort::None) {
        return Some(json!({"type": "disabled"}));
    }
    if let Some(budget) = outgoing.reasoning_budget() {
        // Reasoning counts towards the limit, so a quarter of that is kept for the answer.
        let budget = budget.min(max_tokens.saturating_mul(3) / 4);
        if budget < SMALLEST_BUDGET || began_without_thinking(messages) {
            return None;
        }
        return Some(json!({"type": "enabled", "budget_tokens": budget}));
    }
    let thinks_unasked = quirks.thinks && !quirks.no_reasoning && !quirks.reasoning_by_budget;
    if outgoing.effort().is_some() || thinks_unasked {
        return Some(json!({"type": "adaptive", "display": "summarized"}));
    }
    None
}

/// Whether the turn's first reply has no thinking. A model with a budget cannot start in mid-turn.
fn began_without_thinking(messages: &[Value]) -> bool {
    let kind = |message: &Value| text(&message["content"][0], "type").to_owned();
    let start = messages
        .iter()
        .rposition(|message| message["role"] == "user" && kind(message) != "tool_result");
    start
        .and_then(|start| messages.get(start + 1))
        .is_some_and(|first| !kind(first).ends_with("thinking"))
}

fn cache_marker() -> Value {
    json!({"type": "ephemeral"})
}

/// Marks the end of this request. A marker finds a cached prefix only within 20 blocks, so the
/// place where the previous request ended gets one too.
fn mark_for_caching(messages: &mut [Value]) {
    let latest_first = messages.iter_mut().rev();
    for message in latest_first.filter(|message| message["role"] == "user").take(2) {
        if let Some(blocks) = message["content"].as_array_mut()
            && let Some(last) = blocks.last_mut()
        {
            last["cache_control"] = cache_marker();
        }
    }
}

fn messages(outgoing: Outgoing<'_>) -> Vec<Value> {
    let mut messages = Vec::new();
    for message in &outgoing.request.messages {
        match message {
            Message::User(user) => {
                push_merged(&mut messages, "user", "content", user_blocks(outgoing, user));
            }
            Message::Assistant(step) => {
                let blocks = step.parts.iter().filter_map(|part| block(outgoing, step, part));
                push_merged(&mut messages, "assistant", "content", blocks.collect());
                push_merged(&mut messages, "user", "content", result_blocks(outgoing, step));
            }
        }
    }
    messages
}

fn image_block(Image { media_type, base64 }: Image<'_>) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": base64}})
}

fn user_blocks(outgoing: Outgoing<'_>, user: &UserMessage) -> Vec<Value> {
    let (text, images) = outgoing.said(user);
    let mut blocks: Vec<_> = images.into_iter().map(image_block).collect();
    blocks.push(json!({"type": "text", "text": text}));
    blocks
}

fn result_blocks(outgoing: Outgoing<'_>, step: &Step) -> Vec<Value> {
    let mut blocks = Vec::new();
    for CallResult { call, has_failed, content, images } in outgoing.results(step) {
        let mut content = Value::from(content);
        if !images.is_empty() {
            let text = json!({"type": "text", "text": content});
            content = [text].into_iter().chain(images.into_iter().map(image_block)).collect();
        }
        blocks.push(json!({
            "type": "tool_result",
            "tool_use_id": outgoing.call_id(step, call),
            "content": content,
            "is_error": has_failed,
        }));
    }
    blocks
}

/// The block for one part of a step, or `None` if the API would refuse it.
fn block(outgoing: Outgoing<'_>, step: &Step, part: &Part) -> Option<Value> {
    match part {
        Part::Text { text, .. } if text.trim().is_empty() => None,
        Part::Text { text, .. } => Some(json!({"type": "text", "text": text})),
        Part::Call(call) => Some(json!({
            "type": "tool_use",
            "id": outgoing.call_id(step, call),
            "name": call.name,
            "input": call.arguments,
        })),
        // A signature holds only while everything before it is as it was.
        Part::Reasoning { .. } if !outgoing.is_own(step) || step.rebased => None,
        Part::Reasoning { text, opaque } => thinking_block(text, opaque),
    }
}

fn thinking_block(text: &str, opaque: &Opaque) -> Option<Value> {
    if let Some(data) = opaque.get(REDACTED) {
        return Some(json!({"type": "redacted_thinking", "data": data}));
    }
    let signature = opaque.get(SIGNATURE)?;
    Some(json!({"type": "thinking", "thinking": text, "signature": signature}))
}
