//! The wire formats. Each one writes a request and reads the frames of its reply.

mod chat;

use serde_json::Value;

use crate::assembly::Assembly;
use crate::{ProviderError, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI Chat Completions, which most servers speak.
    Chat,
}

pub(crate) trait Decoder: Send {
    fn frame(&mut self, json: &str, reply: &mut Assembly) -> Result<(), ProviderError>;
}

/// What a server has turned out not to accept. It is learnt from refusals, never from names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Quirks {
    no_stream: bool,
    no_stream_options: bool,
}

impl Quirks {
    /// Adapts to a refusal, and says whether the next request will differ.
    pub(crate) fn learn(&mut self, refusal: &str) -> bool {
        let before = *self;
        let refusal = refusal.to_lowercase();
        let words: Vec<_> = refusal.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        if words.contains(&"stream_options") {
            self.no_stream_options = true;
        } else if words.contains(&"stream") || words.contains(&"streaming") {
            self.no_stream = true;
        }
        *self != before
    }
}

impl Api {
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
        }
    }

    pub(crate) fn encode(self, request: &Request, quirks: Quirks) -> Value {
        match self {
            Self::Chat => chat::encode(request, quirks),
        }
    }

    pub(crate) fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::Chat => Box::<chat::ChatDecoder>::default(),
        }
    }
}
