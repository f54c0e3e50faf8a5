//! Turns changes of the mode and the rules into steps. Those that an answer made need none, since
//! the answer is a step.

use praisonai_state::report::{ListedRule, Report, RuleSource};
use praisonai_state::{Event, EventKind};
use praisonai_workspace::permissions::Rule;

use super::script::input_step;
use super::session::Recorder;

/// The line that saves a rule. A script's saved rules are its own, and are kept in memory.
pub(super) fn saving_line(rule: &Rule) -> String {
    format!("/permissions {} {}", rule.action, rule.pattern)
}

fn rule_of(listed: &ListedRule) -> Rule {
    Rule { pattern: listed.pattern.clone(), action: listed.action }
}

impl Recorder<'_> {
    pub(super) fn record_permissions(&mut self, event: &Event) {
        match &event.kind {
            EventKind::ModeChanged { mode } if event.run_id.is_none() => {
                self.add_change(&format!("/mode {mode}"));
                // A launch with another mode stays in plan mode, which `/mode` leaves.
                if self.state.ui.plan {
                    self.add_change("/mode plan");
                }
            }
            EventKind::NoticeShown(notice) => match notice.report.as_deref() {
                Some(Report::RuleSaved(rule)) => {
                    self.granted.push(rule.pattern.clone());
                    self.add_change(&saving_line(&rule_of(rule)));
                }
                Some(Report::RuleRemoved(rule)) if rule.source == RuleSource::Saved => {
                    if !self.granted.contains(&rule.pattern) {
                        self.granted.push(rule.pattern.clone());
                        self.removed.push(rule_of(rule));
                    }
                    self.remove_rule(&rule.pattern);
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Follows the rules that last for one launch, which were `before` until `event` was folded.
    /// They come along from an earlier session, and lapse when another launch takes over.
    pub(super) fn record_launch_rules(&mut self, event: &Event, before: &[String]) {
        if event.run_id.is_some() && matches!(event.kind, EventKind::LaunchRulesChanged { .. }) {
            return;
        }
        let after = self.state.ui.allowed.clone();
        for pattern in before.iter().filter(|pattern| !after.contains(pattern)) {
            self.remove_rule(pattern);
        }
        for pattern in after.iter().filter(|pattern| !before.contains(pattern)) {
            self.add_change(&saving_line(&Rule::allow(pattern)));
        }
    }

    fn remove_rule(&mut self, pattern: &str) {
        self.add_change(&format!("/permissions remove {pattern}"));
    }

    /// A replayed turn stops only for a question. So a change during a turn is held back until a
    /// call would be asked about without it, or else until the turn is over.
    pub(super) fn add_change(&mut self, line: &str) {
        match &mut self.turn {
            Some(turn) => turn.held_changes.push(input_step(line)),
            None => self.steps.push(input_step(line)),
        }
    }
}
