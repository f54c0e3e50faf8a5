//! Reads calls that a model has written as text, in the forms that open models are trained on.

use praisonai_state::{Call, MAX_CALLS, ToolSpec};
use serde_json::{Deserializer, Map, Value};

use super::FROM_TEXT;

const FUNCTION: &str = "<function=";
/// What may stand around and between calls. A longer one comes before its own start.
const WRAPPERS: [&str; 13] = [
    "<tool_call>",
    "</tool_call>",
    "<tools>",
    "</tools>",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|eom_id|>",
    "<|eot_id|>",
    "```json",
    "```xml",
    "```",
    ";",
    ",",
];
const NAMED_CALLS: [&str; 2] = ["[TOOL_CALLS]", "<tool_call>"];
/// The fields of a call in JSON. An object with any other is something else.
const FIELDS: [&str; 7] = ["name", "arguments", "parameters", "function", "tool", "type", "id"];
/// A text that has shown no call by this length holds none.
const LONGEST_OPENING: usize = 200;

fn without_wrappers(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match WRAPPERS.iter().find_map(|wrapper| text.strip_prefix(wrapper)) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// Whether an answer that begins so may turn out to be a call.
pub(super) fn may_begin(text: &str) -> bool {
    let opening = &text[..text.floor_char_boundary(LONGEST_OPENING)];
    let rest = without_wrappers(opening);
    let agrees = |text: &str, start: &str| {
        text.starts_with(start) || (start.starts_with(text) && opening.len() < LONGEST_OPENING)
    };
    let is_in_fence = opening.ends_with(&format!("```{rest}"))
        && ["json", "xml"].iter().any(|name| name.starts_with(rest));
    // After one of these markers, a call may begin with its bare name.
    let is_marked = NAMED_CALLS.iter().any(|marker| opening.trim_start().starts_with(marker));
    if is_in_fence
        || is_marked
        || WRAPPERS.iter().chain(&[FUNCTION]).any(|start| agrees(rest, start))
    {
        return true;
    }
    let compact: String = rest.strip_prefix('[').unwrap_or(rest).split_whitespace().collect();
    FIELDS.iter().any(|field| agrees(&compact, &format!("{{\"{field}\"")))
}

/// The calls, if the text is nothing else and each names one of the `tools`.
pub(super) fn read(text: &str, tools: &[ToolSpec]) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    let mut rest = without_wrappers(text);
    while !rest.is_empty() {
        if let Some(function) = rest.strip_prefix(FUNCTION) {
            let (function, after) = function.split_once("</function>")?;
            calls.push(from_tags(function, tools)?);
            rest = after;
        } else if rest.starts_with(char::is_alphabetic) {
            let (call, after) = from_name(rest, tools)?;
            calls.push(call);
            rest = after;
        } else {
            let mut values = Deserializer::from_str(rest).into_iter::<Value>();
            let value = values.next()?.ok()?;
            for item in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
                calls.push(from_json(item, tools)?);
            }
            rest = &rest[values.byte_offset()..];
        }
        rest = without_wrappers(rest);
    }
    if (1..=MAX_CALLS).contains(&calls.len()) { Some(calls) } else { None }
}

fn call(tool: &ToolSpec, arguments: Map<String, Value>) -> Call {
    let opaque = Map::from_iter([(FROM_TEXT.to_owned(), true.into())]);
    Call { name: tool.name.clone(), arguments, opaque, ..Call::default() }
}

fn from_json(value: &Value, tools: &[ToolSpec]) -> Option<Call> {
    let fields = value["function"].as_object().or(value.as_object())?;
    if !fields.keys().all(|field| FIELDS.contains(&field.as_str())) {
        return None;
    }
    let name = ["name", "tool", "function"].iter().find_map(|field| fields.get(*field))?;
    let tool = tools.iter().find(|tool| tool.name == *name)?;
    match fields.get("arguments").or(fields.get("parameters"))? {
        Value::Object(arguments) => Some(call(tool, arguments.clone())),
        Value::String(json) => Some(call(tool, serde_json::from_str(json).ok()?)),
        _ => None,
    }
}

/// From what follows `<function=`: a name, and then JSON or a `<parameter=…>` for each argument.
fn from_tags(function: &str, tools: &[ToolSpec]) -> Option<Call> {
    let (name, mut rest) = function.split_once('>')?;
    let tool = tools.iter().find(|tool| tool.name == name.trim())?;
    if rest.trim_start().starts_with('{') {
        return Some(call(tool, serde_json::from_str(rest).ok()?));
    }
    let mut arguments = Map::new();
    while !rest.trim().is_empty() {
        let (name, after) = rest.trim_start().strip_prefix("<parameter=")?.split_once('>')?;
        let (text, after) = after.split_once("</parameter>")?;
        // The line breaks beside the tags belong to them.
        let text = text.strip_prefix('\n').unwrap_or(text);
        let text = text.strip_suffix('\n').unwrap_or(text);
        arguments.insert(name.to_owned(), argument(tool, name, text));
        rest = after;
    }
    Some(call(tool, arguments))
}

/// From a name, and then `[ARGS]` with JSON, or an `<arg_key>` and an `<arg_value>` for each argument. It
/// also gives the text after the call.
fn from_name<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(Call, &'a str)> {
    let (name, mut rest) = text.split_at(text.find(['[', '<'])?);
    let tool = tools.iter().find(|tool| tool.name == name.trim())?;
    if let Some(json) = rest.strip_prefix("[ARGS]") {
        let mut values = Deserializer::from_str(json).into_iter();
        let arguments = values.next()?.ok()?;
        return Some((call(tool, arguments), &json[values.byte_offset()..]));
    }
    let mut arguments = Map::new();
    while let Some(pair) = rest.trim_start().strip_prefix("<arg_key>") {
        let (name, after) = pair.split_once("</arg_key>")?;
        let (text, after) =
            after.trim_start().strip_prefix("<arg_value>")?.split_once("</arg_value>")?;
        arguments.insert(name.to_owned(), argument(tool, name, text));
        rest = after;
    }
    Some((call(tool, arguments), rest))
}

/// An argument that was written as bare text, in the type that the tool declares for it.
fn argument(tool: &ToolSpec, name: &str, text: &str) -> Value {
    let kind = &tool.parameters["properties"][name]["type"];
    let is_text = kind.is_null() || kind.to_string().contains("string");
    let typed = if is_text { None } else { serde_json::from_str(text).ok() };
    typed.unwrap_or_else(|| text.into())
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{babble, rounds};

    use super::*;

    #[test]
    fn fuzz_only_an_offered_tool_is_called() {
        let parameters = serde_json::json!({"properties": {"n": {"type": "integer"}}});
        let tools = [ToolSpec { name: "look".into(), description: String::new(), parameters }];
        let pieces = r#"<tool_call>¦</tool_call>¦<function=look>¦<function=rm>¦</function>¦<parameter=n>¦</parameter>¦{"name":"look","arguments":{}}¦{"name":"rm","arguments":{}}¦[TOOL_CALLS]¦[ARGS]¦look¦rm¦{}¦[¦]¦```¦json¦é¦ "#;
        let mut found = 0;
        for mut random in rounds(10_000) {
            let text = babble(&mut random, pieces, 6);
            let is_held = may_begin(&text);
            let Some(calls) = read(&text, &tools) else { continue };
            assert!(calls.iter().all(|call| call.name == "look"), "{text}");
            found += usize::from(is_held);
        }
        assert!(found > 50, "{found}");
    }
}
