//! The user's rules, such as `allow command:cargo test *`, and where they are kept.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::judge::Word;
use super::{GlobScope, KnownTools, RuledTool};
use crate::{Effect, ResolvedPath, WorkDir, write_private};

/// What may stand before the colon, besides the name of a tool.
const KINDS: &[(&str, Effect)] = &[
    ("read", Effect::Read),
    ("network", Effect::Network),
    ("write", Effect::Write),
    ("command", Effect::Execute),
    ("edit", Effect::Write),
    ("bash", Effect::Execute),
    ("shell", Effect::Execute),
];

/// Commands that are no more dangerous with other arguments, so "always" covers those too. For any
/// other command it covers exactly what was typed.
const WITH_ANY_ARGUMENTS: &[&str] = &[
    "git status",
    "git diff",
    "git log",
    "git show",
    "git add",
    "cargo build",
    "cargo check",
    "cargo clippy",
    "cargo fmt",
    "cargo test",
    "go build",
    "go test",
    "go vet",
    "npm test",
    "pytest",
    "ls",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub pattern: String,
    pub action: Verdict,
}

/// The rules of one project.
#[derive(Default)]
pub struct Rules {
    /// From the config.
    pub configured: Vec<Rule>,
    /// Where saved rules are kept. Without a file they last for one launch.
    pub file: Option<PathBuf>,
    unfiled: Mutex<Vec<Rule>>,
}

impl Rules {
    pub fn all(&self) -> Result<Vec<Rule>, String> {
        Ok([self.configured.clone(), self.saved()?].concat())
    }

    pub fn saved(&self) -> Result<Vec<Rule>, String> {
        let Some(file) = &self.file else {
            return Ok(self.unfiled.lock().clone());
        };
        let rules = match fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_str(&crate::files::text(&bytes))?)),
        };
        rules.map_err(|error| format!("the rules in {} cannot be read: {error}", file.display()))
    }

    /// Saves a rule, in place of any with the same pattern.
    pub fn add(&self, rule: Rule) -> Result<(), String> {
        self.change(|rules| {
            rules.retain(|other| other.pattern != rule.pattern);
            rules.push(rule);
        })
    }

    pub fn change(&self, change: impl FnOnce(&mut Vec<Rule>)) -> Result<(), String> {
        let Some(file) = &self.file else {
            change(&mut self.unfiled.lock());
            return Ok(());
        };
        let failed = |error| format!("the rules in {} cannot be saved: {error}", file.display());
        // The folder is the lock, so that two terminals saving at once both keep their rule.
        let folder = file.with_file_name("");
        crate::create_private_dir(&folder).map_err(failed)?;
        let _lock =
            File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).map_err(failed)?;
        let mut rules = self.saved()?;
        change(&mut rules);
        write_private(file, format!("{:#}\n", serde_json::json!(rules)).as_bytes()).map_err(failed)
    }
}

/// What a rule is matched against.
pub(super) struct Subject {
    effect: Effect,
    /// As an allow rule must match it.
    text: String,
    /// Other ways to read it. A rule that denies or asks catches these too.
    readings: Vec<String>,
    /// Whether a rule must spell it out to allow it, with no wildcard.
    exact: bool,
}

/// Deleting is a way of writing, as far as rules go.
fn kind(effect: Effect) -> Effect {
    if effect == Effect::Delete { Effect::Write } else { effect }
}

impl Subject {
    pub(super) fn text(effect: Effect, text: &str) -> Self {
        Self { effect: kind(effect), text: text.to_owned(), readings: Vec::new(), exact: false }
    }

    pub(super) fn path(effect: Effect, place: &ResolvedPath) -> Self {
        let readings = [&place.real, &place.named].map(|path| path.display().to_string()).into();
        Self { readings, ..Self::text(effect, &place.shown) }
    }

    /// `sudo /bin/"rm" x` is also read as `rm x`.
    pub(super) fn command(words: &[Word], exact: bool) -> Self {
        let values: Vec<_> = words.iter().flat_map(|word| word.value.split_whitespace()).collect();
        let reading = |start: usize| {
            let program = values[start].rsplit('/').next().unwrap_or_default();
            [&[program], &values[start + 1..]].concat().join(" ")
        };
        let written: Vec<_> = words.iter().map(|word| word.written.as_str()).collect();
        let readings = (0..values.len().min(16)).map(reading).collect();
        // `git diff --output=FILE` is a redirect in disguise.
        let exact = exact
            || (values.first().is_some_and(|program| program.ends_with("git"))
                && values.iter().any(|word| word.starts_with("--ou")));
        Self { readings, exact, ..Self::text(Effect::Execute, &written.join(" ")) }
    }

    pub(super) fn narrow_pattern(&self) -> String {
        let name =
            KINDS.iter().find(|(_, effect)| *effect == self.effect).map_or("", |(name, _)| name);
        let begins = |start: &&&str| {
            self.text
                .strip_prefix(**start)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        match WITH_ANY_ARGUMENTS
            .iter()
            .find(begins)
            .filter(|_| self.effect == Effect::Execute && !self.exact)
        {
            Some(start) => format!("{name}:{start} *"),
            None => format!("{name}:{}", globset::escape(&self.text)),
        }
    }
}

pub(super) struct Compiled {
    pub(super) pattern: String,
    pub(super) verdict: Verdict,
    /// `None` for a rule that names a kind, and not a tool.
    tool: Option<String>,
    effect: Effect,
    scope: GlobScope,
    /// `None` for `*`.
    glob: Option<GlobSet>,
}

impl Rule {
    /// The kinds of access that a rule can name in place of a tool, without their aliases.
    pub fn kinds() -> impl Iterator<Item = &'static str> {
        KINDS[..4].iter().map(|(name, _)| *name)
    }

