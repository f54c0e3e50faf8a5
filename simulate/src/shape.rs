//! What kind of value each key of `expected` has, so that a pattern which could never match is an
//! error. Under `not` it would otherwise always hold.

use praisonai_state::{EventKind, UnknownName};
use serde_json::{Value, json};

use self::Shape::{Any, EventType, Flag, List, Map, Number, OneOf, Text, Texts};
use crate::matcher::Matcher;

/// Any value may also be null.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Any,
    Text,
    Number,
    Flag,
    OneOf(&'static [&'static str]),
    EventType,
    List(&'static Shape),
    Map(&'static [(&'static str, Shape)]),
    /// A mapping from any key to a text.
    Texts,
}

const DENIAL: Shape = Map(&[
    ("by", OneOf(&["rule", "read_only", "reject_mode", "unattended", "hook", "user"])),
    ("pattern", Text),
    ("reason", Text),
]);
const HOOK: Shape = Map(&[
    ("event", Text),
    ("command", Text),
    ("subject", Text),
    ("decision", Any),
    ("reason", Text),
    ("exit_code", Number),
    ("stdout", Text),
    ("stderr", Text),
]);
const CALL: Shape = Map(&[
    ("tool", Text),
    ("target", Text),
    ("outcome", OneOf(&["ok", "error", "denied", "not_run", "interrupted"])),
    ("content", Text),
    ("exit_code", Number),
    ("denial", DENIAL),
    ("version", Text),
]);
const EVENT: Shape = Map(&[
    ("seq", Number),
    ("timestamp", Number),
    ("trace_id", Text),
    ("session_id", Text),
    ("run_id", Text),
    ("agent_name", Text),
    ("command_seq", Number),
    ("event_type", EventType),
    ("data", Any),
]);
const SENT_CALL: Shape =
    Map(&[("id", Text), ("type", Text), ("function", Map(&[("name", Text), ("arguments", Text)]))]);
const SENT_MESSAGE: Shape = Map(&[
    ("role", OneOf(&["system", "user", "assistant", "tool"])),
    ("content", Any),
    ("tool_calls", List(&SENT_CALL)),
    ("tool_call_id", Text),
    ("reasoning_content", Text),
]);
const OFFERED_TOOL: Shape = Map(&[
    ("type", Text),
    ("function", Map(&[("name", Text), ("description", Text), ("parameters", Any)])),
]);
const REQUEST: Shape = Map(&[
    ("model", Text),
    ("messages", List(&SENT_MESSAGE)),
    ("tools", List(&OFFERED_TOOL)),
    ("stream", Flag),
    ("stream_options", Any),
    ("max_tokens", Number),
    ("max_completion_tokens", Number),
    ("temperature", Number),
    ("reasoning_effort", Text),
    ("cache_control", Any),
]);
const MESSAGE: Shape = Map(&[
    ("role", OneOf(&["user", "assistant", "system"])),
    ("content", Text),
    ("timestamp", Number),
    ("run_id", Text),
    ("agent_name", Text),
]);
const RUN: Shape = Map(&[
    ("run_id", Text),
    ("agent", Text),
    ("state", OneOf(&["queued", "paused", "running", "succeeded", "failed", "cancelled"])),
    ("input", Text),
]);

/// The keys that `expected` accepts: the fields of the state, and then the other subjects.
pub(crate) const KEYS: &[(&str, Shape)] = &[
    ("session_id", Text),
    ("model", Text),
    ("current_screen", OneOf(&["main", "queue", "settings", "session", "help"])),
    ("focused_widget", OneOf(&["composer", "chat", "queue-panel"])),
    ("is_processing", Flag),
    ("current_run_id", Text),
    ("streaming_content_length", Number),
    ("message_count", Number),
    ("last_messages", List(&MESSAGE)),
    ("queued_count", Number),
    ("running_count", Number),
    ("pending_tool_calls", Number),
    ("total_tokens", Number),
    ("total_cost", Number),
    ("recent_runs", List(&RUN)),
    ("events", List(&EVENT)),
    ("tools", List(&CALL)),
    ("hooks", List(&HOOK)),
    ("reply", Text),
    ("output", Text),
    ("request", REQUEST),
    ("files", Texts),
    ("screen", Text),
    ("trace", Text),
    ("setup", Texts),
    ("warnings", List(&Text)),
];

