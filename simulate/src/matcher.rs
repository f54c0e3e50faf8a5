//! The patterns of `expected`, and how a value is held against one.

use praisonai_state::EventKind;
use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value};

const OPERATORS: &[&str] =
    &["equals", "contains", "matches", "min", "max", "not", "in_order", "length"];

#[derive(Debug)]
pub(crate) enum Matcher {
    Equals(Value),
    /// A list of this length.
    Items(Vec<Matcher>),
    /// A mapping with at least these keys.
    Fields(Vec<(String, Matcher)>),
    All(Vec<Matcher>),
    /// Part of a text, or an item of a list.
    Contains(Box<Matcher>),
    Matches(Regex),
    Min(f64),
    Max(f64),
    Not(Box<Matcher>),
    /// A list that has these in this order, with anything between them.
    InOrder(Vec<Matcher>),
    Length(Box<Matcher>),
}

/// Where a value falls short.
pub(crate) struct Mismatch {
    /// From the value that was checked, as `.key.0`.
    pub(crate) path: String,
    pub(crate) wanted: String,
    pub(crate) got: Value,
    /// Both sides, when two texts should have been equal.
    pub(crate) text: Option<String>,
    /// Whether the pattern does not apply to such a value at all. `not` does not turn that into a pass.
    inapplicable: bool,
}

impl Matcher {
    /// With `of_events`, a bare name stands for an event of that type, and a list for an order.
    pub(crate) fn read(pattern: &Value, of_events: bool) -> Result<Self, String> {
        Ok(match pattern {
            Value::String(name) if of_events => {
                EventKind::check_name(name)?;
                Self::Fields(vec![("event_type".to_owned(), Self::Equals(pattern.clone()))])
            }
            Value::Array(items) if of_events && !items.is_empty() => {
                Self::InOrder(Self::each(items, of_events)?)
            }
            Value::Array(items) => Self::Items(Self::each(items, of_events)?),
            Value::Object(fields) if fields.is_empty() => Self::Equals(pattern.clone()),
            Value::Object(fields) if fields.keys().all(|key| OPERATORS.contains(&key.as_str())) => {
                Self::All(
                    fields
                        .iter()
                        .map(|(name, operand)| Self::operator(name, operand, of_events))
                        .collect::<Result<_, _>>()?,
                )
            }
            Value::Object(fields) => {
                if of_events && let Some(Value::String(name)) = fields.get("event_type") {
                    EventKind::check_name(name)?;
                }
                Self::fields(fields)?
            }
            _ => Self::Equals(pattern.clone()),
        })
    }

    pub(crate) fn fields(fields: &Map<String, Value>) -> Result<Self, String> {
        let read = |(key, value): (&String, _)| Ok((key.clone(), Self::read(value, false)?));
        fields.iter().map(read).collect::<Result<_, _>>().map(Self::Fields)
    }

    fn each(items: &[Value], of_events: bool) -> Result<Vec<Self>, String> {
        items.iter().map(|item| Self::read(item, of_events)).collect()
    }

    fn operator(name: &str, operand: &Value, of_events: bool) -> Result<Self, String> {
        let needs = |what: &str| format!("`{name}` needs {what}, and not {operand}");
        let inner = |of_events| Self::read(operand, of_events).map(Box::new);
        Ok(match name {
            "contains" => Self::Contains(inner(of_events)?),
            "not" => Self::Not(inner(of_events)?),
            "length" => Self::Length(inner(false)?),
            "min" => Self::Min(operand.as_f64().ok_or_else(|| needs("a number"))?),
            "max" => Self::Max(operand.as_f64().ok_or_else(|| needs("a number"))?),
            "matches" => {
                Self::Matches(regex(operand.as_str().ok_or_else(|| needs("a text"))?, false)?)
            }
            "in_order" => {
                let items = operand.as_array().ok_or_else(|| needs("a list"))?;
                Self::InOrder(Self::each(items, of_events)?)
            }
            _ => Self::Equals(operand.clone()),
        })
    }

