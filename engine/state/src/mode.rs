//! How much an agent may do without asking.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::UnknownName;

/// Which calls run without a question.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub enum ApprovalMode {
    /// Ask before each write and command.
    #[default]
    Prompt,
    /// Allow creating and editing files in the workspace.
    AcceptEdits,
    /// Also allow deleting them, and commands in the sandbox.
    Auto,
    /// Allow everything that no rule denies.
    Bypass,
    /// Refuse every change.
    Plan,
    /// Refuse whatever would need a question.
    Reject,
}

impl ApprovalMode {
    /// Each mode with its name first, then its aliases.
    const NAMES: &[(Self, &[&str])] = &[
        (
            Self::Prompt,
            &["prompt", "manual", "default", "ask", "suggest", "console", "true", "yes", "1"],
        ),
        (Self::AcceptEdits, &["accept-edits", "acceptedits", "scoped", "auto-edit"]),
        (Self::Auto, &["auto"]),
        (Self::Bypass, &["bypass", "bypass-permissions", "bypasspermissions", "yolo", "full-auto"]),
        (Self::Plan, &["plan"]),
        (Self::Reject, &["reject", "dont-ask", "dontask", "no-ask", "none", "false", "no", "0"]),
    ];

    /// Every mode, in the order in which they are listed.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.iter().map(|(mode, _)| *mode)
    }

    /// The mode that Shift-Tab goes on to. It never leads to `bypass`.
    pub fn next(self) -> Self {
        match self {
            Self::Prompt => Self::AcceptEdits,
            Self::AcceptEdits => Self::Auto,
            Self::Auto => Self::Plan,
            Self::Plan | Self::Bypass | Self::Reject => Self::Prompt,
        }
    }

    /// Whether `auto` is a step up from this mode. One that refuses calls was chosen to do so.
    pub fn can_rise_to_auto(self) -> bool {
        matches!(self, Self::Prompt | Self::AcceptEdits)
    }
}

impl FromStr for ApprovalMode {
    type Err = UnknownName;

    fn from_str(typed: &str) -> Result<Self, UnknownName> {
        let name = typed.trim().to_lowercase().replace('_', "-");
        match Self::NAMES.iter().find(|(_, names)| names.contains(&name.as_str())) {
            Some((mode, _)) => Ok(*mode),
            None => {
                let names = Self::NAMES.iter().map(|(_, names)| names[0]);
                Err(UnknownName::new("approval mode", typed, names))
            }
        }
    }
}

impl fmt::Display for ApprovalMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = Self::NAMES.iter().find(|(mode, _)| mode == self);
        f.pad(named.map_or("", |(_, names)| names[0]))
    }
}

impl TryFrom<String> for ApprovalMode {
    type Error = UnknownName;

    fn try_from(name: String) -> Result<Self, UnknownName> {
        name.parse()
    }
}

impl From<ApprovalMode> for String {
    fn from(mode: ApprovalMode) -> Self {
        mode.to_string()
    }
}

/// What a rule says about the calls that it covers. `Deny` beats `Ask`, which beats `Allow`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// They run without a question.
    Allow,
    /// They need approval in every mode but `bypass`.
    Ask,
    /// They never run.
    Deny,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// How much harm a tool call can do.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// It sends a query out, or runs a command that only reads.
    Low,
    /// It reads something that may be private, or runs an ordinary command such as a build.
    Medium,
    /// It changes a file, or runs a command that deletes, forces or leaves the sandbox.
    High,
    /// It can do harm far beyond the workspace, as `sudo` can, or nothing is known of it.
    Critical,
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Low => "LOW",
            Self::Medium => "MEDIUM",
            Self::High => "HIGH",
            Self::Critical => "CRITICAL",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_is_known_by_its_aliases_in_any_spelling() {
        let table = [
            ("manual", ApprovalMode::Prompt),
            (" Accept_Edits ", ApprovalMode::AcceptEdits),
            ("YOLO", ApprovalMode::Bypass),
            ("dont-ask", ApprovalMode::Reject),
        ];
        for (typed, mode) in table {
            assert_eq!(typed.parse(), Ok(mode));
        }
    }

    #[test]
    fn a_mistyped_mode_gets_a_suggestion() {
        let error = "atuo".parse::<ApprovalMode>().unwrap_err().to_string();
        assert!(error.starts_with("unknown approval mode `atuo`. Did you mean `auto`?"), "{error}");
    }
}
