//! Gemini's `generateContent`.

mod reply;
mod request;

use praisonai_state::event::Effort;
use reqwest::RequestBuilder;
use serde_json::Value;

use crate::quirks::Quirks;
use crate::wire::{Api, Decoder, Outgoing, WireFormat};

/// What signs a part, on the wire and in the part's opaque data.
const SIGNATURE: &str = "thoughtSignature";
/// In a call's opaque data: the id, if Gemini gave it one.
const CALL_ID: &str = "id";

impl Api {
    /// Gemini's `generateContent`.
    pub const GEMINI: Self = Self::new(&Gemini);
}

struct Gemini;

impl WireFormat for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn path(&self, outgoing: Outgoing<'_>) -> String {
        let method =
            if outgoing.streams() { "streamGenerateContent?alt=sse" } else { "generateContent" };
        format!("/v1beta/models/{}:{method}", outgoing.model)
    }

    fn encode(&self, outgoing: Outgoing<'_>) -> Value {
        request::encode(outgoing)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(reply::GeminiDecoder)
    }

    fn quirks(&self) -> Quirks {
        Quirks {
            efforts: vec![
                Effort::None,
                Effort::Minimal,
                Effort::Low,
                Effort::Medium,
                Effort::High,
                Effort::Xhigh,
            ],
            most_tools: Some(512),
            ..Quirks::default()
        }
    }

    fn add_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.header("x-goog-api-key", key),
            None => request,
        }
    }

    fn models_path(&self) -> &'static str {
        "/v1beta/models?pageSize=1000"
    }

    fn base_url_has_version(&self) -> bool {
        false
    }
}
