//! Anthropic.

use super::Vendor;
use crate::wire::Api;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["ANTHROPIC_API_KEY"],
    default_model: Some("claude-sonnet-5-5"),
    model_family: Some("claude"),
    base_variables: &["ANTHROPIC_BASE_URL"],
    api: Api::ANTHROPIC,
    ..Vendor::new("anthropic", "https://api.anthropic.com")
};
