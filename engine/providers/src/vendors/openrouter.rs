//! OpenRouter, a gateway to many vendors' models.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["OPENROUTER_API_KEY"],
    default_model: Some("openrouter/auto"),
    ..Vendor::new("openrouter", "https://openrouter.ai/api/v1")
};
