//! The commands about what runs without a question: `/mode` and `/permissions`.

use praisonai_state::{Command, Verdict};
use praisonai_workspace::permissions::Rule;

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::rules::names_mcp_server;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("mode", "Show or change the approval mode", mode)
        .arguments("[name]")
        .completion(Completion::Modes)
        .timing(Timing::Urgent),
    Builtin::new("permissions", "List the permission rules, or add or remove one", permissions)
        .arguments("[action pattern]")
        .completion(Completion::Rules(&["allow", "ask", "deny", "remove"])),
];

const USAGE: &str = "/permissions, or /permissions allow|ask|deny|remove PATTERN";

fn mode(_: &CommandContext, name: &str) -> CommandResult {
    if name.is_empty() {
        return Ok(CommandOutcome::ShowMode);
    }
    let mode = name.parse().map_err(CommandError::own)?;
    Ok(CommandOutcome::send(Command::SetMode { mode }))
}

fn permissions(context: &CommandContext, arguments: &str) -> CommandResult {
    let (action, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let pattern = unquoted(rest.trim())?;
    let allowed = context.ui().allowed;
    let verdict = match (action.to_lowercase().as_str(), pattern.is_empty()) {
        ("" | "list", true) => return Ok(list(context, allowed)),
        ("allow", false) => Some(Verdict::Allow),
        ("ask", false) => Some(Verdict::Ask),
        ("deny", false) => Some(Verdict::Deny),
        ("remove", false) => None,
        _ => return Err(CommandError::Usage(USAGE)),
    };
    Ok(match verdict {
        Some(action) => save(context, Rule { pattern, action }),
        None => remove(context, pattern, allowed),
    })
}

/// A pattern is the rest of the line. It may be in quotes, as a shell would need it.
fn unquoted(typed: &str) -> Result<String, CommandError> {
    if !typed.starts_with(['\'', '"']) {
        return Ok(typed.to_owned());
    }
    match shlex::split(typed).ok_or(CommandError::OpenQuote)?.as_slice() {
        [pattern] => Ok(pattern.clone()),
        _ => Err(CommandError::Usage(USAGE)),
    }
}

fn list(context: &CommandContext, allowed: Vec<String>) -> CommandOutcome {
    context.compute(move |context| {
        let rules = context.effects.list_rules(&allowed).map_err(CommandError::own)?;
        Ok(CommandOutcome::RulesListed(rules))
    })
}

fn save(context: &CommandContext, rule: Rule) -> CommandOutcome {
    let needs_servers = names_mcp_server(&rule);
    let work = move |context: &CommandContext| {
        Ok(CommandOutcome::RuleSaved(context.effects.save_rule(rule).map_err(CommandError::own)?))
    };
    if needs_servers { context.compute_after_servers(work) } else { context.compute(work) }
}

fn remove(context: &CommandContext, name: String, allowed: Vec<String>) -> CommandOutcome {
    context.compute(move |context| {
        let removed = context.effects.remove_rule(&name, &context.shown_rules, &allowed);
        Ok(CommandOutcome::RuleRemoved(removed.map_err(CommandError::own)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_taken_as_typed_unless_all_of_it_is_quoted() {
        for (typed, pattern) in [
            ("command:cargo test *", Some("command:cargo test *")),
            ("'command:cargo test *'", Some("command:cargo test *")),
            ("\"write:my docs\"", Some("write:my docs")),
            ("command:echo 'a b'", Some("command:echo 'a b'")),
            ("'command:a", None),
            ("'command:a' b", None),
        ] {
            assert_eq!(unquoted(typed).ok().as_deref(), pattern, "{typed}");
        }
    }
}
