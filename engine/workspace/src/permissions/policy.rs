//! Decides on a call, from its needs, the mode and the user's rules.

use std::sync::Arc;

use praisonai_state::event::Denial;
use praisonai_state::{ApprovalMode, Risk};

use super::matcher::RuleSet;
use super::needs::{AllowedBy, Concern, Context, Need};
use super::subject::Subject;
use super::tools::{KnownTools, RuledTool};
use crate::access::{Access, Effect};
use crate::path::ResolvedPath;
use crate::rules::{AccessKind, Rule, RuleError, Verdict};
use crate::sandbox::Profile;
use crate::work_dir::SharedWorkDir;

/// "Always" is offered only for patterns that are short enough to read.
const MAX_PATTERN_BYTES: usize = 400;

/// What becomes of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It may run.
    Allow,
    /// It may run if the user approves.
    Ask(Asking),
    /// It may not run, because of a rule or the mode.
    Deny(Denial),
}

/// What the user is told and offered when a call needs approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asking {
    /// How much harm the tool can do.
    pub risk: Risk,
    /// Why the call takes more permission than its tool usually does, if it does.
    pub reason: Option<String>,
    /// The narrow rules that would allow the call from now on. It is empty if no such rules can.
    pub patterns: Vec<String>,
    /// Whether a rule for the whole tool would allow it.
    pub blanket: bool,
    /// The weakest mode that allows it without a question.
    pub passes_in: ApprovalMode,
}

/// A mode together with the user's rules as they were when it was made.
pub struct Policy {
    mode: ApprovalMode,
    work_dir: SharedWorkDir,
    rules: RuleSet,
}

impl Policy {
    /// Reads the saved rules afresh, so that a change from another terminal holds at once.
    pub fn new(
        mode: ApprovalMode,
        workspace: impl Into<SharedWorkDir>,
        tools: &dyn KnownTools,
    ) -> Result<Self, RuleError> {
        Self::with_rules(mode, workspace, tools, Vec::new())
    }

    /// The same, with `extra` rules beside the configured and the saved ones.
    pub fn with_rules(
        mode: ApprovalMode,
        workspace: impl Into<SharedWorkDir>,
        tools: &dyn KnownTools,
        extra: Vec<Rule>,
    ) -> Result<Self, RuleError> {
        let work_dir = workspace.into();
        let rules = RuleSet::load(&work_dir, tools, extra)?;
        Ok(Self { mode, work_dir, rules })
    }

    /// Whether nothing may be changed or run, as in plan mode.
    pub fn is_read_only(&self) -> bool {
        self.mode == ApprovalMode::Plan
    }

    /// What a command may do in the sandbox, or `None` if it runs outside.
    pub fn sandbox(&self, command: &str, cwd: &ResolvedPath) -> Option<Arc<Profile>> {
        if !self.context().sandboxes() {
            return None;
        }
        let mut profile = Profile::new(self.work_dir.places().clone());
        profile.network = self.work_dir.sandbox_network;
        profile.rules = self.rules.for_sandbox();
        [profile.approved_reads, profile.approved_writes] =
            self.context().sensitive_redirects(command, cwd);
        Some(Arc::new(profile))
    }

    /// Whether a file is kept from the model unless a call names it, because it may hold secrets or
    /// a rule restricts reading it.
    pub fn hides(&self, path: &ResolvedPath) -> bool {
        self.context().hides(path)
    }

    /// The rule that denies reading a path outside any call, as when a rule file imports it.
    pub fn rule_denying_read(&self, path: &ResolvedPath) -> Option<&Rule> {
        self.rules.denying(&Subject::path(AccessKind::Read, path))
    }

    /// The rule that denies running a command outside any call, as a command's template does.
    pub fn rule_denying_command(&self, command: &str, cwd: ResolvedPath) -> Option<&Rule> {
        let access = Access::Command { command: command.to_owned(), cwd, unsandboxed: false };
        let needs = self.context().needs(Effect::Execute, &access);
        needs.iter().find_map(|need| self.rules.denying(&need.subject))
    }

    /// Why every call of a tool is denied, if it is. This can be asked before a call is planned.
    pub fn forbids(&self, tool: &(impl RuledTool + ?Sized)) -> Option<Denial> {
        if self.is_read_only() && tool.effect().mutates() { Some(Denial::ReadOnly) } else { None }
    }

    /// Decides whether a tool may make this access.
    pub fn decide(&self, tool: &(impl RuledTool + ?Sized), access: &Access) -> Decision {
        if let Some(denial) = self.forbids(tool) {
            return Decision::Deny(denial);
        }
        let mut unmet = Vec::new();
        for mut need in self.context().needs(tool.effect(), access) {
            if let Some(denying) = self.rules.covering(Verdict::Deny, tool, &need.subject).next() {
                return Decision::Deny(Denial::Rule { pattern: denying.rule.pattern.clone() });
            }
            if self.rules.covering(Verdict::Ask, tool, &need.subject).next().is_some() {
                need = Need::sensitive(need.subject, AllowedBy::Nothing, Concern::AskRule);
            }
            let mode_allows = permissiveness(self.mode) >= permissiveness(need.passes_in);
            if !mode_allows && !self.rule_allows(tool, &need) {
                unmet.push(need);
            }
        }
        if unmet.is_empty() {
            Decision::Allow
        } else if self.mode == ApprovalMode::Reject {
            Decision::Deny(Denial::RejectMode)
        } else {
            Decision::Ask(Asking::new(tool.effect(), &unmet))
        }
    }

    fn rule_allows(&self, tool: &(impl RuledTool + ?Sized), need: &Need) -> bool {
        self.rules.covering(Verdict::Allow, tool, &need.subject).any(|rule| {
            if rule.is_blanket() {
                need.allowed_by.blanket_rule()
            } else {
                need.allowed_by.narrow_rule()
            }
        })
    }

    fn context(&self) -> Context<'_> {
        Context { mode: self.mode, work_dir: &self.work_dir, rules: &self.rules }
    }
}

impl Asking {
    fn new(effect: Effect, unmet: &[Need]) -> Self {
        let risk = match effect {
            Effect::Network => Risk::Low,
            Effect::Read => Risk::Medium,
            Effect::Write | Effect::Delete => Risk::High,
            Effect::Execute => Risk::Critical,
        };
        let concern = unmet.iter().find_map(|need| need.concern);
        let modes = unmet.iter().map(|need| need.passes_in);
        Self {
            risk,
            reason: concern.map(|concern| concern.explanation().to_owned()),
            patterns: patterns_to_offer(unmet),
            blanket: unmet.iter().all(|need| need.allowed_by.blanket_rule()),
            passes_in: modes.max_by_key(|mode| permissiveness(*mode)).unwrap_or_default(),
        }
    }
}

fn patterns_to_offer(unmet: &[Need]) -> Vec<String> {
    if !unmet.iter().all(|need| need.allowed_by.narrow_rule()) {
        return Vec::new();
    }
    let mut patterns: Vec<_> = unmet.iter().map(|need| need.subject.narrow_pattern()).collect();
    patterns.dedup();
    if patterns.iter().map(String::len).sum::<usize>() > MAX_PATTERN_BYTES {
        return Vec::new();
    }
    patterns
}

/// A mode allows all that one with a lower number does.
fn permissiveness(mode: ApprovalMode) -> u8 {
    match mode {
        ApprovalMode::Plan | ApprovalMode::Reject | ApprovalMode::Prompt => 0,
        ApprovalMode::AcceptEdits => 1,
        ApprovalMode::Auto => 2,
        ApprovalMode::Bypass => 3,
    }
}

#[cfg(test)]
mod tests;
