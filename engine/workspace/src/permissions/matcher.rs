//! Says which of the user's rules cover a subject.

use globset::GlobSet;

use super::subject::Subject;
use super::tools::{GlobScope, KnownTools, RuledTool};
use crate::path::ResolvedPath;
use crate::rules::{AccessKind, Rule, RuleError, Verdict};
use crate::work_dir::WorkDir;

/// All of a project's rules, ready to be matched.
pub(super) struct RuleSet(Vec<CompiledRule>);

/// A rule for one kind of access, or for one tool.
pub(super) struct CompiledRule {
    pub(super) rule: Rule,
    /// `None` for a rule that names a kind of access, and not a tool.
    tool: Option<String>,
    kind: AccessKind,
    scope: GlobScope,
    /// `None` for a blanket rule, whose glob is `*`.
    globs: Option<GlobSet>,
}

impl RuleSet {
    /// Reads the configured and the saved rules. One that names a group is compiled for each tool.
    pub(super) fn load(work_dir: &WorkDir, tools: &dyn KnownTools) -> Result<Self, RuleError> {
        let mut compiled = Vec::new();
        for rule in work_dir.rules.all()? {
            if let Some(kind) = rule.kind() {
                compiled.push(CompiledRule::for_kind(&rule, kind, work_dir)?);
                continue;
            }
            let targets = tools.rule_targets(rule.name());
            if targets.is_empty() {
                tracing::debug!(name = rule.name(), "a rule names no known tool");
            }
            for target in targets {
                let general = CompiledRule::for_kind(&rule, target.effect.into(), work_dir)?;
                compiled.push(CompiledRule {
                    tool: Some(target.name),
                    scope: target.scope,
                    ..general
                });
            }
        }
        Ok(Self(compiled))
    }

    /// The rules with this verdict that cover a tool's use of a subject, in order.
    pub(super) fn covering(
        &self,
        verdict: Verdict,
        tool: &(impl RuledTool + ?Sized),
        subject: &Subject,
    ) -> impl Iterator<Item = &CompiledRule> {
        self.0.iter().filter(move |rule| rule.rule.action == verdict && rule.covers(tool, subject))
    }

    /// Whether a rule denies or asks about reading the path, whichever tool reads it.
    pub(super) fn restricts_reading(&self, path: &ResolvedPath) -> bool {
        let subject = Subject::path(AccessKind::Read, path);
        self.0.iter().any(|rule| rule.restricts() && rule.covers_for_any_tool(&subject))
    }

    /// Whether a rule denies or asks about some commands, whichever tool runs them.
    pub(super) fn restricts_commands(&self) -> bool {
        let mut for_commands = self.0.iter().filter(|rule| rule.kind == AccessKind::Command);
        for_commands.any(|rule| rule.restricts() && rule.holds_for_any_tool())
    }
}

impl CompiledRule {
    fn for_kind(rule: &Rule, kind: AccessKind, work_dir: &WorkDir) -> Result<Self, RuleError> {
        let globs = match kind {
            AccessKind::Command => command_globs(rule)?,
            _ => path_globs(rule, work_dir)?,
        };
        Ok(Self { rule: rule.clone(), tool: None, kind, scope: GlobScope::SameEffect, globs })
    }

    /// Whether it covers all that its tool or its kind of access can touch.
    pub(super) fn is_blanket(&self) -> bool {
        self.globs.is_none()
    }

    fn restricts(&self) -> bool {
        self.rule.action != Verdict::Allow
    }

    /// A rule that restricts a path or a command holds for every tool of its kind, whichever one it
    /// names. Otherwise the model could do the same with another tool.
    fn holds_for_any_tool(&self) -> bool {
        if self.tool.is_none() {
            return true;
        }
        self.restricts() && !self.is_blanket() && self.scope == GlobScope::SameEffect
    }

    fn covers(&self, tool: &(impl RuledTool + ?Sized), subject: &Subject) -> bool {
        if self.tool.as_deref().is_some_and(|name| tool.answers_to(name)) {
            return self.is_blanket() || self.matches(subject);
        }
        self.covers_for_any_tool(subject)
    }

    fn covers_for_any_tool(&self, subject: &Subject) -> bool {
        self.holds_for_any_tool() && self.matches(subject)
    }

    fn matches(&self, subject: &Subject) -> bool {
        if self.kind != subject.kind {
            return false;
        }
        let Some(globs) = &self.globs else { return true };
        if self.restricts() {
            return globs.is_match(&subject.text)
                || subject.readings.iter().any(|reading| globs.is_match(reading));
        }
        if subject.needs_exact_rule {
            return spells_out(self.rule.glob(), &subject.text);
        }
        globs.is_match(&subject.text)
    }
}

/// `git status *` also matches `git status`.
fn command_globs(rule: &Rule) -> Result<Option<GlobSet>, RuleError> {
    let glob = rule.glob();
    if glob == "*" {
        return Ok(None);
    }
    let globs = match glob.strip_suffix(" *") {
        Some(without_arguments) => rule.compile_globs(&[glob, without_arguments])?,
        None => rule.compile_globs(&[glob])?,
    };
    Ok(Some(globs))
}

/// A folder also matches what is in it, and `~` stands for the user's home.
fn path_globs(rule: &Rule, work_dir: &WorkDir) -> Result<Option<GlobSet>, RuleError> {
    let mut glob = rule.glob().trim_start_matches("./").to_owned();
    if glob == "~" || glob.starts_with("~/") {
        match work_dir.locate(&glob) {
            Ok(path) if path.shown == "." => glob = "**".to_owned(),
            Ok(path) => glob = path.shown,
            Err(error) => tracing::debug!(%error, "the `~` in a rule is not expanded"),
        }
    }
    if glob == "*" {
        return Ok(None);
    }
    let contents = format!("{}/*", glob.trim_end_matches('/'));
    rule.compile_globs(&[&glob, &contents]).map(Some)
}

/// Whether a glob is a command written out in full, with or without its wildcards escaped.
fn spells_out(glob: &str, command: &str) -> bool {
    // A lone `*` stands for any arguments, and does not spell out the shell's own star.
    let has_lone_star = glob.split(' ').any(|word| word == "*");
    (glob == command && !has_lone_star) || glob == globset::escape(command)
}
