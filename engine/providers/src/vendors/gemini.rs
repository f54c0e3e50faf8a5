//! Google's Gemini API.

use super::Vendor;
use crate::wire::Api;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    default_model: Some("gemini-3.8-flash"),
    aliases: &["google"],
    model_family: Some("gemini"),
    base_variables: &["GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"],
    api: Api::GEMINI,
    ..Vendor::new("gemini", "https://generativelanguage.googleapis.com")
};