/// Why a pattern could never match.
#[derive(Debug, thiserror::Error)]
pub enum ShapeError {
    #[error("`{place}`: {source}")]
    Name { place: String, source: UnknownName },
    #[error("`{place}` is {found}, so the pattern {pattern} can never match it")]
    Kind { place: String, found: &'static str, pattern: String },
    #[error("`{0}` is a list, so one event can never match it. Put the event in a list")]
    BareEvent(String),
    #[error("`{0}`: name the `event_type` whose `data` is meant")]
    NoEventType(String),
    #[error("`{place}`: no {event_type} event has the field `{field}`")]
    NoEventField { place: String, event_type: String, field: String },
}

impl Shape {
    /// Fails if no value of this shape could match.
    pub(crate) fn admit(self, pattern: &Matcher, place: &str) -> Result<(), ShapeError> {
        let unknown = |source| ShapeError::Name { place: place.to_owned(), source };
        let is_text = matches!(self, Text | OneOf(_) | EventType);
        let fits = match (pattern, self) {
            (_, Any) | (Matcher::Snapshot(_) | Matcher::Equals(Value::Null), _) => true,
            (Matcher::All(patterns), _) => {
                return patterns.iter().try_for_each(|it| self.admit(it, place));
            }
            (Matcher::Not(inner), _) => return self.admit(inner, place),
            (Matcher::Equals(Value::String(name)), EventType) => {
                return EventKind::check_name(name).map_err(unknown);
            }
            (Matcher::Equals(Value::String(name)), OneOf(names))
                if !names.contains(&name.as_str()) =>
            {
                return Err(unknown(UnknownName::new("value", name, names.iter().copied())));
            }
            (Matcher::Equals(value), _) => self.is_kind_of(value),
            (Matcher::Items(items) | Matcher::InOrder(items), List(item)) => {
                return items.iter().try_for_each(|it| item.admit(it, &format!("{place}[]")));
            }
            (Matcher::Fields(_), List(_)) if pattern.field("event_type").is_some() => {
                return Err(ShapeError::BareEvent(place.to_owned()));
            }
            (Matcher::Fields(fields), Map(_) | List(_) | Texts) => {
                for (key, inner) in fields {
                    self.field(key).map_err(unknown)?.admit(inner, &format!("{place}.{key}"))?;
                }
                true
            }
            (Matcher::Contains(part), _) if part.as_text().is_some() => {
                !matches!(self, Number | Flag)
            }
            (Matcher::Contains(part), List(item)) => {
                return item.admit(part, &format!("{place}[]"));
            }
            (Matcher::Matches(_), _) => !matches!(self, Number | Flag),
            (Matcher::Min(_) | Matcher::Max(_), Number) => true,
            (Matcher::Length(inner), _) if is_text || matches!(self, List(_)) => {
                return Number.admit(inner, &format!("{place}.length"));
            }
            _ => false,
        };
        if fits {
            return Ok(());
        }
        Err(ShapeError::Kind {
            place: place.to_owned(),
            found: self.name(),
            pattern: pattern.describe(),
        })
    }

    fn field(self, key: &str) -> Result<Self, UnknownName> {
        match self {
            Map(fields) => match fields.iter().find(|(name, _)| *name == key) {
                Some((_, shape)) => Ok(*shape),
                None => Err(UnknownName::new("field", key, fields.iter().map(|(name, _)| *name))),
            },
            List(item) if key.parse::<isize>().is_ok() => Ok(*item),
            List(_) => Err(UnknownName::new("index", key, ["0", "-1"])),
            _ => Ok(Text),
        }
    }

    fn is_kind_of(self, value: &Value) -> bool {
        matches!(
            (self, value),
            (Text | OneOf(_) | EventType, Value::String(_))
                | (Number, Value::Number(_))
                | (Flag, Value::Bool(_))
                | (List(_), Value::Array(_))
                | (Map(_) | Texts, Value::Object(_))
        )
    }

    fn name(self) -> &'static str {
        match self {
            Text | OneOf(_) | EventType => "a text",
            Number => "a number",
            Flag => "true or false",
            List(_) => "a list",
            Map(_) | Texts | Any => "a mapping",
        }
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Text,
            Value::Number(_) => Number,
            Value::Bool(_) => Flag,
            Value::Array(_) => List(&Any),
            Value::Object(_) | Value::Null => Any,
        }
    }
}

