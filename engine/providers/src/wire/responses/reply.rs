//! Reads Responses events.

use std::collections::HashMap;

use praisonai_state::{Finish, Usage};
use serde_json::Value;
use tracing::debug;

use super::{KEPT_FIELDS, REASONING_ITEM};
use crate::ProviderError;
use crate::assembly::{PartId, PartKind, ReplyBuilder};
use crate::wire::Decoder;
use crate::wire::json::{check_error, list, number, parse, text};

/// What goes between two parts of a reasoning summary.
const SUMMARY_SEPARATOR: &str = "\n\n";

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// The part of each item, under the JSON of its id, of its call id and of its index. Servers
    /// differ in which of these they send.
    parts: HashMap<String, PartId>,
}

impl Decoder for ResponsesDecoder {
    fn read_frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), ProviderError> {
        let frame: Value = parse(json)?;
        check_error(&frame)?;
        match text(&frame, "type").trim_start_matches("response.") {
            "output_text.delta" => self.read_delta(PartKind::Text, &frame, reply),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.read_delta(PartKind::Reasoning, &frame, reply);
            }
            "function_call_arguments.delta" => self.read_delta(PartKind::Call, &frame, reply),
            "reasoning_summary_part.added" if number(&frame, "summary_index") > 0 => {
                reply.write(PartKind::Reasoning, SUMMARY_SEPARATOR);
            }
            "output_item.added" => {
                if let Some(kind) = kind_of(&frame["item"]) {
                    self.start_item(kind, &frame["item"], &frame["output_index"], reply);
                }
            }
            "output_item.done" => self.finish_item(&frame["item"], &frame["output_index"], reply),
            "completed" | "incomplete" | "failed" => self.finish(&frame["response"], reply)?,
            // This is a whole reply that was not streamed.
            "" if frame["object"] == "response" => self.finish(&frame, reply)?,
            "error" => return Err(ProviderError::from_frame(&frame)),
            _ => {}
        }
        Ok(())
    }
}

impl ResponsesDecoder {
    fn find_part(&self, keys: &[&Value]) -> Option<PartId> {
        keys.iter().find_map(|key| self.parts.get(&key.to_string())).copied()
    }

    fn read_delta(&self, kind: PartKind, frame: &Value, reply: &mut ReplyBuilder) {
        let known = self.find_part(&[&frame["item_id"], &frame["output_index"]]);
        let part = known.unwrap_or_else(|| reply.continue_or_open(kind));
        reply.append(part, text(frame, "delta"));
    }

    /// The item's part, which is opened if it is new.
    fn start_item(
        &mut self,
        kind: PartKind,
        item: &Value,
        index: &Value,
        reply: &mut ReplyBuilder,
    ) -> PartId {
        let keys = [&item["id"], &item["call_id"], index];
        let started = self.find_part(&keys).unwrap_or_else(|| reply.open(kind));
        for key in keys {
            if !key.is_null() {
                self.parts.insert(key.to_string(), started);
            }
        }
        let part = reply.part_mut(started);
        part.id = text(item, "call_id").to_owned();
        part.name = text(item, "name").to_owned();
        started
    }

    fn finish_item(&mut self, item: &Value, index: &Value, reply: &mut ReplyBuilder) {
        let Some(kind) = kind_of(item) else {
            debug!("an item of type `{}` in the reply is passed over", text(item, "type"));
            return;
        };
        reply.refusal.extend(list(item, "content").iter().map(|piece| text(piece, "refusal")));
        let finished = self.start_item(kind, item, index, reply);
        let part = reply.part_mut(finished);
        if kind == PartKind::Reasoning {
            part.opaque.insert(REASONING_ITEM.to_owned(), item.clone());
        } else {
            for field in KEPT_FIELDS {
                if item[field].is_string() {
                    part.opaque.insert(field.to_owned(), item[field].clone());
                }
            }
        }
        // The finished item may hold more than its deltas brought.
        if let Some(rest) = whole_text(item, kind).strip_prefix(part.text()) {
            reply.append(finished, rest);
        }
    }

    fn finish(&mut self, response: &Value, reply: &mut ReplyBuilder) -> Result<(), ProviderError> {
        check_error(response)?;
        if response["status"] == "failed" {
            return Err(ProviderError::from_frame(&"the response failed".into()));
        }
        if reply.last_part().is_none() {
            for item in list(response, "output") {
                self.finish_item(item, &Value::Null, reply);
            }
        }
        reply.usage = usage(&response["usage"]);
        reply.finish = if response["incomplete_details"]["reason"] == "content_filter" {
            Some(Finish::Filtered)
        } else if response["status"] == "incomplete" {
            Some(Finish::Length)
        } else {
            Some(Finish::Complete)
        };
        reply.ended = true;
        Ok(())
    }
}

fn kind_of(item: &Value) -> Option<PartKind> {
    match text(item, "type") {
        "message" => Some(PartKind::Text),
        "reasoning" => Some(PartKind::Reasoning),
        "function_call" => Some(PartKind::Call),
        _ => None,
    }
}

/// All that the deltas of an item add up to.
fn whole_text(item: &Value, kind: PartKind) -> String {
    let joined = |field, separator| {
        let texts = list(item, field).iter().map(|piece| text(piece, "text"));
        texts.collect::<Vec<_>>().join(separator)
    };
    match kind {
        PartKind::Text => joined("content", ""),
        PartKind::Reasoning => joined("summary", SUMMARY_SEPARATOR) + &joined("content", ""),
        PartKind::Call => text(item, "arguments").to_owned(),
    }
}

fn usage(counts: &Value) -> Usage {
    let input_details = &counts["input_tokens_details"];
    Usage {
        input: number(counts, "input_tokens"),
        output: number(counts, "output_tokens"),
        cache_read: number(input_details, "cached_tokens"),
        cache_write: number(input_details, "cache_write_tokens"),
        reasoning: number(&counts["output_tokens_details"], "reasoning_tokens"),
    }
}
