//! When to try a failed request again, and with which change.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{ErrorKind, ProviderError};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A provider that asks for more is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// A named wait that has proved too short this often is only a minimum from then on.
const TRUSTED_WAITS: u32 = 4;

/// A server that still refuses a request after this many changes is not being understood.
const MAX_CHANGES: usize = 16;

/// The changes that have been made to one request, so that none is tried twice.
#[derive(Debug, Default)]
pub struct Changes(Vec<Value>);

impl Changes {
    /// The [`quirks`](crate::Request::quirks) to try after this failure, if any are left.
    pub fn next(&mut self, error: &ProviderError) -> Option<Value> {
        let quirks = error.changes.iter().find(|quirks| !self.0.contains(quirks))?;
        self.0.push(quirks.clone());
        if self.0.len() <= MAX_CHANGES { Some(quirks.clone()) } else { None }
    }
}

impl ProviderError {
    /// How long to wait before retry number `retry`, which counts from 1, or `None` if a retry is
    /// not worth it. `salt` is any number, and spreads the waits of clients that failed together.
    pub fn wait_before(&self, retry: u32, salt: u64) -> Option<Duration> {
        let is_worth_retrying = match self.kind {
            ErrorKind::Transient | ErrorKind::Overloaded => true,
            ErrorKind::Stalled => retry == 1,
            _ => false,
        };
        let wait = match self.retry_after {
            Some(named) if retry <= TRUSTED_WAITS => named,
            Some(named) => named.max(backoff(retry - TRUSTED_WAITS, salt)),
            None => backoff(retry, salt),
        };
        if is_worth_retrying && wait <= LONGEST_WAIT { Some(wait) } else { None }
    }

    /// Takes in what a failed response's headers say about trying again.
    pub(crate) fn apply_retry_headers(&mut self, headers: &HeaderMap) {
        if let Some(wait) = requested_wait(headers) {
            self.retry_after = Some(wait);
        }
        match (header(headers, "x-should-retry"), self.kind) {
            (Some("false"), ErrorKind::Transient | ErrorKind::Overloaded) => {
                self.kind = ErrorKind::Other;
            }
            (Some("true"), ErrorKind::Rejected) => self.kind = ErrorKind::Transient,
            _ => {}
        }
        if let Some(wait) = self.retry_after
            && wait > LONGEST_WAIT
        {
            self.message += &format!("\nIt asks to wait {} min.", wait.as_secs().div_ceil(60));
        }
    }
}

/// The wait that an error's words ask for, as in `try again in 1m30s`. `text` is in lower case.
pub(crate) fn named_wait(text: &str) -> Option<Duration> {
    let leads =
        ["\"retrydelay\":\"", "again in ", "again after ", "retry in ", "retry after ", "wait "];
    leads.iter().find_map(|lead| duration_at(text.split_once(lead)?.1))
}

fn duration_at(mut text: &str) -> Option<Duration> {
    let mut seconds = None;
    loop {
        let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let Ok(number) = text[..text.len() - after_number.len()].parse::<f64>() else { break };
        let unit = after_number.trim_start();
        text = unit.trim_start_matches(char::is_alphabetic);
        let factor = match &unit[..unit.len() - text.len()] {
            "ms" | "milliseconds" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            _ => break,
        };
        *seconds.get_or_insert(0.0) += number * factor;
        text = text.trim_start();
    }
    Duration::try_from_secs_f64(seconds?).ok()
}

/// Doubles with each retry, less up to a quarter that `salt` decides.
fn backoff(retry: u32, salt: u64) -> Duration {
    let doublings = retry.saturating_sub(1);
    let full = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_BACKOFF);
    let jitter = (salt % 250) as f64 / 1000.0;
    full.mul_f64(1.0 - jitter)
}

/// `retry-after-ms`, or else `retry-after` as seconds or as a date.
fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let duration = |name, seconds_per_unit: f64| {
        let units: f64 = header(headers, name)?.parse().ok()?;
        Duration::try_from_secs_f64(units * seconds_per_unit).ok()
    };
    if let Some(wait) = duration("retry-after-ms", 0.001).or_else(|| duration("retry-after", 1.0)) {
        return Some(wait);
    }
    let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_headers(kind: ErrorKind, headers: &[(&'static str, &str)]) -> ProviderError {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.insert(*name, value.parse().unwrap());
        }
        let mut error = ProviderError::new(kind, "No.");
        error.apply_retry_headers(&map);
        error
    }

    fn millis(error: &ProviderError, retry: u32, salt: u64) -> Option<u128> {
        error.wait_before(retry, salt).map(|wait| wait.as_millis())
    }

    #[test]
    fn the_wait_doubles_up_to_half_a_minute_and_the_salt_shortens_it() {
        let error = ProviderError::transient("No.");
        for (retry, salt, wait) in [
            (1, 0, 500),
            (2, 0, 1000),
            (4, 0, 4000),
            (7, 0, 30_000),
            (99, 0, 30_000),
            (2, 375, 875),
        ] {
            assert_eq!(millis(&error, retry, salt), Some(wait), "retry {retry}");
        }
    }

    #[test]
    fn a_stall_is_retried_once_and_a_lasting_failure_never() {
        for (kind, retry, wait) in [
            (ErrorKind::Stalled, 1, Some(500)),
            (ErrorKind::Stalled, 2, None),
            (ErrorKind::Setup, 1, None),
            (ErrorKind::Rejected, 1, None),
            (ErrorKind::Other, 1, None),
        ] {
            assert_eq!(millis(&ProviderError::new(kind, "No."), retry, 0), wait, "{kind:?}");
        }
    }

    #[test]
    fn the_wait_that_headers_ask_for_replaces_the_backoff() {
        for (headers, wait) in [
            (&[("retry-after", "7")][..], Some(7000)),
            (&[("retry-after", "7"), ("retry-after-ms", "250")], Some(250)),
            (&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], Some(0)),
            (&[("retry-after", "-1")], Some(500)),
            (&[("retry-after", "soon")], Some(500)),
            (&[("retry-after", "300")], Some(300_000)),
            (&[("retry-after", "301")], None),
        ] {
            let error = with_headers(ErrorKind::Transient, headers);
            assert_eq!(millis(&error, 1, 0), wait, "{headers:?}");
        }
    }

    #[test]
    fn short_named_waits_do_not_use_up_the_retries() {
        let error = with_headers(ErrorKind::Overloaded, &[("retry-after-ms", "20")]);
        assert_eq!([4, 5, 14].map(|retry| millis(&error, retry, 0)), [20, 500, 30_000].map(Some));
    }

    #[test]
    fn a_wait_that_is_too_long_is_named() {
        let error = with_headers(ErrorKind::Transient, &[("retry-after", "3601")]);
        assert_eq!(error.message, "No.\nIt asks to wait 61 min.");
    }

    #[test]
    fn the_server_can_forbid_or_ask_for_a_retry() {
        for (kind, value, expected) in [
            (ErrorKind::Transient, "false", ErrorKind::Other),
            (ErrorKind::Rejected, "true", ErrorKind::Transient),
            (ErrorKind::Setup, "true", ErrorKind::Setup),
        ] {
            assert_eq!(with_headers(kind, &[("x-should-retry", value)]).kind, expected);
        }
    }
}
