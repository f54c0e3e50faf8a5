//! Anthropic.

use super::Vendor;
use crate::routes::Variables;
use crate::wire::Api;
use crate::{ProviderError, Route};

const TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
/// A line of `name: value` for each header.
pub(super) const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["ANTHROPIC_API_KEY", TOKEN],
    default_model: Some("claude-sonnet-5-5"),
    model_family: Some("claude"),
    base_variables: &["ANTHROPIC_BASE_URL"],
    api: Api::ANTHROPIC,
    other_variables: &[HEADERS],
    complete,
    ..Vendor::new("anthropic", "https://api.anthropic.com")
};

fn complete(route: &mut Route, variables: &Variables) -> Result<(), ProviderError> {
    if route.key_source.as_deref() == Some(TOKEN) {
        route.send_key_in("authorization");
    }
    add_custom_headers(route, variables);
    Ok(())
}

/// Those of the config come later, and so win.
pub(super) fn add_custom_headers(route: &mut Route, variables: &Variables) {
    let lines = variables.get(HEADERS).unwrap_or_default().lines();
    let pairs = lines.filter_map(|line| line.split_once(':'));
    route
        .headers
        .splice(..0, pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())));
}
