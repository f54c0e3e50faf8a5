//! Why a request failed, in the terms that decide what to do next.

use std::time::Duration;

use serde_json::Value;

/// A failed request. Decide by its fields; the message is only for showing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    /// What can be done about it.
    pub kind: ErrorKind,
    /// What failed and why, with any advice on a second line. It never holds the key.
    pub message: String,
    /// How long the provider asks its client to wait before trying again.
    pub retry_after: Option<Duration>,
    /// The HTTP status, if the server answered with one that is not a success.
    pub status: Option<u16>,
    /// Whether the cause is a key that is missing or wrong.
    pub is_about_key: bool,
    /// The [`quirks`](crate::Request::quirks) with which the request may succeed, the likeliest first.
    pub changes: Box<[Value]>,
    /// All that the provider said, in lower case, until `changes` has been worked out from it.
    pub details: Box<str>,
}

/// The kinds of failure, as far as they call for different responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The key, the address or the model's name is missing or wrong.
    Setup,
    /// The same request may well work later.
    Transient,
    /// The provider is too busy, or a rate limit is reached. That can last for minutes.
    Overloaded,
    /// The stream made no progress for too long.
    Stalled,
    /// The prompt is too long, for a window of this size if the provider said so.
    Overflow(Option<u64>),
    /// The provider no longer accepts reasoning that it once signed.
    StaleReasoning,
    /// The provider will never accept this request.
    Rejected,
    /// Neither waiting a little nor changing the request will help, as with a spent quota.
    Other,
}

impl ProviderError {
    /// An error of which no more is known than its kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            retry_after: None,
            status: None,
            is_about_key: false,
            changes: Box::default(),
            details: Box::default(),
        }
    }

    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setup, message)
    }

    pub(crate) fn about_key(message: impl Into<String>) -> Self {
        Self { is_about_key: true, ..Self::setup(message) }
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    /// For a reply that the provider ended with a `reason` that stands for a failure of its own.
    pub(crate) fn gave_up(reason: &str) -> Self {
        Self::transient(format!("The provider gave up on the reply ({reason})."))
    }
}
