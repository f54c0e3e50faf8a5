//! The user's permission rules as they are written, such as `allow command:cargo test *`, and where
//! they are kept. Matching them against a call is the job of `permissions`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use parking_lot::Mutex;
pub use praisonai_state::Verdict;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Effect;
use crate::files;
use crate::{create_private_dir, write_private};

/// Before the glob of a path, this makes `*` stop at a slash, as it does in git's pathspecs.
pub const BY_SEGMENTS: &str = "(glob)";

/// A kind of access, which a rule can name in place of a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Read,
    Network,
    Write,
    Command,
}

impl AccessKind {
    const ALL: [Self; 4] = [Self::Read, Self::Network, Self::Write, Self::Command];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Network => "network",
            Self::Write => "write",
            Self::Command => "command",
        }
    }

    fn parse(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "edit" => Some(Self::Write),
            "bash" | "shell" => Some(Self::Command),
            name => Self::ALL.into_iter().find(|kind| kind.name() == name),
        }
    }
}

impl From<Effect> for AccessKind {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Read => Self::Read,
            Effect::Network => Self::Network,
            Effect::Write | Effect::Delete => Self::Write,
            Effect::Execute => Self::Command,
        }
    }
}

/// One permission rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// A kind of access or a tool's name, which a colon and a glob may follow.
    pub pattern: String,
    /// What becomes of the calls that the pattern covers.
    pub action: Verdict,
}

/// Why rules cannot be used or saved.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    /// A pattern ends at its colon.
    #[error("the rule `{pattern}` has nothing after its colon. `*` stands for anything")]
    EmptyGlob {
        /// The rule's pattern.
        pattern: String,
    },
    /// What follows a pattern's colon is not a glob.
    #[error("the rule `{pattern}` is malformed: {}", source.kind())]
    Malformed {
        /// The rule's pattern.
        pattern: String,
        /// What is wrong with the glob.
        source: globset::Error,
    },
    /// The file of saved rules cannot be read, or does not hold a list of rules.
    #[error("the rules in {} cannot be read: {source}", file.display())]
    Read {
        /// The file of saved rules.
        file: PathBuf,
        /// What the system or the JSON parser said.
        source: io::Error,
    },
    /// The file of saved rules cannot be locked or written.
    #[error("the rules in {} cannot be saved: {source}", file.display())]
    Save {
        /// The file of saved rules.
        file: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

impl Rule {
    /// The rule that allows a pattern.
    pub fn allow(pattern: &str) -> Self {
        Self { pattern: pattern.to_owned(), action: Verdict::Allow }
    }

    /// The kinds of access that a rule can name in place of a tool, without their aliases.
    pub fn kinds() -> impl Iterator<Item = &'static str> {
        AccessKind::ALL.into_iter().map(AccessKind::name)
    }

    /// The tool or group that it names, or `None` if it names a kind of access, such as `write`.
    pub fn tool_name(&self) -> Option<&str> {
        match self.kind() {
            Some(_) => None,
            None => Some(self.name()),
        }
    }

    /// Fails if the glob is missing or malformed. The registry checks the name.
    pub fn check_syntax(&self) -> Result<(), RuleError> {
        if self.glob().is_empty() {
            return Err(RuleError::EmptyGlob { pattern: self.pattern.clone() });
        }
        self.compile_globs(&[self.glob()])?;
        Ok(())
    }

    /// What stands before the colon.
    pub(crate) fn name(&self) -> &str {
        self.pattern.split_once(':').map_or(&*self.pattern, |(name, _)| name).trim()
    }

    /// What stands after the colon, or `*` if there is no colon.
    pub(crate) fn glob(&self) -> &str {
        self.pattern.split_once(':').map_or("*", |(_, glob)| glob.trim())
    }

    pub(crate) fn kind(&self) -> Option<AccessKind> {
        AccessKind::parse(self.name())
    }

    /// Compiles globs that were made from this rule's own. A backslash in them is no escape.
    pub(crate) fn compile_globs(&self, globs: &[&str]) -> Result<GlobSet, RuleError> {
        let malformed = |source| RuleError::Malformed { pattern: self.pattern.clone(), source };
        glob_set(globs.iter().copied()).map_err(malformed)
    }
}

/// Compiles globs as rules mean them.
pub(crate) fn glob_set<'a>(
    globs: impl Iterator<Item = &'a str>,
) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let by_segments = glob.strip_prefix(BY_SEGMENTS);
        let mut builder = GlobBuilder::new(by_segments.unwrap_or(glob));
        set.add(builder.backslash_escape(false).literal_separator(by_segments.is_some()).build()?);
    }
    set.build()
}

/// Hears of the rules that are met.
pub type RuleObserver = Arc<dyn Fn(&Rule) + Send + Sync>;

