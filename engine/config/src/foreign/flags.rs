//! Claude Code's flags for permissions, which hold for one launch.

use praisonai_runtime::foreign_tool_names;
use praisonai_tools::Toolbox;
use praisonai_workspace::permissions::{Rule, Verdict};
use serde_json::json;

use super::Adopted;
use super::rules::{self, Anchors, Untranslated};
use super::source::texts;
use crate::layers::WrittenRule;
use crate::scope::Scope;
use crate::{ConfigError, Entry};

/// The section of their entries, which no file has.
const SECTION: &str = "(launch)";

impl Entry {
    /// For the overrides of a launch: lists of rules, as `--allowedTools` and `--disallowedTools` take them.
    pub fn launch_rules(action: Verdict, lists: &[String], flag: &str) -> Self {
        let rules: Vec<_> = lists.iter().flat_map(|list| split_rules(list)).collect();
        Self::new(&format!("{SECTION}.{action}"), json!(rules), flag)
    }

    /// For the overrides of a launch: more folders to work in, as `--add-dir` takes them.
    pub fn launch_folders(folders: &[String], flag: &str) -> Self {
        Self::new(&format!("{SECTION}.folders"), json!(folders), flag)
    }

    pub(crate) fn is_of_launch(&self) -> bool {
        self.section() == SECTION
    }
}

/// Commas and spaces part rules, except between brackets.
fn split_rules(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = list.split(|letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth <= 0 && (letter == ',' || letter.is_whitespace())
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn tool_meant_by(rule: &str) -> Option<String> {
    let (name, own) = (rule.split('(').next()?, Toolbox::builtin());
    let mut names: Vec<&str> = own.iter().map(|tool| tool.name()).collect();
    for foreign in foreign_tool_names() {
        names.push(foreign);
    }
    let is_near = |known: &&str| {
        strsim::damerau_levenshtein(&name.to_lowercase(), &known.to_lowercase()) <= 1
    };
    names.into_iter().find(is_near).map(str::to_owned)
}

impl Adopted {
    /// Takes one of the entries above, and gives the warnings about it.
    pub(crate) fn add_flag(
        &mut self,
        entry: &Entry,
        scope: &Scope,
    ) -> Result<Vec<String>, ConfigError> {
        let refused = |message| ConfigError::Syntax { origin: entry.source.clone(), message };
        let action = match entry.path.last().map(String::as_str) {
            Some("allow") => Verdict::Allow,
            Some("ask") => Verdict::Ask,
            Some("deny") => Verdict::Deny,
            _ => {
                for written in texts(&entry.value) {
                    let folder =
                        std::fs::canonicalize(written).ok().filter(|folder| folder.is_dir());
                    self.folders
                        .push(folder.ok_or_else(|| refused(format!("{written} is no folder")))?);
                }
                return Ok(Vec::new());
            }
        };
        let mut warnings = Vec::new();
        let anchors =
            Anchors { settings: &scope.root, current: &scope.root, workspace: &scope.root };
        for written in texts(&entry.value) {
            let patterns = match rules::translate(written, action, anchors) {
                Ok(patterns) => patterns,
                Err(Untranslated::UnknownTool) if Toolbox::builtin().get(written).is_ok() => {
                    vec![format!("{written}:*")]
                }
                // A slip of the pen must not leave a tool allowed.
                Err(Untranslated::UnknownTool) if let Some(meant) = tool_meant_by(written) => {
                    return Err(refused(format!(
                        "`{written}` names no tool. Did you mean `{meant}`?"
                    )));
                }
                Err(reason @ Untranslated::Malformed) => {
                    return Err(refused(format!("the rule `{written}` {reason}")));
                }
                Err(reason) => {
                    warnings.push(format!("{}: the rule `{written}` {reason}.", entry.source));
                    continue;
                }
            };
            let rule = |pattern| WrittenRule {
                rule: Rule { pattern, action },
                origin: entry.source.clone(),
            };
            self.rules.extend(patterns.into_iter().map(rule));
        }
        Ok(warnings)
    }
}
