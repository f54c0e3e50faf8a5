//! Why a request failed, in the terms that decide what to do next.

use std::time::Duration;

use praisonai_state::words;
use serde_json::Value;

const MESSAGE_CHARS: usize = 600;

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
const BAD_KEY: &[&str] = &[
    "api_key_invalid",
    "api key not valid",
    "invalid_api_key",
    "incorrect api key",
    "authentication_error",
];
const STALE_REASONING: &[&str] = &[
    "signature",
    "`thinking`",
    "thinking block",
    "invalid_encrypted_content",
    "item with id",
    "type 'reasoning'",
];
const NO_IMAGES: &[&str] = &["image input is not supported", "missing data required for image"];
/// What a stream's error is called when it has no status and is worth another try.
const PASSING: &[&str] = &[
    "overloaded",
    "rate_limit",
    "server_error",
    "api_error",
    "unavailable",
    "timeout",
    "tool_use_failed",
];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    pub kind: ErrorKind,
    pub message: String,
    /// How long the provider asks to be left alone.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The key, the address or the model's name is missing or wrong.
    Setup,
    /// The same request may well work later.
    Transient,
    /// The stream made no progress for too long.
    Stalled,
    /// The prompt is too long, for a window of this size if the provider said so.
    Overflow(Option<u64>),
    /// The provider no longer accepts reasoning that it once signed.
    StaleReasoning,
    /// The provider will never accept this request.
    Rejected,
    Other,
}

impl ProviderError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    /// From the body of a response whose status is not a success.
    pub(crate) fn from_response(status: u16, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        let json = json.get(0).unwrap_or(&json);
        Self::read(Some(status), json.get("error").unwrap_or(json), &format!("HTTP {status}"))
    }

    /// From the `error` of a frame in a stream that had begun well.
    pub(crate) fn from_frame(error: &Value) -> Self {
        let status =
            error.get("code").and_then(Value::as_u64).and_then(|code| code.try_into().ok());
        Self::read(status, error, "The provider reported an error")
    }

    fn read(status: Option<u16>, error: &Value, lead: &str) -> Self {
        let text = error.to_string().to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let kind = match status {
            _ if says(QUOTA) => ErrorKind::Other,
            _ if says(BAD_KEY) => ErrorKind::Setup,
            Some(413) => ErrorKind::Overflow(None),
            _ if status != Some(429) && says(OVERFLOW) => {
                ErrorKind::Overflow(window_in(error, &text))
            }
            _ if says(NO_IMAGES) => ErrorKind::Rejected,
            None | Some(400 | 404) if says(STALE_REASONING) => ErrorKind::StaleReasoning,
            Some(300..=399 | 401..=405) => ErrorKind::Setup,
            Some(408 | 409 | 429 | 500..=599) => ErrorKind::Transient,
            Some(400..=499) => ErrorKind::Rejected,
            _ if says(PASSING) => ErrorKind::Transient,
            _ => ErrorKind::Other,
        };
        let message = error.as_str().or_else(|| error.get("message")?.as_str());
        let message = words::excerpt(
            &message.map_or_else(|| error.to_string(), str::to_owned),
            MESSAGE_CHARS,
        );
        // Gemini names the wait in the body.
        let delay = error["details"]
            .as_array()
            .into_iter()
            .flatten()
            .find_map(|detail| detail["retryDelay"].as_str());
        let retry_after = delay.and_then(|delay| {
            Duration::try_from_secs_f64(delay.trim_end_matches('s').parse().ok()?).ok()
        });
        Self {
            kind,
            message: format!(
                "{lead}: {}",
                if message.is_empty() { "(no details)" } else { &message }
            ),
            retry_after,
        }
    }
}

fn window_in(error: &Value, text: &str) -> Option<u64> {
    let after = |lead: &str| {
        text.split_once(lead)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    let stated = ["maximum context length is ", " tokens > ", "tokens allowed ("]
        .into_iter()
        .find_map(after);
    error["n_ctx"].as_u64().or(stated).filter(|window| *window >= 256)
}
