//! OpenAI Responses. Nothing is stored on the server, so every item goes back whole.

mod reply;
mod request;

use serde_json::Value;

use crate::wire::{Api, Decoder, Outgoing, WireFormat};

/// In a reasoning part's opaque data: the finished item.
const REASONING_ITEM: &str = "item";
/// The fields of a message or call item that are kept in its part's opaque data, and go back.
const KEPT_FIELDS: [&str; 2] = ["id", "phase"];

impl Api {
    /// OpenAI Responses.
    pub const RESPONSES: Self = Self::new(&Responses);
}

struct Responses;

impl WireFormat for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn path(&self, _outgoing: Outgoing<'_>) -> String {
        "/responses".to_owned()
    }

    fn encode(&self, outgoing: Outgoing<'_>) -> Value {
        request::encode(outgoing)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::ResponsesDecoder>::default()
    }
}
