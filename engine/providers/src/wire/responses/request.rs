//! Writes a Responses request.

use praisonai_state::event::Effort;
use praisonai_state::{Message, Opaque, Part, Step, ToolSpec, UserMessage};
use serde_json::{Value, json};

use super::{KEPT_FIELDS, REASONING_ITEM};
use crate::wire::json::text;
use crate::wire::{CallResult, Image, Outgoing};

pub(super) fn encode(outgoing: Outgoing<'_>) -> Value {
    let Outgoing { request, quirks, .. } = outgoing;
    let include =
        if quirks.no_encrypted_reasoning { None } else { Some(["reasoning.encrypted_content"]) };
    let wants_summary = outgoing.effort().is_some_and(|effort| effort != Effort::None)
        && !quirks.no_reasoning_summary;
    let summary = if wants_summary { Some("auto") } else { None };
    let cache_key = if quirks.no_cache_hints { None } else { Some(&request.session_id) };
    let mut body = json!({
        "model": outgoing.model,
        "stream": outgoing.streams(),
        "store": false,
        "include": include,
        "prompt_cache_key": cache_key,
        "max_output_tokens": outgoing.max_tokens(),
        "temperature": outgoing.temperature(),
        "reasoning": {"effort": outgoing.effort(), "summary": summary},
        "instructions": outgoing.system(),
        "tools": outgoing.tools(tool),
    });
    body["input"] = input_items(outgoing).into();
    body
}

fn tool(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn input_items(outgoing: Outgoing<'_>) -> Vec<Value> {
    let mut items = Vec::new();
    for message in &outgoing.request.messages {
        match message {
            Message::User(user) => items.push(user_item(outgoing, user)),
            Message::Assistant(step) => {
                items.extend(step_items(outgoing, step));
                for CallResult { call, content, images, .. } in outgoing.results(step) {
                    let output = if images.is_empty() {
                        content.into()
                    } else {
                        with_images(&content, images)
                    };
                    items.push(json!({
                        "type": "function_call_output",
                        "call_id": outgoing.call_id(step, call),
                        "output": output,
                    }));
                }
            }
        }
    }
    items
}

fn user_item(outgoing: Outgoing<'_>, user: &UserMessage) -> Value {
    let (text, images) = outgoing.said(user);
    json!({"type": "message", "role": "user", "content": with_images(&text, images)})
}

fn with_images(text: &str, images: Vec<Image<'_>>) -> Value {
    let mut content = vec![json!({"type": "input_text", "text": text})];
    for image in images {
        content
            .push(json!({"type": "input_image", "detail": "auto", "image_url": image.data_url()}));
    }
    content.into()
}

/// How much of a step's opaque data goes back to the server.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Replay {
    Everything,
    /// A reasoning item without its encrypted content points into a store that holds nothing. So
    /// the reasoning is left out, and so are the ids of the items that the server expects it
    /// beside.
    WithoutIds,
    /// Another model wrote the step.
    Nothing,
}

impl Replay {
    fn of(outgoing: Outgoing<'_>, step: &Step) -> Self {
        if !outgoing.is_own(step) {
            Self::Nothing
        } else if step.parts.iter().any(lacks_encrypted_content) {
            Self::WithoutIds
        } else {
            Self::Everything
        }
    }

    fn add_kept_fields(self, mut item: Value, opaque: &Opaque) -> Value {
        for field in KEPT_FIELDS {
            let goes_back = match self {
                Self::Everything => true,
                Self::WithoutIds => field != "id",
                Self::Nothing => false,
            };
            if goes_back && let Some(value) = opaque.get(field) {
                item[field] = value.clone();
            }
        }
        item
    }
}

fn lacks_encrypted_content(part: &Part) -> bool {
    let Part::Reasoning { opaque, .. } = part else { return false };
    opaque.get(REASONING_ITEM).is_none_or(|item| text(item, "encrypted_content").is_empty())
}

fn step_items(outgoing: Outgoing<'_>, step: &Step) -> Vec<Value> {
    let replay = Replay::of(outgoing, step);
    let mut items = Vec::new();
    for part in &step.parts {
        match part {
            Part::Reasoning { opaque, .. } => {
                if replay == Replay::Everything
                    && let Some(item) = opaque.get(REASONING_ITEM)
                {
                    items.push(item.clone());
                }
            }
            Part::Text { text, .. } if text.trim().is_empty() => {}
            Part::Text { text, opaque } => {
                let plain = json!({"type": "message", "role": "assistant", "content": text});
                let mut item = replay.add_kept_fields(plain, opaque);
                // Only a message with its id may take the form in which it came.
                if item.get("id").is_some() {
                    item["status"] = "completed".into();
                    item["content"] =
                        json!([{"type": "output_text", "text": text, "annotations": []}]);
                }
                items.push(item);
            }
            Part::Call(call) => {
                let item = json!({
                    "type": "function_call",
                    "call_id": outgoing.call_id(step, call),
                    "name": call.name,
                    "arguments": json!(call.arguments).to_string(),
                });
                items.push(replay.add_kept_fields(item, &call.opaque));
            }
        }
    }
    items
}
