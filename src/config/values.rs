//! The kinds of value that are checked as they are read.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A switch that is on unless it is turned off.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct On(pub bool);

impl Default for On {
    fn default() -> Self {
        Self(true)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Seconds<const DEFAULT: u64>(pub Duration);

impl<const DEFAULT: u64> Default for Seconds<DEFAULT> {
    fn default() -> Self {
        Self(Duration::from_secs(DEFAULT))
    }
}

impl<const DEFAULT: u64> TryFrom<f64> for Seconds<DEFAULT> {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let sound = seconds > 0.0 && seconds <= 86_400.0;
        sound
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("expected seconds, above 0 and up to 86400")
    }
}

impl<const DEFAULT: u64> From<Seconds<DEFAULT>> for f64 {
    fn from(seconds: Seconds<DEFAULT>) -> Self {
        seconds.0.as_secs_f64()
    }
}

/// One word.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if name.is_empty() || name.contains(char::is_whitespace) {
            Err("expected a name, in one word")
        } else {
            Ok(Self(name))
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Between<const LOW: u32, const HIGH: u32>(pub f64);

impl<const LOW: u32, const HIGH: u32> TryFrom<f64> for Between<LOW, HIGH> {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        (f64::from(LOW)..=f64::from(HIGH))
            .contains(&number)
            .then_some(Self(number))
            .ok_or_else(|| format!("expected a number from {LOW} to {HIGH}"))
    }
}
