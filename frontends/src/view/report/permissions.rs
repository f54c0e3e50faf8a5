//! `/mode` and `/permissions`.

use praisonai_state::ApprovalMode;
use praisonai_state::report::{ListedRule, RuleSource};

use crate::view::inspect;

pub(super) const AUTO_REMEMBERED: &str =
    "Auto mode is on for this project. /mode prompt takes that back.";

pub(crate) fn mode_meaning(mode: ApprovalMode) -> &'static str {
    match mode {
        ApprovalMode::Prompt => "asks before changes",
        ApprovalMode::AcceptEdits => "edits files unasked, and asks before other changes",
        ApprovalMode::Auto => "works unasked, with commands in the sandbox",
        ApprovalMode::Bypass => "never asks, and has no sandbox",
        ApprovalMode::Plan => "only reads",
        ApprovalMode::Reject => "refuses whatever needs approval",
    }
}

pub(super) fn modes(current: ApprovalMode, remembered: bool) -> String {
    let mut lines = vec![format!("Approval mode: {current}")];
    for mode in ApprovalMode::all() {
        let mark = if mode == current { '•' } else { ' ' };
        lines.push(format!("{mark} {mode:<14}{}", mode_meaning(mode)));
    }
    if remembered {
        lines.push("This project starts in auto mode. /mode prompt takes that back.".to_owned());
    } else {
        lines.push("/mode NAME changes it until you leave.".to_owned());
    }
    lines.join("\n")
}

pub(super) fn mode_set(mode: ApprovalMode, forgotten: bool) -> String {
    let mut text = format!("Approval mode: {mode} ({})", mode_meaning(mode));
    if forgotten {
        text += "\nThis project no longer starts in auto mode.";
    }
    text
}

/// The rules that can be removed are numbered. A pattern and a config's path may be of any length,
/// so they come last, where they widen no other row.
pub(super) fn rules(rules: &[ListedRule]) -> String {
    if rules.is_empty() {
        return "There are no rules for this project.".to_owned();
    }
    let mut rows = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let mut pattern = rule.pattern.clone();
        let (number, source) = match &rule.source {
            RuleSource::Saved => ((index + 1).to_string(), "saved for this project"),
            RuleSource::Launch => ((index + 1).to_string(), "until you leave"),
            RuleSource::Config { place } => {
                if let Some(place) = place {
                    pattern += &format!("  ({place})");
                }
                (String::new(), "config")
            }
        };
        rows.push(vec![number, rule.action.to_string(), source.to_owned(), pattern]);
    }
    inspect::table(&["Rule", "Action", "Source", "Pattern"], rows)
}

pub(super) fn saved(rule: &ListedRule) -> String {
    format!("Saved for this project: {} {}", rule.action, rule.pattern)
}

pub(super) fn removed(rule: &ListedRule) -> String {
    format!("Removed: {}", rule.pattern)
}

#[cfg(test)]
mod tests {
    use praisonai_state::Verdict;

    use super::*;

    #[test]
    fn a_long_pattern_or_path_widens_only_its_own_row() {
        let rule = |pattern: &str, source| ListedRule {
            pattern: pattern.to_owned(),
            action: Verdict::Allow,
            source,
        };
        let long = "a".repeat(100);
        let text = rules(&[
            rule("command:make", RuleSource::Saved),
            rule(&long, RuleSource::Launch),
            rule("todo", RuleSource::Config { place: Some(long.clone()) }),
        ]);
        let fits: Vec<_> = text.lines().map(|line| line.len() <= 80).collect();
        assert_eq!(fits, [true, true, false, false]);
    }
}
