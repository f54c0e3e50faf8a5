//! A Markdown file with front matter, as people really write it.

use serde_json::{Map, Value};

use crate::values::parse_switch;

const FENCE: &str = "---";

pub(super) struct Document {
    /// The front matter. Keys are in lower case, with `-` for `_`.
    fields: Map<String, Value>,
    pub(super) body: String,
}

impl Document {
    /// Without both fences, all of the text is the body.
    pub(super) fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        let lines: Vec<_> = text.trim_start().split('\n').collect();
        let is_fence = |line: &&str| line.trim_end() == FENCE;
        if let Some((first, rest)) = lines.split_first()
            && is_fence(first)
            && let Some(end) = rest.iter().position(is_fence)
        {
            let body = rest[end + 1..].join("\n").trim().to_owned();
            return Self { fields: parse_front_matter(&rest[..end]), body };
        }
        Self { fields: Map::new(), body: text.trim().to_owned() }
    }

    /// A field as text, unless it is missing or blank. A list is given as `[a, b]`.
    pub(super) fn text(&self, key: &str) -> Option<String> {
        let text = match self.fields.get(key)? {
            Value::Null => return None,
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(crate::values::plain_text).collect();
                format!("[{}]", items.join(", "))
            }
            value => crate::values::plain_text(value),
        };
        if text.is_empty() { None } else { Some(text) }
    }

    /// A field as a switch. Any word that does not mean on means off.
    pub(super) fn switch(&self, key: &str) -> Option<bool> {
        Some(parse_switch(&self.text(key)?) == Some(true))
    }
}

fn parse_front_matter(lines: &[&str]) -> Map<String, Value> {
    let written: Map<String, Value> =
        serde_saphyr::from_str(&lines.join("\n")).unwrap_or_else(|_| parse_loosely(lines));
    written.into_iter().map(|(key, value)| (key.to_lowercase().replace('_', "-"), value)).collect()
}

/// `description: Use when: …` and `argument-hint: [a] [b]` are common, and are not YAML.
fn parse_loosely(lines: &[&str]) -> Map<String, Value> {
    let mut fields = Map::new();
    for line in lines {
        if let Some((key, value)) = line.split_once(':') {
            fields.insert(key.trim().to_owned(), value.trim().trim_matches(['"', '\'']).into());
        }
    }
    fields
}
