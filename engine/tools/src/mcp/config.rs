//! One server's settings, in the forms that other agents' `.mcp.json` files use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::error::StartError;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// The fields of [`ServerConfig`], with `disabled`, and a `description` for the reader.
const KEYS: &[&str] = &[
    "type",
    "command",
    "args",
    "env",
    "environment",
    "url",
    "headers",
    "enabled",
    "disabled",
    "timeout",
    "description",
    "cwd",
    "oauth",
    "enabled_tools",
    "disabled_tools",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ServerConfig {
    #[serde(rename = "type")]
    transport: String,
    /// A program, or a list of it and its arguments.
    command: Value,
    args: Vec<String>,
    #[serde(alias = "environment")]
    env: BTreeMap<String, Value>,
    pub(super) url: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    /// It is read here only so that a value such as `"no"` is an error. [`is_enabled`] acts on it.
    enabled: Option<bool>,
    /// In milliseconds.
    timeout: Option<u64>,
    /// Where a local server runs, from the workspace.
    pub(super) cwd: PathBuf,
    pub(super) oauth: OAuth,
    /// If set, the only tools of it that are offered.
    enabled_tools: Option<Vec<String>>,
    disabled_tools: Vec<String>,
}

/// How to log in, where that cannot be found out from the server.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct OAuth {
    pub(super) client_id: Option<String>,
    pub(super) client_secret: Option<String>,
    /// The address of a document that describes the client, and stands for its id.
    pub(super) client_metadata_url: Option<String>,
    /// By default it is any that is free.
    pub(super) callback_port: u16,
    /// With spaces between them.
    scopes: String,
}

impl OAuth {
    pub(super) fn scopes(&self) -> Vec<String> {
        self.scopes.split_whitespace().map(str::to_owned).collect()
    }
}

/// Whether to start the server. One that is turned off need not have valid settings.
pub fn is_enabled(settings: &Value) -> bool {
    settings["enabled"] != false && settings["disabled"] != true
}

/// Why a server that is turned on could not even be started, as far as its settings tell.
pub fn why_unusable(settings: &Value) -> Option<impl std::error::Error + use<>> {
    if !is_enabled(settings) {
        return None;
    }
    match ServerConfig::parse(settings) {
        Ok(ServerConfig { url: Some(url), .. }) => {
            let is_web = Url::parse(&url).is_ok_and(|url| url.scheme().starts_with("http"));
            // A reference is left as it is where its variable or its file is out of reach.
            if is_web || url.contains('{') { None } else { Some(StartError::NoWebAddress) }
        }
        Ok(config) => config.command_line().err(),
        Err(error) => Some(error),
    }
}

/// The keys of a server's settings that mean nothing here.
pub fn unknown_keys(settings: &Value) -> impl Iterator<Item = &String> {
    settings.as_object().into_iter().flat_map(Map::keys).filter(|key| !KEYS.contains(&key.as_str()))
}

/// The program of a local server, and its arguments.
pub fn command_words(settings: &Value) -> Vec<String> {
    match ServerConfig::parse(settings).and_then(|config| config.command_line()) {
        Ok((program, arguments)) => [vec![program], arguments].concat(),
        Err(_) => Vec::new(),
    }
}

impl ServerConfig {
    pub(super) fn parse(settings: &Value) -> Result<Self, StartError> {
        let config = Self::deserialize(settings).map_err(StartError::Config)?;
        if config.transport == "sse" {
            return Err(StartError::SseTransport);
        }
        Ok(config)
    }

    /// How long it may take to start, and to answer each request.
    pub(super) fn timeout(&self) -> Duration {
        self.timeout.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }

    /// Whether the settings let the tool of this name be offered.
    pub(super) fn offers(&self, tool: &str) -> bool {
        let names_it = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.enabled_tools.as_ref().is_none_or(names_it) && !names_it(&self.disabled_tools)
    }

    /// The program and all of its arguments.
    pub(super) fn command_line(&self) -> Result<(String, Vec<String>), StartError> {
        let mut words = match &self.command {
            Value::Array(words) => words.iter().map(as_text).collect(),
            program => vec![as_text(program)],
        };
        if words.first().is_none_or(String::is_empty) {
            return Err(StartError::NoCommand);
        }
        let program = words.remove(0);
        words.extend_from_slice(&self.args);
        Ok((program, words))
    }

    pub(super) fn environment(&self) -> impl Iterator<Item = (&String, String)> {
        self.env.iter().map(|(name, value)| (name, as_text(value)))
    }
}

/// A value without JSON's quotes. YAML makes a number of a port that was meant as text.
pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_is_a_program_or_a_list_and_args_follow_it() -> Result<(), StartError> {
        for (settings, expected) in [
            (json!({"command": "node", "args": ["a.js"]}), vec!["a.js"]),
            (
                json!({"command": ["node", "--port", 80], "args": ["a.js"]}),
                vec!["--port", "80", "a.js"],
            ),
        ] {
            let (program, arguments) = ServerConfig::parse(&settings)?.command_line()?;
            assert_eq!(program, "node");
            assert_eq!(arguments, expected);
        }
        Ok(())
    }

    #[test]
    fn settings_that_cannot_work_say_why() {
        for (settings, expected) in [
            (json!({"args": ["a.js"]}), "it has neither a `command` nor a `url`"),
            (json!({"command": []}), "it has neither a `command` nor a `url`"),
            (json!({"enabled": "no"}), "invalid type: string \"no\", expected a boolean"),
            (
                json!({"type": "sse"}),
                "the old SSE transport is not supported; use its streamable HTTP address",
            ),
        ] {
            let outcome = ServerConfig::parse(&settings).and_then(|config| config.command_line());
            assert_eq!(outcome.expect_err(expected).to_string(), expected);
        }
    }
}
