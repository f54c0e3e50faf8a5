//! Checks the state after a step against the step's `expected`.

use praisonai_state::UIStateModel;
use praisonai_state::words::unknown_name;
use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Expectation {
    key: String,
    value: Value,
    pub(crate) line: u64,
}

/// What `expected` can see.
pub(crate) fn observed(ui: &UIStateModel) -> Value {
    serde_json::to_value(ui.report()).unwrap_or_default()
}

impl Expectation {
    pub(crate) fn new(key: &str, value: Value, line: u64) -> Result<Self, String> {
        let blank = observed(&UIStateModel::default());
        if blank.get(key).is_none() {
            let keys: Vec<_> =
                blank.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
            return Err(unknown_name("`expected` key", key, &keys));
        }
        Ok(Self { key: key.to_owned(), value, line })
    }

    pub(crate) fn check(&self, observed: &Value) -> Result<(), String> {
        let actual = &observed[&self.key];
        if equal(&self.value, actual) {
            return Ok(());
        }
        // Quotes are shown only where they are the difference.
        let show = |value: &Value| match value.as_str() {
            Some(text) if self.value.is_string() && actual.is_string() => text.to_owned(),
            _ => value.to_string(),
        };
        Err(format!("Expected {}={}, got {}", self.key, show(&self.value), show(actual)))
    }
}

/// `1` equals `1.0`, and a sum of costs equals the decimal that a person would write for it.
fn equal(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Number(a), Value::Number(b)) => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-12)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => expected == actual,
    }
}
