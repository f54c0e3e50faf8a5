//! Ollama, which runs on the user's own machine and needs no key.

use super::Vendor;
use crate::wire::Api;

pub(super) const VENDOR: Vendor = Vendor {
    default_model: Some("llama3.2"),
    aliases: &["ollama_chat"],
    base_variables: &["OLLAMA_HOST", "OLLAMA_API_BASE"],
    accepts_bare_host: true,
    api: Api::OLLAMA,
    ..Vendor::new("ollama", "http://localhost:11434")
};
