//! Anthropic Messages.

mod reply;
mod request;

pub(super) use reply::AnthropicDecoder;
pub(super) use request::encode;

/// In a reasoning part's opaque data: what signs a `thinking` block.
const SIGNATURE: &str = "signature";
/// In a reasoning part's opaque data: the whole of a `redacted_thinking` block.
const REDACTED: &str = "redacted";
