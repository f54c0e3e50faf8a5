//! One file of another agent's settings, and what is found wrong with it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Problem;
use crate::scope::{Scope, line_with};

/// Whose file it is. A later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    User,
    Project,
    Managed,
}

/// A JSON or TOML file, as it was read.
pub(super) struct Source {
    /// What the user knows it by.
    pub(super) name: String,
    pub(super) level: Level,
    /// What `/x` starts from in its rules.
    pub(super) anchor: PathBuf,
    /// Whether it is Codex's, and not Claude Code's.
    pub(super) is_codex: bool,
    pub(super) value: Value,
    text: String,
}

impl Source {
    /// `None` if there is no such file, or it is broken, which adds to the `problems`.
    pub(super) fn read(
        path: &Path,
        level: Level,
        scope: &Scope,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        if !scope.has(path) {
            return None;
        }
        let name = scope.show(path).display().to_string();
        let parsed = scope.read(path).map_err(|error| (1, error.to_string())).and_then(|text| {
            let is_toml = path.extension().is_some_and(|extension| extension == "toml");
            Ok((if is_toml { parse_toml(&text)? } else { parse_json(&text)? }, text))
        });
        match parsed {
            Ok((value, text)) => {
                let anchor = path.with_file_name("");
                Some(Self { name, level, anchor, is_codex: false, value, text })
            }
            Err((line, reason)) => {
                problems
                    .push(Problem::broken(format!("{name}:{line}: none of it holds: {reason}")));
                None
            }
        }
    }

    /// The file, and its first line that has this text in quotes.
    pub(super) fn place_of(&self, text: &str) -> String {
        let quoted = Value::from(text).to_string();
        let near = if self.text.contains(&quoted) { &quoted } else { text };
        format!("{}:{}", self.name, line_with(&self.text, near))
    }

    /// A guard that does not hold, which a launch names.
    pub(super) fn broken(&self, near: &str, message: impl Display) -> Problem {
        Problem::broken(format!("{}: {message}", self.place_of(near)))
    }

    /// Something harmless that has no effect, which only `doctor` names.
    pub(super) fn ignored(&self, near: &str, message: impl Display) -> Problem {
        Problem::unnoticed(format!("{}: {message}", self.place_of(near)))
    }
}

/// An error has its line.
fn parse_json(text: &str) -> Result<Value, (usize, String)> {
    match serde_json::from_str(text) {
        _ if text.trim().is_empty() => Ok(Value::Null),
        Ok(Value::Object(fields)) => Ok(Value::Object(fields)),
        Ok(_) => Err((1, "it is no JSON object".to_owned())),
        Err(error) => Err((error.line(), error.to_string())),
    }
}

fn parse_toml(text: &str) -> Result<Value, (usize, String)> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        (before.matches('\n').count() + 1, error.message().to_owned())
    })
}

/// The texts in a value that is one text or a list of them.
pub(super) fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => Vec::from_iter(other.as_str()),
    }
}

/// The fields of a value, if it has any.
pub(super) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
