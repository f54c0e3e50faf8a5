//! The user's rules, such as `allow command:cargo test *`, and where they are kept.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use parking_lot::Mutex;
use praisonai_state::words::unknown_name;
use serde::{Deserialize, Serialize};

use super::KnownTools;
use super::judge::Word;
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
    /// `None` for a tool that is not loaded.
    effect: Option<Effect>,
    /// `None` for `*`.
    glob: Option<GlobSet>,
}

impl Rule {
    /// Fails if the pattern is malformed, or names neither a kind nor one of `tools`.
    pub fn check(&self, tools: &dyn KnownTools) -> Result<(), String> {
        if self.pattern.split_once(':').is_some_and(|(_, glob)| glob.trim().is_empty()) {
            return Err(format!(
                "the rule `{}` has nothing after its colon. `*` stands for anything",
                self.pattern
            ));
        }
        let compiled = self.compile(tools, None)?;
        match (compiled.effect, compiled.tool) {
            (None, Some(tool)) if !tool.contains("__") => {
                let names = KINDS[..4].iter().map(|(name, _)| *name).chain(tools.names());
                Err(format!(
                    "{}. A rule looks like `command:git status *`",
                    unknown_name("tool", &tool, &names.collect::<Vec<_>>())
                ))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn compile(
        &self,
        tools: &dyn KnownTools,
        workspace: Option<&WorkDir>,
    ) -> Result<Compiled, String> {
        let (name, glob) = self.pattern.split_once(':').unwrap_or((&self.pattern, "*"));
        let (name, glob) = (name.trim(), glob.trim().trim_start_matches("./"));
        let in_home = workspace
            .filter(|_| glob == "~" || glob.starts_with("~/"))
            .and_then(|workspace| workspace.locate(glob).ok());
        let glob = in_home
            .as_ref()
            .map_or(glob, |place| if place.shown == "." { "**" } else { &place.shown });
        let (tool, effect) = match (
            KINDS.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(name)),
            tools.find(name),
        ) {
            (Some((_, effect)), _) => (None, Some(*effect)),
            (None, Some((rule_name, effect))) => (Some(rule_name), Some(kind(effect))),
            (None, None) => (Some(name.to_owned()), None),
        };
        // `git status *` also means `git status`, and a folder stands for what is in it.
        let (whole, wider) = match effect {
            Some(Effect::Execute) => {
                let whole = self.pattern.split_once(':').map_or("*", |(_, glob)| glob.trim());
                (whole, whole.strip_suffix(" *").map(str::to_owned))
            }
            _ => (glob, Some(format!("{}/*", glob.trim_end_matches('/')))),
        };
        let mut set = GlobSetBuilder::new();
        for glob in [whole].into_iter().chain(wider.as_deref()) {
            let built = GlobBuilder::new(glob).backslash_escape(false).build();
            set.add(built.map_err(|error| {
                format!("the rule `{}` is malformed: {}", self.pattern, error.kind())
            })?);
        }
        let glob =
            (whole != "*").then(|| set.build()).transpose().map_err(|error| error.to_string())?;
        Ok(Compiled { pattern: self.pattern.clone(), verdict: self.action, tool, effect, glob })
    }
}

/// `mcp__SERVER` and `mcp__SERVER__*` name all of a server's tools.
fn names(name: &str, tool: &str) -> bool {
    let is_wider = match name.strip_suffix('*') {
        Some(start) => tool.starts_with(start),
        None => {
            name.matches("__").count() == 1
                && tool.strip_prefix(name).is_some_and(|rest| rest.starts_with("__"))
        }
    };
    name == tool || (name.starts_with("mcp__") && is_wider)
}

impl Compiled {
    pub(super) fn is_blanket(&self) -> bool {
        self.glob.is_none()
    }

    pub(super) fn restricts_commands(&self) -> bool {
        self.verdict != Verdict::Allow && self.effect == Some(Effect::Execute)
    }

    pub(super) fn covers(&self, rule_name: &str, subject: &Subject) -> bool {
        let named = self.tool.as_deref().is_some_and(|name| names(name, rule_name));
        (named
            && (self.is_blanket()
                || (self.effect == Some(subject.effect) && self.matches(subject))))
            || self.covers_any_tool(subject)
    }

    /// A rule that guards a path or a command guards it from every tool of that kind.
    pub(super) fn covers_any_tool(&self, subject: &Subject) -> bool {
        let general = self.tool.is_none() || (self.verdict != Verdict::Allow && !self.is_blanket());
        general && self.effect == Some(subject.effect) && self.matches(subject)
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
