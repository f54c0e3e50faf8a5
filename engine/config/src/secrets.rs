//! Which of the values in the environment and the config are keys.

use praisonai_providers::VENDORS;
use praisonai_tools::SearchEngine;
use serde_json::Value;

use crate::{Config, Environment};

/// The search engines that take a key, each with the variable that holds it.
pub(crate) const SEARCH_KEYS: [(SearchEngine, &str); 2] =
    [(SearchEngine::Tavily, "TAVILY_API_KEY"), (SearchEngine::Brave, "BRAVE_API_KEY")];
/// A shorter key is a placeholder such as `ollama`, and would match ordinary words.
const SHORTEST_KEY: usize = 12;
/// The settings of an MCP server that hold named values.
pub(crate) const SERVER_CREDENTIALS: [&str; 3] = ["env", "environment", "headers"];
/// One of those values is a key if its name ends so.
const KEY_NAMES: [&str; 5] = ["key", "token", "secret", "password", "authorization"];

/// The variables that hold the keys of providers and search engines.
pub(crate) fn key_variables() -> impl Iterator<Item = &'static str> {
    let of_vendors = VENDORS.iter().flat_map(|vendor| vendor.keys).copied();
    of_vendors.chain(SEARCH_KEYS.map(|(_, name)| name))
}

/// The keys of providers, search engines and MCP servers.
pub(crate) fn all(config: &Config, environment: &Environment) -> Vec<String> {
    let mut keys: Vec<_> = key_variables().filter_map(|name| environment.get(name)).collect();
    keys.extend(config.mcp.servers.values().flat_map(keys_of_server));
    keys.into_iter().filter(|key| key.len() >= SHORTEST_KEY).map(str::to_owned).collect()
}

fn keys_of_server(server: &Value) -> Vec<&str> {
    let mut keys = Vec::new();
    let sections = SERVER_CREDENTIALS.iter().filter_map(|section| server[section].as_object());
    for (name, value) in sections.flatten() {
        let name = name.to_lowercase();
        // A header's value may start with a scheme, such as `Bearer`.
        let Some(last_word) = value.as_str().and_then(|text| text.split_whitespace().last()) else {
            continue;
        };
        let is_path = last_word.starts_with(['/', '~', '.']);
        if !is_path && KEY_NAMES.iter().any(|ending| name.ends_with(ending)) {
            keys.push(last_word);
        }
    }
    keys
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
