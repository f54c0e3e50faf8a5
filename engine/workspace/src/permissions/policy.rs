//! Decides on a call, from its needs, the mode and the user's rules.

use std::fs::File;
use std::sync::Arc;

use praisonai_state::event::Denial;
use praisonai_state::{ApprovalMode, Risk};

use super::matcher::RuleSet;
use super::needs::{AllowedBy, Concern, Context, NamedFile, Need};
use super::risk;
use super::subject::Subject;
use super::tools::{Also, KnownTools, RuledTool};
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
    /// How much harm the call can do.
    pub risk: Risk,
    /// Why the call takes more permission than its tool usually does, if it does.
    pub reason: Option<String>,
    /// The narrow rules that would allow the call from now on. It is empty if no such rules can.
    pub patterns: Vec<String>,
    /// Whether a rule for the whole tool would allow it.
    pub blanket: bool,
    /// The weakest mode that lets it do its work without a question.
    pub passes_in: ApprovalMode,
    /// Whether one of the user's rules says to ask.
    pub by_rule: bool,
}

/// A mode together with the user's rules as they were when it was made.
pub struct Policy {
    mode: ApprovalMode,
    work_dir: SharedWorkDir,
    rules: RuleSet,
    has_unasked_reads: bool,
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
        Ok(Self { mode, work_dir, rules, has_unasked_reads: true })
    }

    /// Says whether a command that only reads counts as a read. By default it does.
    #[must_use]
    pub fn with_unasked_reads(self, has_unasked_reads: bool) -> Self {
        Self { has_unasked_reads, ..self }
    }

    /// Whether nothing may be changed, as in plan mode.
    pub fn is_read_only(&self) -> bool {
        self.mode == ApprovalMode::Plan
    }

    /// What a command may do in the sandbox, or `None` if it runs outside.
    pub fn sandbox(&self, command: &str, cwd: &ResolvedPath) -> Option<Arc<Profile>> {
        if !self.context().sandboxes() {
            return None;
        }
        let mut profile = self.profile(false);
        [profile.approved_reads, profile.approved_writes] =
            self.context().sensitive_redirects(command, cwd);
        Some(Arc::new(profile))
    }

    /// The sandbox for a command that counts as a read. A tool that runs the command there may call
    /// it an [`Access::ReadingCommand`]. It may start git, to ask which files the command would show.
    ///
    /// It is `None` too where the mode or a rule allows the command anyway, or a rule puts it to the
    /// user, so that what they allow is never hindered by a misjudgement.
    pub fn sandbox_for_read(
        &self,
        tool: &(impl RuledTool + ?Sized),
        command: &str,
        cwd: &ResolvedPath,
    ) -> Option<Arc<Profile>> {
        if !self.has_unasked_reads
            || permissiveness(self.mode) >= permissiveness(ApprovalMode::Auto)
        {
            return None;
        }
        if !self.is_read_only() {
            let (command, cwd) = (command.to_owned(), cwd.clone());
            let as_read = Access::ReadingCommand { command: command.clone(), cwd: cwd.clone() };
            let as_usual = Access::Command { command, cwd, unsandboxed: false };
            if self.decide(tool, &as_usual) == Decision::Allow
                || self.decide(tool, &as_read) != Decision::Allow
            {
                return None;
            }
        }
        self.sandbox_if_read(command, cwd)
    }

    /// Whether it is a command that only reads, as far as its text tells. No permission rests on this.
    pub fn is_plain_read(&self, access: &Access) -> bool {
        match access {
            Access::ReadingCommand { .. } => true,
            Access::Command { command, cwd, unsandboxed: false } => {
                self.context().as_plain_read(command, cwd).is_some()
            }
            _ => false,
        }
    }

    /// The sandbox with no writes and no network, if a command only reads, whatever the mode is.
    pub fn sandbox_if_read(&self, command: &str, cwd: &ResolvedPath) -> Option<Arc<Profile>> {
        let context = self.context();
        let probes = context.as_plain_read(command, cwd)?;
        if !context.has_sandbox() {
            return None;
        }
        let profile = Arc::new(self.profile(true));
        let shows_open_files = probes.into_iter().all(|probe| context.passes(probe, &profile));
        if shows_open_files { Some(profile) } else { None }
    }

    fn profile(&self, read_only: bool) -> Profile {
        let mut profile = Profile::new(self.work_dir.places().clone());
        profile.read_only = read_only;
        profile.network = self.work_dir.sandbox_network && !read_only;
        profile.rules = self.rules.for_sandbox(self.work_dir.root(), read_only);
        profile
    }

    /// Whether a file is kept from the model unless a call names it, because it may hold secrets or
    /// a rule restricts reading it.
    pub fn hides(&self, path: &ResolvedPath) -> bool {
        self.context().hides(path)
    }

    /// The same for a search, which opens each file in any case. `None` is for one that it could not open.
    pub fn hides_opened(&self, path: &ResolvedPath, file: Option<&File>) -> bool {
        self.work_dir.is_secret_with(path, || file) || self.rules.restricts_reading(path)
    }

    /// The rule that denies reading a path outside any call, as when a rule file imports it.
    pub fn rule_denying_read(&self, path: &ResolvedPath) -> Option<&Rule> {
        self.rules.denying(&Subject::path(AccessKind::Read, path))
    }

    /// The rule that denies changing a path, whichever tool tries.
    pub fn rule_denying_write(&self, path: &ResolvedPath) -> Option<&Rule> {
        self.rules.denying(&Subject::path(AccessKind::Write, path))
    }

    /// The rule that denies running a command outside any call, as a command's template does.
    pub fn rule_denying_command(&self, command: &str, cwd: ResolvedPath) -> Option<&Rule> {
        let access = Access::Command { command: command.to_owned(), cwd, unsandboxed: false };
        let needs = self.context().needs(Effect::Execute, &access);
        needs.iter().find_map(|need| self.rules.denying(&need.subject))
    }

    /// Why every call of a tool is denied, if it is. This can be asked before a call is planned.
    pub fn forbids(&self, tool: &(impl RuledTool + ?Sized)) -> Option<Denial> {
        let always_changes = tool.effect().mutates() && !tool.has_reading_calls();
        if self.is_read_only() && always_changes { Some(Denial::ReadOnly) } else { None }
    }

    /// Decides whether a tool may make this access.
    pub fn decide(&self, tool: &(impl RuledTool + ?Sized), access: &Access) -> Decision {
        if let Some(denial) = self.forbids(tool) {
            return Decision::Deny(denial);
        }
        if self.is_read_only() && tool.effect().mutates() && !access.only_reads() {
            return Decision::Deny(Denial::ReadOnly);
        }
        let mut unmet = Vec::new();
        for mut need in self.context().needs(tool.effect(), access) {
            let tool = &Also { tool, other: need.also_ruled_as };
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
            Decision::Ask(Asking::new(tool.effect(), access, &unmet))
        }
    }

    /// Whether any of these patterns covers a part of a call, as it would in a rule that denies.
    pub fn is_covered_by(
        &self,
        patterns: &[String],
        tools: &dyn KnownTools,
        tool: &(impl RuledTool + ?Sized),
        access: &Access,
    ) -> Result<bool, RuleError> {
        let denying = |pattern: &String| Rule { pattern: pattern.clone(), action: Verdict::Deny };
        let rules = RuleSet::of(patterns.iter().map(denying), &self.work_dir, tools)?;
        Ok(self.context().needs(tool.effect(), access).iter().any(|need| {
            let tool = &Also { tool, other: need.also_ruled_as };
            rules.covering(Verdict::Deny, tool, &need.subject).next().is_some()
        }))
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
    fn new(effect: Effect, access: &Access, unmet: &[Need]) -> Self {
        let risk = risk::of_call(effect, access, unmet);
        let concerns = unmet.iter().filter_map(|need| need.concern);
        let concern = concerns.min_by_key(|concern| matches!(concern, Concern::Names(_)));
        let modes = unmet.iter().map(|need| match need.concern {
            // `auto` would start the command, and its sandbox would then refuse the file.
            Some(Concern::Names(NamedFile::Secret | NamedFile::Restricted)) => ApprovalMode::Bypass,
            _ => need.passes_in,
        });
        Self {
            risk,
            by_rule: unmet.iter().any(|need| matches!(need.concern, Some(Concern::AskRule))),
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
    let is_too_long = patterns.iter().map(String::len).sum::<usize>() > MAX_PATTERN_BYTES;
    if is_too_long || patterns.iter().any(|pattern| pattern.contains('\n')) {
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
