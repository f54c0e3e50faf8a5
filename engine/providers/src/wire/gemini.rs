//! Gemini's `generateContent`.

use praisonai_state::event::Outcome;
use praisonai_state::{Call, Finish, Message, Part, Step, ToolSpec, Usage};
use serde_json::{Value, json};

use super::{Decoder, Outgoing, check, count, list, push_merged, text};
use crate::assembly::{Assembly, Kind};
use crate::decode::parse;
use crate::{ErrorKind, ProviderError};

const SIGNATURE: &str = "thoughtSignature";
/// What Gemini takes in place of a signature on a call that it did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn encode(outgoing: Outgoing<'_>) -> Value {
    let mut contents = Vec::new();
    for message in &outgoing.request.messages {
        match message {
            Message::User(user) => {
                let images = outgoing
                    .images(user)
                    .into_iter()
                    .map(|(kind, data)| json!({"inlineData": {"mimeType": kind, "data": data}}));
                push_merged(
                    &mut contents,
                    "user",
                    "parts",
                    images.chain([json!({"text": user.text})]).collect(),
                );
            }
            Message::Assistant(step) => {
                push_merged(&mut contents, "model", "parts", parts(outgoing, step));
                let results = step.results().map(|(call, outcome, content)| {
                    let field = if outcome == Outcome::Ok { "output" } else { "error" };
                    json!({"functionResponse": named(outgoing, step, call, "response", json!({field: content}))})
                });
                push_merged(&mut contents, "user", "parts", results.collect());
            }
        }
    }
    let declare = |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters});
    let thinking = json!({
        "includeThoughts": outgoing.effort().map(|_| true),
        "thinkingLevel": outgoing.effort().filter(|_| outgoing.budget().is_none()),
        "thinkingBudget": outgoing.budget(),
    });
    let mut body = json!({
        "generationConfig": {"maxOutputTokens": outgoing.cap(), "temperature": outgoing.temperature(), "thinkingConfig": thinking},
        "systemInstruction": {"parts": [{"text": outgoing.request.system}]},
        "tools": outgoing.tools(declare).map(|declarations| json!([{"functionDeclarations": declarations}])),
    });
    body["contents"] = contents.into();
    body
}

/// A call or its result. It carries an id only if Gemini gave the call one.
fn named(outgoing: Outgoing<'_>, step: &Step, call: &Call, field: &str, value: Value) -> Value {
    let mut named = json!({"name": call.name, field: value});
    if let Some(id) = call.opaque.get("id").filter(|_| outgoing.wrote(step)) {
        named["id"] = id.clone();
    }
    named
}

fn parts(outgoing: Outgoing<'_>, step: &Step) -> Vec<Value> {
    let (mut parts, mut first_call) = (Vec::new(), true);
    for part in &step.parts {
        let (Part::Text { opaque, .. }
        | Part::Reasoning { opaque, .. }
        | Part::Call(Call { opaque, .. })) = part;
        let mut signature = opaque.get(SIGNATURE).filter(|_| outgoing.wrote(step)).cloned();
        let mut written = match part {
            Part::Text { text, .. } if signature.is_some() || !text.trim().is_empty() => {
                json!({"text": text})
            }
            Part::Reasoning { text, .. } if signature.is_some() => {
                json!({"text": text, "thought": true})
            }
            Part::Call(call) => {
                if std::mem::take(&mut first_call) && !outgoing.wrote(step) {
                    signature = Some(UNSIGNED.into());
                }
                json!({"functionCall": named(outgoing, step, call, "args", json!(call.arguments))})
            }
            _ => continue,
        };
        if let Some(signature) = signature {
            written[SIGNATURE] = signature;
        }
        parts.push(written);
    }
    parts
}

pub(super) struct GeminiDecoder;

impl Decoder for GeminiDecoder {
    /// Without server-sent events, the frames come as one list.
    fn frame(&mut self, json: &str, reply: &mut Assembly) -> Result<(), ProviderError> {
        match parse(json)? {
            Value::Array(frames) => frames.iter().try_for_each(|frame| read(frame, reply)),
            frame => read(&frame, reply),
        }
    }
}

fn read(frame: &Value, reply: &mut Assembly) -> Result<(), ProviderError> {
    check(frame)?;
    if let Some(usage) = frame.get("usageMetadata") {
        let reasoning = count(usage, "/thoughtsTokenCount");
        let output = count(usage, "/candidatesTokenCount").saturating_add(reasoning);
        let input = count(usage, "/promptTokenCount");
        let cache_read = count(usage, "/cachedContentTokenCount");
        reply.usage = Usage { input, output, cache_read, cache_write: 0, reasoning };
    }
    let candidate = &frame["candidates"][0];
    for part in list(&candidate["content"], "parts") {
        let signature =
            part.get(SIGNATURE).map(|signature| (SIGNATURE.to_owned(), signature.clone()));
        let slot = if let Some(call) = part.get("functionCall") {
            let slot = reply.whole_call(text(call, "id"), text(call, "name"), &call["args"]);
            reply.slots[slot].opaque.extend(call.get("id").map(|id| ("id".to_owned(), id.clone())));
            slot
        } else if signature.is_some() || !text(part, "text").is_empty() {
            // A signed part is never merged with its neighbours.
            let kind = if part["thought"] == true { Kind::Reasoning } else { Kind::Text };
            let apart = signature.is_some()
                || reply.slots.last().is_some_and(|last| !last.opaque.is_empty());
            let slot = if apart { reply.open(kind) } else { reply.current(kind) };
            reply.append(slot, text(part, "text"));
            slot
        } else {
            continue;
        };
        reply.slots[slot].opaque.extend(signature);
    }
    reply.finish = match text(candidate, "finishReason") {
        _ if frame["promptFeedback"]["blockReason"].is_string() => Some(Finish::Filtered),
        "" => reply.finish,
        "STOP" => Some(Finish::Complete),
        "MAX_TOKENS" | "CONTINUATION" => Some(Finish::Length),
        "MISSING_THOUGHT_SIGNATURE" => {
            return Err(ProviderError::new(
                ErrorKind::StaleReasoning,
                "Gemini missed a thought signature.",
            ));
        }
        reason
            if reason.contains("MALFORMED")
                || reason.contains("TOOL_CALL")
                || reason == "OTHER" =>
        {
            return Err(ProviderError::new(
                ErrorKind::Transient,
                format!("The provider gave up on the reply ({reason})."),
            ));
        }
        _ => Some(Finish::Filtered),
    };
    Ok(())
}
