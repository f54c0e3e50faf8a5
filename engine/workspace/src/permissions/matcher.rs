//! Says which of the user's rules cover a subject.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::subject::Subject;
use super::tools::{GlobScope, KnownTools, RuledTool};
use crate::git_folder::working_trees;
use crate::path::ResolvedPath;
use crate::project::project_of;
use crate::rules::{AccessKind, BY_SEGMENTS, Rule, RuleError, RuleObserver, Verdict};
use crate::sandbox::{PathGlobs, PathRules};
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
    /// What `globs` was compiled from, unless the rule is about commands.
    path_patterns: Vec<String>,
    /// For a rule that restricts commands, the same globs starting at any word.
    globs_from_any_word: Option<GlobSet>,
    observer: Option<RuleObserver>,
}

impl RuleSet {
    /// Reads the configured and the saved rules. One that names a group is compiled for each tool.
    pub(super) fn load(
        work_dir: &WorkDir,
        tools: &dyn KnownTools,
        extra: Vec<Rule>,
    ) -> Result<Self, RuleError> {
        Self::of(work_dir.rules.all()?.into_iter().chain(extra), work_dir, tools)
    }

    pub(super) fn of(
        rules: impl Iterator<Item = Rule>,
        work_dir: &WorkDir,
        tools: &dyn KnownTools,
    ) -> Result<Self, RuleError> {
        let mut compiled = Vec::new();
        for rule in rules {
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

    /// The first rule that denies a subject whichever tool is used, and so also where none is.
    pub(super) fn denying(&self, subject: &Subject) -> Option<&Rule> {
        let mut denials = self.0.iter().filter(|rule| rule.rule.action == Verdict::Deny);
        Some(&denials.find(|rule| rule.covers_for_any_tool(subject))?.rule)
    }

    /// Whether a rule denies or asks about reading the path, whichever tool reads it.
    pub(super) fn restricts_reading(&self, path: &ResolvedPath) -> bool {
        self.restricts(&Subject::path(AccessKind::Read, path))
    }

    /// Whether a rule denies or asks about a subject, whichever tool is used.
    pub(super) fn restricts(&self, subject: &Subject) -> bool {
        self.0.iter().any(|rule| rule.restricts() && rule.covers_for_any_tool(subject))
    }

    /// The rules about paths, for a command's sandbox. One for all reads or all writes covers the
    /// workspace alone, since no program could start otherwise. If it only asks, it is about the file
    /// tools, unless the command stands in for one of those.
    pub(super) fn for_sandbox(&self, root: &Path, counts_as_read: bool) -> PathRules {
        let mut rules = PathRules::default();
        for rule in &self.0 {
            let list = match (rule.kind, rule.restricts()) {
                _ if !rule.holds_for_any_tool() => continue,
                (AccessKind::Read, true) => &mut rules.hidden,
                (AccessKind::Read, false) => &mut rules.opened,
                (AccessKind::Write, true) => &mut rules.locked,
                _ => continue,
            };
            if let Some(compiled) = &rule.globs {
                list.push(PathGlobs {
                    patterns: rule.path_patterns.clone(),
                    compiled: compiled.clone(),
                });
            } else if rule.rule.action == Verdict::Deny || (rule.restricts() && counts_as_read) {
                let workspace = format!("{}/*", globset::escape(&root.to_string_lossy()));
                // An escaped path is always a valid glob.
                let compiled = rule.rule.compile_globs(&[&workspace]).unwrap_or_default();
                list.push(PathGlobs { patterns: vec![workspace], compiled });
            }
        }
        rules
    }

    /// Whether a rule denies or asks about some commands, whichever tool runs them.
    pub(super) fn restricts_commands(&self) -> bool {
        let mut for_commands = self.0.iter().filter(|rule| rule.kind == AccessKind::Command);
        for_commands.any(|rule| rule.restricts() && rule.holds_for_any_tool())
    }
}

impl CompiledRule {
    fn for_kind(rule: &Rule, kind: AccessKind, work_dir: &WorkDir) -> Result<Self, RuleError> {
        let (globs, path_patterns) = match kind {
            AccessKind::Command => (command_globs(rule, &[""])?, Vec::new()),
            _ => match path_patterns(rule, work_dir) {
                Some(patterns) => {
                    let globs: Vec<&str> = patterns.iter().map(String::as_str).collect();
                    (Some(rule.compile_globs(&globs)?), patterns)
                }
                None => (None, Vec::new()),
            },
        };
        let mut globs_from_any_word = None;
        if kind == AccessKind::Command && rule.action != Verdict::Allow {
            // The last skips the program's folder too. One pass over a command then tries every word.
            globs_from_any_word = command_globs(rule, &["", "* ", "*/"])?;
        }
        let scope = GlobScope::SameEffect;
        Ok(Self {
            rule: rule.clone(),
            tool: None,
            kind,
            scope,
            globs,
            path_patterns,
            globs_from_any_word,
            observer: work_dir.rules.observer.clone(),
        })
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
            return self.observed(self.is_blanket() || self.matches(subject));
        }
        self.covers_for_any_tool(subject)
    }

    fn covers_for_any_tool(&self, subject: &Subject) -> bool {
        self.observed(self.holds_for_any_tool() && self.matches(subject))
    }

    fn observed(&self, is_met: bool) -> bool {
        if is_met && let Some(observer) = &self.observer {
            observer(&self.rule);
        }
        is_met
    }

    fn matches(&self, subject: &Subject) -> bool {
        if self.kind != subject.kind {
            return false;
        }
        let Some(globs) = &self.globs else { return true };
        if self.restricts() {
            let for_readings = self
                .globs_from_any_word
                .as_ref()
                .filter(|_| !subject.has_plain_arguments)
                .unwrap_or(globs);
            return globs.is_match(&subject.text)
                || subject.readings.iter().any(|reading| for_readings.is_match(reading));
        }
        // These patterns are absolute. Of a link and its target, both must be allowed.
        if self.rule.glob().starts_with(BY_SEGMENTS) && !self.path_patterns.is_empty() {
            return !subject.readings.is_empty()
                && subject.readings.iter().all(|reading| globs.is_match(reading));
        }
        if subject.needs_exact_rule {
            return spells_out(self.rule.glob(), &subject.text);
        }
        globs.is_match(&subject.text)
            || subject.unwrapped.as_ref().is_some_and(|command| globs.is_match(command))
    }
}

/// The rule's glob after each of `prefixes`. `git status *` also matches `git status`.
fn command_globs(rule: &Rule, prefixes: &[&str]) -> Result<Option<GlobSet>, RuleError> {
    let glob = rule.glob();
    if glob == "*" {
        return Ok(None);
    }
    let mut globs = Vec::new();
    for prefix in prefixes {
        globs.push(format!("{prefix}{glob}"));
        if let Some(without_arguments) = glob.strip_suffix(" *") {
            globs.push(format!("{prefix}{without_arguments}"));
        }
    }
    let globs: Vec<&str> = globs.iter().map(String::as_str).collect();
    rule.compile_globs(&globs).map(Some)
}

/// A folder also matches what is in it, and `~` stands for the user's home.
fn path_patterns(rule: &Rule, work_dir: &WorkDir) -> Option<Vec<String>> {
    if let Some(glob) = rule.glob().strip_prefix(BY_SEGMENTS) {
        return Some(patterns_by_segments(glob, rule.action, work_dir));
    }
    let mut glob = rule.glob().trim_start_matches("./").to_owned();
    if glob == "~" || glob.starts_with("~/") {
        match work_dir.locate(&glob) {
            Ok(path) if path.shown == "." => glob = "**".to_owned(),
            Ok(path) => glob = path.shown,
            Err(error) => tracing::debug!(%error, "the `~` in a rule is not expanded"),
        }
    }
    if glob == "*" {
        return None;
    }
    let contents = format!("{}/*", glob.trim_end_matches('/'));
    let mut patterns = vec![glob, contents];
    if rule.action == Verdict::Allow || patterns[0].starts_with('/') {
        return Some(patterns);
    }
    for folder in other_roots(work_dir) {
        let folder = globset::escape(&folder.to_string_lossy());
        patterns.extend([format!("{folder}/{}", patterns[0]), format!("{folder}/{}", patterns[1])]);
    }
    Some(patterns)
}

/// The absolute patterns for a glob whose `*` stops at a slash. A relative one starts at the workspace.
fn patterns_by_segments(glob: &str, action: Verdict, work_dir: &WorkDir) -> Vec<String> {
    let mut starts = vec![work_dir.root().to_owned()];
    let mut glob = glob.trim_end_matches('/');
    if let Some(rest) = glob.strip_prefix("~/") {
        starts = work_dir.user_home.iter().flat_map(|home| home.canonicalize()).collect();
        glob = rest;
    } else if action != Verdict::Allow && !glob.starts_with('/') {
        starts.extend(other_roots(work_dir));
    }
    let mut patterns = Vec::new();
    for start in starts {
        let whole = Path::new(&globset::escape(&start.to_string_lossy())).join(glob);
        let whole = format!("{BY_SEGMENTS}{}", whole.display());
        patterns.extend([whole.clone(), format!("{whole}/**")]);
    }
    patterns
}

/// A project's restrictions hold in a launch from one of its folders too, and for the copies of its
/// files in its other working trees.
fn other_roots(work_dir: &WorkDir) -> BTreeSet<PathBuf> {
    let top = project_of(work_dir.root());
    let subfolder = work_dir.root().strip_prefix(top).unwrap_or(Path::new(""));
    let mut folders = BTreeSet::new();
    for tree in working_trees(top) {
        folders.extend([tree.iter().chain(subfolder).collect(), tree]);
    }
    folders.remove(work_dir.root());
    folders
}

/// Whether a glob is a command written out in full, with or without its wildcards escaped.
fn spells_out(glob: &str, command: &str) -> bool {
    // A lone `*` stands for any arguments, and does not spell out the shell's own star.
    let has_lone_star = glob.split(' ').any(|word| word == "*");
    (glob == command && !has_lone_star) || glob == globset::escape(command)
}
