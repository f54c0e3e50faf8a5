//! A tool's parameters: declared once, for the schema and for checking a call.

use praisonai_state::words::unknown_name;
use serde_json::{Map, Value, json};

use crate::ToolError;

/// Other names that models use for a parameter.
const ALIASES: &[(&str, &str)] =
    &[("file", "path"), ("filepath", "path"), ("file_path", "path"), ("directory", "path")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Text,
    Count,
    Flag,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    name: &'static str,
    kind: Type,
    required: bool,
    /// Empty where the name says it all.
    description: &'static str,
}

impl Parameter {
    pub const fn required(name: &'static str, description: &'static str) -> Self {
        Self { name, kind: Type::Text, required: true, description }
    }

    pub const fn optional(name: &'static str, kind: Type, description: &'static str) -> Self {
        Self { name, kind, required: false, description }
    }

    /// The JSON Schema of an object with these parameters.
    pub fn schema(parameters: &[Self]) -> Value {
        let properties = parameters.iter().map(|parameter| {
            let mut property = json!({"type": parameter.kind.name()});
            if !parameter.description.is_empty() {
                property["description"] = parameter.description.into();
            }
            (parameter.name.to_owned(), property)
        });
        let required: Vec<_> = parameters.iter().filter(|p| p.required).map(|p| p.name).collect();
        json!({"type": "object", "properties": properties.collect::<Map<_, _>>(), "required": required})
    }
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::Text => "string",
            Self::Count => "integer",
            Self::Flag => "boolean",
        }
    }

    /// Small models often put numbers and booleans in quotes.
    fn accept(self, value: &Value) -> Option<Value> {
        let unquoted =
            value.as_str().and_then(|text| serde_json::from_str(&text.to_lowercase()).ok());
        let bare: &Value = unquoted.as_ref().unwrap_or(value);
        match self {
            Self::Count => bare.as_f64().filter(|n| *n >= 0.0).map(|n| (n.ceil() as u64).into()),
            Self::Flag => bare.as_bool().map(Value::from),
            Self::Text => value.is_string().then(|| value.clone()),
        }
    }
}

/// The arguments of a call, checked against the parameters.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    /// An unknown argument is an error: ignoring one such as `append` would do the wrong thing.
    pub fn check(given: &Map<String, Value>, parameters: &[Parameter]) -> Result<Self, ToolError> {
        let mut checked = Map::new();
        for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            let name = ALIASES
                .iter()
                .find(|(alias, _)| alias == key)
                .map_or(key.as_str(), |(_, name)| name);
            let Some(parameter) = parameters.iter().find(|parameter| parameter.name == name) else {
                let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
                return Err(unknown_name("argument", key, &names).into());
            };
            let wrong = || format!("argument `{key}` must be of type {}", parameter.kind.name());
            checked.insert(name.to_owned(), parameter.kind.accept(value).ok_or_else(wrong)?);
        }
        match parameters.iter().find(|p| p.required && !checked.contains_key(p.name)) {
            Some(missing) => Err(format!("argument `{}` is missing", missing.name).into()),
            None => Ok(Self(checked)),
        }
    }

    /// Empty if it was left out.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).and_then(Value::as_str).unwrap_or("")
    }

    /// `None` if it was left out or is zero.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name).and_then(Value::as_u64).filter(|count| *count > 0)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.0.get(name).and_then(Value::as_bool).unwrap_or(false)
    }
}
