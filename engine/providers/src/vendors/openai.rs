//! OpenAI, and any server that stands in for it.

use super::Vendor;
use crate::wire::Api;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["OPENAI_API_KEY"],
    default_model: Some("gpt-6.2-sol"),
    base_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    api: Api::RESPONSES,
    // Most servers that imitate OpenAI speak only the older format.
    api_when_moved: Some(Api::CHAT),
    ..Vendor::new("openai", "https://api.openai.com/v1")
};
