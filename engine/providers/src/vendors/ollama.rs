//! Ollama, which mostly runs on the user's own machine and then needs no key.

use super::{Admits, Vendor};
use crate::wire::Api;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["OLLAMA_API_KEY"],
    admits: Admits::Anyone,
    other_variables: &[crate::ollama_server::WINDOW_VARIABLE],
    default_model: Some("llama3.2"),
    aliases: &["ollama_chat"],
    base_variables: &["OLLAMA_HOST", "OLLAMA_API_BASE"],
    accepts_bare_host: true,
    api: Api::OLLAMA,
    ..Vendor::new("ollama", "http://localhost:11434")
};
