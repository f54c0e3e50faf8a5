//! Mistral.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["MISTRAL_API_KEY"],
    default_model: Some("mistral-large-latest"),
    ..Vendor::new("mistral", "https://api.mistral.ai/v1")
};
