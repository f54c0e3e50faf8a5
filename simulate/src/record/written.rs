//! Steps and replies as a script writes them.

use praisonai_state::event::Cause;
use praisonai_state::{Finish, Reply};
use serde_json::{Value, json};

/// Drops the fields that say nothing.
pub(super) fn tidy(mut value: Value) -> Value {
    let says_nothing = |value: &Value| {
        value.is_null() || *value == "" || *value == json!([]) || *value == json!({})
    };
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !says_nothing(value));
    }
    value
}

pub(super) fn step(action: &str, args: Value) -> Value {
    tidy(json!({"action": action, "args": args}))
}

pub(super) fn written(reply: &Reply) -> Value {
    let calls: Vec<_> = reply
        .calls()
        .map(|call| tidy(json!({"name": call.name, "arguments": call.arguments})))
        .collect();
    let fault = match reply.finish {
        _ if reply.calls().any(|call| call.malformed.is_some()) => Some("broken_arguments"),
        Finish::Length => Some("length"),
        Finish::Filtered => Some("rejected"),
        Finish::Complete => None,
    };
    let input = Some(reply.usage.input).filter(|tokens| *tokens > 0);
    let text = reply.text();
    tidy(json!({"content": text, "tool_calls": calls, "fault": fault, "input_tokens": input}))
}

/// The reply that gives what `partial` had said so far, and then fails.
pub(super) fn failure(partial: &Value, error: &str, cause: Cause) -> Value {
    let fault = (cause == Cause::Rejected).then_some("rejected");
    tidy(json!({"content": partial["content"], "error": error, "fault": fault}))
}
