//! The kinds of value that are checked as they are read.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_SECONDS: f64 = 86_400.0;

/// Why a value is not of its kind.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    /// Not a time of up to a day.
    #[error("expected seconds, above 0 and up to {MAX_SECONDS}")]
    Seconds,
    /// Empty, or several words.
    #[error("expected a name, in one word")]
    Name,
    /// A number outside these bounds.
    #[error("expected a number from {0} to {1}")]
    Range(u32, u32),
}

/// A switch that is on unless it is turned off.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct On(pub bool);

impl Default for On {
    fn default() -> Self {
        Self(true)
    }
}

/// The words for on and off that people write in variables and front matter.
pub(crate) fn parse_switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// A time of up to a day, written in seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
pub struct Seconds<const DEFAULT: u64>(pub Duration);

impl<const DEFAULT: u64> Default for Seconds<DEFAULT> {
    fn default() -> Self {
        Self(Duration::from_secs(DEFAULT))
    }
}

impl<const DEFAULT: u64> TryFrom<f64> for Seconds<DEFAULT> {
    type Error = ValueError;

    fn try_from(seconds: f64) -> Result<Self, ValueError> {
        if seconds > 0.0 && seconds <= MAX_SECONDS {
            Ok(Self(Duration::from_secs_f64(seconds)))
        } else {
            Err(ValueError::Seconds)
        }
    }
}

impl<const DEFAULT: u64> From<Seconds<DEFAULT>> for f64 {
    fn from(seconds: Seconds<DEFAULT>) -> Self {
        seconds.0.as_secs_f64()
    }
}

/// One word.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = ValueError;

    fn try_from(name: String) -> Result<Self, ValueError> {
        if name.is_empty() || name.contains(char::is_whitespace) {
            Err(ValueError::Name)
        } else {
            Ok(Self(name))
        }
    }
}

/// A number from `LOW` to `HIGH`, both included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Between<const LOW: u32, const HIGH: u32>(pub f64);

impl<const LOW: u32, const HIGH: u32> TryFrom<f64> for Between<LOW, HIGH> {
    type Error = ValueError;

    fn try_from(number: f64) -> Result<Self, ValueError> {
        if (f64::from(LOW)..=f64::from(HIGH)).contains(&number) {
            Ok(Self(number))
        } else {
            Err(ValueError::Range(LOW, HIGH))
        }
    }
}

/// A value that stands where text was expected: a string without its quotes, or else its JSON.
pub(crate) fn plain_text(value: &serde_json::Value) -> String {
    match value.as_str() {
        Some(text) => text.trim().to_owned(),
        None => value.to_string(),
    }
}
