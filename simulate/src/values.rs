//! The kinds of value that scripts and the mock's configuration have in common.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Text, which YAML lets a person write without quotes even when it is `42` or `true`.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(extend("type" = ["string", "integer", "boolean"]))]
pub(crate) struct Scalar(pub(crate) String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Bool(flag) => Ok(Self(flag.to_string())),
            Value::Number(number) if number.is_i64() => Ok(Self(number.to_string())),
            other => {
                Err(de::Error::custom(format!("expected text, found {other}. Put it in quotes")))
            }
        }
    }
}

/// A length of time, written as a number of seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
pub struct Seconds(pub Duration);

/// A number that is negative, too large, or not a number at all.
#[derive(Debug, thiserror::Error)]
#[error("{0} is not a number of seconds from 0 to 10,000,000")]
pub struct InvalidSeconds(f64);

impl TryFrom<f64> for Seconds {
    type Error = InvalidSeconds;

    fn try_from(seconds: f64) -> Result<Self, InvalidSeconds> {
        if !(0.0..=1e7).contains(&seconds) {
            return Err(InvalidSeconds(seconds));
        }
        Ok(Self(Duration::from_secs_f64(seconds)))
    }
}

impl From<Seconds> for f64 {
    fn from(seconds: Seconds) -> Self {
        seconds.0.as_secs_f64()
    }
}

/// A mapping in the order in which it was written.
#[derive(Clone, Debug)]
pub struct Ordered<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Ordered<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(OrderedVisitor(PhantomData))
    }
}

struct OrderedVisitor<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for OrderedVisitor<K, V> {
    type Value = Ordered<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(Ordered(entries))
    }
}

/// Changes every text in a value, keys included.
pub(crate) fn rewrite_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => {
            for item in items {
                rewrite_texts(item, change);
            }
        }
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                rewrite_texts(&mut field, change);
                fields.insert(change(&key), field);
            }
        }
        _ => {}
    }
}
