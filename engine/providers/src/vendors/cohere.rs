//! Cohere, through its OpenAI-compatible endpoint.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["COHERE_API_KEY"],
    default_model: Some("command-a-plus-05-2026"),
    ..Vendor::new("cohere", "https://api.cohere.ai/compatibility/v1")
};
