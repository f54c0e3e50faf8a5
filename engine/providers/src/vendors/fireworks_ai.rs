//! Fireworks AI.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY"],
    ..Vendor::new("fireworks_ai", "https://api.fireworks.ai/inference/v1")
};