/// Checks the patterns for events' `data` that stand under `not`. Its shape depends on the type, so
/// they are held against the events of their type, as soon as there are any.
pub(crate) fn admit_event_data(pattern: &Matcher, events: &[Value]) -> Result<(), ShapeError> {
    for item in pattern.negated_parts() {
        let Some(Matcher::Fields(fields)) = item.field("data") else { continue };
        let Some(event_type) = item.field("event_type").and_then(Matcher::as_text) else {
            return Err(ShapeError::NoEventType("events".to_owned()));
        };
        let Some(event) = events.iter().find(|event| event["event_type"] == *event_type) else {
            continue;
        };
        for (field, inner) in fields {
            let place = format!("events[].data.{field}");
            match event["data"].get(field) {
                Some(value) => Shape::of(value).admit(inner, &place)?,
                None if is_optional_field(event, field) => {}
                None => {
                    return Err(ShapeError::NoEventField {
                        place,
                        event_type,
                        field: field.clone(),
                    });
                }
            }
        }
    }
    Ok(())
}

/// An event leaves out a field that has no value. Given one that fits no field, it can still be read
/// only if the field is unknown, and so is passed over.
fn is_optional_field(event: &Value, field: &str) -> bool {
    let mut spoilt = json!({"event_type": event["event_type"], "data": event["data"]});
    spoilt["data"][field] = json!([[[]]]);
    EventKind::from_json(&spoilt).is_err()
}

#[cfg(test)]
mod tests {
    use praisonai_state::UIStateModel;
    use praisonai_state::event::{ToolCompleted, ToolResult};

    use super::*;
    use crate::expect::Expectation;
    use crate::matcher::Syntax;

    #[test]
    fn a_pattern_that_could_never_match_is_refused_under_not_too() {
        for (key, pattern, message) in [
            ("tools", json!({"contains": {"name": "grep"}}), "`tools[]`: unknown field `name`"),
            ("tools", json!([{"outcome": "deneid"}]), "Did you mean `denied`?"),
            ("tools", json!({"tool": "grep"}), "unknown index `tool`"),
            ("tools", json!("grep"), "`tools` is a list"),
            ("queued_count", json!("1"), "`queued_count` is a number"),
            ("reply", json!({"min": 1}), "`reply` is a text"),
            ("reply", json!({"contains": {"a": 1}}), "`reply` is a text"),
            ("is_processing", json!({"contains": "x"}), "is true or false"),
            ("request.mesages", json!({"contains": "x"}), "Did you mean `messages`?"),
            ("events.0", json!({"event_type": "run_done"}), "unknown event type"),
            ("last_messages", json!({"length": "two"}), "`last_messages.length` is a number"),
        ] {
            for pattern in [json!({"not": pattern}), pattern] {
                let error = Expectation::new(key, pattern, 1).unwrap_err().to_string();
                assert!(error.contains(message), "{error}");
            }
        }
    }

    #[test]
    fn every_field_of_the_state_has_its_shape() {
        for (key, value) in json!(UIStateModel::default().report()).as_object().unwrap() {
            Expectation::new(key, value.clone(), 1).unwrap();
        }
    }

    #[test]
    fn the_data_of_an_event_is_checked_against_its_type() {
        let result = ToolResult::ok("", "");
        let done = ToolCompleted {
            call_id: Default::default(),
            tool: "grep".into(),
            target: String::new(),
            result,
        };
        let events = [EventKind::ToolCallCompleted(done).to_json().unwrap()];
        for (data, is_admitted) in [
            (json!({"tool": "write_file"}), true),
            (json!({"exit_code": 1, "denial": {"by": "rule"}, "diff": {"length": 1}}), true),
            (json!({"name": "grep"}), false),
            (json!({"tool": 1}), false),
        ] {
            let pattern =
                json!({"not": {"contains": {"event_type": "tool_call_completed", "data": data}}});
            let matcher = Matcher::parse(&pattern, Syntax::Events).unwrap();
            assert_eq!(admit_event_data(&matcher, &events).is_ok(), is_admitted, "{data}");
        }
    }
}
