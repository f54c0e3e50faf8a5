//! The time of an event.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch. In JSON it is seconds, with a fraction.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(from = "f64", into = "f64")]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// The time from `earlier` to this one, or zero if the clock went backwards.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// The time that is `delay` later.
    pub fn after(self, delay: Duration) -> Self {
        Self(self.0.saturating_add(delay.as_millis() as u64))
    }
}

impl From<f64> for Timestamp {
    fn from(seconds: f64) -> Self {
        Self((seconds * 1000.0).round() as u64)
    }
}

impl From<Timestamp> for f64 {
    fn from(time: Timestamp) -> Self {
        time.0 as f64 / 1000.0
    }
}
