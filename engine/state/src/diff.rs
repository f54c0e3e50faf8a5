//! Changes to text files, as data.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How one file differs between two versions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    /// Relative to the workspace if the file is inside it.
    pub path: String,
    /// Whether the file is new, changed or gone.
    pub change: ChangeKind,
    /// The changed lines with their context, in the order of the file.
    pub hunks: Vec<Hunk>,
    /// Set when its permission bits differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<ModeChange>,
    /// Why there are no hunks, although the content differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<Omitted>,
}

/// What became of a file as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It did not exist before.
    Created,
    /// It exists in both versions.
    #[default]
    Modified,
    /// It does not exist afterwards.
    Deleted,
}

/// A change of permission bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ModeChange {
    /// The bits as they were.
    pub before: u32,
    /// The bits as they are.
    pub after: u32,
}

/// Why a file's lines are not compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Omitted {
    /// One of the versions is not text.
    Binary {
        /// The size of the old version.
        bytes_before: usize,
        /// The size of the new version.
        bytes_after: usize,
    },
    /// The diff would pass the limit on what is shown.
    TooLarge,
    /// The checkpoint store no longer has one of the versions.
    Missing,
}

/// A run of changed lines with their context. The numbers are those of a unified diff's header:
/// lines count from 1, and an empty side starts at the line before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    /// Where it starts in the old version.
    pub old_start: usize,
    /// How many lines of the old version it covers.
    pub old_lines: usize,
    /// Where it starts in the new version.
    pub new_start: usize,
    /// How many lines of the new version it covers.
    pub new_lines: usize,
    /// The lines of both versions, interleaved.
    pub lines: Vec<DiffLine>,
}

/// One line of a hunk, without its line feed. In JSON it is one string that begins with its sign.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum DiffLine {
    /// A line that both versions have.
    Context(String),
    /// A line that only the new version has.
    Added(String),
    /// A line that only the old version has.
    Removed(String),
    /// The line before this is the last of its version, and has no line feed.
    NoNewline,
}

/// A line that begins with none of a diff's signs.
#[derive(Debug, thiserror::Error)]
#[error("a line of a hunk must begin with a space, `+`, `-` or `\\`")]
pub struct UnsignedLine;

impl TryFrom<String> for DiffLine {
    type Error = UnsignedLine;

    fn try_from(line: String) -> Result<Self, UnsignedLine> {
        match line.split_at_checked(1) {
            Some((" ", text)) => Ok(Self::Context(text.to_owned())),
            Some(("+", text)) => Ok(Self::Added(text.to_owned())),
            Some(("-", text)) => Ok(Self::Removed(text.to_owned())),
            Some(("\\", _)) => Ok(Self::NoNewline),
            _ => Err(UnsignedLine),
        }
    }
}

impl fmt::Display for DiffLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Context(text) => write!(f, " {text}"),
            Self::Added(text) => write!(f, "+{text}"),
            Self::Removed(text) => write!(f, "-{text}"),
            Self::NoNewline => f.write_str("\\ No newline at end of file"),
        }
    }
}

impl Serialize for DiffLine {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FileDiff {
    /// The path on one line: a line break or another control character is written as its escape.
    pub fn escaped_path(&self) -> String {
        let mut escaped = String::new();
        for character in self.path.chars() {
            if character.is_control() {
                escaped.extend(character.escape_default());
            } else {
                escaped.push(character);
            }
        }
        escaped
    }
}

/// The unified format, which `patch` and models read.
impl fmt::Display for FileDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.escaped_path();
        match self.change {
            ChangeKind::Created => write!(f, "--- /dev/null\n+++ b/{path}\n")?,
            ChangeKind::Modified => write!(f, "--- a/{path}\n+++ b/{path}\n")?,
            ChangeKind::Deleted => write!(f, "--- a/{path}\n+++ /dev/null\n")?,
        }
        for hunk in &self.hunks {
            write!(f, "{hunk}")?;
        }
        Ok(())
    }
}

impl Hunk {
    /// Its text before and after.
    pub fn sides(&self) -> [String; 2] {
        let (mut old, mut new) = (String::new(), String::new());
        for (index, line) in self.lines.iter().enumerate() {
            let ending =
                if self.lines.get(index + 1) == Some(&DiffLine::NoNewline) { "" } else { "\n" };
            if let DiffLine::Context(text) | DiffLine::Removed(text) = line {
                old.extend([text, ending]);
            }
            if let DiffLine::Context(text) | DiffLine::Added(text) = line {
                new.extend([text, ending]);
            }
        }
        [old, new]
    }
}

impl fmt::Display for Hunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let old = range(self.old_start, self.old_lines);
        let new = range(self.new_start, self.new_lines);
        writeln!(f, "@@ -{old} +{new} @@")?;
        for line in &self.lines {
            writeln!(f, "{line}")?;
        }
        Ok(())
    }
}

fn range(start: usize, lines: usize) -> String {
    if lines == 1 { start.to_string() } else { format!("{start},{lines}") }
}

impl FileDiff {
    /// How many lines only the new version has.
    pub fn added(&self) -> usize {
        self.lines().filter(|line| matches!(line, DiffLine::Added(_))).count()
    }

    /// How many lines only the old version has.
    pub fn removed(&self) -> usize {
        self.lines().filter(|line| matches!(line, DiffLine::Removed(_))).count()
    }

    /// About how many bytes it takes as a unified diff.
    pub fn size(&self) -> usize {
        let line_size = |line: &DiffLine| match line {
            DiffLine::Context(text) | DiffLine::Added(text) | DiffLine::Removed(text) => {
                text.len() + 2
            }
            DiffLine::NoNewline => 0,
        };
        self.path.len() + self.lines().map(line_size).sum::<usize>()
    }

    fn lines(&self) -> impl Iterator<Item = &DiffLine> {
        self.hunks.iter().flat_map(|hunk| &hunk.lines)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_is_stored_as_one_string_with_its_sign() {
        let table = [
            (DiffLine::Context("same".into()), " same"),
            (DiffLine::Added("++ b".into()), "+++ b"),
            (DiffLine::Removed(String::new()), "-"),
            (DiffLine::NoNewline, "\\ No newline at end of file"),
        ];
        for (line, stored) in table {
            assert_eq!(json!(line), json!(stored));
            assert_eq!(serde_json::from_value::<DiffLine>(json!(stored)).unwrap(), line);
        }
    }

    #[test]
    fn a_line_without_a_sign_is_refused() {
        for line in ["", "text", "é"] {
            assert!(DiffLine::try_from(line.to_owned()).is_err(), "{line:?}");
        }
    }
}
