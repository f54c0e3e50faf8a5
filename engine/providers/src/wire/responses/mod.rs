//! OpenAI Responses. Nothing is stored on the server, so every item goes back whole.

mod reply;
mod request;

pub(super) use reply::ResponsesDecoder;
pub(super) use request::encode;

/// In a reasoning part's opaque data: the finished item.
const ITEM: &str = "item";
/// The fields of a message or call item that go back with it.
const KEPT: [&str; 2] = ["id", "phase"];
