//! Which of a project's settings count without trust.

use serde_json::Value;

use crate::Entry;
use crate::layers::has_reference;

/// The keys, or sections, that can do no harm. Every other one needs trust. So does a model of
/// another provider, which can be told only once the layers are merged.
const HARMLESS: &[&str] = &[
    "agent.model",
    "agent.stream",
    "agent.temperature",
    "agent.reasoning",
    "agent.stall_timeout",
    "output",
];
/// These are harmless unless they replace a limit that the user has set.
const LIMITS: &[&str] = &["agent.max_steps", "agent.tools", "agent.max_tokens", "timeout"];

/// The entries of an untrusted project that count all the same. Of a list of rules, those are the
/// ones that deny or ask.
pub(crate) fn entries(project_entries: Vec<Entry>, user_entries: &[Entry]) -> Vec<Entry> {
    let mut kept = Vec::new();
    for mut entry in project_entries {
        if entry.key() == "permissions.rules"
            && !has_reference(&entry.value)
            && let Some(rules) = entry.value.as_array_mut()
        {
            for rule in rules.extract_if(.., |rule| !restricts(&rule["action"])) {
                let pattern = &rule["pattern"];
                tracing::debug!(
                    "Ignored the rule {pattern} at {}: the project is not trusted",
                    entry.source
                );
            }
        }
        if needs_trust(&entry, user_entries) {
            tracing::debug!(
                "Ignored {} at {}: the project is not trusted",
                entry.key(),
                entry.source
            );
        } else {
            kept.push(entry);
        }
    }
    kept
}

/// Whether a setting of the project counts only once the user has agreed to it.
pub(crate) fn needs_trust(entry: &Entry, user_entries: &[Entry]) -> bool {
    // A reference could copy a secret into a value that is sent somewhere.
    if has_reference(&entry.value) {
        return true;
    }
    if entry.section() == "permissions" {
        return match entry.value.as_array() {
            Some(rules) => !rules.iter().all(|rule| restricts(&rule["action"])),
            None => !restricts(&entry.value),
        };
    }
    let key = entry.key();
    if LIMITS.contains(&key.as_str()) {
        return user_entries.iter().any(|own| own.path == entry.path);
    }
    !HARMLESS.contains(&key.as_str()) && !HARMLESS.contains(&entry.section())
}

fn restricts(action: &Value) -> bool {
    action == "deny" || action == "ask"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_can_do_no_harm_counts_without_trust() {
        let users = [Entry::new("agent.max_steps", 5, "user")];
        for (key, value, expected) in [
            ("agent.model", json!("m"), false),
            ("output.color", json!(false), false),
            ("agent.model", json!("${OPENAI_API_KEY}"), true),
            ("agent.base_url", json!("http://elsewhere"), true),
            ("approval_mode", json!("bypass"), true),
            ("timeout", json!(10), false),
            ("agent.max_steps", json!(500), true),
            ("permissions.write:*", json!("deny"), false),
            ("permissions.write:*", json!("ask"), false),
            ("permissions.write:*", json!("allow"), true),
        ] {
            let entry = Entry::new(key, value, "project");
            assert_eq!(needs_trust(&entry, &users), expected, "{entry:?}");
        }
    }

    #[test]
    fn an_untrusted_list_of_rules_keeps_those_that_restrict() {
        let deny = json!({"pattern": "write:*", "action": "deny"});
        let allow = json!({"pattern": "command:*", "action": "allow"});
        let kept =
            entries(vec![Entry::new("permissions.rules", json!([allow, deny]), "project")], &[]);
        assert_eq!(kept[0].value, json!([deny]));
    }
}
