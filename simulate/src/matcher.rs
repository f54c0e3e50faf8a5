//! The patterns of `expected`, and how a value is compared with one.

use praisonai_state::{EventKind, UnknownName};
use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value};

const OPERATORS: &[&str] =
    &["equals", "contains", "matches", "min", "max", "not", "in_order", "length", "snapshot"];

/// A pattern that has been checked and is ready to be compared with values.
#[derive(Debug)]
pub(crate) enum Matcher {
    Equals(Value),
    /// A list of the same length, whose items match these one by one.
    Items(Vec<Matcher>),
    /// A mapping that has at least these keys.
    Fields(Vec<(String, Matcher)>),
    All(Vec<Matcher>),
    /// A value with this text somewhere in it, or a list that has such an item.
    Contains(Box<Matcher>),
    Matches(Regex),
    Min(f64),
    Max(f64),
    Not(Box<Matcher>),
    /// A list that has these items in this order, with anything between them.
    InOrder(Vec<Matcher>),
    Length(Box<Matcher>),
    /// The value that the snapshot of this name holds. [`check`](Self::check) does not compare it.
    Snapshot(String),
}

/// Which short forms a pattern may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Texts and lists stand for themselves.
    Plain,
    /// A bare name stands for an event of that type, and a list for an order.
    Events,
}

