//! Reads Chat Completions frames. Every field is optional, because some server leaves out each.

use std::collections::HashMap;

use praisonai_state::{Finish, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::{EXTRA_CONTENT, IN_CONTENT, REASONING_DETAILS, REASONING_FIELD};
use crate::ProviderError;
use crate::assembly::{PartId, PartKind, ReplyBuilder};
use crate::wire::Decoder;
use crate::wire::json::parse;

/// Longer arguments are not checked for being complete. If they were, a server that names the tool
/// in every piece would make decoding quadratic.
const LONGEST_CHECKED_ARGUMENTS: usize = 1 << 16;

#[derive(Deserialize)]
struct Frame {
    error: Option<Value>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<MessagePiece>,
    /// A reply that was not streamed has this in place of `delta`.
    message: Option<MessagePiece>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct MessagePiece {
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Detail>>,
    tool_calls: Option<Vec<CallPiece>>,
}

/// One item of OpenRouter's `reasoning_details`, which goes back as it came.
type Detail = Map<String, Value>;

#[derive(Deserialize)]
struct CallPiece {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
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
pub(super) struct ChatDecoder {
    calls_by_id: HashMap<String, PartId>,
    calls_by_index: HashMap<i64, PartId>,
    last_call: Option<PartId>,
    /// The part that holds the `reasoning_details` of the whole reply.
    details_part: Option<PartId>,
}

impl Decoder for ChatDecoder {
    fn read_frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), ProviderError> {
        let frame: Frame = parse(json)?;
        if let Some(error) = frame.error {
            return Err(ProviderError::from_frame(&error));
        }
        if let Some(counts) = frame.usage {
            read_usage(counts, reply);
        }
        let Some(choice) = frame.choices.unwrap_or_default().into_iter().next() else {
            return Ok(());
        };
        let is_whole_reply = choice.delta.is_none() && choice.message.is_some();
        if let Some(piece) = choice.delta.or(choice.message) {
            self.read_piece(piece, is_whole_reply, reply);
        }
        let reason = choice.finish_reason.unwrap_or_default();
        if is_whole_reply || !reason.is_empty() {
            reply.finish = Some(finish(&reason)?);
            reply.fills_window = reason == "model_length";
        }
        Ok(())
    }
}

impl ChatDecoder {
    fn read_piece(&mut self, piece: MessagePiece, is_whole_reply: bool, reply: &mut ReplyBuilder) {
        if let Some((field, text)) = piece.reasoning() {
            let part = reply.continue_or_open(PartKind::Reasoning);
            reply.part_mut(part).opaque.entry(REASONING_FIELD).or_insert_with(|| field.into());
            reply.append(part, text);
        }
        for detail in piece.reasoning_details.unwrap_or_default() {
            self.read_detail(detail, reply);
        }
        if let Some(content) = &piece.content {
            read_content(content, PartKind::Text, reply);
        }
        if let Some(refusal) = &piece.refusal {
            reply.refusal += refusal;
        }
        for call in piece.tool_calls.unwrap_or_default() {
            let continued = if is_whole_reply { None } else { self.continued_call(&call, reply) };
            let part = continued.unwrap_or_else(|| reply.open(PartKind::Call));
            self.extend_call(part, call, reply);
        }
    }

    /// The call that a streamed piece adds to, or `None` if it begins a new one.
    fn continued_call(&self, piece: &CallPiece, reply: &ReplyBuilder) -> Option<PartId> {
        let part = self.addressed_call(piece, reply)?;
        // Some servers send whole calls one after another, with neither id nor index.
        let is_next_call = !piece.name().is_empty()
            && piece.arguments().is_some_and(begins_object)
            && is_complete_object(reply.part(part).text());
        if is_next_call { None } else { Some(part) }
    }

    /// The call that a piece's id and index point to. Without an index, that is the last call.
    fn addressed_call(&self, piece: &CallPiece, reply: &ReplyBuilder) -> Option<PartId> {
        let id = piece.id();
        let names_tool = !piece.name().is_empty();
        let by_id = self.calls_by_id.get(id).copied();
        let by_index = match piece.index {
            Some(index) => self.calls_by_index.get(&index).copied(),
            None => self.last_call,
        };
        let Some(by_index) = by_index else {
            // A new index with a name begins a call, even if it repeats another call's id.
            return if piece.index.is_some() && names_tool { None } else { by_id };
        };
        if id.is_empty() || id == reply.part(by_index).id {
            return Some(by_index);
        }
        // An id that comes late, or a fresh one on each piece, does not begin a call.
        if by_id.is_none() && !names_tool {
            return Some(by_index);
        }
        by_id
    }

    /// The first id and the first name that a call is given are the ones that count.
    fn extend_call(&mut self, part: PartId, piece: CallPiece, reply: &mut ReplyBuilder) {
        self.last_call = Some(part);
        if let Some(index) = piece.index {
            self.calls_by_index.insert(index, part);
        }
        if let Some(arguments) = piece.arguments() {
            reply.append_arguments(part, arguments);
        }
        let call = reply.part_mut(part);
        if call.id.is_empty() && !piece.id().is_empty() {
            call.id = piece.id().to_owned();
            self.calls_by_id.insert(call.id.clone(), part);
        }
        if call.name.is_empty() {
            call.name = piece.name().to_owned();
        }
        if let Some(extra) = piece.extra_content {
            call.opaque.insert(EXTRA_CONTENT.to_owned(), extra);
        }
    }

    fn read_detail(&mut self, detail: Detail, reply: &mut ReplyBuilder) {
        let part =
            *self.details_part.get_or_insert_with(|| reply.continue_or_open(PartKind::Reasoning));
        let entry = reply.part_mut(part).opaque.entry(REASONING_DETAILS);
        let Value::Array(details) = entry.or_insert_with(|| Value::Array(Vec::new())) else {
            return;
        };
        match details.last_mut() {
            Some(Value::Object(last)) if continues(last, &detail) => merge_detail(last, detail),
            _ => details.push(detail.into()),
        }
    }
}

impl MessagePiece {
    /// The field that holds reasoning, and its text. Servers use either name, and some use both.
    fn reasoning(&self) -> Option<(&'static str, &str)> {
        for (field, text) in
            [("reasoning_content", &self.reasoning_content), ("reasoning", &self.reasoning)]
        {
            if let Some(text) = text
                && !text.is_empty()
            {
                return Some((field, text));
            }
        }
        None
    }
}

impl CallPiece {
    fn id(&self) -> &str {
        self.id.as_deref().unwrap_or("")
    }

    fn name(&self) -> &str {
        self.function.as_ref().and_then(|function| function.name.as_deref()).unwrap_or("")
    }

    fn arguments(&self) -> Option<&Value> {
        self.function.as_ref()?.arguments.as_ref()
    }
}

/// A detail's text streams in pieces that share its type and index. Encrypted data comes whole.
fn continues(last: &Detail, next: &Detail) -> bool {
    !next.contains_key("data")
        && last.get("type") == next.get("type")
        && last.get("index") == next.get("index")
}

/// Texts are joined. Any other field takes the last value that is not empty.
fn merge_detail(last: &mut Detail, next: Detail) {
    for (key, value) in next {
        if matches!(key.as_str(), "text" | "summary")
            && let Some(Value::String(text)) = last.get_mut(&key)
            && let Value::String(more) = &value
        {
            text.push_str(more);
        } else if !value.is_null() && value != "" {
            last.insert(key, value);
        }
    }
}

fn begins_object(arguments: &Value) -> bool {
    arguments.is_object() || arguments.as_str().is_some_and(|text| text.starts_with('{'))
}

fn is_complete_object(text: &str) -> bool {
    text.len() < LONGEST_CHECKED_ARGUMENTS
        && text.ends_with('}')
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Content is a string, or for Mistral a list of text and thinking items.
fn read_content(content: &Value, kind: PartKind, reply: &mut ReplyBuilder) {
    match content {
        Value::String(text) => reply.write(kind, text),
        Value::Array(items) => {
            for item in items {
                read_content(item, kind, reply);
            }
        }
        Value::Object(item) => {
            if let Some(thinking) = item.get("thinking") {
                let part = reply.continue_or_open(PartKind::Reasoning);
                reply.part_mut(part).opaque.insert(IN_CONTENT.to_owned(), true.into());
                read_content(thinking, PartKind::Reasoning, reply);
            } else if let Some(text) = item.get("text") {
                read_content(text, kind, reply);
            }
        }
        _ => {}
    }
}

fn read_usage(counts: Counts, reply: &mut ReplyBuilder) {
    let prompt = counts.prompt_tokens_details.unwrap_or_default();
    let completion = counts.completion_tokens_details.unwrap_or_default();
    let input = counts.prompt_tokens.unwrap_or(0);
    // xAI counts reasoning in the total but not in the completion.
    let rest_of_total = counts.total_tokens.unwrap_or(0).saturating_sub(input);
    reply.usage = Usage {
        input,
        output: counts.completion_tokens.unwrap_or(0).max(rest_of_total),
        cache_read: prompt.cached_tokens.unwrap_or(0),
        cache_write: prompt.cache_write_tokens.unwrap_or(0),
        reasoning: completion.reasoning_tokens.unwrap_or(0),
    };
    reply.cost = counts.cost.as_ref().and_then(Value::as_f64);
}

fn finish(reason: &str) -> Result<Finish, ProviderError> {
    match reason.to_lowercase().as_str() {
        "length" | "model_length" | "max_tokens" => Ok(Finish::Length),
        "content_filter"
        | "content_filtered"
        | "refusal"
        | "sensitive"
        | "guardrail_intervened"
        | "safety"
        | "recitation"
        | "blocklist"
        | "prohibited_content"
        | "spii"
        | "error_toxic" => Ok(Finish::Filtered),
        "error" | "abort" | "insufficient_system_resource" => Err(ProviderError::gave_up(reason)),
        _ => Ok(Finish::Complete),
    }
}
