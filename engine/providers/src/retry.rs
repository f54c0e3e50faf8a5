//! When to try a failed request again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::{ErrorKind, ProviderError};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A provider that asks for more is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

impl ProviderError {
    /// How long to wait before retry number `retry`, from 1. `None` if it is not worth one. `salt`
    /// spreads the waits of clients that failed together.
    pub fn wait_before(&self, retry: u32, salt: u64) -> Option<Duration> {
        let worth_it =
            self.kind == ErrorKind::Transient || (self.kind == ErrorKind::Stalled && retry == 1);
        let backoff =
            FIRST_WAIT.saturating_mul(2u32.saturating_pow(retry - 1)).min(LONGEST_BACKOFF);
        let spread = backoff.mul_f64(1.0 - (salt % 250) as f64 / 1000.0);
        Some(self.retry_after.unwrap_or(spread)).filter(|wait| worth_it && *wait <= LONGEST_WAIT)
    }

    /// Takes in what a failed response's headers say about trying again.
    pub(crate) fn heed(&mut self, headers: &HeaderMap) {
        let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
        let seconds = |name, scale: f64| {
            Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * scale).ok()
        };
        let date = || {
            Some(
                httpdate::parse_http_date(header("retry-after")?)
                    .ok()?
                    .duration_since(SystemTime::now())
                    .unwrap_or_default(),
            )
        };
        self.retry_after = seconds("retry-after-ms", 0.001)
            .or_else(|| seconds("retry-after", 1.0))
            .or_else(date)
            .or(self.retry_after);
        self.kind = match (header("x-should-retry"), self.kind) {
            (Some("false"), ErrorKind::Transient) => ErrorKind::Other,
            (Some("true"), ErrorKind::Rejected) => ErrorKind::Transient,
            (_, kind) => kind,
        };
        if let Some(wait) = self.retry_after.filter(|wait| *wait > LONGEST_WAIT) {
            self.message += &format!("\nIt asks to wait {} min.", wait.as_secs().div_ceil(60));
        }
    }
}
