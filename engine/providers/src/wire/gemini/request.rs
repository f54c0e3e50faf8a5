//! Writes a Gemini request.

use praisonai_state::event::Effort;
use praisonai_state::{Call, Message, Opaque, Part, Step, ToolSpec, UserMessage};
use serde_json::{Value, json};

use super::{CALL_ID, SIGNATURE};
use crate::markup::FROM_TEXT;
use crate::wire::json::push_merged;
use crate::wire::{CallResult, Image, Outgoing};

/// What Gemini takes in place of a signature on a call that it did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn encode(outgoing: Outgoing<'_>) -> Value {
    let declarations = outgoing.tools(declaration);
    let mut body = json!({
        "generationConfig": {
            "maxOutputTokens": outgoing.max_tokens(),
            "temperature": outgoing.temperature(),
            "thinkingConfig": thinking_config(outgoing),
        },
        "systemInstruction": outgoing.system().map(|text| json!({"parts": [{"text": text}]})),
        "tools": declarations.map(|declarations| json!([{"functionDeclarations": declarations}])),
    });
    body["contents"] = contents(outgoing).into();
    body
}

fn declaration(tool: &ToolSpec) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "parametersJsonSchema": tool.parameters,
    })
}

fn thinking_config(outgoing: Outgoing<'_>) -> Option<Value> {
    let effort = outgoing.effort()?;
    Some(match outgoing.reasoning_budget() {
        _ if effort == Effort::None => json!({"thinkingBudget": 0}),
        Some(budget) => json!({"includeThoughts": true, "thinkingBudget": budget}),
        None => json!({"includeThoughts": true, "thinkingLevel": effort}),
    })
}

fn contents(outgoing: Outgoing<'_>) -> Vec<Value> {
    let mut contents = Vec::new();
    for message in &outgoing.request.messages {
        match message {
            Message::User(user) => {
                push_merged(&mut contents, "user", "parts", user_parts(outgoing, user));
            }
            Message::Assistant(step) => {
                push_merged(&mut contents, "model", "parts", model_parts(outgoing, step));
                push_merged(&mut contents, "user", "parts", result_parts(outgoing, step));
            }
        }
    }
    contents
}

fn image_part(Image { media_type, base64 }: Image<'_>) -> Value {
    json!({"inlineData": {"mimeType": media_type, "data": base64}})
}

fn user_parts(outgoing: Outgoing<'_>, user: &UserMessage) -> Vec<Value> {
    let (text, images) = outgoing.said(user);
    let mut parts: Vec<_> = images.into_iter().map(image_part).collect();
    parts.push(json!({"text": text}));
    parts
}

fn model_parts(outgoing: Outgoing<'_>, step: &Step) -> Vec<Value> {
    let is_own = outgoing.is_own(step);
    let mut parts = Vec::new();
    let mut is_first_call = true;
    for part in &step.parts {
        let mut signature = if is_own { opaque_of(part).get(SIGNATURE).cloned() } else { None };
        let mut encoded = match part {
            Part::Text { text, .. } if signature.is_some() || !text.trim().is_empty() => {
                json!({"text": text})
            }
            Part::Reasoning { text, .. } if signature.is_some() => {
                json!({"text": text, "thought": true})
            }
            Part::Text { .. } | Part::Reasoning { .. } => continue,
            Part::Call(call) => {
                // Gemini checks the signature of a step's first call only.
                if is_first_call
                    && signature.is_none()
                    && (!is_own || call.opaque.contains_key(FROM_TEXT))
                {
                    signature = Some(UNSIGNED.into());
                }
                is_first_call = false;
                let function = json!({"name": call.name, "args": call.arguments});
                json!({"functionCall": with_call_id(function, call, is_own)})
            }
        };
        if let Some(signature) = signature {
            encoded[SIGNATURE] = signature;
        }
        parts.push(encoded);
    }
    parts
}

fn result_parts(outgoing: Outgoing<'_>, step: &Step) -> Vec<Value> {
    let mut parts = Vec::new();
    let mut pictures = Vec::new();
    for CallResult { call, has_failed, content, images } in outgoing.results(step) {
        pictures.extend(images.into_iter().map(image_part));
        let field = if has_failed { "error" } else { "output" };
        let result = json!({"name": call.name, "response": {field: content}});
        parts.push(json!({"functionResponse": with_call_id(result, call, outgoing.is_own(step))}));
    }
    parts.append(&mut pictures);
    parts
}

/// A call or its result carries an id only if this model gave the call one.
fn with_call_id(mut encoded: Value, call: &Call, is_own: bool) -> Value {
    if is_own && let Some(id) = call.opaque.get(CALL_ID) {
        encoded["id"] = id.clone();
    }
    encoded
}

fn opaque_of(part: &Part) -> &Opaque {
    match part {
        Part::Text { opaque, .. } | Part::Reasoning { opaque, .. } => opaque,
        Part::Call(call) => &call.opaque,
    }
}