/// Why a pattern cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error(transparent)]
    EventType(#[from] UnknownName),
    #[error("`{operator}` needs {needs}, and not {found}")]
    Operand { operator: String, needs: &'static str, found: Value },
    #[error("`min` is above `max`, so the pattern can never match")]
    EmptyRange,
    #[error("a snapshot cannot stand under `{0}`")]
    NestedSnapshot(String),
    #[error("`{pattern}` is not a regular expression: {}", last_line(source))]
    Regex { pattern: String, source: regex::Error },
}

/// The `regex` crate draws the pattern over several lines, and gives the reason on the last.
fn last_line(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().to_owned()
}

/// The first place at which a value does not match a pattern.
#[derive(Debug)]
pub(crate) struct Mismatch {
    /// The way there from the value that was checked, as in `.key.0`.
    pub(crate) path: String,
    pub(crate) wanted: Wanted,
    pub(crate) got: Value,
}

/// What a value should have been.
#[derive(Debug)]
pub(crate) enum Wanted {
    /// It should have been equal to this.
    Equal(Value),
    /// It should have fitted this description, such as `to contain "a"`.
    Fitting(String),
    /// It is missing, or of a type to which the pattern does not apply. `not` does not turn this
    /// into a match, so that a misspelt key cannot pass unnoticed.
    Applicable(String),
}

impl Mismatch {
    fn new(wanted: Wanted, got: &Value) -> Box<Self> {
        Box::new(Self { path: String::new(), wanted, got: got.clone() })
    }
}

impl Matcher {
    pub(crate) fn parse(pattern: &Value, syntax: Syntax) -> Result<Self, PatternError> {
        match pattern {
            Value::String(name) if syntax == Syntax::Events => {
                EventKind::check_name(name)?;
                Ok(Self::Fields(vec![("event_type".to_owned(), Self::Equals(pattern.clone()))]))
            }
            Value::Array(items) if syntax == Syntax::Events && !items.is_empty() => {
                Self::parse_operator("in_order", pattern, syntax)
            }
            Value::Array(items) => Ok(Self::Items(Self::parse_each(items, syntax)?)),
            Value::Object(fields) if !fields.is_empty() => Self::parse_mapping(fields, syntax),
            _ => Ok(Self::Equals(pattern.clone())),
        }
    }

    /// Takes every key for the name of a field, even one that is also the name of an operator.
    pub(crate) fn parse_fields(fields: &Map<String, Value>) -> Result<Self, PatternError> {
        let mut matchers = Vec::new();
        for (key, pattern) in fields {
            matchers.push((key.clone(), Self::parse(pattern, Syntax::Plain)?));
        }
        Ok(Self::Fields(matchers))
    }

    fn parse_each(items: &[Value], syntax: Syntax) -> Result<Vec<Self>, PatternError> {
        items.iter().map(|item| Self::parse(item, syntax)).collect()
    }

    fn parse_mapping(fields: &Map<String, Value>, syntax: Syntax) -> Result<Self, PatternError> {
        if fields.keys().all(|key| OPERATORS.contains(&key.as_str())) {
            let mut matchers = Vec::new();
            for (operator, operand) in fields {
                matchers.push(Self::parse_operator(operator, operand, syntax)?);
            }
            let bound = |name| fields.get(name).and_then(Value::as_f64);
            if let (Some(min), Some(max)) = (bound("min"), bound("max"))
                && min > max
            {
                return Err(PatternError::EmptyRange);
            }
            return Ok(Self::All(matchers));
        }
        if syntax == Syntax::Events
            && let Some(Value::String(name)) = fields.get("event_type")
        {
            EventKind::check_name(name)?;
        }
        Self::parse_fields(fields)
    }

    fn parse_operator(name: &str, operand: &Value, syntax: Syntax) -> Result<Self, PatternError> {
        let needs = |needs| PatternError::Operand {
            operator: name.to_owned(),
            needs,
            found: operand.clone(),
        };
        let matcher = match name {
            "snapshot" => {
                let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
                let name =
                    operand.as_str().filter(|it| !it.is_empty() && it.chars().all(is_allowed));
                return Ok(Self::Snapshot(
                    name.ok_or_else(|| needs("a name of letters, digits, - _ and ."))?.to_owned(),
                ));
            }
            "contains" => Self::Contains(Box::new(Self::parse(operand, syntax)?)),
            "not" => Self::Not(Box::new(Self::parse(operand, syntax)?)),
            "length" => Self::Length(Box::new(Self::parse(operand, Syntax::Plain)?)),
            "min" => Self::Min(operand.as_f64().ok_or_else(|| needs("a number"))?),
            "max" => Self::Max(operand.as_f64().ok_or_else(|| needs("a number"))?),
            "matches" => Self::Matches(regex(operand.as_str().ok_or_else(|| needs("a text"))?)?),
            "in_order" => {
                let items = operand.as_array().ok_or_else(|| needs("a list"))?;
                Self::InOrder(Self::parse_each(items, syntax)?)
            }
            _ => Self::Equals(operand.clone()),
        };
        if matcher.all_parts().iter().any(|part| matches!(part, Self::Snapshot(_))) {
            return Err(PatternError::NestedSnapshot(name.to_owned()));
        }
        Ok(matcher)
    }

    /// The patterns directly in this one.
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Items(parts) | Self::All(parts) | Self::InOrder(parts) => parts.iter().collect(),
            Self::Fields(fields) => fields.iter().map(|(_, part)| part).collect(),
            Self::Contains(part) | Self::Not(part) | Self::Length(part) => vec![part],
            _ => Vec::new(),
        }
    }

    /// This pattern, and every one in it.
    pub(crate) fn all_parts(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.parts().into_iter().flat_map(Self::all_parts)).collect()
    }

    /// Those that stand under a `not`.
    pub(crate) fn negated_parts(&self) -> Vec<&Self> {
        match self {
            Self::Not(inner) => inner.all_parts(),
            _ => self.parts().into_iter().flat_map(Self::negated_parts).collect(),
        }
    }

    /// The others.
    pub(crate) fn affirmed_parts(&self) -> Vec<&Self> {
        if matches!(self, Self::Not(_)) {
            return Vec::new();
        }
        std::iter::once(self)
            .chain(self.parts().into_iter().flat_map(Self::affirmed_parts))
            .collect()
    }

    /// The pattern for one key of a mapping.
    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        let Self::Fields(fields) = self else { return None };
        fields.iter().find(|(key, _)| key == name).map(|(_, pattern)| pattern)
    }

    /// The text that it stands for, if it is a plain one. YAML reads `contains: 42` as a number.
    pub(crate) fn as_text(&self) -> Option<String> {
        match self {
            Self::Equals(Value::String(text)) => Some(text.clone()),
            Self::Equals(plain @ (Value::Number(_) | Value::Bool(_))) => Some(plain.to_string()),
            _ => None,
        }
    }

    /// Each snapshot's name, with the way to its value and that value.
    pub(crate) fn snapshots<'a>(
        &'a self,
        value: &'a Value,
        place: String,
    ) -> Vec<(&'a str, String, &'a Value)> {
        let within = |key: &str, pattern: &'a Self| match field(value, key) {
            Some(part) => pattern.snapshots(part, format!("{place}.{key}")),
            None => Vec::new(),
        };
        match self {
            Self::Snapshot(name) => vec![(name, place, value)],
            Self::All(parts) => {
                parts.iter().flat_map(|part| part.snapshots(value, place.clone())).collect()
            }
            Self::Fields(fields) => {
                fields.iter().flat_map(|(key, part)| within(key, part)).collect()
            }
            Self::Items(items) => items
                .iter()
                .enumerate()
                .flat_map(|(index, part)| within(&index.to_string(), part))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn check(&self, value: &Value) -> Result<(), Box<Mismatch>> {
        match self {
            Self::Equals(wanted) if are_equal(wanted, value) => Ok(()),
            Self::Equals(wanted) => Err(Mismatch::new(Wanted::Equal(wanted.clone()), value)),
            Self::Snapshot(_) => Ok(()),
            Self::All(matchers) => matchers.iter().try_for_each(|matcher| matcher.check(value)),
            Self::Items(matchers) => self.check_items(matchers, value),
            Self::Fields(fields) => {
                for (key, matcher) in fields {
                    matcher.check_part(value, key, field(value, key))?;
                }
                Ok(())
            }
            Self::Length(matcher) => matcher.check_part(value, "length", length(value).as_ref()),
            Self::Not(matcher) => match matcher.check(value) {
                Ok(()) => self.require(Some(false), value),
                Err(mismatch) if matches!(mismatch.wanted, Wanted::Applicable(_)) => Err(mismatch),
                Err(_) => Ok(()),
            },
            Self::Contains(part) => self.require(contains(value, part), value),
            Self::InOrder(matchers) => self.require(has_in_order(value, matchers), value),
            Self::Matches(regex) => {
                self.require(has_text(value, &|text| regex.is_match(text)), value)
            }
            Self::Min(least) => self.require(value.as_f64().map(|number| number >= *least), value),
            Self::Max(most) => self.require(value.as_f64().map(|number| number <= *most), value),
        }
    }

    /// `holds` is `None` if the pattern does not apply to a value of this type.
    fn require(&self, holds: Option<bool>, value: &Value) -> Result<(), Box<Mismatch>> {
        match holds {
            Some(true) => Ok(()),
            Some(false) => Err(Mismatch::new(Wanted::Fitting(self.describe()), value)),
            None => Err(Mismatch::new(Wanted::Applicable(self.describe()), value)),
        }
    }

    fn check_items(&self, matchers: &[Self], value: &Value) -> Result<(), Box<Mismatch>> {
        let has_same_length = value.as_array().map(|items| items.len() == matchers.len());
        self.require(has_same_length, value)?;
        for (index, matcher) in matchers.iter().enumerate() {
            matcher.check_part(value, &index.to_string(), value.get(index))?;
        }
        Ok(())
    }

    /// Checks the `part` that `whole` has under `key`, and adds the key to the path of a mismatch.
    fn check_part(
        &self,
        whole: &Value,
        key: &str,
        part: Option<&Value>,
    ) -> Result<(), Box<Mismatch>> {
        let result = match part {
            Some(part) => self.check(part),
            None => Err(Mismatch::new(Wanted::Applicable("to exist".to_owned()), whole)),
        };
        result.map_err(|mut mismatch| {
            mismatch.path.insert_str(0, &format!(".{key}"));
            mismatch
        })
    }

    pub(crate) fn describe(&self) -> String {
        let join = |matchers: &[Self], separator: &str| {
            matchers.iter().map(Self::describe).collect::<Vec<_>>().join(separator)
        };
        match self {
            Self::Equals(value) => value.to_string(),
            Self::Items(items) => format!("to be [{}]", join(items, ", ")),
            Self::Fields(fields) => describe_fields(fields),
            Self::All(matchers) => join(matchers, " and "),
            Self::Contains(part) => {
                let part = part.describe();
                format!("to contain {}", part.strip_prefix("to be ").unwrap_or(&part))
            }
            Self::Matches(regex) => format!("to match /{regex}/"),
            Self::Min(least) => format!("to be at least {least}"),
            Self::Max(most) => format!("to be at most {most}"),
            Self::Not(inner) => format!("not {}", inner.describe()),
            Self::InOrder(items) => format!("to have {}", join(items, ", then ")),
            Self::Snapshot(name) => format!("to be as the snapshot {name}"),
            Self::Length(inner) => format!("of length {}", inner.describe()),
        }
    }
}

