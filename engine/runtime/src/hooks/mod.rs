//! The user's hooks: commands that run at fixed points of a session, and may have a say there.
//!
//! They follow Claude Code's protocol. `runner` runs those that match, and logs each. `answer` reads
//! what one has decided. `tools` shows a call under the names that scripts expect, and `transcript`
//! the conversation. What a decision then does to a turn is in `run/hooks.rs`.

mod answer;
mod runner;
mod tools;
mod transcript;

use std::path::PathBuf;
use std::time::Duration;

use praisonai_state::event::HookEvent;

pub(crate) use self::answer::Answer;
pub(crate) use self::runner::{HookRunner, HookState, Occasion};
pub(crate) use self::tools::{ForeignCall, foreign_calls};
pub use self::tools::{foreign_tool_names, tools_known_as};

/// One command, and when it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// The point at which it runs.
    pub event: HookEvent,
    /// The tools, agents or causes for which it does.
    pub matcher: Matcher,
    /// A line of shell, or with `arguments` a program.
    pub command: String,
    /// If set, the program runs without a shell.
    pub arguments: Option<Vec<String>>,
    /// In place of the event's usual timeout.
    pub timeout: Option<Duration>,
    /// If set, it runs only for a call that one of these patterns of permission rules covers.
    pub only_if: Option<Vec<String>>,
    /// Whether nothing waits for it. It then decides nothing.
    pub in_background: bool,
    /// The file and line at which it is written.
    pub origin: String,
    /// Whether it was written for Codex, which gives a tool's response as text.
    pub is_codex: bool,
    /// The folder whose settings it is in, if that is a project's. By default it is the workspace.
    pub project: Option<PathBuf>,
    /// More variables, such as a plugin's folder.
    pub variables: Vec<(String, String)>,
}

/// Which names a hook is for: all, those in a list, or those that a regular expression finds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matcher(String);

impl Hook {
    /// Its command with its arguments, on one line.
    pub fn written(&self) -> String {
        let words = [&self.command].into_iter().chain(self.arguments.iter().flatten());
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(match self.event {
            HookEvent::UserPromptSubmit => Duration::from_secs(30),
            HookEvent::SessionEnd => Duration::from_millis(1500),
            _ => Duration::from_mins(10),
        })
    }
}

impl Matcher {
    /// `None` if the text is neither a list of names nor a regular expression.
    pub fn new(written: &str) -> Option<Self> {
        let matcher = Self(if written == "*" { String::new() } else { written.to_owned() });
        if matcher.is_list() || onig::Regex::new(written).is_ok() { Some(matcher) } else { None }
    }

    /// The text that it was made from. It is empty if it takes all.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn is_list(&self) -> bool {
        self.0.chars().all(|letter| letter.is_ascii_alphanumeric() || "_- ,|".contains(letter))
    }

    /// Whether it takes something that goes by any of these names.
    fn takes(&self, names: &[&str]) -> bool {
        if self.0.trim().is_empty() || names.is_empty() {
            return true;
        }
        if self.is_list() {
            return self.0.split(['|', ',']).any(|listed| names.contains(&listed.trim()));
        }
        // A pattern may exclude names, so it is held against the one that its writer knows alone.
        onig::Regex::new(&self.0).is_ok_and(|pattern| pattern.find(names[0]).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matcher_is_all_or_exact_names_or_a_pattern() {
        for (written, name, expected) in [
            ("", "Bash", true),
            ("*", "Bash", true),
            ("Edit|Write", "Write", true),
            ("Edit, Write", "Write", true),
            ("Edit", "NotebookEdit", false),
            ("mcp__shop", "mcp__shop__look", false),
            ("mcp__shop__.*", "mcp__shop__look", true),
            ("Edi.", "NotebookEdit", true),
            ("^(?!Read)", "Read", false),
            ("^(?!Read)", "Bash", true),
        ] {
            assert_eq!(Matcher::new(written).unwrap().takes(&[name]), expected, "{written} {name}");
        }
        assert_eq!(Matcher::new("(Bash"), None);
    }
}
