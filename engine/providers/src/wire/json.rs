//! Reading and writing the JSON of wire formats. A field that is missing reads as empty, because
//! some server leaves out each one.

use serde::Deserialize;
use serde_json::Value;

use crate::ProviderError;

/// Reads a frame into a wire format's own type, or into a [`Value`].
pub(crate) fn parse<'a, T: Deserialize<'a>>(frame: &'a str) -> Result<T, ProviderError> {
    serde_json::from_str(frame).map_err(|error| {
        if error.is_eof() {
            ProviderError::transient("The reply was cut off: the stream ended inside a frame.")
        } else {
            ProviderError::transient(format!(
                "The provider sent a frame that cannot be read: {error}"
            ))
        }
    })
}

/// Fails if the frame has an `error` field.
pub(crate) fn check_error(frame: &Value) -> Result<(), ProviderError> {
    match &frame["error"] {
        Value::Null => Ok(()),
        error => Err(ProviderError::from_frame(error)),
    }
}

pub(crate) fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or("")
}

pub(crate) fn number(value: &Value, field: &str) -> u64 {
    value[field].as_u64().unwrap_or(0)
}

pub(crate) fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().map_or(&[], Vec::as_slice)
}

/// Adds a message whose `field` lists `parts`. If the last message has the same role, the parts
/// join that one instead, for formats in which roles must alternate.
pub(crate) fn push_merged(messages: &mut Vec<Value>, role: &str, field: &str, parts: Vec<Value>) {
    if parts.is_empty() {
        return;
    }
    if let Some(last) = messages.last_mut()
        && last["role"] == role
        && let Some(earlier) = last[field].as_array_mut()
    {
        earlier.extend(parts);
        return;
    }
    messages.push(Value::from_iter([("role", Value::from(role)), (field, parts.into())]));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn roles_alternate_even_when_a_message_has_nothing_to_send() {
        let mut messages = Vec::new();
        push_merged(&mut messages, "user", "parts", vec![json!(1)]);
        push_merged(&mut messages, "model", "parts", vec![]);
        push_merged(&mut messages, "user", "parts", vec![json!(2)]);
        push_merged(&mut messages, "model", "parts", vec![json!(3)]);
        assert_eq!(
            messages,
            [json!({"role": "user", "parts": [1, 2]}), json!({"role": "model", "parts": [3]})]
        );
    }
}