/// An event of which only the type matters is described by its bare name, as it was written.
fn describe_fields(fields: &[(String, Matcher)]) -> String {
    if let [(key, matcher)] = fields
        && key == "event_type"
    {
        return matcher.describe();
    }
    let described: Vec<_> =
        fields.iter().map(|(key, matcher)| format!("{key}: {}", matcher.describe())).collect();
    format!("{{{}}}", described.join(", "))
}

/// Compiles a user's expression. `^` and `$` match at each line, and `.` matches a newline.
pub(crate) fn regex(pattern: &str) -> Result<Regex, PatternError> {
    compile(pattern, &mut RegexBuilder::new(pattern))
}

/// The same as [`regex()`], for an expression that matches in any letter case.
pub(crate) fn regex_ignoring_case(pattern: &str) -> Result<Regex, PatternError> {
    compile(pattern, RegexBuilder::new(pattern).case_insensitive(true))
}

fn compile(pattern: &str, builder: &mut RegexBuilder) -> Result<Regex, PatternError> {
    let built = builder.multi_line(true).dot_matches_new_line(true).build();
    built.map_err(|source| PatternError::Regex { pattern: pattern.to_owned(), source })
}

fn contains(value: &Value, part: &Matcher) -> Option<bool> {
    let has_item = value.as_array().map(|items| items.iter().any(|item| part.check(item).is_ok()));
    match part.as_text() {
        Some(part) if has_item != Some(true) => has_text(value, &|text| text.contains(&part)),
        _ => has_item,
    }
}

