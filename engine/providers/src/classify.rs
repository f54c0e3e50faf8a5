//! Reads the errors that providers send.
//!
//! Providers do not agree on statuses or codes, so the kind of a failure is found by looking for
//! known phrases, in lower case, anywhere in the error's JSON.

use praisonai_state::words;
use serde_json::Value;

use crate::workarounds::number_after;
use crate::{ErrorKind, ProviderError, retry};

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
    "exceeded model token limit",
    "prompt token count of",
    "input tokens exceed",
    "reduce the length of the messages",
    "exceeds the maximum allowed input length",
    "too large for model with",
    "range of input length should be",
    "max_model_len",
];
/// One request is larger than a whole minute's allowance, so no wait makes room for it.
const OVER_ALLOWANCE: &[&str] = &["request too large", "tokens must be reduced"];
/// How a provider says that it is busy, whatever status it gives that.
const OVERLOADED: &[&str] =
    &["overloaded", "rate_limit", "throttl", "unavailable", "at capacity", "high demand"];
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
    "budget has been exceeded",
    "insufficient balance",
    "exceeded_current_quota",
    "spending limit",
    "limit: 0,",
    "limit: 0 ",
];
/// The server cannot do it, though its status says that it has only failed.
const UNABLE: &[&str] = &["requires more system memory", "not implemented"];
/// The model wrote a call that the provider could not read. It may do better on another try.
const BAD_CALL: &[&str] = &["tool_use_failed", "tool call validation failed"];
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
/// How servers refuse what a model lacks, with a status that would otherwise mean something else.
const LACKS: &[&str] = &[
    "image input is not supported",
    "missing data required for image",
    "endpoints found that support",
    "requires --jinja",
    "roles must alternate",
    "system role not supported",
    "schema conversion failed",
];
/// What a stream's error is called when it has no status and is worth another try.
const TRANSIENT: &[&str] =
    &["server_error", "internalserver", "modelstreamerror", "api_error", "timeout"];

impl ProviderError {
    /// From the body of a response whose status is not a success.
    pub(crate) fn from_response(status: u16, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        Self {
            status: Some(status),
            ..read(Some(status), error_in(&json), &format!("HTTP {status}"))
        }
    }

    /// From the `error` of a frame in a stream that had begun well.
    pub(crate) fn from_frame(error: &Value) -> Self {
        let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
        read(code, error, "The provider reported an error")
    }
}

fn error_in(body: &Value) -> &Value {
    // Gemini sends a list that holds the error.
    let body = body.get(0).unwrap_or(body);
    body.get("error").unwrap_or(body)
}

fn read(status: Option<u16>, error: &Value, introduction: &str) -> ProviderError {
    let mut message = format!("{introduction}: {}", message_of(error));
    let text = error.as_str().map_or_else(|| error.to_string(), str::to_owned).to_lowercase();
    if QUOTA.iter().any(|phrase| text.contains(phrase)) {
        message += "\nCheck the account's balance and limits, or choose another model with /model.";
    }
    let classified = ProviderError::new(kind_of(status, error, &text), message);
    ProviderError { retry_after: retry::named_wait(&text), details: text.into(), ..classified }
}

fn kind_of(status: Option<u16>, error: &Value, text: &str) -> ErrorKind {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    if says(QUOTA) || says(UNABLE) || status == Some(501) {
        return ErrorKind::Other;
    }
    if says(BAD_CALL) {
        return ErrorKind::Transient;
    }
    if says(BAD_KEY) {
        return ErrorKind::Setup;
    }
    if status == Some(413) || says(OVER_ALLOWANCE) {
        return ErrorKind::Overflow(stated_window(error, text));
    }
    // A rate limit may speak of too many tokens too.
    if status != Some(429) && says(OVERFLOW) {
        return ErrorKind::Overflow(stated_window(error, text));
    }
    if says(LACKS) {
        return ErrorKind::Rejected;
    }
    if matches!(status, None | Some(400 | 404)) && says(STALE_REASONING) {
        return ErrorKind::StaleReasoning;
    }
    match status {
        Some(300..=399 | 401..=405) => ErrorKind::Setup,
        Some(429 | 498 | 503 | 529) => ErrorKind::Overloaded,
        None | Some(500..=599) if says(OVERLOADED) => ErrorKind::Overloaded,
        Some(408 | 409 | 500..=599) => ErrorKind::Transient,
        Some(400..=499) => ErrorKind::Rejected,
        _ if says(TRANSIENT) => ErrorKind::Transient,
        _ if says(&["invalid_request", "invalid_prompt", "validation"]) => ErrorKind::Rejected,
        _ => ErrorKind::Other,
    }
}

