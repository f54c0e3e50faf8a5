//! The environment's part in the config: variables that set keys, and `${NAME}` inside values.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::scope::Scope;
use crate::{Entry, Environment, ReferenceError};

/// Each variable, and the key that it sets. Of two for one key, the later wins.
const VARIABLES: &[(&str, &str)] = &[
    ("MODEL_NAME", "agent.model"),
    ("OPENAI_MODEL_NAME", "agent.model"),
    ("PRAISONAI_MODEL", "agent.model"),
    ("PRAISONAI_PROVIDER", "agent.provider"),
    ("PRAISONAI_BASE_URL", "agent.base_url"),
    ("PRAISONAI_TUI_JSONL", "trace_file"),
    ("PRAISON_DEBUG", "debug"),
    ("PRAISONAI_TUI_DEBUG", "debug"),
    ("PRAISON_APPROVAL_MODE", "approval_mode"),
    ("PRAISONAI_APPROVAL_MODE", "approval_mode"),
    ("PRAISONAI_RUN_SYNC_TIMEOUT", "timeout"),
    ("PRAISONAI_CHECKPOINTS", "checkpoints.auto"),
    ("PRAISONAI_ALLOW_SHELL", "commands.allow_shell"),
    ("PRAISON_TOOLS_DISABLE", "tools.disable"),
    ("PRAISONAI_OUTPUT_FORMAT", "output.format"),
    ("PRAISONAI_VERBOSE", "output.verbose"),
    ("PRAISONAI_QUIET", "output.quiet"),
    ("PRAISONAI_COLOR", "output.color"),
];

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r"(?:\$\{|\{env:)(?<name>[A-Za-z0-9_]+)(?::-(?<default>[^}]*))?\}";
    let file = r"\{file:(?<path>[^}]+)\}";
    Regex::new(&format!("{variable}|{file}")).expect("the pattern is valid")
});

/// The settings that the variables make.
pub(super) fn entries(environment: &Environment) -> Vec<Entry> {
    let mut entries = Vec::new();
    if environment.is_on("PRAISONAI_AUTO_APPROVE") {
        entries.push(Entry::new("approval_mode", "auto", "PRAISONAI_AUTO_APPROVE"));
    }
    for (name, key) in VARIABLES {
        if let Some(value) = environment.get(name) {
            entries.push(Entry::new(key, value, name));
        }
    }
    entries
}

/// Whether a value takes anything from the environment or from a file.
pub(crate) fn has_reference(value: &Value) -> bool {
    let text = value.to_string();
    ["${", "{env:", "{file:"].iter().any(|opening| text.contains(opening))
}

/// The path of each `{file:path}` in a text, as it is written.
pub(crate) fn referenced_files(text: &str) -> Vec<String> {
    if !text.contains("{file:") {
        return Vec::new();
    }
    let paths = REFERENCE.captures_iter(text).filter_map(|reference| reference.name("path"));
    paths.map(|path| path.as_str().to_owned()).collect()
}

/// Fills in `${NAME}`, `{env:NAME}`, `{env:NAME:-default}` and `{file:path}`.
pub(super) struct Expander<'a> {
    pub(super) environment: &'a Environment,
    pub(super) scope: &'a Scope,
    /// Where a relative path starts from.
    pub(super) folder: &'a Path,
}

impl Expander<'_> {
    pub(super) fn expand(&self, value: &mut Value) -> Result<(), ReferenceError> {
        // This also spares most launches the cost of compiling the pattern.
        if !has_reference(value) {
            return Ok(());
        }
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.expand(item))?,
            Value::Object(fields) => {
                fields.values_mut().try_for_each(|field| self.expand(field))?;
            }
            Value::String(text) => *text = self.expand_text(text)?,
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        Ok(())
    }

    fn expand_text(&self, text: &str) -> Result<String, ReferenceError> {
        let mut expanded = String::new();
        let mut copied = 0;
        for reference in REFERENCE.captures_iter(text) {
            let span = reference.get_match();
            expanded += &text[copied..span.start()];
            expanded += &self.resolve(&reference)?;
            copied = span.end();
        }
        Ok(expanded + &text[copied..])
    }

    fn resolve(&self, reference: &Captures<'_>) -> Result<String, ReferenceError> {
        if let Some(path) = reference.name("path") {
            let path = self.folder.join(self.environment.expand_tilde(path.as_str()));
            return Ok(self.scope.read(&path)?.trim().to_owned());
        }
        let name = &reference["name"];
        let default = reference.name("default").map(|default| default.as_str());
        match self.environment.get(name).or(default) {
            Some(value) => Ok(value.to_owned()),
            None => Err(ReferenceError::Unset(name.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn expand(mut value: Value) -> Result<Value, ReferenceError> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("token"), " from a file\n").unwrap();
        let environment =
            Environment::from_variables([("A", "a"), ("BLANK", " "), ("LOOP", "${A}")]);
        let scope = Scope::alone(folder.path()).unwrap();
        Expander { environment: &environment, scope: &scope, folder: folder.path() }
            .expand(&mut value)?;
        Ok(value)
    }

    #[test]
    fn references_are_filled_in_once_at_any_depth() {
        for (written, expected) in [
            (json!("<${A}|{env:A}>"), json!("<a|a>")),
            (json!("{env:A:-x} {env:B:-x} ${BLANK:-}"), json!("a x ")),
            (json!("{file:token}"), json!("from a file")),
            (json!("${LOOP} $A ${a b}"), json!("${A} $A ${a b}")),
            (json!({"env": ["${A}", 1]}), json!({"env": ["a", 1]})),
        ] {
            assert_eq!(expand(written).unwrap(), expected);
        }
    }

    #[test]
    fn a_reference_to_nothing_is_an_error() {
        assert_eq!(expand(json!("${BLANK}")).unwrap_err().to_string(), "BLANK is not set");
        assert_eq!(
            expand(json!("{file:/no/such}")).unwrap_err().to_string(),
            "/no/such is not a file"
        );
    }
}
