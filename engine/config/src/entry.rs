//! One setting, as one source gives it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::values::parse_switch;
use crate::{Config, ConfigError};

/// One value of the config, with the place where it was set.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key, split at its sections, as in `["agent", "model"]`.
    pub path: Vec<String>,
    /// The value as it was written. Text is converted to the type that the key has.
    pub value: Value,
    /// A file and line, a variable, or a flag. Errors begin with it.
    pub source: String,
}

impl Entry {
    /// Sets a dotted `key`, such as `agent.model`.
    pub fn new(key: &str, value: impl Into<Value>, source: &str) -> Self {
        Self {
            path: key.split('.').map(str::to_owned).collect(),
            value: value.into(),
            source: source.to_owned(),
        }
    }

    /// The settings in a mapping that is written as a config file would be. An unknown key is an error.
    pub fn all_in(mapping: &Value, source: &str) -> Result<Vec<Self>, ConfigError> {
        let mut warnings = Vec::new();
        let mut entries = crate::layers::yaml_entries(source, &mapping.to_string(), &mut warnings)?;
        if !warnings.is_empty() {
            // The mapping was given as one line, which is no line of the source.
            let warnings = warnings.iter().map(|it| it.replacen(":1: ", ": ", 1)).collect();
            return Err(ConfigError::UnknownKeys { warnings });
        }
        for entry in &mut entries {
            source.clone_into(&mut entry.source);
            entry.typed_value()?;
        }
        Ok(entries)
    }

    /// The dotted key.
    pub fn key(&self) -> String {
        self.path.join(".")
    }

    /// The first part of the key, such as `agent`.
    pub fn section(&self) -> &str {
        self.path.first().map_or("", String::as_str)
    }

    /// Puts `value` at this entry's key in a tree of settings.
    pub(crate) fn set_in(&self, tree: &mut Value, value: Value) {
        let mut node = tree;
        for key in &self.path {
            node = &mut node[key];
        }
        *node = value;
    }

    /// The value in the type that its key has. Variables are always text, and so is YAML's `off`.
    pub(crate) fn typed_value(&self) -> Result<Value, ConfigError> {
        let Err(cause) = self.config_with(&self.value) else { return Ok(self.value.clone()) };
        for reading in other_readings(self.value.as_str().unwrap_or_default().trim()) {
            if self.config_with(&reading).is_ok() {
                return Ok(reading);
            }
        }
        Err(ConfigError::BadValue { origin: self.source.clone(), key: self.key(), cause })
    }

    /// The default config with `value` at this key, so that an error can only be about this key.
    pub(crate) fn config_with(&self, value: &Value) -> Result<Config, serde_json::Error> {
        let mut alone = json!({});
        self.set_in(&mut alone, value.clone());
        Config::deserialize(&alone)
    }
}

/// What a text may stand for: a switch, a number, or a list with commas.
fn other_readings(text: &str) -> Vec<Value> {
    let mut readings = Vec::new();
    if let Some(switch) = parse_switch(text) {
        readings.push(Value::Bool(switch));
    }
    if let Ok(number) = text.parse() {
        readings.push(Value::Number(number));
    }
    if !text.is_empty() {
        readings.push(text.split(',').map(str::trim).collect());
    }
    readings
}

/// The value at `path` in a tree of settings.
pub(crate) fn lookup<'a>(tree: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(tree, |tree, key| tree.get(key))
}

/// The path of every value in a tree, and of every section that has no keys of its own.
pub(crate) fn all_paths(tree: &Value) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    for (key, value) in tree.as_object().into_iter().flatten() {
        for mut path in all_paths(value) {
            path.insert(0, key.clone());
            paths.push(path);
        }
    }
    if paths.is_empty() {
        paths.push(Vec::new());
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_the_type_of_its_key() {
        for (key, text, expected) in [
            ("memory", "On", json!(true)),
            ("checkpoints.auto", "0", json!(false)),
            ("agent.max_steps", "1", json!(1)),
            ("timeout", "0.5", json!(0.5)),
            ("agent.model", "1", json!("1")),
            ("tools.disable", "acp, lsp", json!(["acp", "lsp"])),
        ] {
            assert_eq!(Entry::new(key, text, "VAR").typed_value().unwrap(), expected, "{key}");
        }
    }

    #[test]
    fn a_bad_value_is_named_with_its_source_in_plain_words() {
        for (key, value, error) in [
            ("timeout", json!(0), "expected seconds, above 0 and up to 86400"),
            ("agent.temperature", json!(3), "expected a number from 0 to 2"),
            ("agent.model", json!("a b"), "expected a name, in one word"),
            (
                "agent.max_steps",
                json!(0),
                "invalid value: integer `0`, expected a whole number above 0",
            ),
        ] {
            let message = Entry::new(key, value, "f:3").typed_value().unwrap_err().to_string();
            assert_eq!(message, format!("f:3: {key}: {error}"));
        }
    }
}
