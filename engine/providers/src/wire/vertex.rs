//! Claude and Gemini on Google's Vertex AI. The base URL names the project and the location.

use serde_json::Value;

use crate::quirks::Quirks;
use crate::wire::{Api, Decoder, Outgoing, WireFormat};

impl Api {
    /// Claude on Vertex AI.
    pub const VERTEX_ANTHROPIC: Self = Self::new(&Vertex::Anthropic);
    /// Gemini on Vertex AI.
    pub const VERTEX_GEMINI: Self = Self::new(&Vertex::Gemini);
}

enum Vertex {
    Anthropic,
    Gemini,
}

impl Vertex {
    /// The format of the models' maker, from which this one hardly differs.
    fn original(&self) -> &'static dyn WireFormat {
        match self {
            Self::Anthropic => Api::ANTHROPIC.format(),
            Self::Gemini => Api::GEMINI.format(),
        }
    }
}

impl WireFormat for Vertex {
    fn name(&self) -> &'static str {
        match self {
            Self::Anthropic => "vertex-anthropic",
            Self::Gemini => "vertex-gemini",
        }
    }

    fn path(&self, outgoing: Outgoing<'_>) -> String {
        match self {
            Self::Anthropic => {
                let method = if outgoing.streams() { "streamRawPredict" } else { "rawPredict" };
                format!("/publishers/anthropic/models/{}:{method}", outgoing.model)
            }
            Self::Gemini => {
                self.original().path(outgoing).replacen("/v1beta", "/publishers/google", 1)
            }
        }
    }

    fn encode(&self, outgoing: Outgoing<'_>) -> Value {
        let mut body = self.original().encode(outgoing);
        if matches!(self, Self::Anthropic) {
            body["model"] = Value::Null;
            body["anthropic_version"] = "vertex-2023-10-16".into();
        }
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        self.original().decoder()
    }

    fn quirks(&self) -> Quirks {
        self.original().quirks()
    }
}
