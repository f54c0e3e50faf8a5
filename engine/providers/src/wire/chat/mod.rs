//! OpenAI Chat Completions, as OpenAI and the many servers that imitate it speak it.

mod reply;
mod request;

pub(super) use reply::ChatDecoder;
pub(super) use request::encode;

/// In a reasoning part's opaque data: the field that the text came in, and goes back in.
const FIELD: &str = "field";
/// In a reasoning part's opaque data: OpenRouter's signed reasoning.
const DETAILS: &str = "reasoning_details";
/// In a call's opaque data: Gemini's thought signature.
const EXTRA: &str = "extra_content";
