//! Reads Responses events. An item goes by its id, its call id or its index, as servers differ in
//! which of them they send.

use std::collections::HashMap;

use praisonai_state::{Finish, Usage};
use serde_json::Value;

use super::{ITEM, KEPT};
use crate::ProviderError;
use crate::assembly::{Assembly, Kind};
use crate::decode::parse;
use crate::wire::{Decoder, check, count, list, text};

#[derive(Default)]
pub(in crate::wire) struct ResponsesDecoder {
    slots: HashMap<String, usize>,
}

impl Decoder for ResponsesDecoder {
    fn frame(&mut self, json: &str, reply: &mut Assembly) -> Result<(), ProviderError> {
        let frame: Value = parse(json)?;
        check(&frame)?;
        let kind = match text(&frame, "type").trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => Kind::Text,
            "reasoning_summary_text.delta" | "reasoning_text.delta" => Kind::Reasoning,
            "function_call_arguments.delta" => Kind::Call,
            event => return self.event(event, &frame, reply),
        };
        let slot = self
            .known(&[&frame["item_id"], &frame["output_index"]])
            .unwrap_or_else(|| reply.current(kind));
        reply.append(slot, text(&frame, "delta"));
        Ok(())
    }
}

impl ResponsesDecoder {
    fn known(&self, names: &[&Value]) -> Option<usize> {
        names.iter().find_map(|name| self.slots.get(&name.to_string())).copied()
    }

    fn event(
        &mut self,
        event: &str,
        frame: &Value,
        reply: &mut Assembly,
    ) -> Result<(), ProviderError> {
        match event {
            "error" => return Err(ProviderError::from_frame(frame)),
            "output_item.added" => self.item(&frame["item"], &frame["output_index"], false, reply),
            "output_item.done" => self.item(&frame["item"], &frame["output_index"], true, reply),
            "reasoning_summary_part.added" if count(frame, "/summary_index") > 0 => {
                reply.write(Kind::Reasoning, "\n\n");
            }
            "completed" | "incomplete" | "failed" => return self.end(&frame["response"], reply),
            // A reply in one block.
            "" if frame["object"] == "response" => return self.end(frame, reply),
            _ => {}
        }
        Ok(())
    }

    fn item(&mut self, item: &Value, index: &Value, done: bool, reply: &mut Assembly) {
        let joined = |field, gap| {
            list(item, field)
                .iter()
                .map(|part| text(part, "text").to_owned() + text(part, "refusal"))
                .collect::<Vec<_>>()
                .join(gap)
        };
        let (kind, whole) = match text(item, "type") {
            "message" => (Kind::Text, joined("content", "")),
            "reasoning" => (Kind::Reasoning, joined("summary", "\n\n") + &joined("content", "")),
            "function_call" => (Kind::Call, text(item, "arguments").to_owned()),
            _ => return,
        };
        let names = [&item["id"], &item["call_id"], index];
        let slot = self.known(&names).unwrap_or_else(|| reply.open(kind));
        self.slots.extend(
            names.iter().filter(|name| !name.is_null()).map(|name| (name.to_string(), slot)),
        );
        let part = &mut reply.slots[slot];
        (part.id, part.name) = (text(item, "call_id").to_owned(), text(item, "name").to_owned());
        if !done {
            return;
        }
        match kind {
            Kind::Reasoning => _ = part.opaque.insert(ITEM.to_owned(), item.clone()),
            _ => part.opaque.extend(
                KEPT.iter()
                    .filter(|field| item[field].is_string())
                    .map(|field| ((*field).to_owned(), item[field].clone())),
            ),
        }
        // Whatever the deltas did not bring.
        if let Some(rest) = whole.strip_prefix(&part.text) {
            reply.append(slot, rest);
        }
    }

    fn end(&mut self, response: &Value, reply: &mut Assembly) -> Result<(), ProviderError> {
        check(response)?;
        if response["status"] == "failed" {
            return Err(ProviderError::from_frame(&"the response failed".into()));
        }
        if reply.slots.is_empty() {
            for item in list(response, "output") {
                self.item(item, &Value::Null, true, reply);
            }
        }
        let usage = &response["usage"];
        reply.usage = Usage {
            input: count(usage, "/input_tokens"),
            output: count(usage, "/output_tokens"),
            cache_read: count(usage, "/input_tokens_details/cached_tokens"),
            cache_write: count(usage, "/input_tokens_details/cache_write_tokens"),
            reasoning: count(usage, "/output_tokens_details/reasoning_tokens"),
        };
        reply.finish = Some(
            match (text(response, "status"), text(&response["incomplete_details"], "reason")) {
                (_, "content_filter") => Finish::Filtered,
                ("incomplete", _) => Finish::Length,
                _ => Finish::Complete,
            },
        );
        reply.ended = true;
        Ok(())
    }
}
