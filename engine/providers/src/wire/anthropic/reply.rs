//! Reads Anthropic Messages events.

use std::collections::HashMap;

use praisonai_state::Finish;
use serde_json::Value;
use tracing::debug;

use super::{REDACTED, SIGNATURE};
use crate::ProviderError;
use crate::assembly::{PartId, PartKind, ReplyBuilder};
use crate::wire::Decoder;
use crate::wire::json::{check_error, list, number, parse, text};

#[derive(Default)]
pub(super) struct AnthropicDecoder {
    /// The part of each block, by the block's index. Some servers stream several blocks at once.
    parts: HashMap<u64, PartId>,
    /// The input tokens that were neither read from the cache nor written to it.
    uncached_input: u64,
}

impl Decoder for AnthropicDecoder {
    fn read_frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), ProviderError> {
        let frame: Value = parse(json)?;
        check_error(&frame)?;
        match text(&frame, "type") {
            "message_start" => {
                // A gateway that has retried sends a second one, and the first never ends.
                self.parts.clear();
                reply.restart();
                self.read_usage(&frame["message"]["usage"], reply);
            }
            "content_block_start" => {
                if let Some(part) = open_block(&frame["content_block"], reply) {
                    self.parts.insert(number(&frame, "index"), part);
                }
            }
            "content_block_delta" => {
                if let Some(part) = self.parts.get(&number(&frame, "index")) {
                    extend_block(*part, &frame["delta"], reply);
                }
            }
            "message_delta" => {
                self.read_usage(&frame["usage"], reply);
                read_stop_reason(&frame["delta"], reply);
            }
            "message_stop" => reply.ended = true,
            // This is a whole reply that was not streamed.
            "message" => {
                for block in list(&frame, "content") {
                    open_block(block, reply);
                }
                self.read_usage(&frame["usage"], reply);
                read_stop_reason(&frame, reply);
            }
            _ => {}
        }
        Ok(())
    }
}

impl AnthropicDecoder {
    /// Counts are running totals, and a later event may leave some out.
    fn read_usage(&mut self, counts: &Value, reply: &mut ReplyBuilder) {
        let raise = |total: &mut u64, reported: u64| *total = reported.max(*total);
        let usage = &mut reply.usage;
        raise(&mut self.uncached_input, number(counts, "input_tokens"));
        raise(&mut usage.cache_read, number(counts, "cache_read_input_tokens"));
        raise(&mut usage.cache_write, number(counts, "cache_creation_input_tokens"));
        raise(&mut usage.output, number(counts, "output_tokens"));
        raise(&mut usage.reasoning, number(&counts["output_tokens_details"], "thinking_tokens"));
        usage.input =
            self.uncached_input.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
    }
}

fn read_stop_reason(message: &Value, reply: &mut ReplyBuilder) {
    let reason = text(message, "stop_reason");
    reply.finish = match reason {
        "" => return,
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Some(Finish::Length),
        "refusal" | "schema_enforcement_failed" => Some(Finish::Filtered),
        _ => Some(Finish::Complete),
    };
    reply.fills_window = reason == "model_context_window_exceeded";
    if reply.finish == Some(Finish::Filtered) {
        let details = &message["stop_details"];
        let given = [text(details, "explanation"), text(details, "category"), reason];
        reply.refusal.extend(given.into_iter().find(|words| !words.is_empty()));
    }
}

/// Starts a part with all that the block already holds, unless the block is of an unknown type.
fn open_block(block: &Value, reply: &mut ReplyBuilder) -> Option<PartId> {
    let kind = match text(block, "type") {
        "text" => PartKind::Text,
        "thinking" | "redacted_thinking" => PartKind::Reasoning,
        "tool_use" => PartKind::Call,
        unknown => {
            debug!("a block of type `{unknown}` in the reply is passed over");
            return None;
        }
    };
    let opened = reply.open(kind);
    let part = reply.part_mut(opened);
    part.id = text(block, "id").to_owned();
    part.name = text(block, "name").to_owned();
    if let Some(data) = block.get("data") {
        part.opaque.insert(REDACTED.to_owned(), data.clone());
    }
    // A streamed call starts with an empty object, and its arguments follow as text.
    if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
        reply.append_arguments(opened, &block["input"]);
    }
    extend_block(opened, block, reply);
    Some(opened)
}

fn extend_block(part: PartId, piece: &Value, reply: &mut ReplyBuilder) {
    for field in ["text", "thinking", "partial_json"] {
        reply.append(part, text(piece, field));
    }
    let more = text(piece, "signature");
    if more.is_empty() {
        return;
    }
    let signature = reply.part_mut(part).opaque.entry(SIGNATURE).or_insert_with(|| "".into());
    if let Value::String(signature) = signature {
        signature.push_str(more);
        reply.bytes += more.len();
    }
}
