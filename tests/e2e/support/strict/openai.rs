//! Chat Completions and Responses.

use serde_json::Value;

use super::{Verdict, holds, is_among, is_name, list, require, text};

/// The SDK's `ReasoningEffort`.
const EFFORTS: &str = "none minimal low medium high xhigh max";

pub(super) fn chat(body: &Value) -> Verdict {
    // zed-industries/zed#32946
    let count = list(&body["tools"]).len();
    require(
        count <= 128,
        format!("Invalid 'tools': array too long. Expected maximum length 128, but got {count}"),
    )?;
    list(&body["tools"]).iter().try_for_each(|tool| function(&tool["function"]))?;
    require(is_among(&body["reasoning_effort"], EFFORTS), "Invalid value for 'reasoning_effort'")?;
    // The SDK's `completion_create_params`.
    require(
        body["stream_options"].is_null() || body["stream"] == true,
        "'stream_options' is only allowed with 'stream'",
    )?;
    history(list(&body["messages"]))
}

/// Each call has its result straight after it, as OpenAI's guide to function calling demands. Turns
/// alternate and none is blank, as the chat templates of Gemma and Mistral do.
fn history(messages: &[Value]) -> Verdict {
    let (mut previous, mut owed, mut ids) = ("system", Vec::<&Value>::new(), Vec::new());
    for message in messages.iter().skip_while(|message| message["role"] == "system") {
        let (role, calls) = (text(&message["role"]), list(&message["tool_calls"]));
        let is_blank =
            !message["content"].is_array() && text(&message["content"]).trim().is_empty();
        let is_in_turn = match role {
            "tool" => {
                !owed.is_empty()
                    && *owed.remove(0) == message["tool_call_id"]
                    && message["content"].is_string()
            }
            "user" => owed.is_empty() && previous != "user",
            _ => owed.is_empty() && ["user", "tool"].contains(&previous),
        };
        let has_new_ids = calls.iter().all(|call| !ids.contains(&&call["id"]));
        require(
            is_in_turn && has_new_ids && !(is_blank && calls.is_empty()),
            format!("invalid history: {message} after {previous}"),
        )?;
        owed.extend(calls.iter().map(|call| &call["id"]));
        ids.extend(calls.iter().map(|call| &call["id"]));
        previous = role;
    }
    require(
        owed.is_empty() && previous != "assistant",
        "invalid history: it does not end on the user or on results",
    )
}

pub(super) fn responses(body: &Value) -> Verdict {
    list(&body["tools"]).iter().try_for_each(function)?;
    require(
        is_among(&body["reasoning"]["effort"], EFFORTS),
        "Invalid value for 'reasoning.effort'",
    )?;
    // OpenAI's API reference.
    require(
        body["max_output_tokens"].as_u64().is_none_or(|cap| cap >= 16),
        "Invalid 'max_output_tokens': below minimum",
    )?;
    let items = list(&body["input"]);
    let ids_of = |kind: &str| -> Vec<_> {
        items.iter().filter(|item| item["type"] == kind).map(|item| &item["call_id"]).collect()
    };
    // OpenAI's guide to function calling.
    require(
        ids_of("function_call") == ids_of("function_call_output"),
        "No tool output found for function call",
    )?;
    for item in items {
        // The SDK's `ResponseOutputMessageParam`.
        require(
            item.get("status").is_none() || item["id"].is_string(),
            "Missing required parameter: 'input.id'",
        )?;
        // OpenAI's guide to reasoning, on `store: false`.
        require(
            item["type"] != "reasoning" || item["encrypted_content"].is_string(),
            "Items are not persisted when `store` is false",
        )?;
    }
    Ok(())
}

fn function(function: &Value) -> Verdict {
    let (name, schema) = (&function["name"], &function["parameters"]);
    // The SDK's `FunctionDefinition`.
    require(is_name(name, "_-", 64), format!("Invalid function name {name}"))?;
    // OpenAI's guide to structured outputs, whose rule for the root holds for every function.
    let is_object = schema["type"] == "object"
        && ["oneOf", "anyOf", "allOf", "enum", "not"].iter().all(|word| schema.get(word).is_none());
    require(
        is_object && schema["properties"].is_object(),
        format!("Invalid schema for function {name}: it must be an object at the top level"),
    )?;
    // The refusal "array schema missing items", which many MCP servers' trackers quote.
    let lacks_items = holds(schema, &|part| part["type"] == "array" && part.get("items").is_none());
    require(!lacks_items, format!("Invalid schema for function {name}: array schema missing items"))
}