fn message_of(error: &Value) -> String {
    // OpenRouter passes on what the provider behind it said, often as JSON in a string.
    if let Some(raw) = error["metadata"].get("raw").filter(|raw| !raw.is_null()) {
        let parsed = raw
            .as_str()
            .and_then(|raw| serde_json::from_str(raw).ok())
            .unwrap_or_else(|| raw.clone());
        let upstream = error["metadata"]["provider_name"].as_str().unwrap_or("upstream");
        return format!(
            "{} ({upstream}: {})",
            message_of(&error["message"]),
            message_of(error_in(&parsed))
        );
    }
    let message = match error.as_str().or_else(|| error["message"].as_str()) {
        Some(message) => words::excerpt(message, MESSAGE_CHARS),
        None => words::excerpt(&error.to_string(), MESSAGE_CHARS),
    };
    if message.is_empty() { "(no details)".to_owned() } else { message }
}

/// The size of the window, if an overflow error gives it.
fn stated_window(error: &Value, text: &str) -> Option<u64> {
    let phrases = [
        "maximum context length is ",
        " tokens > ",
        "tokens allowed (",
        "token limit: ",
        "limit of ",
        "(tpm): limit ",
    ];
    let in_text = phrases.into_iter().find_map(|phrase| number_after(text, phrase));
    error["n_ctx"].as_u64().or(in_text).filter(|window| *window >= SMALLEST_WINDOW)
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
            (429, ErrorKind::Overloaded),
            (500, ErrorKind::Transient),
            (529, ErrorKind::Overloaded),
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
            (429, "Too many tokens in one minute", ErrorKind::Overloaded),
            (
                429,
                "Request too large on tokens per min (TPM): Limit 30000",
                ErrorKind::Overflow(Some(30_000)),
            ),
            (404, "No endpoints found that support tool use", ErrorKind::Rejected),
            (500, "image input is not supported", ErrorKind::Rejected),
            (400, "Invalid `signature` in `thinking` block", ErrorKind::StaleReasoning),
            (429, "Budget has been exceeded! Current cost: 10.1", ErrorKind::Other),
            (429, "Quota exceeded, limit: 0, model: m. Please retry in 2s.", ErrorKind::Other),
            (500, "model requires more system memory", ErrorKind::Other),
            (400, r#"{"error": {"code": "tool_use_failed"}}"#, ErrorKind::Transient),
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
            ("Your request exceeded model token limit: 262144 (requested: 291000)", Some(262_144)),
            ("prompt token count of 140000 exceeds the limit of 128000", Some(128_000)),
            ("Input tokens exceed the configured limit of 272000 tokens.", Some(272_000)),
        ] {
            let kind = ProviderError::from_response(400, body).kind;
            assert_eq!(kind, ErrorKind::Overflow(window), "{body}");
        }
    }

    #[test]
    fn an_error_in_a_stream_goes_by_its_code_or_its_name() {
        for (error, kind) in [
            (json!({"type": "overloaded_error"}), ErrorKind::Overloaded),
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
            (
                r#"{"error": {"message": "Bad", "metadata": {"provider_name": "Acme", "raw": "{\"error\": \"No.\"}"}}}"#,
                "HTTP 400: Bad (Acme: No.)",
            ),
            ("", "HTTP 400: (no details)"),
        ] {
            assert_eq!(ProviderError::from_response(400, body).message, message);
        }
    }

    #[test]
    fn a_wait_in_the_errors_words_is_read() {
        for (body, milliseconds) in [
            (r#"{"error": {"details": [{}, {"retryDelay": "1.5s"}]}}"#, Some(1500)),
            ("Please try again in 820ms.", Some(820)),
            ("Please try again in 1m26.5s. Visit", Some(86_500)),
            ("Please retry after 20 seconds.", Some(20_000)),
            ("Wait 2 minutes", Some(120_000)),
            ("Try again in a while, or wait 3 more turns", None),
        ] {
            let wait = ProviderError::from_response(429, body).retry_after;
            assert_eq!(wait.map(|wait| wait.as_millis()), milliseconds, "{body}");
        }
    }
}
