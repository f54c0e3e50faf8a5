//! A Markdown file with front matter, as people really write it.

use praisonai_state::words::head;
use serde_json::{Map, Value};

use crate::values::parse_switch;

const FENCE: &str = "---";
const MAX_DESCRIPTION_CHARS: usize = 1024;
/// The keys that mean something in a command, a skill or a rule file.
const KEYS: &[&str] = &[
    "activation",
    "allow-shell",
    "alwaysapply",
    "argument-hint",
    "arguments",
    "description",
    "disable-model-invocation",
    "disallowedtools",
    "globs",
    "hooks",
    "maxturns",
    "model",
    "name",
    "paths",
    "permissionmode",
    "skills",
    "tools",
    "user-invocable",
    "when-to-use",
];
/// The keys that do something in Claude Code, and nothing here.
const FOREIGN_KEYS: &[&str] = &["allowed-tools", "context", "agent"];

/// The text of a Markdown file without its front matter.
pub fn body_of(text: &str) -> String {
    Document::parse(text).body
}

pub(super) struct Document {
    /// The front matter. Keys are in lower case, with `-` for `_`.
    fields: Map<String, Value>,
    pub(super) body: String,
    /// What has no effect in the front matter: text on its line, and why.
    pub(super) ignored: Vec<(String, String)>,
}

impl Document {
    /// Without both fences, all of the text is the body.
    pub(super) fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines: Vec<_> = text.trim_start().split('\n').collect();
        let is_fence = |line: &&str| line.trim_end() == FENCE;
        if let Some((first, rest)) = lines.split_first()
            && is_fence(first)
            && let Some(end) = rest.iter().position(is_fence)
        {
            let body = rest[end + 1..].join("\n").trim().to_owned();
            let (fields, ignored) = parse_front_matter(&rest[..end]);
            return Self { fields, body, ignored };
        }
        let mut ignored = Vec::new();
        if let [first, second, ..] = lines.as_slice()
            && is_fence(first)
            && second.contains(": ")
        {
            ignored.push((FENCE.to_owned(), "its front matter has no closing `---`".to_owned()));
        }
        Self { fields: Map::new(), body: text.trim().to_owned(), ignored }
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

    /// A field as names, from a list or from a text with commas or spaces.
    pub(super) fn list(&self, key: &str) -> Option<Vec<String>> {
        let text = self.text(key)?;
        let mut depth = 0;
        // What stands in the brackets of `Bash(git add *)` parts nothing.
        let parts = text.trim_matches(['[', ']']).split(|letter: char| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0 && (letter == ',' || letter.is_whitespace())
        });
        Some(
            parts
                .map(|part| part.trim_matches(['"', '\'']))
                .filter(|part| !part.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    /// The description and the advice on when to use it, on one line.
    pub(super) fn description(&self) -> Option<String> {
        let mut description = self.text("description")?;
        if let Some(when) = self.text("when-to-use") {
            description = format!("{description} {when}");
        }
        Some(head(&description, MAX_DESCRIPTION_CHARS).replace('\n', " "))
    }

    /// A field as a switch. Any word that does not mean on means off.
    pub(super) fn switch(&self, key: &str) -> Option<bool> {
        Some(parse_switch(&self.text(key)?) == Some(true))
    }
}

/// Also gives what has no effect.
fn parse_front_matter(lines: &[&str]) -> (Map<String, Value>, Vec<(String, String)>) {
    let mut ignored = Vec::new();
    let written: Map<String, Value> =
        serde_saphyr::from_str(&lines.join("\n")).unwrap_or_else(|_| {
            for line in lines.iter().filter(|line| !is_whole_field(line)) {
                ignored.push((
                    (*line).to_owned(),
                    "this line of its front matter is not `key: value`".to_owned(),
                ));
            }
            parse_loosely(lines)
        });
    let mut fields = Map::new();
    for (written, value) in written {
        let key = written.to_lowercase().replace('_', "-");
        if FOREIGN_KEYS.contains(&key.as_str()) {
            ignored.push((written.clone(), format!("`{written}` is ignored")));
        } else if !KEYS.contains(&key.as_str())
            && let Some(meant) = KEYS
                .iter()
                .find(|known| strsim::damerau_levenshtein(&key, known) <= known.len() / 5)
        {
            ignored.push((
                written.clone(),
                format!("unknown key `{written}`. Did you mean `{meant}`?"),
            ));
        }
        fields.insert(key, value);
    }
    (fields, ignored)
}

fn is_whole_field(line: &str) -> bool {
    let is_blank = line.trim().is_empty() || line.starts_with('#');
    let is_balanced = line.matches('[').count() == line.matches(']').count()
        && line.matches('"').count().is_multiple_of(2);
    is_blank || line.trim_start().starts_with("- ") || (line.contains(':') && is_balanced)
}

/// `description: Use when: …` and `argument-hint: [a] [b]` are common, and are not YAML.
fn parse_loosely(lines: &[&str]) -> Map<String, Value> {
    let mut fields = Map::new();
    for line in lines {
        let unquoted = |text: &str| Value::from(text.trim().trim_matches(['"', '\'']));
        if let Some(item) = line.trim_start().strip_prefix("- ")
            && let Some(list) = fields.values_mut().next_back()
        {
            match list {
                Value::Array(items) => items.push(unquoted(item)),
                _ => *list = vec![unquoted(item)].into(),
            }
        } else if let Some((key, value)) = line.split_once(':') {
            fields.insert(key.trim().to_owned(), unquoted(value));
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_needs_both_fences_at_the_top() {
        for (text, name, body) in [
            ("---\nname: a\n---\nBody", Some("a"), "Body"),
            ("\n--- \r\nname: a\r\n---\r\n\r\nOne\r\nTwo\r\n", Some("a"), "One\nTwo"),
            ("---\rname: a\r---\rOne\rTwo", Some("a"), "One\nTwo"),
            ("---\n---\nBody\n---\nMore", None, "Body\n---\nMore"),
            ("---\nname: a\nBody", None, "---\nname: a\nBody"),
            ("Body\n---\nname: a\n---", None, "Body\n---\nname: a\n---"),
            ("", None, ""),
        ] {
            let document = Document::parse(text);
            assert_eq!(document.text("name").as_deref(), name, "{text:?}");
            assert_eq!(document.body, body, "{text:?}");
        }
    }

    #[test]
    fn a_field_is_text_however_it_is_written() {
        for (front_matter, expected) in [
            ("argument-hint: FILE", Some("FILE")),
            ("Argument_Hint: 12", Some("12")),
            ("argument-hint: [a, b]", Some("[a, b]")),
            ("argument-hint: [a] [b]", Some("[a] [b]")),
            ("x: Use when: always\nargument-hint: 'quoted'", Some("quoted")),
            ("argument-hint:\n  - **/*.ts\n  - b", Some("[**/*.ts, b]")),
            ("argument-hint:", None),
            ("argument-hint: ' '", None),
        ] {
            let document = Document::parse(&format!("---\n{front_matter}\n---\nBody"));
            assert_eq!(document.text("argument-hint").as_deref(), expected, "{front_matter}");
        }
    }

    #[test]
    fn a_switch_is_on_only_if_it_says_so() {
        for (value, expected) in [
            ("true", Some(true)),
            ("YES", Some(true)),
            ("0", Some(false)),
            ("maybe", Some(false)),
            ("", None),
        ] {
            let document = Document::parse(&format!("---\nallow_shell: {value}\n---\nBody"));
            assert_eq!(document.switch("allow-shell"), expected, "{value}");
        }
    }
}
