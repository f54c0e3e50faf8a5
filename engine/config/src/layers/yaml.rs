//! Reads the text of a YAML config file into entries that know their line.

use std::fmt;

use praisonai_state::words::nearest;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::entry::{all_paths, lookup};
use crate::{Config, ConfigError, Entry};

/// Other names for top-level keys, from the Python original's `RuntimeConfig`.
const ALIASES: &[(&str, &str)] = &[("model", "agent.model"), ("verbose", "output.verbose")];

/// YAML whose keys remember where they were written.
enum Node {
    Map(Vec<(Spanned<String>, Node)>),
    Leaf(Value),
}

/// The settings in the file called `name`. Each unknown key adds to `warnings`.
pub(crate) fn entries(
    name: &str,
    text: &str,
    warnings: &mut Vec<String>,
) -> Result<Vec<Entry>, ConfigError> {
    let top = match parse(name, text)? {
        None | Some(Node::Leaf(Value::Null)) => return Ok(Vec::new()),
        Some(Node::Leaf(_)) => {
            return Err(ConfigError::NotAMapping { origin: format!("{name}:1") });
        }
        Some(Node::Map(fields)) => fields,
    };
    // The keys of the default config are the known ones.
    let defaults = serde_json::json!(Config::default());
    let mut entries = Vec::new();
    let mut sections = vec![(Vec::new(), top)];
    while let Some((section, fields)) = sections.pop() {
        for (key, node) in fields {
            let source = format!("{name}:{}", key.referenced.line());
            if takes_any_key(lookup(&defaults, &section)) {
                let mut path = section.clone();
                path.push(key.value);
                entries.push(Entry { path, value: node.into_value(), source });
                continue;
            }
            let path = full_path(&section, &key.value);
            match (lookup(&defaults, &path), node) {
                (None, _) => warnings.push(format!("{source}: {}", unknown_key(&path, &defaults))),
                (_, Node::Leaf(Value::Null)) => {}
                (Some(Value::Object(_)), Node::Map(fields)) => sections.push((path, fields)),
                (Some(Value::Object(_)), Node::Leaf(_)) => {
                    return Err(ConfigError::NotASection { origin: source, key: path.join(".") });
                }
                (Some(_), node) => entries.push(Entry { path, value: node.into_value(), source }),
            }
        }
    }
    Ok(entries)
}

fn parse(name: &str, text: &str) -> Result<Option<Node>, ConfigError> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let origin = match error.location() {
            Some(location) => format!("{name}:{}", location.line()),
            None => name.to_owned(),
        };
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        ConfigError::Syntax { origin, message }
    })
}

/// A key may be an alias, or have dots in it, as in `agent.model: x`.
fn full_path(section: &[String], mut key: &str) -> Vec<String> {
    if section.is_empty()
        && let Some((_, real)) = ALIASES.iter().find(|(alias, _)| *alias == key)
    {
        key = real;
    }
    let mut path = section.to_vec();
    path.extend(key.split('.').map(str::to_owned));
    path
}

/// A section with no keys of its own takes any names, such as those of servers.
fn takes_any_key(section: Option<&Value>) -> bool {
    section.and_then(Value::as_object).is_some_and(serde_json::Map::is_empty)
}

/// Suggests the same key in another section, or else a key that is spelt much the same.
fn unknown_key(path: &[String], defaults: &Value) -> String {
    let key = path.join(".");
    let known = all_paths(defaults);
    let same_depth: Vec<_> =
        known.iter().filter_map(|known| Some(known.get(..path.len())?.join("."))).collect();
    let suggestion = match known.iter().find(|known| known.last() == path.last()) {
        Some(elsewhere) => Some(elsewhere.join(".")),
        None => nearest(&key, same_depth.iter().map(String::as_str)).map(str::to_owned),
    };
    match suggestion {
        Some(suggestion) => format!("unknown key `{key}`. Did you mean `{suggestion}`?"),
        None => format!("unknown key `{key}`."),
    }
}

impl Node {
    fn into_value(self) -> Value {
        match self {
            Self::Leaf(value) => value,
            Self::Map(fields) => {
                fields.into_iter().map(|(key, node)| (key.value, node.into_value())).collect()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! leaves {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Leaf(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    leaves!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Leaf(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Node::Leaf(Value::Array(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut fields = Vec::new();
        while let Some(field) = map.next_entry()? {
            fields.push(field);
        }
        Ok(Node::Map(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_knows_its_key_and_its_line() {
        for (text, path, source) in [
            ("agent:\n  model: m", vec!["agent", "model"], "f:2"),
            ("agent.model: m", vec!["agent", "model"], "f:1"),
            ("\nmodel: m", vec!["agent", "model"], "f:2"),
            ("permissions:\n  'write:a.txt': deny", vec!["permissions", "write:a.txt"], "f:2"),
        ] {
            let entries = entries("f", text, &mut Vec::new()).unwrap();
            assert_eq!(entries[0].path, path);
            assert_eq!(entries[0].source, source);
        }
    }

    #[test]
    fn an_unknown_key_is_a_warning_with_the_likely_key() {
        for (text, warning) in [
            ("agent: {modle: m}", "f:1: unknown key `agent.modle`. Did you mean `agent.model`?"),
            ("max_steps: 3", "f:1: unknown key `max_steps`. Did you mean `agent.max_steps`?"),
            ("zzzz: 1", "f:1: unknown key `zzzz`."),
        ] {
            let mut warnings = Vec::new();
            assert!(entries("f", text, &mut warnings).unwrap().is_empty());
            assert_eq!(warnings, [warning]);
        }
    }

    #[test]
    fn a_value_where_keys_belong_is_an_error() {
        for (text, error) in [
            ("hello", "f:1: expected `key: value` lines"),
            ("\nagent: m", "f:2: agent: expected `key: value` lines under it"),
        ] {
            assert_eq!(entries("f", text, &mut Vec::new()).unwrap_err().to_string(), error);
        }
    }
}
