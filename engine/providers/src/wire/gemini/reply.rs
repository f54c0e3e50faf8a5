//! Reads Gemini's frames. Each one holds whole calls, and pieces of text.

use praisonai_state::{Finish, Usage};
use serde_json::Value;

use super::{CALL_ID, SIGNATURE};
use crate::assembly::{PartId, PartKind, ReplyBuilder};
use crate::wire::Decoder;
use crate::wire::json::{check_error, list, number, parse, text};
use crate::{ErrorKind, ProviderError};

pub(super) struct GeminiDecoder;

impl Decoder for GeminiDecoder {
    fn read_frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), ProviderError> {
        match parse(json)? {
            // Without server-sent events, the frames come as one list.
            Value::Array(frames) => frames.iter().try_for_each(|frame| read(frame, reply)),
            frame => read(&frame, reply),
        }
    }
}

fn read(frame: &Value, reply: &mut ReplyBuilder) -> Result<(), ProviderError> {
    check_error(frame)?;
    if let Some(counts) = frame.get("usageMetadata") {
        reply.usage = usage(counts);
    }
    let candidate = &frame["candidates"][0];
    for part in list(&candidate["content"], "parts") {
        read_part(part, reply);
    }
    let reason = text(candidate, "finishReason");
    let blocked = text(&frame["promptFeedback"], "blockReason");
    if !blocked.is_empty() {
        reply.finish = Some(Finish::Filtered);
    } else if !reason.is_empty() {
        reply.finish = Some(finish(reason)?);
    }
    if reply.finish == Some(Finish::Filtered) && reply.refusal.is_empty() {
        let details = [
            text(&frame["promptFeedback"], "blockReasonMessage"),
            text(candidate, "finishMessage"),
        ];
        reply.refusal = format!("{blocked}{reason} {}", details.concat());
    }
    Ok(())
}

fn read_part(part: &Value, reply: &mut ReplyBuilder) {
    let signature = part.get(SIGNATURE);
    let added = if let Some(call) = part.get("functionCall") {
        read_call(call, reply)
    } else if signature.is_some() || !text(part, "text").is_empty() {
        read_text(part, reply)
    } else {
        return;
    };
    if let Some(signature) = signature {
        reply.part_mut(added).opaque.insert(SIGNATURE.to_owned(), signature.clone());
    }
}

fn read_call(call: &Value, reply: &mut ReplyBuilder) -> PartId {
    let added = reply.add_call(text(call, "id"), text(call, "name"), &call["args"]);
    if let Some(id) = call.get("id") {
        reply.part_mut(added).opaque.insert(CALL_ID.to_owned(), id.clone());
    }
    added
}

fn read_text(part: &Value, reply: &mut ReplyBuilder) -> PartId {
    let kind = if part["thought"] == true { PartKind::Reasoning } else { PartKind::Text };
    // A signed part must go back as it came, so it is never merged with its neighbours.
    let is_signed = part.get(SIGNATURE).is_some();
    let follows_signed = reply.last_part().is_some_and(|last| !last.opaque.is_empty());
    let added =
        if is_signed || follows_signed { reply.open(kind) } else { reply.continue_or_open(kind) };
    reply.append(added, text(part, "text"));
    added
}

fn usage(counts: &Value) -> Usage {
    let reasoning = number(counts, "thoughtsTokenCount");
    Usage {
        input: number(counts, "promptTokenCount"),
        output: number(counts, "candidatesTokenCount").saturating_add(reasoning),
        cache_read: number(counts, "cachedContentTokenCount"),
        cache_write: 0,
        reasoning,
    }
}

fn finish(reason: &str) -> Result<Finish, ProviderError> {
    if reason.contains("MALFORMED") || reason.contains("TOOL_CALL") || reason == "OTHER" {
        return Err(ProviderError::gave_up(reason));
    }
    match reason {
        "STOP" => Ok(Finish::Complete),
        "MAX_TOKENS" | "CONTINUATION" => Ok(Finish::Length),
        "MISSING_THOUGHT_SIGNATURE" => {
            Err(ProviderError::new(ErrorKind::StaleReasoning, "Gemini missed a thought signature."))
        }
        // The many other reasons each name a filter.
        _ => Ok(Finish::Filtered),
    }
}
