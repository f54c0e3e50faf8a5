//! What real providers are known to refuse. Every request to a test's server is held to these rules.
//!
//! The source of each stands beside it. An SDK is the provider's own for Python, and `owner/repo#1` is a
//! report on GitHub that quotes the refusal.

mod anthropic;
mod gemini;
mod models;
mod openai;
mod replies;

use serde_json::Value;

pub use self::models::refusal as models_refusal;
use super::server::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Format {
    /// From the first line of a request, in lower case.
    pub fn of(line: &str) -> Option<Self> {
        let paths = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/v1/messages", Self::Anthropic),
            ("rawpredict", Self::Anthropic),
            ("/invoke", Self::Anthropic),
            ("generatecontent", Self::Gemini),
            ("/api/chat", Self::Ollama),
        ];
        paths.into_iter().find(|(path, _)| line.contains(path)).map(|(_, format)| format)
    }
}

/// `Err` has the provider's words.
type Verdict = Result<(), String>;

/// How a request breaks the rules that hold for every model of its format.
pub fn flaw(request: &Request) -> Option<String> {
    let body = &request.body;
    let verdict = match Format::of(request.head.lines().next()?)? {
        Format::Chat => openai::chat(body),
        Format::Responses => openai::responses(body),
        Format::Anthropic => anthropic::check(body, &request.head),
        Format::Gemini => gemini::check(body),
        Format::Ollama => ollama(body),
    };
    verdict.err()
}

fn require(holds: bool, words: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(words.into()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether a field is left out, or is one of these words.
fn is_among(value: &Value, words: &str) -> bool {
    value.is_null() || words.split(' ').any(|word| value == word)
}

fn is_name(value: &Value, also: &str, longest: usize) -> bool {
    (1..=longest).contains(&text(value).len())
        && text(value).chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
}

/// Whether any object inside a value is such.
fn holds(value: &Value, is_such: &dyn Fn(&Value) -> bool) -> bool {
    match value {
        Value::Object(fields) => {
            is_such(value) || fields.values().any(|field| holds(field, is_such))
        }
        Value::Array(items) => items.iter().any(|item| holds(item, is_such)),
        _ => false,
    }
}

fn ollama(body: &Value) -> Verdict {
    // The SDK's `ChatRequest` and `Message`.
    require(
        body["think"].is_boolean() || is_among(&body["think"], "low medium high"),
        "invalid think value",
    )?;
    for message in list(&body["messages"]) {
        require(
            message["content"].is_string(),
            "json: cannot unmarshal into content of type string",
        )?;
        require(
            list(&message["images"]).iter().all(|image| !text(image).starts_with("data:")),
            "illegal base64 data",
        )?;
        for call in list(&message["tool_calls"]) {
            require(
                call["function"]["arguments"].is_object(),
                "json: cannot unmarshal string into arguments",
            )?;
        }
    }
    Ok(())
}