    pub(crate) fn check(&self, value: &Value) -> Result<(), Box<Mismatch>> {
        let miss = |wanted: String, inapplicable| {
            Box::new(Mismatch {
                path: String::new(),
                wanted,
                got: value.clone(),
                text: None,
                inapplicable,
            })
        };
        let verdict = |holds: Option<bool>| {
            if holds == Some(true) {
                Ok(())
            } else {
                Err(miss(format!(" {}", self.describe()), holds.is_none()))
            }
        };
        let within = |key: &str, matcher: &Self, value: Option<&Value>| {
            let absent = || Err(miss(" to exist".to_owned(), true));
            value.map_or_else(absent, |value| matcher.check(value)).map_err(|miss| {
                Box::new(Mismatch { path: format!(".{key}{}", miss.path), ..*miss })
            })
        };
        match (self, value) {
            (Self::Equals(wanted), _) if equal(wanted, value) => Ok(()),
            (Self::Equals(Value::String(wanted)), Value::String(_)) => Err(Box::new(Mismatch {
                text: Some(wanted.clone()),
                ..*miss(format!("={wanted}"), false)
            })),
            (Self::Equals(wanted), _) => Err(miss(format!("={wanted}"), false)),
            (Self::All(matchers), _) => {
                matchers.iter().try_for_each(|matcher| matcher.check(value))
            }
            (Self::Items(wanted), Value::Array(items)) if wanted.len() == items.len() => {
                wanted.iter().enumerate().try_for_each(|(index, matcher)| {
                    within(&index.to_string(), matcher, items.get(index))
                })
            }
            (Self::Items(_), _) => verdict(value.as_array().map(|_| false)),
            (Self::Fields(wanted), _) => {
                wanted.iter().try_for_each(|(key, matcher)| within(key, matcher, field(value, key)))
            }
            (Self::Contains(item), Value::Array(items)) => {
                verdict(Some(items.iter().any(|value| item.check(value).is_ok())))
            }
            (Self::Contains(part), _) => {
                verdict(part.text().zip(value.as_str()).map(|(part, text)| text.contains(&part)))
            }
            (Self::Matches(regex), _) => verdict(value.as_str().map(|text| regex.is_match(text))),
            (Self::Min(least), _) => verdict(value.as_f64().map(|number| number >= *least)),
            (Self::Max(most), _) => verdict(value.as_f64().map(|number| number <= *most)),
            (Self::Not(inner), _) => match inner.check(value) {
                Err(miss) if miss.inapplicable => Err(miss),
                result => verdict(Some(result.is_err())),
            },
            (Self::InOrder(wanted), _) => verdict(value.as_array().map(|items| {
                let mut rest = items.iter();
                wanted.iter().all(|matcher| rest.any(|item| matcher.check(item).is_ok()))
            })),
            (Self::Length(inner), _) => {
                let length = value
                    .as_array()
                    .map(Vec::len)
                    .or(value.as_str().map(|text| text.chars().count()));
                within("length", inner, length.map(Value::from).as_ref())
            }
        }
    }

    fn text(&self) -> Option<String> {
        let Self::Equals(value) = self else { return None };
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    fn describe(&self) -> String {
        let all = |matchers: &[Self], between: &str| {
            matchers.iter().map(Self::describe).collect::<Vec<_>>().join(between)
        };
        match self {
            Self::Equals(value) => value.to_string(),
            Self::Items(items) => format!("to be [{}]", all(items, ", ")),
            Self::Fields(fields) if fields.len() == 1 && fields[0].0 == "event_type" => {
                fields[0].1.describe()
            }
            Self::Fields(fields) => format!(
                "{{{}}}",
                fields
                    .iter()
                    .map(|(key, matcher)| format!("{key}: {}", matcher.describe()))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            Self::All(matchers) => all(matchers, " and "),
            Self::Contains(part) => format!("to contain {}", part.describe()),
            Self::Matches(regex) => format!("to match /{regex}/"),
            Self::Min(least) => format!("to be at least {least}"),
            Self::Max(most) => format!("to be at most {most}"),
            Self::Not(inner) => format!("not {}", inner.describe()),
            Self::InOrder(items) => format!("to have {}", all(items, ", then ")),
            Self::Length(inner) => format!("of length {}", inner.describe()),
        }
    }
}

/// `^` and `$` match at each line, and `.` matches a newline.
pub(crate) fn regex(pattern: &str, ignore_case: bool) -> Result<Regex, String> {
    let built = RegexBuilder::new(pattern)
        .multi_line(true)
        .dot_matches_new_line(true)
        .case_insensitive(ignore_case)
        .build();
    built.map_err(|error| {
        format!(
            "`{pattern}` is not a regular expression: {}",
            error.to_string().lines().last().unwrap_or_default()
        )
    })
}

/// A mapping's key, or a list's index, which counts from the end if it is negative.
fn field<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    let Value::Array(items) = value else { return value.get(key) };
    let index: isize = key.parse().ok()?;
    items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs() })
}

/// `1` equals `1.0`, and a sum of costs equals the decimal that a person would write for it.
fn equal(expected: &Value, actual: &Value) -> bool {
    expected
        .as_f64()
        .zip(actual.as_f64())
        .map_or(expected == actual, |(a, b)| (a - b).abs() < 1e-12)
}