    /// The tool or group that it names. `None` if it names a kind of access, such as `write`.
    pub fn tool_name(&self) -> Option<&str> {
        match self.kind() {
            Some(_) => None,
            None => Some(self.name()),
        }
    }

    /// Fails if the glob is missing or malformed. The registry checks the name.
    pub fn check_syntax(&self) -> Result<(), String> {
        if self.glob().is_empty() {
            return Err(format!(
                "the rule `{}` has nothing after its colon. `*` stands for anything",
                self.pattern
            ));
        }
        self.glob_set(self.glob(), None).map(drop)
    }

    /// What stands before the colon.
    fn name(&self) -> &str {
        self.pattern.split_once(':').map_or(&*self.pattern, |(name, _)| name).trim()
    }

    /// What stands after the colon.
    fn glob(&self) -> &str {
        self.pattern.split_once(':').map_or("*", |(_, glob)| glob.trim())
    }

    fn kind(&self) -> Option<Effect> {
        let found = KINDS.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(self.name()));
        found.map(|(_, effect)| *effect)
    }

    /// One compiled rule for the kind that it names, or one for each tool.
    pub(super) fn compile(
        &self,
        tools: &dyn KnownTools,
        workspace: &WorkDir,
    ) -> Result<Vec<Compiled>, String> {
        let compiled = |tool, effect, scope| {
            let glob = self.compile_glob(effect, workspace)?;
            Ok(Compiled {
                pattern: self.pattern.clone(),
                verdict: self.action,
                tool,
                effect,
                scope,
                glob,
            })
        };
        if let Some(effect) = self.kind() {
            return Ok(vec![compiled(None, effect, GlobScope::SameEffect)?]);
        }
        let targets = tools.rule_targets(self.name()).into_iter();
        targets
            .map(|target| compiled(Some(target.name), kind(target.effect), target.scope))
            .collect()
    }

    /// `git status *` also means `git status`, and a folder stands for what is in it.
    fn compile_glob(&self, effect: Effect, workspace: &WorkDir) -> Result<Option<GlobSet>, String> {
        if effect == Effect::Execute {
            return self.glob_set(self.glob(), self.glob().strip_suffix(" *"));
        }
        let mut glob = self.glob().trim_start_matches("./").to_owned();
        let is_in_home = glob == "~" || glob.starts_with("~/");
        if is_in_home && let Ok(path) = workspace.locate(&glob) {
            glob = if path.shown == "." { "**".to_owned() } else { path.shown };
        }
        self.glob_set(&glob, Some(&format!("{}/*", glob.trim_end_matches('/'))))
    }

    /// `None` for `*`.
    fn glob_set(&self, whole: &str, wider: Option<&str>) -> Result<Option<GlobSet>, String> {
        if whole == "*" {
            return Ok(None);
        }
        let malformed = |error: globset::Error| {
            format!("the rule `{}` is malformed: {}", self.pattern, error.kind())
        };
        let mut set = GlobSetBuilder::new();
        for glob in [whole].into_iter().chain(wider) {
            set.add(GlobBuilder::new(glob).backslash_escape(false).build().map_err(malformed)?);
        }
        set.build().map(Some).map_err(malformed)
    }
}

impl Compiled {
    pub(super) fn is_blanket(&self) -> bool {
        self.glob.is_none()
    }

    pub(super) fn restricts_commands(&self) -> bool {
        self.verdict != Verdict::Allow && self.effect == Effect::Execute && self.is_general()
    }

    /// Whether it holds for every tool with its effect. A rule that guards a path or a command does,
    /// whichever tool it names.
    fn is_general(&self) -> bool {
        let guards = self.verdict != Verdict::Allow && !self.is_blanket();
        self.tool.is_none() || (guards && self.scope == GlobScope::SameEffect)
    }

    pub(super) fn covers(&self, tool: &(impl RuledTool + ?Sized), subject: &Subject) -> bool {
        if self.tool.as_deref().is_some_and(|name| tool.answers_to(name)) {
            return self.is_blanket() || (self.effect == subject.effect && self.matches(subject));
        }
        self.covers_any_tool(subject)
    }

    pub(super) fn covers_any_tool(&self, subject: &Subject) -> bool {
        self.is_general() && self.effect == subject.effect && self.matches(subject)
    }

    fn matches(&self, subject: &Subject) -> bool {
        let Some(glob) = &self.glob else { return true };
        match self.verdict {
            Verdict::Allow if subject.exact => {
                self.pattern.split_once(':').is_some_and(|(_, spelt)| {
                    // A lone `*` stands for arguments, and does not spell out the shell's own.
                    let is_spelt =
                        spelt.trim() == subject.text && !spelt.split(' ').any(|word| word == "*");
                    is_spelt || spelt.trim() == globset::escape(&subject.text)
                })
            }
            Verdict::Allow => glob.is_match(&subject.text),
            _ => {
                glob.is_match(&subject.text)
                    || subject.readings.iter().any(|reading| glob.is_match(reading))
            }
        }
    }
}
