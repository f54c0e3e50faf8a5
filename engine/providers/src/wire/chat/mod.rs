//! OpenAI Chat Completions, as OpenAI and the many servers that imitate it speak it.

mod reply;
mod request;

use serde_json::Value;

use crate::wire::{Api, Decoder, Outgoing, WireFormat};

/// In a reasoning part's opaque data: the field that the text came in, and goes back in.
const REASONING_FIELD: &str = "field";
/// In a reasoning part's opaque data: that it came as an item of the content, as Mistral's does.
const IN_CONTENT: &str = "in_content";
/// In a reasoning part's opaque data: OpenRouter's signed reasoning.
const REASONING_DETAILS: &str = "reasoning_details";
/// In a call's opaque data: Gemini's thought signature.
const EXTRA_CONTENT: &str = "extra_content";

impl Api {
    /// OpenAI Chat Completions, which most servers speak.
    pub const CHAT: Self = Self::new(&Chat);
}

struct Chat;

impl WireFormat for Chat {
    fn name(&self) -> &'static str {
        "chat"
    }

    fn path(&self, _outgoing: Outgoing<'_>) -> String {
        "/chat/completions".to_owned()
    }

    fn encode(&self, outgoing: Outgoing<'_>) -> Value {
        request::encode(outgoing)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::ChatDecoder>::default()
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["chat_completions", "chat-completions"]
    }
}
