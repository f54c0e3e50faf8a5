//! Reads the arguments of a call, forgiving the slips that models make where the meaning is clear.

mod habits;

use praisonai_state::UnknownName;
use praisonai_workspace::ToolError;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Why the arguments of a call cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ArgumentError {
    #[error(transparent)]
    Unknown(UnknownName),
    #[error("argument `{name}` must be of type {expected}")]
    WrongType { name: String, expected: String },
    #[error("argument `{name}` is missing")]
    Missing { name: String },
    #[error("argument `{}` is not valid: {}", .0.path(), .0.inner())]
    Invalid(#[source] serde_path_to_error::Error<serde_json::Error>),
}

impl From<ArgumentError> for ToolError {
    fn from(error: ArgumentError) -> Self {
        error.to_string().into()
    }
}

/// The arguments under their proper names and with their proper types, as `schema` gives them.
///
/// An unknown argument is an error unless it is known to be harmless: ignoring one such as `append`
/// would do the wrong thing.
pub(crate) fn normalize(
    given: &Map<String, Value>,
    schema: &Value,
) -> Result<Map<String, Value>, ArgumentError> {
    let none = Map::new();
    let properties = schema["properties"].as_object().unwrap_or(&none);
    let mut normalized = Map::new();
    let translated = habits::translate(given, properties);
    let path = translated.get("path").and_then(Value::as_str).unwrap_or_default();
    for (name, value) in &translated {
        let Some(property) = properties.get(name) else {
            return Err(ArgumentError::Unknown(UnknownName::new(
                "argument",
                name,
                properties.keys(),
            )));
        };
        // Some models fill in every argument, with nothing if need be.
        if *value != "" || property["type"] == "string" {
            normalized.insert(name.clone(), coerce(name, value, property, path)?);
        }
    }
    let required = schema["required"].as_array().into_iter().flatten();
    for name in required.filter_map(Value::as_str) {
        if !normalized.contains_key(name) {
            return Err(ArgumentError::Missing { name: name.to_owned() });
        }
    }
    Ok(normalized)
}

/// Fills a tool's struct from arguments that have been [normalized](normalize).
pub(crate) fn parse<A: DeserializeOwned>(
    normalized: Map<String, Value>,
) -> Result<A, ArgumentError> {
    serde_path_to_error::deserialize(Value::Object(normalized)).map_err(ArgumentError::Invalid)
}

/// The value of the argument `name` with the type that its `schema` gives, if it can be read so.
fn coerce(name: &str, value: &Value, schema: &Value, path: &str) -> Result<Value, ArgumentError> {
    let expected = schema["type"].as_str().unwrap_or_default();
    let coerced = match (expected, value) {
        ("string", Value::String(_)) => Some(value.clone()),
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        ("string", _) => habits::as_text(name, value, path).map(Value::from),
        ("boolean", _) => unquote(value).as_bool().map(Value::from),
        ("number", _) => unquote(value).as_number().cloned().map(Value::from),
        ("integer", _) => round_up(unquote(value)),
        ("array", _) => {
            let parsed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
            let items = match parsed.unwrap_or_else(|| value.clone()) {
                Value::Array(items) => items,
                only => vec![only],
            };
            Some(
                items
                    .iter()
                    .map(|item| coerce(name, item, &schema["items"], path))
                    .collect::<Result<_, _>>()?,
            )
        }
        ("object", Value::Object(fields)) if schema["properties"].is_object() => {
            Some(normalize(fields, schema)?.into())
        }
        _ => Some(value.clone()),
    };
    coerced.ok_or_else(|| ArgumentError::WrongType {
        name: name.to_owned(),
        expected: expected.to_owned(),
    })
}

/// Small models often put numbers and booleans in quotes.
fn unquote(value: &Value) -> Value {
    match value {
        Value::String(text) => serde_json::from_str(&text.to_lowercase()).unwrap_or_default(),
        other => other.clone(),
    }
}

/// A timeout of half a second must not become none at all.
fn round_up(value: Value) -> Option<Value> {
    if value.is_i64() || value.is_u64() {
        return Some(value);
    }
    let whole = value.as_f64()?.ceil();
    Some(if whole < 0.0 { Value::from(whole as i64) } else { Value::from(whole as u64) })
}

/// A count for which models write zero when they mean none.
pub(crate) fn nonzero(count: Option<u64>) -> Option<u64> {
    count.filter(|count| *count > 0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Arguments {
        path: String,
        limit: Option<u64>,
        shift: Option<i64>,
        #[serde(default)]
        all: bool,
    }

    fn read(given: Value) -> Result<Arguments, ArgumentError> {
        let Value::Object(given) = given else { panic!("not an object") };
        parse(normalize(&given, &crate::schema::of::<Arguments>())?)
    }

    fn at_a() -> Arguments {
        Arguments { path: "a".to_owned(), ..Arguments::default() }
    }

    #[test]
    fn slips_with_a_clear_meaning_are_forgiven() {
        for (given, expected) in [
            (json!({"file_path": "a"}), at_a()),
            (json!({"path": "a", "limit": null, "other": null}), at_a()),
            (json!({"filePath": "a", "description": "Look", "shift": ""}), at_a()),
            (json!({"path": 7, "file": "b"}), Arguments { path: "7".to_owned(), ..at_a() }),
            (json!({"path": "a", "end_line": "12"}), Arguments { limit: Some(12), ..at_a() }),
            (json!({"path": "a", "limit": "12"}), Arguments { limit: Some(12), ..at_a() }),
            (json!({"path": "a", "limit": 0.5}), Arguments { limit: Some(1), ..at_a() }),
            (json!({"path": "a", "shift": "-3"}), Arguments { shift: Some(-3), ..at_a() }),
            (json!({"path": "a", "all": "True"}), Arguments { all: true, ..at_a() }),
        ] {
            assert_eq!(read(given).ok(), Some(expected));
        }
    }

    #[test]
    fn other_faults_name_the_argument() {
        for (given, expected) in [
            (json!({}), "argument `path` is missing"),
            (json!({"path": null}), "argument `path` is missing"),
            (json!({"file": [1]}), "argument `path` must be of type string"),
            (json!({"path": "a", "all": "yes"}), "argument `all` must be of type boolean"),
            (json!({"path": "a", "limit": "few"}), "argument `limit` must be of type integer"),
            (
                json!({"path": "a", "limit": -1}),
                "argument `limit` is not valid: invalid value: integer `-1`, expected u64",
            ),
            (
                json!({"path": "a", "limt": 1}),
                "unknown argument `limt`. Did you mean `limit`? (valid: path, limit, shift, all)",
            ),
        ] {
            assert_eq!(read(given).expect_err(expected).to_string(), expected);
        }
    }

    #[test]
    fn an_alias_does_not_take_over_an_argument_of_that_name() {
        let schema =
            json!({"properties": {"file": {"type": "string"}, "path": {"type": "string"}}});
        let given = Map::from_iter([("file".to_owned(), json!("a"))]);
        assert_eq!(normalize(&given, &schema).ok(), Some(given));
    }
}
