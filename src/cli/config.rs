//! `praisonai config`: every setting, and where its value came from.

use std::process::ExitCode;
use std::sync::LazyLock;

use praisonai::config::Entry;
use praisonai::state::words::TOKEN_PATTERN;
use praisonai::{Environment, LoadedConfig, Secrets};
use praisonai_frontends::view::inspect;
use regex::Regex;
use serde_json::{Map, Value, json};

use super::console;
use super::flags::Flags;

/// The fields of an MCP server that tend to hold tokens.
const SECRET_FIELDS: [&str; 3] = ["env", "environment", "headers"];

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(TOKEN_PATTERN).expect("the pattern is valid"));

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> anyhow::Result<ExitCode> {
    let config = arguments.flags.load(environment)?;
    for warning in config.warnings() {
        console::warn(warning);
    }
    let entries = shown_entries(&config);
    if arguments.json {
        let mut keys = Map::new();
        for entry in entries {
            keys.insert(entry.key(), json!({"value": entry.value, "source": entry.source}));
        }
        console::say_json(&keys)?;
    } else {
        console::say(&inspect::table(&["Key", "Value", "From"], entries.into_iter().map(row)))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The listing, with the model that would be used, and without secrets.
fn shown_entries(config: &LoadedConfig) -> Vec<Entry> {
    let mut entries = config.listing();
    for entry in &mut entries {
        if entry.key() == "agent.model" && entry.value.is_null() {
            entry.value = config.model().into();
        }
        hide_secrets(entry, &config.secrets());
    }
    entries
}

fn hide_secrets(entry: &mut Entry, secrets: &Secrets) {
    if entry.section() == "mcp"
        && let Value::Object(server) = &mut entry.value
    {
        for (_, value) in
            server.iter_mut().filter(|(field, _)| SECRET_FIELDS.contains(&field.as_str()))
        {
            *value = "***".into();
        }
    }
    hide_keys(&mut entry.value, secrets);
}

fn hide_keys(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => {
            *text = {
                let without_keys = secrets.redact(text);
                console::hide_url_password(&TOKEN.replace_all(&without_keys, "***"))
            }
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| hide_keys(field, secrets)),
        _ => {}
    }
}

fn row(entry: Entry) -> Vec<String> {
    let key = entry.key();
    let value = match entry.value {
        Value::String(text) => text,
        other => other.to_string(),
    };
    vec![key, value, entry.source]
}
