//! One key of a step's `expected`: what it looks at, and the words for a value that does not match.

use std::sync::LazyLock;

use praisonai_state::diff::Hunk;
use praisonai_state::words::{excerpt, head};
use praisonai_state::{UIStateModel, UnknownName};
use praisonai_workspace::files;
use serde_json::{Map, Value, json};

use crate::files::{OutsideWorkspace, check_inside_workspace};
use crate::matcher::{Matcher, Mismatch, PatternError, Syntax, Wanted};

/// How much of a value a failure quotes. A longer text is shown as a diff.
const SHOWN_CHARS: usize = 300;
const DIFF_CHARS: usize = 6000;
/// How much of a file's hash stands for its content, as the `version` of a call under `tools`.
pub(crate) const VERSION_CHARS: usize = 12;

/// The keys that `expected` accepts: those of a snapshot, and then one for each other [`Subject`].
pub(crate) static KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut keys = Vec::new();
    if let Value::Object(snapshot) = json!(UIStateModel::default().report()) {
        keys.extend(snapshot.keys().cloned());
    }
    let others = ["events", "tools", "reply", "output", "request", "files", "screen"];
    keys.extend(others.map(str::to_owned));
    keys
});

/// What an expectation looks at.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// The events since the latest line was sent.
    Events,
    /// The tool calls among those events.
    Tools,
    /// The notices and errors among those events, as one text.
    Output,
    /// The text of the latest turn.
    Reply,
    /// The latest request to the model.
    Request,
    /// The content of these files.
    Files(Vec<String>),
    /// The full screen, as text.
    Screen,
    /// The field of the snapshot that has the name of the key.
    Snapshot,
}

/// Why a key of `expected` cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ExpectationError {
    #[error(transparent)]
    UnknownKey(#[from] UnknownName),
    #[error("`files` needs paths, each with its content")]
    NoPaths,
    #[error(transparent)]
    Path(#[from] OutsideWorkspace),
    #[error(transparent)]
    Pattern(#[from] PatternError),
}

/// One assertion on the state after a step.
#[derive(Debug)]
pub(crate) struct Expectation {
    /// The key as it was written, up to its first dot.
    pub(crate) key: String,
    pub(crate) subject: Subject,
    /// The line of the script on which it stands.
    pub(crate) line: u64,
    matcher: Matcher,
}

impl Expectation {
    /// `a.b.0: x` is short for `a: {b: {0: x}}`, but `files.a.txt` names the file `a.txt`.
    pub(crate) fn new(written: &str, pattern: Value, line: u64) -> Result<Self, ExpectationError> {
        let (key, rest) = match written.split_once('.') {
            Some((key, rest)) => (key, Some(rest)),
            None => (written, None),
        };
        let subject = match key {
            "files" => return Self::of_files(rest, pattern, line),
            "events" => Subject::Events,
            "tools" => Subject::Tools,
            "output" => Subject::Output,
            "reply" => Subject::Reply,
            "request" => Subject::Request,
            "screen" => Subject::Screen,
            key if KEYS.iter().any(|known| known == key) => Subject::Snapshot,
            key => return Err(UnknownName::new("`expected` key", key, KEYS.iter()).into()),
        };
        let syntax = if written == "events" { Syntax::Events } else { Syntax::Plain };
        let mut matcher = Matcher::parse(&pattern, syntax)?;
        if let Some(rest) = rest {
            for field in rest.rsplit('.') {
                matcher = Matcher::Fields(vec![(field.to_owned(), matcher)]);
            }
        }
        Ok(Self { key: key.to_owned(), subject, line, matcher })
    }

    fn of_files(path: Option<&str>, pattern: Value, line: u64) -> Result<Self, ExpectationError> {
        let files = match (path, pattern) {
            (Some(path), content) => Map::from_iter([(path.to_owned(), content)]),
            (None, Value::Object(files)) if !files.is_empty() => files,
            (None, _) => return Err(ExpectationError::NoPaths),
        };
        for path in files.keys() {
            check_inside_workspace(path)?;
        }
        Ok(Self {
            key: "files".to_owned(),
            subject: Subject::Files(files.keys().cloned().collect()),
            line,
            matcher: Matcher::parse_fields(&files)?,
        })
    }

    /// Says how the value of the subject differs from the pattern, or gives `None` if it matches.
    pub(crate) fn failure(&self, observed: &Value) -> Option<String> {
        let Mismatch { path, wanted, got } = *self.matcher.check(observed).err()?;
        let place = format!("{}{path}", self.key);
        let wanted = match (wanted, &got) {
            (Wanted::Equal(Value::String(wanted)), Value::String(got)) => {
                return Some(describe_different_texts(&place, &wanted, got));
            }
            (Wanted::Equal(value), _) => format!("={value}"),
            (Wanted::Fitting(words) | Wanted::Applicable(words), _) => format!(" {words}"),
        };
        let got = match &got {
            Value::Array(events) if place == "events" => event_types(events),
            other => excerpt(&other.to_string(), SHOWN_CHARS),
        };
        Some(format!("Expected {place}{wanted}, got {got}"))
    }
}

fn describe_different_texts(place: &str, wanted: &str, got: &str) -> String {
    let fits_on_a_line = !wanted.contains('\n') && !got.contains('\n') && got.len() <= SHOWN_CHARS;
    if fits_on_a_line {
        return format!("Expected {place}={wanted}, got {got}");
    }
    let diff = files::diff("", Some(wanted.as_bytes()), Some(got.as_bytes()));
    let hunks: String = diff.hunks.iter().map(Hunk::to_string).collect();
    format!("{place} differs\n--- expected\n+++ got\n{}", head(&hunks, DIFF_CHARS))
}

/// Lists the types of the events, and names a run of the same type once.
fn event_types(events: &[Value]) -> String {
    let mut types: Vec<_> =
        events.iter().filter_map(|event| event["event_type"].as_str()).collect();
    types.dedup();
    types.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_names_the_place_and_both_sides() {
        let chunk = json!({"event_type": "output_chunk"});
        let cases = [
            ("model", json!("b"), json!("a"), "Expected model=b, got a"),
            ("queued_count", json!("1"), json!(1), "Expected queued_count=\"1\", got 1"),
            (
                "last_messages.-1.content",
                json!({"contains": "x"}),
                json!([{"content": "a"}]),
                "Expected last_messages.-1.content to contain \"x\", got \"a\"",
            ),
            ("tools.0.tool", json!("grep"), json!([]), "Expected tools.0 to exist, got []"),
            (
                "events",
                json!(["run_failed"]),
                json!([chunk, chunk, {"event_type": "run_completed"}]),
                "Expected events to have \"run_failed\", got output_chunk, run_completed",
            ),
            (
                "files.a.txt",
                json!("one\n"),
                json!({"a.txt": "two\n"}),
                "files.a.txt differs\n--- expected\n+++ got\n@@ -1 +1 @@\n-one\n+two\n",
            ),
        ];
        for (key, pattern, observed, failure) in cases {
            let expectation = Expectation::new(key, pattern, 1).unwrap();
            assert_eq!(expectation.failure(&observed).as_deref(), Some(failure));
        }
    }

    #[test]
    fn a_file_may_have_the_name_of_an_operator() {
        let expectation = Expectation::new("files", json!({"min": "1"}), 1).unwrap();
        assert_eq!(expectation.subject, Subject::Files(vec!["min".to_owned()]));
        assert_eq!(expectation.failure(&json!({"min": "1"})), None);
    }
}
