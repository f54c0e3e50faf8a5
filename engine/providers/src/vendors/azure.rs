//! Azure OpenAI. A model's name is that of its deployment.

use super::Vendor;
use crate::routes::Variables;
use crate::wire::Api;
use crate::{ProviderError, Route};

const TOKEN: &str = "AZURE_OPENAI_AD_TOKEN";
const VERSIONS: &[&str] = &["OPENAI_API_VERSION", "AZURE_API_VERSION"];

pub(super) const VENDOR: Vendor = Vendor {
    keys: &[TOKEN, "AZURE_OPENAI_API_KEY", "AZURE_API_KEY"],
    base_variables: &["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"],
    api: Api::RESPONSES,
    other_variables: VERSIONS,
    complete,
    ..Vendor::new("azure", "https://RESOURCE.openai.azure.com")
};

fn complete(route: &mut Route, variables: &Variables) -> Result<(), ProviderError> {
    if !route.is_moved {
        let advice = format!(
            "Azure needs your endpoint. Set it:\n  export AZURE_OPENAI_ENDPOINT={}",
            VENDOR.base_url
        );
        return Err(ProviderError::setup(advice));
    }
    route.settle_on_platform();
    // Only OpenAI's newer models have Responses there.
    route.may_leave_responses = true;
    if route.key_source.as_deref() != Some(TOKEN) && !route.fetches_key() {
        route.send_key_in("api-key");
    }
    // The portal shows whole addresses of requests, which users paste.
    let root = route
        .base_url
        .path()
        .split("/openai")
        .next()
        .unwrap_or_default()
        .trim_end_matches('/')
        .to_owned();
    route.base_url.set_query(None);
    match variables.first(VERSIONS).filter(|version| version.starts_with("20")) {
        Some(version) => {
            route.base_url.set_path(&format!("{root}/openai"));
            route.base_url.query_pairs_mut().append_pair("api-version", version);
            route.chats_with_deployment = true;
        }
        None => route.base_url.set_path(&format!("{root}/openai/v1")),
    }
    Ok(())
}
