//! Anthropic Messages.

mod reply;
mod request;

use praisonai_state::event::Effort;
use reqwest::RequestBuilder;
use serde_json::Value;

use crate::quirks::Quirks;
use crate::wire::{Api, Decoder, Outgoing, WireFormat};

/// In a reasoning part's opaque data: what signs a `thinking` block.
const SIGNATURE: &str = "signature";
/// In a reasoning part's opaque data: the whole of a `redacted_thinking` block.
const REDACTED: &str = "redacted";

impl Api {
    /// Anthropic Messages.
    pub const ANTHROPIC: Self = Self::new(&Anthropic);
}

struct Anthropic;

impl WireFormat for Anthropic {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn path(&self, _outgoing: Outgoing<'_>) -> String {
        "/v1/messages".to_owned()
    }

    fn encode(&self, outgoing: Outgoing<'_>) -> Value {
        request::encode(outgoing)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::AnthropicDecoder>::default()
    }

    fn quirks(&self) -> Quirks {
        Quirks {
            efforts: vec![
                Effort::None,
                Effort::Low,
                Effort::Medium,
                Effort::High,
                Effort::Xhigh,
                Effort::Max,
            ],
            usual_cap: Some(request::DEFAULT_MAX_TOKENS),
            streams_arguments: true,
            ..Quirks::default()
        }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["messages"]
    }

    fn add_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let request = request.header("anthropic-version", "2023-06-01");
        match key {
            Some(key) => request.header("x-api-key", key),
            None => request,
        }
    }

    fn models_path(&self) -> &'static str {
        "/v1/models?limit=1000"
    }

    fn base_url_has_version(&self) -> bool {
        false
    }
}
