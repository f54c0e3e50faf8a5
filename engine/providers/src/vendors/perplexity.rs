//! Perplexity.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"],
    default_model: Some("sonar"),
    ..Vendor::new("perplexity", "https://api.perplexity.ai")
};
