//! Finds the MCP servers that the user has set up in Claude Code or Codex.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::source::{Source, fields};
use crate::scope::Scope;
use crate::{Entry, Problem};

/// The part of `~/.claude.json`, or of a project's entry in it, that is about servers. The file also
/// holds much that changes with each use, which is not parsed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaudeState<'a> {
    mcp_servers: Map<String, Value>,
    disabled_mcp_servers: Vec<String>,
    disabled_mcpjson_servers: Vec<String>,
    #[serde(borrow)]
    projects: BTreeMap<String, &'a RawValue>,
}

pub(super) fn entry(name: &str, settings: Value, source: String) -> Entry {
    Entry {
        path: vec!["mcp".to_owned(), "servers".to_owned(), name.to_owned()],
        value: settings,
        source,
    }
}

/// The servers for all projects and for this one, and the names of those that are turned off in it.
pub(super) fn of_claude(
    path: &Path,
    scope: &Scope,
    problems: &mut Vec<Problem>,
) -> (Vec<Entry>, Vec<String>) {
    let (mut entries, mut disabled) = (Vec::new(), Vec::new());
    let Ok(bytes) = fs::read(path) else { return (entries, disabled) };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut add = |state: ClaudeState<'_>| {
        for (name, settings) in state.mcp_servers {
            entries.push(entry(&name, settings, format!("{}:1", path.display())));
        }
        disabled
            .extend(state.disabled_mcp_servers.into_iter().chain(state.disabled_mcpjson_servers));
    };
    let read = serde_json::from_str(&text).and_then(|mut all: ClaudeState<'_>| {
        let projects = std::mem::take(&mut all.projects);
        add(all);
        for level in scope.levels() {
            if let Some(own) = projects.get(&*level.to_string_lossy()) {
                add(serde_json::from_str(own.get())?);
            }
        }
        Ok(())
    });
    if let Err(error) = read {
        problems.push(Problem::broken(format!(
            "{}: its servers are not read: {error}",
            path.display()
        )));
    }
    (entries, disabled)
}

/// The servers in Codex's `config.toml`, in the form that ours have.
pub(super) fn of_codex(source: &Source) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, written) in fields(&source.value["mcp_servers"]) {
        let mut server = json!({});
        for key in
            ["command", "args", "env", "cwd", "url", "enabled", "enabled_tools", "disabled_tools"]
        {
            if let Some(value) = written.get(key) {
                server[key] = value.clone();
            }
        }
        for (header, value) in fields(&written["http_headers"]) {
            server["headers"][header] = value.clone();
        }
        for (header, variable) in fields(&written["env_http_headers"]) {
            server["headers"][header] =
                format!("${{{}}}", variable.as_str().unwrap_or_default()).into();
        }
        if let Some(variable) = written["bearer_token_env_var"].as_str() {
            server["headers"]["Authorization"] = format!("Bearer ${{{variable}}}").into();
        }
        let limits = ["startup_timeout_sec", "tool_timeout_sec"].map(|key| written[key].as_f64());
        if let Some(seconds) = limits.into_iter().flatten().reduce(f64::max) {
            server["timeout"] = ((seconds.max(60.0) * 1000.0) as u64).into();
        }
        entries.push(entry(name, server, source.place_of(&format!("mcp_servers.{name}"))));
    }
    entries
}
