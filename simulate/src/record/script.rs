//! Steps and replies in the form in which a script has them.

use praisonai_state::event::{Cause, RunFailed};
use praisonai_state::{Finish, Reply};
use serde_json::{Value, json};

/// Stands in a script for content that is withheld.
pub(super) const LEFT_OUT: &str = "[left out: it may hold secrets]";

/// Drops the fields of a mapping that are null or empty, to keep the script short.
pub(super) fn without_empty_fields(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !is_empty(value));
    }
    value
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

pub(super) fn step(action: &str, args: Value) -> Value {
    without_empty_fields(json!({"action": action, "args": args}))
}

/// The step that types a line.
pub(super) fn input_step(line: &str) -> Value {
    step("input", json!({"content": line}))
}

/// The mock's reply that gives this real one again.
pub(super) fn mock_reply(reply: &Reply) -> Value {
    let mut calls = Vec::new();
    for call in reply.calls() {
        calls.push(without_empty_fields(json!({"name": call.name, "arguments": call.arguments})));
    }
    let mut written = json!({"content": reply.text(), "tool_calls": calls, "fault": fault(reply)});
    if reply.usage.input > 0 {
        written["input_tokens"] = reply.usage.input.into();
    }
    without_empty_fields(written)
}

fn fault(reply: &Reply) -> Option<&'static str> {
    if reply.calls().any(|call| call.malformed.is_some()) {
        return Some("broken_arguments");
    }
    match reply.finish {
        Finish::Length => Some("length"),
        Finish::Filtered => Some("rejected"),
        Finish::Complete if reply.calls().next().is_none() && reply.text().trim().is_empty() => {
            Some("empty")
        }
        Finish::Complete | Finish::Silent => None,
    }
}

/// The mock's reply that gives `content`, and then fails as the real request did.
pub(super) fn failed_reply(content: &str, failed: &RunFailed) -> Value {
    let mut written = json!({"content": content, "error": failed.error});
    if failed.cause == Cause::Rejected {
        written["fault"] = "rejected".into();
    }
    without_empty_fields(written)
}

/// The mock's reply that gives `content`, and then has a fault such as `stall`.
pub(super) fn unfinished_reply(content: &str, fault: &str) -> Value {
    without_empty_fields(json!({"content": content, "fault": fault}))
}
