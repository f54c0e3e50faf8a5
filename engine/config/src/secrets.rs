//! Which of the values in the environment and the config are keys.

use std::collections::BTreeMap;

use praisonai_providers::{Login, SHORTEST_KEY, VENDORS};
use praisonai_tools::SearchEngine;
use serde_json::Value;

use crate::{Config, Environment};

/// The search engines that take a key, each with the variable that holds it.
pub(crate) const SEARCH_KEYS: [(SearchEngine, &str); 2] =
    [(SearchEngine::Tavily, "TAVILY_API_KEY"), (SearchEngine::Brave, "BRAVE_API_KEY")];
/// The settings of an MCP server that hold named values.
pub(crate) const SERVER_CREDENTIALS: [&str; 4] = ["env", "environment", "headers", "oauth"];
/// One of those values is a key if its name ends so.
const KEY_NAMES: [&str; 7] =
    ["key", "token", "secret", "password", "authorization", "auth", "cookie"];
/// These are hidden too, but commands keep them, since the `aws` program needs them.
const CLOUD_KEYS: [&str; 2] = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// A line of `name: value` for each header, some of which may be keys.
const HEADERS_VARIABLE: &str = "ANTHROPIC_CUSTOM_HEADERS";

/// The variables that hold the keys of providers and search engines.
pub(crate) fn key_variables(config: &Config) -> Vec<&str> {
    let mut names: Vec<&str> = VENDORS.iter().flat_map(|vendor| vendor.keys).copied().collect();
    names.extend(SEARCH_KEYS.map(|(_, name)| name));
    names.extend(config.providers.values().filter_map(|endpoint| endpoint.key_env.as_deref()));
    names
}

/// The keys of providers, search engines and MCP servers.
pub(crate) fn all(
    config: &Config,
    environment: &Environment,
    logins: &BTreeMap<String, Login>,
) -> Vec<String> {
    let variables = key_variables(config).into_iter().chain(CLOUD_KEYS);
    let mut keys: Vec<_> = variables.filter_map(|name| environment.get(name)).collect();
    keys.extend(logins.values().filter_map(|login| login.key.as_deref()));
    keys.extend(config.mcp.servers.values().flat_map(keys_of_server));
    keys.extend(header_keys(config, environment));
    keys.into_iter().filter(|key| key.len() >= SHORTEST_KEY).map(str::to_owned).collect()
}

/// The keys in the headers that go to providers.
pub(crate) fn header_keys<'a>(config: &'a Config, environment: &'a Environment) -> Vec<&'a str> {
    let mut keys = Vec::new();
    let configured = config.providers.values().flat_map(|endpoint| &endpoint.headers);
    keys.extend(configured.filter_map(|(name, value)| key_in(name, value)));
    let lines = environment.get(HEADERS_VARIABLE).unwrap_or_default().lines();
    keys.extend(
        lines
            .filter_map(|line| line.split_once(':'))
            .filter_map(|(name, value)| key_in(name, value)),
    );
    keys.retain(|key| key.len() >= SHORTEST_KEY);
    keys
}

fn keys_of_server(server: &Value) -> Vec<&str> {
    let sections = SERVER_CREDENTIALS.iter().filter_map(|section| server[section].as_object());
    sections.flatten().filter_map(|(name, value)| key_in(name, value.as_str()?)).collect()
}

/// The key in a variable's or a header's value, if its name says that it holds one.
fn key_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    // A header's value may start with a scheme, such as `Bearer`.
    let last_word = value.split_whitespace().last()?;
    let is_path = last_word.starts_with(['/', '~', '.']);
    let name = name.trim().to_lowercase();
    if !is_path && KEY_NAMES.iter().any(|ending| name.ends_with(ending)) {
        Some(last_word)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_servers_keys_are_known_by_their_names() {
        let server = json!({
            "env": {"GITHUB_TOKEN": "one", "SSH_KEY": "/home/ada/key", "KEY_FORMAT": "pem", "PIN_KEY": 1},
            "headers": {"Authorization": "Bearer two", "X-Api-Key": "three"},
        });
        assert_eq!(keys_of_server(&server), ["one", "two", "three"]);
    }
}
