//! Reads Chat Completions frames. Every field is optional, because some server leaves out each.

use std::collections::HashMap;

use praisonai_state::{Finish, Usage};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{DETAILS, EXTRA, FIELD};
use crate::assembly::{Assembly, Kind};
use crate::decode::parse;
use crate::wire::Decoder;
use crate::{ErrorKind, ProviderError};

#[derive(Deserialize)]
struct Frame {
    error: Option<Value>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Piece>,
    /// A reply in one block has this in place of `delta`.
    message: Option<Piece>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Piece {
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<CallPiece>>,
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<CountDetails>,
    completion_tokens_details: Option<CountDetails>,
    /// OpenRouter reports what it charged.
    cost: Option<Value>,
}

#[derive(Default, Deserialize)]
struct CountDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

#[derive(Default)]
pub(in crate::wire) struct ChatDecoder {
    by_id: HashMap<String, usize>,
    by_index: HashMap<i64, usize>,
    last_call: Option<usize>,
    /// The slot that holds the `reasoning_details` of the whole reply.
    details: Option<usize>,
}

impl Decoder for ChatDecoder {
    fn frame(&mut self, json: &str, reply: &mut Assembly) -> Result<(), ProviderError> {
        let frame: Frame = parse(json)?;
        if let Some(error) = frame.error {
            return Err(ProviderError::from_frame(&error));
        }
        if let Some(counts) = frame.usage {
            count(counts, reply);
        }
        let Some(choice) = frame.choices.into_iter().flatten().next() else { return Ok(()) };
        let whole = choice.delta.is_none() && choice.message.is_some();
        if let Some(piece) = choice.delta.or(choice.message) {
            self.piece(piece, whole, reply);
        }
        reply.finish = match choice.finish_reason.as_deref().unwrap_or("") {
            "" if !whole => reply.finish,
            "length" | "model_length" => Some(Finish::Length),
            "content_filter" => Some(Finish::Filtered),
            reason @ ("error" | "abort" | "insufficient_system_resource") => {
                let message = format!("The provider gave up on the reply ({reason}).");
                return Err(ProviderError::new(ErrorKind::Transient, message));
            }
            _ => Some(Finish::Complete),
        };
        Ok(())
    }
}

impl ChatDecoder {
    fn piece(&mut self, piece: Piece, whole: bool, reply: &mut Assembly) {
        let spellings =
            [("reasoning_content", piece.reasoning_content), ("reasoning", piece.reasoning)];
        let mut spelt = spellings.into_iter().filter_map(|(field, text)| Some((field, text?)));
        if let Some((field, text)) = spelt.find(|(_, text)| !text.is_empty()) {
            let slot = reply.current(Kind::Reasoning);
            reply.slots[slot].opaque.entry(FIELD).or_insert_with(|| field.into());
            reply.append(slot, &text);
        }
        for detail in piece.reasoning_details.into_iter().flatten() {
            self.detail(detail, reply);
        }
        if let Some(content) = &piece.content {
            write_content(content, Kind::Text, reply);
        }
        reply.write(Kind::Text, piece.refusal.as_deref().unwrap_or(""));
        for call in piece.tool_calls.into_iter().flatten() {
            self.call(call, whole, reply);
        }
    }

    /// An unseen id opens a call. Without an id the index picks one, and without that the last.
    fn call(&mut self, piece: CallPiece, whole: bool, reply: &mut Assembly) {
        let Function { name, arguments } = piece.function.unwrap_or_default();
        let (id, name) = (piece.id.unwrap_or_default(), name.unwrap_or_default());
        let indexed =
            piece.index.map_or(self.last_call, |index| self.by_index.get(&index).copied());
        let known = match indexed {
            _ if whole => None,
            Some(slot) if id.is_empty() || id == reply.slots[slot].id => Some(slot),
            // An id that comes late, or a fresh one on each fragment, does not begin a call.
            Some(slot) if name.is_empty() && !self.by_id.contains_key(&id) => Some(slot),
            None if piece.index.is_some() && !name.is_empty() => None,
            _ => self.by_id.get(&id).copied(),
        };
        // Whole calls with neither id nor index follow each other, each with its name.
        let follows = |slot: &usize| {
            !name.is_empty()
                && arguments.as_ref().is_some_and(begins_object)
                && is_json(&reply.slots[*slot].text)
        };
        let slot = known.filter(|slot| !follows(slot)).unwrap_or_else(|| reply.open(Kind::Call));
        self.last_call = Some(slot);
        self.by_index.extend(piece.index.map(|index| (index, slot)));
        let call = &mut reply.slots[slot];
        if call.id.is_empty() && !id.is_empty() {
            self.by_id.insert(id.clone(), slot);
            call.id = id;
        }
        if call.name.is_empty() {
            call.name = name;
        }
        call.opaque.extend(piece.extra_content.map(|extra| (EXTRA.to_owned(), extra)));
        match arguments {
            Some(Value::String(fragment)) => reply.append(slot, &fragment),
            Some(object) => reply.append(slot, &object.to_string()),
            None => {}
        }
    }

    /// A detail's text streams in pieces that share its type and index.
    fn detail(&mut self, detail: Map<String, Value>, reply: &mut Assembly) {
        let slot = *self.details.get_or_insert_with(|| reply.current(Kind::Reasoning));
        let list =
            reply.slots[slot].opaque.entry(DETAILS).or_insert_with(|| Value::Array(Vec::new()));
        let Value::Array(list) = list else { return };
        let continues = |last: &&mut Map<String, Value>| {
            !detail.contains_key("data")
                && ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
        };
        let Some(last) = list.last_mut().and_then(Value::as_object_mut).filter(continues) else {
            return list.push(detail.into());
        };
        for (key, value) in detail {
            match (key.as_str(), last.get_mut(&key), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                    text.push_str(&more);
                }
                (_, _, value) if value.is_null() || value == "" => {}
                (_, _, value) => drop(last.insert(key, value)),
            }
        }
    }
}

fn begins_object(arguments: &Value) -> bool {
    arguments.is_object() || arguments.as_str().is_some_and(|text| text.starts_with('{'))
}

/// A long text is taken not to be, or a server that names the call in each piece would make this quadratic.
fn is_json(text: &str) -> bool {
    text.len() < 1 << 16
        && text.ends_with('}')
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Content is a string, or for Mistral a list of text and thinking items.
fn write_content(content: &Value, kind: Kind, reply: &mut Assembly) {
    match content {
        Value::String(text) => reply.write(kind, text),
        Value::Array(items) => items.iter().for_each(|item| write_content(item, kind, reply)),
        Value::Object(item) => match (item.get("thinking"), item.get("text")) {
            (Some(thinking), _) => write_content(thinking, Kind::Reasoning, reply),
            (None, Some(text)) => write_content(text, kind, reply),
            (None, None) => {}
        },
        _ => {}
    }
}

fn count(counts: Counts, reply: &mut Assembly) {
    let prompt = counts.prompt_tokens_details.unwrap_or_default();
    let input = counts.prompt_tokens.unwrap_or(0);
    // xAI counts reasoning in the total but not in the completion.
    let rest = counts.total_tokens.unwrap_or(0).saturating_sub(input);
    reply.usage = Usage {
        input,
        output: counts.completion_tokens.unwrap_or(0).max(rest),
        cache_read: prompt.cached_tokens.unwrap_or(0),
        cache_write: prompt.cache_write_tokens.unwrap_or(0),
        reasoning: counts.completion_tokens_details.and_then(|d| d.reasoning_tokens).unwrap_or(0),
    };
    reply.cost = counts.cost.as_ref().and_then(Value::as_f64);
}
