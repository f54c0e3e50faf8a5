//! Reads the errors that providers send.
//!
//! Providers do not agree on statuses or codes, so the kind of a failure is found by looking for
//! known phrases, in lower case, anywhere in the error's JSON.

use std::time::Duration;

use praisonai_state::words;
use serde_json::Value;

use crate::{ErrorKind, ProviderError};

/// How much of a provider's own message is shown.
const MESSAGE_CHARS: usize = 600;
/// A smaller number in an overflow error is not the size of a window.
const SMALLEST_WINDOW: u64 = 256;

/// How providers say that the prompt does not fit.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "maximum context length",
    "context window",
    "context size",
    "context length",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input token count",
    "input is too long",
    "maximum prompt length",
    "too many tokens in",
];
/// A limit that waiting a minute will not lift.
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "perday",
    "per day",
    "per-day",
    "daily",
    "credit balance",
    "insufficient credits",
    "billing_",
];
/// How providers say that the key is wrong, whatever status they give that.
const BAD_KEY: &[&str] = &[
    "api_key_invalid",
    "api key not valid",
    "invalid_api_key",
    "incorrect api key",
    "authentication_error",
];
/// How providers refuse reasoning that was sent back to them.
const STALE_REASONING: &[&str] = &[
    "signature",
    "`thinking`",
    "thinking block",
    "invalid_encrypted_content",
    "item with id",
    "type 'reasoning'",
];
/// How servers refuse an image with a status that would otherwise be retried.
const NO_IMAGES: &[&str] = &["image input is not supported", "missing data required for image"];
/// What a stream's error is called when it has no status and is worth another try.
const TRANSIENT: &[&str] = &[
    "overloaded",
    "rate_limit",
    "server_error",
    "api_error",
    "unavailable",
    "timeout",
    "tool_use_failed",
];

impl ProviderError {
    /// From the body of a response whose status is not a success.
    pub(crate) fn from_response(status: u16, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        // Gemini sends a list that holds the error.
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").unwrap_or(json);
        Self { status: Some(status), ..read(Some(status), error, &format!("HTTP {status}")) }
    }

    /// From the `error` of a frame in a stream that had begun well.
    pub(crate) fn from_frame(error: &Value) -> Self {
        let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
        read(code, error, "The provider reported an error")
    }
}

fn read(status: Option<u16>, error: &Value, introduction: &str) -> ProviderError {
    let message = format!("{introduction}: {}", message_of(error));
    let classified = ProviderError::new(kind_of(status, error), message);
    ProviderError { retry_after: retry_delay(error), ..classified }
}

fn kind_of(status: Option<u16>, error: &Value) -> ErrorKind {
    let text = error.to_string().to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    if says(QUOTA) {
        return ErrorKind::Other;
    }
    if says(BAD_KEY) {
        return ErrorKind::Setup;
    }
    if status == Some(413) {
        return ErrorKind::Overflow(None);
    }
    // A rate limit may speak of too many tokens too.
    if status != Some(429) && says(OVERFLOW) {
        return ErrorKind::Overflow(stated_window(error, &text));
    }
    if says(NO_IMAGES) {
        return ErrorKind::Rejected;
    }
    if matches!(status, None | Some(400 | 404)) && says(STALE_REASONING) {
        return ErrorKind::StaleReasoning;
    }
    match status {
        Some(300..=399 | 401..=405) => return ErrorKind::Setup,
        Some(408 | 409 | 429 | 500..=599) => return ErrorKind::Transient,
        Some(400..=499) => return ErrorKind::Rejected,
        _ => {}
    }
    if says(TRANSIENT) { ErrorKind::Transient } else { ErrorKind::Other }
}

fn message_of(error: &Value) -> String {
    let message = match error.as_str().or_else(|| error["message"].as_str()) {
        Some(message) => words::excerpt(message, MESSAGE_CHARS),
        None => words::excerpt(&error.to_string(), MESSAGE_CHARS),
    };
    if message.is_empty() { "(no details)".to_owned() } else { message }
}

/// Gemini names the wait in the body, as in `"retryDelay": "37s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let details = error["details"].as_array()?;
    let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    let seconds = delay.trim_end_matches('s').parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// The size of the window, if an overflow error gives it.
