//! The keys of Claude Code's `settings.json`, apart from its hooks and plugins.

use std::path::Path;

use praisonai_workspace::permissions::{Rule, Verdict};
use serde_json::Value;

use super::Adopted;
use super::rules::{self, Anchors, Untranslated};
use super::source::{Level, Source, fields, texts};
use crate::layers::WrittenRule;
use crate::scope::Scope;
use crate::values::plain_text;
use crate::{Entry, Environment};

/// The keys that can run something, or allow something. One with a dot is inside another.
pub(super) const GRANTS: [&str; 8] = [
    "permissions.allow",
    "permissions.additionalDirectories",
    "permissions.defaultMode",
    "env",
    "hooks",
    "disableAllHooks",
    "enabledPlugins",
    "mcp_servers",
];
/// The keys that have an effect here, or are only about the file itself.
const HONOURED: [&str; 10] = [
    "$schema",
    "permissions",
    "env",
    "hooks",
    "disableAllHooks",
    "allowManagedHooksOnly",
    "allowManagedPermissionRulesOnly",
    "enabledPlugins",
    "extraKnownMarketplaces",
    "disabledMcpjsonServers",
];
/// The keys that keep Claude Code from something, and do not keep us from it.
const OTHER_GUARDS: [&str; 4] =
    ["sandbox", "allowedMcpServers", "deniedMcpServers", "ignorePatterns"];
/// Variables that would let a file choose our own mode, home or config.
const OWN_VARIABLES: [&str; 3] = ["PRAISONAI_", "PRAISON_", "HOME"];

/// The parts of a project's file that count only once the project is trusted.
pub(super) fn grants(source: &Source) -> Vec<(&'static str, Value)> {
    let mut found = Vec::new();
    for key in GRANTS {
        let value = key.split('.').fold(&source.value, |value, name| &value[name]);
        let grants = match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(items) => !items.is_empty(),
            Value::String(text) => key != "permissions.defaultMode" || text == "acceptEdits",
            other => *other == true,
        };
        if grants {
            found.push((key, value.clone()));
        }
    }
    found
}

pub(super) fn withhold_grants(source: &mut Source, is_trusted: &dyn Fn(&str, &Source) -> bool) {
    let mut withheld: Vec<_> = grants(source).into_iter().map(|(key, _)| key).collect();
    // These would take back a restriction of the user's.
    if source.value["permissions"]["defaultMode"] == "default" {
        withheld.push("permissions.defaultMode");
    }
    if source.value["disableAllHooks"] == false {
        withheld.push("disableAllHooks");
    }
    for key in withheld {
        if !is_trusted(key, source) {
            *key.split('.').fold(&mut source.value, |value, name| &mut value[name]) = Value::Null;
        }
    }
}

/// Takes all but the hooks and the plugins. Without `may_grant`, it takes no rule that allows.
pub(super) fn adopt(
    source: &Source,
    may_grant: bool,
    environment: &Environment,
    scope: &Scope,
    adopted: &mut Adopted,
) {
    let permissions = &source.value["permissions"];
    if !permissions.is_null() && !permissions.is_object() {
        adopted
            .problems
            .push(source.broken("permissions", "`permissions` is no object, so it does not hold"));
    }
    for (key, action) in [("deny", Verdict::Deny), ("ask", Verdict::Ask), ("allow", Verdict::Allow)]
    {
        for written in
            texts(&permissions[key]).into_iter().filter(|_| may_grant || action != Verdict::Allow)
        {
            adopt_rule(written, action, source, scope, adopted);
        }
    }
    for written in texts(&permissions["additionalDirectories"]).into_iter().filter(|_| may_grant) {
        let folder = scope.root.join(environment.expand_tilde(written));
        let Some(folder) = folder.canonicalize().ok().filter(|folder| scope.reaches(folder)) else {
            continue;
        };
        adopted.folders.push(folder);
    }
    adopt_mode(source, adopted);
    for (name, value) in fields(&source.value["env"]) {
        let is_own = OWN_VARIABLES
            .iter()
            .any(|own| name == own || (own.ends_with('_') && name.starts_with(own)));
        let value = plain_text(value);
        if is_own || name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            adopted.problems.push(source.ignored(name, format!("the variable {name} is ignored")));
        } else {
            adopted.variables.insert(name.clone(), (value, source.place_of(name)));
        }
    }
    let disabled = texts(&source.value["disabledMcpjsonServers"]);
    adopted.disabled_servers.extend(disabled.into_iter().map(str::to_owned));
    for (key, value) in fields(&source.value).filter(|(key, _)| !HONOURED.contains(&key.as_str())) {
        if OTHER_GUARDS.contains(&key.as_str()) && value["enabled"] != false {
            adopted.problems.push(source.broken(key, format!("`{key}` does not hold here")));
        } else {
            adopted.problems.push(source.ignored(key, format!("`{key}` is ignored")));
        }
    }
}

fn adopt_rule(
    written: &str,
    action: Verdict,
    source: &Source,
    scope: &Scope,
    adopted: &mut Adopted,
) {
    // A project's file is written for a launch in the folder that has it.
    let current: &Path = if source.level == Level::Project { &source.anchor } else { &scope.root };
    let anchors = Anchors { settings: &source.anchor, current, workspace: &scope.root };
    match rules::translate(written, action, anchors) {
        Ok(patterns) => {
            let origin = source.place_of(written);
            let rule =
                |pattern| WrittenRule { rule: Rule { pattern, action }, origin: origin.clone() };
            adopted.rules.extend(patterns.into_iter().map(rule));
        }
        Err(reason) => {
            let message = format!("the {action} rule `{written}` {reason}");
            let is_lost_guard = action != Verdict::Allow && reason == Untranslated::Malformed;
            adopted.problems.push(if is_lost_guard {
                source.broken(written, format!("{message}, so it does not hold"))
            } else {
                source.ignored(written, message)
            });
        }
    }
}

fn adopt_mode(source: &Source, adopted: &mut Adopted) {
    let permissions = &source.value["permissions"];
    if permissions["disableBypassPermissionsMode"] == "disable" {
        adopted.forbids_bypass = Some(source.place_of("disableBypassPermissionsMode"));
    }
    let mode = match permissions["defaultMode"].as_str() {
        None => return,
        Some("default") => "prompt",
        Some("acceptEdits") => "accept-edits",
        Some("plan") => "plan",
        Some("dontAsk") => "reject",
        // Their `auto` has a model review each call, which ours does not.
        Some(other) => {
            let message = format!("the mode `{other}` is ignored: choose one with --approval");
            return adopted.problems.push(source.ignored("defaultMode", message));
        }
    };
    adopted.entries.push(Entry::new("approval_mode", mode, &source.place_of("defaultMode")));
}
