//! Reads Anthropic Messages events. Blocks go by their index, since some servers overlap them.

use std::collections::HashMap;

use praisonai_state::Finish;
use serde_json::Value;

use super::{REDACTED, SIGNATURE};
use crate::ProviderError;
use crate::assembly::{Assembly, Kind};
use crate::decode::parse;
use crate::wire::{Decoder, check, count, list, text};

#[derive(Default)]
pub(in crate::wire) struct AnthropicDecoder {
    slots: HashMap<u64, usize>,
    /// The input that was neither read from the cache nor written to it.
    fresh_input: u64,
}

impl Decoder for AnthropicDecoder {
    fn frame(&mut self, json: &str, reply: &mut Assembly) -> Result<(), ProviderError> {
        let frame: Value = parse(json)?;
        check(&frame)?;
        match text(&frame, "type") {
            "message_start" => self.usage(&frame["message"]["usage"], reply),
            "content_block_start" => self.slots.extend(
                open(&frame["content_block"], reply).map(|slot| (count(&frame, "/index"), slot)),
            ),
            "content_block_delta" => {
                if let Some(slot) = self.slots.get(&count(&frame, "/index")) {
                    extend(*slot, &frame["delta"], reply);
                }
            }
            "message_delta" => self.stop(&frame["delta"], &frame["usage"], reply),
            "message_stop" => reply.ended = true,
            // A reply in one block.
            "message" => {
                list(&frame, "content").iter().for_each(|block| _ = open(block, reply));
                self.stop(&frame, &frame["usage"], reply);
            }
            _ => {}
        }
        Ok(())
    }
}

impl AnthropicDecoder {
    fn stop(&mut self, ending: &Value, usage: &Value, reply: &mut Assembly) {
        self.usage(usage, reply);
        reply.finish = match text(ending, "stop_reason") {
            "" => reply.finish,
            "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Some(Finish::Length),
            "refusal" => Some(Finish::Filtered),
            _ => Some(Finish::Complete),
        };
    }

    /// Counts are running totals, and a later event may leave some out.
    fn usage(&mut self, counts: &Value, reply: &mut Assembly) {
        let usage = &mut reply.usage;
        for (total, pointer) in [
            (&mut self.fresh_input, "/input_tokens"),
            (&mut usage.cache_read, "/cache_read_input_tokens"),
            (&mut usage.cache_write, "/cache_creation_input_tokens"),
            (&mut usage.output, "/output_tokens"),
            (&mut usage.reasoning, "/output_tokens_details/thinking_tokens"),
        ] {
            *total = count(counts, pointer).max(*total);
        }
        usage.input =
            self.fresh_input.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
    }
}

fn open(block: &Value, reply: &mut Assembly) -> Option<usize> {
    let slot = reply.open(match text(block, "type") {
        "text" => Kind::Text,
        "thinking" | "redacted_thinking" => Kind::Reasoning,
        "tool_use" => Kind::Call,
        _ => return None,
    });
    let part = &mut reply.slots[slot];
    (part.id, part.name) = (text(block, "id").to_owned(), text(block, "name").to_owned());
    part.opaque.extend(block.get("data").map(|data| (REDACTED.to_owned(), data.clone())));
    if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
        reply.append(slot, &block["input"].to_string());
    }
    extend(slot, block, reply);
    Some(slot)
}

fn extend(slot: usize, piece: &Value, reply: &mut Assembly) {
    for field in &["text", "thinking", "partial_json"] {
        reply.append(slot, text(piece, field));
    }
    if let more @ [_, ..] = text(piece, SIGNATURE).as_bytes()
        && let Value::String(signature) =
            reply.slots[slot].opaque.entry(SIGNATURE).or_insert_with(|| "".into())
    {
        signature.push_str(text(piece, SIGNATURE));
        reply.bytes += more.len();
    }
}
