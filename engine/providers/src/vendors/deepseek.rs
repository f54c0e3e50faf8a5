//! DeepSeek.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["DEEPSEEK_API_KEY"],
    default_model: Some("deepseek-v4-pro"),
    ..Vendor::new("deepseek", "https://api.deepseek.com/v1")
};