fn stated_window(error: &Value, text: &str) -> Option<u64> {
    let phrases = ["maximum context length is ", " tokens > ", "tokens allowed ("];
    let in_text = phrases.into_iter().find_map(|phrase| number_after(text, phrase));
    error["n_ctx"].as_u64().or(in_text).filter(|window| *window >= SMALLEST_WINDOW)
}

/// The number that directly follows the first `phrase` in `text`.
pub(crate) fn number_after(text: &str, phrase: &str) -> Option<u64> {
    let (_, rest) = text.split_once(phrase)?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_status_decides_when_the_body_says_nothing_known() {
        for (status, kind) in [
            (302, ErrorKind::Setup),
            (400, ErrorKind::Rejected),
            (401, ErrorKind::Setup),
            (404, ErrorKind::Setup),
            (408, ErrorKind::Transient),
            (413, ErrorKind::Overflow(None)),
            (422, ErrorKind::Rejected),
            (429, ErrorKind::Transient),
            (529, ErrorKind::Transient),
        ] {
            let error = ProviderError::from_response(status, "no");
            assert_eq!(error.kind, kind, "{status}");
            assert_eq!(error.status, Some(status));
        }
    }

    #[test]
    fn known_phrases_outrank_the_status() {
        for (status, body, kind) in [
            (429, r#"{"error": {"code": "insufficient_quota"}}"#, ErrorKind::Other),
            (400, r#"[{"error": {"message": "API key not valid."}}]"#, ErrorKind::Setup),
            (500, "The context size has been exceeded", ErrorKind::Overflow(None)),
            (429, "Too many tokens in one minute", ErrorKind::Transient),
            (500, "image input is not supported", ErrorKind::Rejected),
            (400, "Invalid `signature` in `thinking` block", ErrorKind::StaleReasoning),
            (403, "The request signature is wrong", ErrorKind::Setup),
        ] {
            assert_eq!(ProviderError::from_response(status, body).kind, kind, "{body}");
        }
    }

    #[test]
    fn an_overflow_gives_the_window_that_it_states() {
        for (body, window) in [
            ("This model's maximum context length is 8192 tokens.", Some(8192)),
            ("prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
            ("The input token count exceeds the tokens allowed (32767).", Some(32_767)),
            (r#"{"error": {"message": "exceeds the context size", "n_ctx": 4096}}"#, Some(4096)),
            ("maximum context length is 128k", None),
        ] {
            let kind = ProviderError::from_response(400, body).kind;
            assert_eq!(kind, ErrorKind::Overflow(window), "{body}");
        }
    }

    #[test]
    fn an_error_in_a_stream_goes_by_its_code_or_its_name() {
        for (error, kind) in [
            (json!({"type": "overloaded_error"}), ErrorKind::Transient),
            (json!({"code": 502, "message": "upstream"}), ErrorKind::Transient),
            (json!({"code": 400, "message": "timeout is no field"}), ErrorKind::Rejected),
            (json!("something new"), ErrorKind::Other),
        ] {
            let read = ProviderError::from_frame(&error);
            assert_eq!(read.kind, kind, "{error}");
            assert_eq!(read.status, None);
        }
    }

    #[test]
    fn the_message_is_the_providers_own_in_any_shape() {
        for (body, message) in [
            (r#"{"error": {"message": "No."}}"#, "HTTP 400: No."),
            (r#"{"error": "No."}"#, "HTTP 400: No."),
            (r#"{"detail": "No."}"#, r#"HTTP 400: {"detail":"No."}"#),
            ("No.", "HTTP 400: No."),
            ("", "HTTP 400: (no details)"),
        ] {
            assert_eq!(ProviderError::from_response(400, body).message, message);
        }
    }

    #[test]
    fn a_wait_in_the_body_is_read() {
        let body = r#"{"error": {"details": [{}, {"retryDelay": "1.5s"}]}}"#;
        let wait = ProviderError::from_response(429, body).retry_after;
        assert_eq!(wait, Some(Duration::from_millis(1500)));
    }
}