/// Whether a text passes `test`, or any text in a list or a mapping does.
fn has_text(value: &Value, test: &dyn Fn(&str) -> bool) -> Option<bool> {
    let passes = |inner| has_text(inner, test) == Some(true);
    match value {
        Value::String(text) => Some(test(text)),
        Value::Array(items) => Some(items.iter().any(passes)),
        Value::Object(fields) => Some(fields.values().any(passes)),
        _ => None,
    }
}

fn has_in_order(value: &Value, matchers: &[Matcher]) -> Option<bool> {
    let mut remaining = value.as_array()?.iter();
    Some(matchers.iter().all(|matcher| remaining.any(|item| matcher.check(item).is_ok())))
}

fn length(value: &Value) -> Option<Value> {
    match value {
        Value::Array(items) => Some(items.len().into()),
        Value::String(text) => Some(text.chars().count().into()),
        _ => None,
    }
}

/// Looks up a mapping's key or a list's index. A negative index counts from the end.
fn field<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    let Value::Array(items) = value else { return value.get(key) };
    let index: isize = key.parse().ok()?;
    if index < 0 {
        items.get(items.len().checked_add_signed(index)?)
    } else {
        items.get(index.unsigned_abs())
    }
}

/// `1` equals `1.0`, and a sum of costs equals the decimal that a person would write for it.
fn are_equal(expected: &Value, actual: &Value) -> bool {
    match (expected.as_f64(), actual.as_f64()) {
        (Some(expected), Some(actual)) => (expected - actual).abs() < 1e-12,
        _ => expected == actual,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn assert_matches(syntax: Syntax, cases: &[(Value, Value, bool)]) {
        for (pattern, value, holds) in cases {
            let result = Matcher::parse(pattern, syntax).unwrap().check(value);
            assert_eq!(result.is_ok(), *holds, "{pattern} against {value}");
        }
    }

    #[test]
    fn lists_match_in_full_and_mappings_by_the_keys_that_are_written() {
        assert_matches(
            Syntax::Plain,
            &[
                (json!(1), json!(1.0), true),
                (json!(0.3), json!(0.1 + 0.2), true),
                (json!("1"), json!(1), false),
                (json!([1, 2]), json!([1, 2]), true),
                (json!([1]), json!([1, 2]), false),
                (json!({"a": 1}), json!({"a": 1, "b": 2}), true),
                (json!({"a": null}), json!({}), false),
                (json!({}), json!({"a": 1}), false),
                (json!({"-1": "z"}), json!(["a", "z"]), true),
                (json!({"-3": "z"}), json!(["a", "z"]), false),
            ],
        );
    }

    #[test]
    fn each_operator_holds_where_the_manual_says() {
        assert_matches(
            Syntax::Plain,
            &[
                (json!({"contains": "b"}), json!("abc"), true),
                (json!({"contains": 42}), json!("is 42"), true),
                (json!({"contains": {"a": 1}}), json!([{"a": 2}, {"a": 1}]), true),
                (json!({"contains": "b"}), json!(["abc"]), true),
                (json!({"contains": "b"}), json!([{"a": [{"c": "abc"}]}]), true),
                (json!({"contains": "b"}), json!([{"b": 1}]), false),
                (json!({"contains": 2}), json!([1, 2]), true),
                (json!({"matches": "^a"}), json!([{"key": "abc"}]), true),
                (json!({"matches": "^b.c$"}), json!("a\nb\nc"), true),
                (json!({"matches": "B"}), json!("b"), false),
                (json!({"min": 1, "max": 2}), json!(2), true),
                (json!({"min": 1, "max": 2}), json!(2.5), false),
                (json!({"length": 2}), json!("é😀"), true),
                (json!({"length": {"min": 1}}), json!([]), false),
                (json!({"in_order": [1, 3]}), json!([1, 2, 3]), true),
                (json!({"in_order": [3, 1]}), json!([1, 2, 3]), false),
                (json!({"equals": {"min": 1}}), json!({"min": 1}), true),
            ],
        );
    }

    #[test]
    fn not_fails_on_a_value_that_is_missing_or_of_another_type() {
        assert_matches(
            Syntax::Plain,
            &[
                (json!({"not": {"contains": "x"}}), json!("abc"), true),
                (json!({"not": {"contains": "a"}}), json!("abc"), false),
                (json!({"not": {"contains": "x"}}), json!(null), false),
                (json!({"not": {"min": 1}}), json!("0"), false),
                (json!({"not": {"kye": 1}}), json!({"key": 2}), false),
            ],
        );
    }

    fn random_value(random: &mut fastrand::Rng, depth: usize, keys: &[&str]) -> Value {
        let count = random.usize(0..3);
        match random.usize(0..if depth == 0 { 4 } else { 7 }) {
            0 => Value::Null,
            1 => random.u8(0..3).into(),
            2 | 3 => ["", "a", "ab", "1"][random.usize(0..4)].into(),
            4 => (0..count).map(|_| random_value(random, depth - 1, keys)).collect(),
            _ => {
                let field =
                    |_| (keys[random.usize(..keys.len())], random_value(random, depth - 1, keys));
                (0..count).map(field).collect()
            }
        }
    }

    #[test]
    fn a_pattern_and_its_negation_never_both_hold_and_nothing_that_is_there_is_absent() {
        let mut random = fastrand::Rng::with_seed(16);
        let pattern_keys = [&OPERATORS[..OPERATORS.len() - 1], &["a", "0"]].concat();
        let holds = |pattern: &Value, value: &Value| {
            Matcher::parse(pattern, Syntax::Plain).is_ok_and(|it| it.check(value).is_ok())
        };
        let mut decided = [0; 2];
        for _ in 0..20_000 {
            let value = random_value(&mut random, 3, &["a", "c"]);
            let pattern = random_value(&mut random, 3, &pattern_keys);
            let verdicts = [holds(&pattern, &value), holds(&json!({"not": pattern}), &value)];
            assert_ne!(verdicts, [true, true], "{pattern} against {value}");
            decided = [0, 1].map(|side| decided[side] + usize::from(verdicts[side]));
            if value.to_string().contains('b') {
                assert!(!holds(&json!({"not": {"contains": "b"}}), &value), "{value}");
            }
        }
        assert!(decided.iter().all(|count| *count > 1000), "{decided:?}");
    }

    #[test]
    fn among_events_a_name_is_a_type_and_a_list_is_an_order() {
        let events = || json!([{"event_type": "run_started"}, {"event_type": "run_completed"}]);
        assert_matches(
            Syntax::Events,
            &[
                (json!(["run_completed"]), events(), true),
                (json!(["run_completed", "run_started"]), events(), false),
                (json!({"not": {"contains": "run_failed"}}), events(), true),
                (json!([]), events(), false),
                (json!([]), json!([]), true),
            ],
        );
    }

    #[test]
    fn a_pattern_that_cannot_be_used_says_why() {
        let cases = [
            (json!({"min": "a"}), "`min` needs a number, and not \"a\""),
            (json!({"in_order": 1}), "`in_order` needs a list, and not 1"),
            (json!({"matches": "("}), "`(` is not a regular expression: error: unclosed group"),
            (json!("run_complete"), "unknown event type `run_complete`. Did you mean `run_com"),
            (json!({"event_type": "nothing"}), "unknown event type `nothing`"),
        ];
        for (pattern, start) in cases {
            let message = Matcher::parse(&pattern, Syntax::Events).unwrap_err().to_string();
            assert!(message.starts_with(start), "{message}");
        }
    }
}
