//! Together AI.

use super::Vendor;

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["TOGETHER_API_KEY", "TOGETHERAI_API_KEY"],
    ..Vendor::new("together_ai", "https://api.together.xyz/v1")
};
