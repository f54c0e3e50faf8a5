//! Why a request failed, in the terms that decide what to do next.

use praisonai_state::words;
use serde_json::Value;

const MESSAGE_CHARS: usize = 600;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The key, the address or the model's name is missing or wrong.
    Setup,
    /// The same request may well work later.
    Transient,
    /// The provider will never accept this request.
    Rejected,
    Other,
}

impl ProviderError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// From the body of a response whose status is not a success.
    pub(crate) fn from_response(status: u16, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        let error = json.get("error").unwrap_or(&json);
        Self::new(kind_of(status), format!("HTTP {status}: {}", message_of(error)))
    }

    /// From the `error` of a frame in a stream that had begun well.
    pub(crate) fn from_frame(error: &Value) -> Self {
        let status =
            error.get("code").and_then(Value::as_u64).and_then(|code| code.try_into().ok());
        let message = format!("The provider reported an error: {}", message_of(error));
        Self::new(status.map_or(ErrorKind::Other, kind_of), message)
    }
}

fn kind_of(status: u16) -> ErrorKind {
    match status {
        300..=399 | 401..=405 => ErrorKind::Setup,
        408 | 409 | 429 | 500..=599 => ErrorKind::Transient,
        400..=499 => ErrorKind::Rejected,
        _ => ErrorKind::Other,
    }
}

fn message_of(error: &Value) -> String {
    let text = error.as_str().or_else(|| error.get("message")?.as_str());
    match text.map_or_else(|| error.to_string(), str::to_owned) {
        text if text.trim().is_empty() => "(no details)".to_owned(),
        text => words::excerpt(&text, MESSAGE_CHARS),
    }
}
