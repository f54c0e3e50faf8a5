//! The environment's part in the config: variables that set keys, and `${NAME}` inside values.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Context;
use regex::Regex;
use serde_json::Value;

use super::{Entry, file};
use crate::environment::Environment;

/// Of two for one key, the later wins.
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

static REFERENCE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(r"(?:\$\{|\{env:)([A-Za-z0-9_]+)(?::-([^}]*))?\}|\{file:([^}]+)\}")
});

pub(super) fn entries(environment: &Environment) -> Vec<Entry> {
    let auto = environment
        .is_on("PRAISONAI_AUTO_APPROVE")
        .then(|| Entry::new("approval_mode", "auto", "PRAISONAI_AUTO_APPROVE"));
    let set = VARIABLES
        .iter()
        .filter_map(|(name, key)| Some(Entry::new(key, environment.get(name)?, name)));
    auto.into_iter().chain(set).collect()
}

/// Whether a value takes anything from the environment or from a file.
pub(super) fn has_reference(value: &Value) -> bool {
    let text = value.to_string();
    ["${", "{env:", "{file:"].iter().any(|opening| text.contains(opening))
}

/// Fills in `${NAME}`, `{env:NAME}`, `{env:NAME:-default}` and `{file:path}`. A path is relative to `folder`.
pub(super) fn expand(
    value: &mut Value,
    environment: &Environment,
    folder: &Path,
) -> anyhow::Result<()> {
    if !has_reference(value) {
        return Ok(());
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| expand(item, environment, folder))
        }
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| expand(field, environment, folder))
        }
        Value::String(text) => {
            let (mut filled, mut copied) = (String::new(), 0);
            for found in REFERENCE.as_ref().map_err(Clone::clone)?.captures_iter(text) {
                filled += &text[copied..found.get_match().start()];
                copied = found.get_match().end();
                match found.get(3) {
                    Some(path) => {
                        filled +=
                            file::read(&folder.join(environment.untilde(path.as_str())))?.trim();
                    }
                    None => {
                        let default = found.get(2).map(|default| default.as_str());
                        filled += environment
                            .get(&found[1])
                            .or(default)
                            .with_context(|| format!("{} is not set", &found[1]))?;
                    }
                }
            }
            *text = filled + &text[copied..];
            Ok(())
        }
        _ => Ok(()),
    }
}
