//! xAI.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["XAI_API_KEY"],
    default_model: Some("grok-4.7"),
    ..Vendor::new("xai", "https://api.x.ai/v1")
};