/// The rules of one project: those from the config, and those that the user has saved.
#[derive(Default)]
pub struct Rules {
    /// The rules from the config.
    pub configured: Vec<Rule>,
    /// The rules from another agent's settings. One may name a tool or a server that is not there.
    pub adopted: Vec<Rule>,
    /// The file and line at which each of those is written, by its pattern.
    pub origins: HashMap<String, String>,
    /// Where saved rules are kept. Without a file they last for one launch.
    pub file: Option<PathBuf>,
    /// Rules that were saved before the workspace became part of this project. They hold and can be
    /// removed like the others, but none is added to them.
    pub earlier_files: Vec<PathBuf>,
    /// Is told of each rule that a call or a file is found to come under.
    pub observer: Option<RuleObserver>,
    /// The saved rules, when there is no file.
    in_memory: Mutex<Vec<Rule>>,
}

impl Rules {
    /// The configured and the adopted rules, followed by the saved ones.
    pub fn all(&self) -> Result<Vec<Rule>, RuleError> {
        let mut rules = self.configured.clone();
        rules.extend_from_slice(&self.adopted);
        rules.extend(self.saved()?);
        Ok(rules)
    }

    /// Reads the saved rules.
    pub fn saved(&self) -> Result<Vec<Rule>, RuleError> {
        let Some(file) = &self.file else { return Ok(self.in_memory.lock().clone()) };
        let mut rules = Vec::new();
        for file in self.earlier_files.iter().chain([file]) {
            rules.extend(read_rules(file)?);
        }
        Ok(rules)
    }

    /// Saves a rule, in place of any with the same pattern.
    pub fn add(&self, rule: Rule) -> Result<(), RuleError> {
        self.change(|rules| {
            rules.retain(|other| other.pattern != rule.pattern);
            rules.push(rule);
        })
    }

    /// Edits the saved rules. Two processes that do so at once both keep their change.
    pub fn change(&self, edit: impl FnOnce(&mut Vec<Rule>)) -> Result<(), RuleError> {
        let Some(file) = &self.file else {
            edit(&mut self.in_memory.lock());
            return Ok(());
        };
        let cannot_save = |source| RuleError::Save { file: file.clone(), source };
        let _lock = lock_folder_of(file).map_err(cannot_save)?;
        let mut rules = self.saved()?;
        edit(&mut rules);
        for earlier_file in &self.earlier_files {
            let before = read_rules(earlier_file)?;
            let kept: Vec<_> = before.iter().filter(|rule| rules.contains(rule)).cloned().collect();
            if kept != before {
                write_rules(earlier_file, &kept)?;
            }
            for rule in &kept {
                if let Some(position) = rules.iter().position(|other| other == rule) {
                    rules.remove(position);
                }
            }
        }
        write_rules(file, &rules)
    }
}

fn read_rules(file: &Path) -> Result<Vec<Rule>, RuleError> {
    let rules = match fs::read(file) {
        Ok(bytes) => serde_json::from_str(&files::text(&bytes)).map_err(io::Error::from),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    };
    rules.map_err(|source| RuleError::Read { file: file.to_owned(), source })
}

fn write_rules(file: &Path, rules: &[Rule]) -> Result<(), RuleError> {
    let json = format!("{:#}\n", serde_json::json!(rules));
    write_private(file, json.as_bytes())
        .map_err(|source| RuleError::Save { file: file.to_owned(), source })
}

/// The file itself cannot be the lock, since each save replaces it.
fn lock_folder_of(file: &Path) -> io::Result<File> {
    let folder = file.with_file_name("");
    create_private_dir(&folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;
    Ok(lock)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allow(pattern: &str) -> Rule {
        Rule { pattern: pattern.to_owned(), action: Verdict::Allow }
    }

    #[test]
    fn a_name_is_a_kind_in_any_case_or_else_a_tool() {
        for (pattern, kind, tool) in [
            ("read", Some(AccessKind::Read), None),
            ("Bash:ls *", Some(AccessKind::Command), None),
            (" edit : src", Some(AccessKind::Write), None),
            ("grep:a:b", None, Some("grep")),
        ] {
            assert_eq!(allow(pattern).kind(), kind, "{pattern}");
            assert_eq!(allow(pattern).tool_name(), tool, "{pattern}");
        }
    }

    #[test]
    fn a_glob_may_be_left_out_but_not_empty_or_malformed() {
        assert!(allow("write").check_syntax().is_ok());
        assert!(matches!(allow("write: ").check_syntax(), Err(RuleError::EmptyGlob { .. })));
        assert!(matches!(allow("write:[a").check_syntax(), Err(RuleError::Malformed { .. })));
    }

    #[test]
    fn a_saved_rule_replaces_its_pattern_and_a_damaged_file_is_not_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("project/permissions.json");
        let rules = Rules { file: Some(file.clone()), ..Rules::default() };
        let deny = Rule { action: Verdict::Deny, ..allow("write") };
        rules.add(allow("write")).unwrap();
        rules.add(deny.clone()).unwrap();
        assert_eq!(rules.saved().unwrap(), [deny]);

        fs::write(&file, "[").unwrap();
        assert!(matches!(rules.add(allow("read")), Err(RuleError::Read { .. })));
        assert_eq!(fs::read(&file).unwrap(), b"[");
    }
}
