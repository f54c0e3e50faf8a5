//! OpenAI, and any server that stands in for it.

use super::Vendor;
use crate::routes::Variables;
use crate::wire::Api;
use crate::{ProviderError, Route};

const ORGANIZATION: &str = "OPENAI_ORG_ID";
const PROJECT: &str = "OPENAI_PROJECT_ID";

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["OPENAI_API_KEY"],
    default_model: Some("gpt-6.2-sol"),
    base_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    api: Api::RESPONSES,
    // Most servers that imitate OpenAI speak only the older format.
    api_when_moved: Some(Api::CHAT),
    other_variables: &[ORGANIZATION, PROJECT],
    complete,
    ..Vendor::new("openai", "https://api.openai.com/v1")
};

/// Says whom to bill. The config's own headers come later, and so win.
fn complete(route: &mut Route, variables: &Variables) -> Result<(), ProviderError> {
    for (header, variable) in [("openai-organization", ORGANIZATION), ("openai-project", PROJECT)] {
        if let Some(value) = variables.get(variable) {
            route.headers.insert(0, (header.to_owned(), value.to_owned()));
        }
    }
    Ok(())
}
