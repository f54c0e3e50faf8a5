//! Mistral.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["MISTRAL_API_KEY"],
    default_model: Some("mistral-large-latest"),
    no_user_after_tool: true,
    ..Vendor::new("mistral", "https://api.mistral.ai/v1")
};
