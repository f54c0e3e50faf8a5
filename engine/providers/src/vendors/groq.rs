//! Groq.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["GROQ_API_KEY"],
    default_model: Some("openai/gpt-oss-120b"),
    ..Vendor::new("groq", "https://api.groq.com/openai/v1")
};
