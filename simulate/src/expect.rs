//! One key of a step's `expected`: what it looks at, and the words for a value that does not match.

use praisonai_state::UnknownName;
use praisonai_state::diff::Hunk;
use praisonai_state::words::{excerpt, head};
use praisonai_workspace::files;
use serde_json::{Map, Value};

use crate::files::{OutsideWorkspace, check_inside_workspace};
use crate::matcher::{Matcher, Mismatch, PatternError, Syntax, Wanted};
use crate::shape::{KEYS, ShapeError, admit_event_data};

/// How much of a value a failure quotes. A longer text is shown as a diff.
const SHOWN_CHARS: usize = 300;
const DIFF_CHARS: usize = 6000;
/// How much of a file's hash stands for its content, as the `version` of a call under `tools`.
pub(crate) const VERSION_CHARS: usize = 12;

/// What an expectation looks at.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// The events since the latest line was sent.
    Events,
    /// The tool calls among those events.
    Tools,
    /// The runs of hooks among those events.
    Hooks,
    /// The notices and errors among those events, as one text.
    Output,
    /// The text of the latest turn.
    Reply,
    /// The latest request to the model.
    Request,
    /// The content of the files that it names.
    Files,
    /// The tree that `tui trace` draws of those events.
    Trace,
    /// The full screen, as text.
    Screen,
    /// What each file of the setup has given the model or decided, since the script began.
    Setup,
    /// What is broken in the setup.
    Warnings,
    /// The field of the state that has the name of the key.
    State,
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
    #[error(transparent)]
    Shape(#[from] ShapeError),
    #[error("the snapshot `{0}` is named twice")]
    SnapshotTwice(String),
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
        let Some((_, shape)) = KEYS.iter().find(|(known, _)| *known == key) else {
            return Err(UnknownName::new(
                "`expected` key",
                key,
                KEYS.iter().map(|(known, _)| *known),
            )
            .into());
        };
        let matcher = match (key, rest, &pattern) {
            ("files", None, Value::Object(files)) if !files.is_empty() => {
                Matcher::parse_fields(files)?
            }
            ("files", None, _) => return Err(ExpectationError::NoPaths),
            ("files" | "setup", Some(path), _) => {
                Matcher::parse_fields(&Map::from_iter([(path.to_owned(), pattern)]))?
            }
            ("events", None, _) => Matcher::parse(&pattern, Syntax::Events)?,
            _ => {
                let mut matcher = Matcher::parse(&pattern, Syntax::Plain)?;
                for field in rest.into_iter().flat_map(|rest| rest.rsplit('.')) {
                    matcher = Matcher::Fields(vec![(field.to_owned(), matcher)]);
                }
                matcher
            }
        };
        shape.admit(&matcher, key)?;
        let subject = match key {
            "events" => Subject::Events,
            "tools" => Subject::Tools,
            "hooks" => Subject::Hooks,
            "output" => Subject::Output,
            "reply" => Subject::Reply,
            "request" => Subject::Request,
            "files" => Subject::Files,
            "screen" => Subject::Screen,
            "trace" => Subject::Trace,
            "setup" => Subject::Setup,
            "warnings" => Subject::Warnings,
            _ => Subject::State,
        };
        let expectation = Self { key: key.to_owned(), subject, line, matcher };
        if expectation.subject == Subject::Files {
            expectation.fields().try_for_each(check_inside_workspace)?;
        }
        Ok(expectation)
    }

    /// The keys that it names in its subject, such as the paths under `files`.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &str> {
        let fields = match &self.matcher {
            Matcher::Fields(fields) => fields.as_slice(),
            _ => &[],
        };
        fields.iter().map(|(key, _)| key.as_str())
    }

    /// The name of each of its snapshots.
    pub(crate) fn snapshot_names(&self) -> Vec<&str> {
        let parts = self.matcher.all_parts().into_iter();
        parts
            .filter_map(
                |part| if let Matcher::Snapshot(name) = part { Some(name.as_str()) } else { None },
            )
            .collect()
    }

    /// Each snapshot's name, with its place in the value of the subject and the part that is there.
    pub(crate) fn snapshots<'a>(
        &'a self,
        observed: &'a Value,
    ) -> Vec<(&'a str, String, &'a Value)> {
        self.matcher.snapshots(observed, self.key.clone())
    }

    /// The tools that it says were not called.
    pub(crate) fn tools_ruled_out(&self) -> Vec<String> {
        let parts =
            if self.subject == Subject::Tools { self.matcher.negated_parts() } else { vec![] };
        parts.into_iter().filter_map(|part| part.field("tool")?.as_text()).collect()
    }

    /// Whether it looks at more of an event than its type.
    pub(crate) fn looks_at_data(&self) -> bool {
        self.matcher.all_parts().iter().any(|part| {
            part.field("data").is_some()
                || matches!(part, Matcher::Snapshot(_) | Matcher::Matches(_))
        })
    }

    /// Whether it asks for something that is in `message`, or for one of `names`.
    pub(crate) fn speaks_of(&self, message: &str, names: &[&str]) -> bool {
        self.matcher.affirmed_parts().into_iter().any(|part| match part {
            Matcher::Snapshot(_) => true,
            Matcher::Matches(regex) => regex.is_match(message),
            Matcher::Equals(Value::String(text)) if !text.trim().is_empty() => {
                names.contains(&text.as_str()) || message.contains(text) || text.contains(message)
            }
            _ => false,
        })
    }

    /// Says how the value of the subject differs from the pattern, or gives `None` if it matches.
    pub(crate) fn failure(&self, observed: &Value) -> Option<String> {
        if let (Subject::Events, Value::Array(events)) = (&self.subject, observed)
            && let Err(error) = admit_event_data(&self.matcher, events)
        {
            return Some(error.to_string());
        }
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
    format!("{place} differs\n--- expected\n+++ got\n{}", difference(wanted, got))
}

/// The hunks of a unified diff, up to a limit.
pub fn difference(wanted: &str, got: &str) -> String {
    let diff = files::diff("", Some(wanted.as_bytes()), Some(got.as_bytes()));
    let hunks: String = diff.hunks.iter().map(Hunk::to_string).collect();
    match head(&hunks, DIFF_CHARS) {
        shown if shown.len() < hunks.len() => format!("{shown}…\n"),
        _ => hunks,
    }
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
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_names_the_place_and_both_sides() {
        let chunk = json!({"event_type": "output_chunk"});
        let cases = [
            ("model", json!("b"), json!("a"), "Expected model=b, got a"),
            ("queued_count", json!(2), json!(1), "Expected queued_count=2, got 1"),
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
        assert_eq!(Vec::from_iter(expectation.fields()), ["min"]);
        assert_eq!(expectation.failure(&json!({"min": "1"})), None);
    }
}
