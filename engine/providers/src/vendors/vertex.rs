//! Google's Vertex AI, for Gemini and Claude.

use super::{Admits, Vendor, anthropic};
use crate::credentials::google::Account;
use crate::credentials::{Credential, Source};
use crate::routes::Variables;
use crate::wire::Api;
use crate::{ProviderError, Route};

const CLAUDE_PROJECT: &str = "ANTHROPIC_VERTEX_PROJECT_ID";
const CLAUDE_LOCATION: &str = "CLOUD_ML_REGION";
/// Unlike Gemini's, it ends in the version.
const CLAUDE_URL: &str = "ANTHROPIC_VERTEX_BASE_URL";
const PROJECT: &str = "GOOGLE_CLOUD_PROJECT";
const LOCATION: &str = "GOOGLE_CLOUD_LOCATION";
const GEMINI_URL: &str = "GOOGLE_VERTEX_BASE_URL";

pub(super) const VENDOR: Vendor = Vendor {
    admits: Admits::CloudAccounts,
    aliases: &["vertex_ai"],
    default_model: Some("gemini-3.8-flash"),
    chosen_by: &[CLAUDE_PROJECT, CLAUDE_URL, GEMINI_URL],
    takes_over: Some((&["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"], "gemini")),
    other_variables: &[
        CLAUDE_LOCATION,
        PROJECT,
        LOCATION,
        "GOOGLE_APPLICATION_CREDENTIALS",
        "CLOUDSDK_CONFIG",
    ],
    api: Api::VERTEX_GEMINI,
    other_apis: &[Api::VERTEX_ANTHROPIC],
    complete,
    ..Vendor::new("vertex", "https://aiplatform.googleapis.com")
};

fn complete(route: &mut Route, variables: &Variables) -> Result<(), ProviderError> {
    let is_claude = route.model.starts_with("claude");
    let setting = |claudes, usual| {
        variables.first(&if is_claude { [claudes, usual] } else { [usual, claudes] })
    };
    let project = setting(CLAUDE_PROJECT, PROJECT);
    let location = setting(CLAUDE_LOCATION, LOCATION).unwrap_or("global");
    let root = match variables.get(if is_claude { CLAUDE_URL } else { GEMINI_URL }) {
        _ if route.is_moved => route.base_url.to_string(),
        Some(url) => url.to_owned(),
        None if location == "global" => VENDOR.base_url.to_owned(),
        None if ["us", "eu"].contains(&location) => {
            format!("https://aiplatform.{location}.rep.googleapis.com")
        }
        None => format!("https://{location}-aiplatform.googleapis.com"),
    };
    let root = root.trim_end_matches('/').trim_end_matches("/v1");
    let version = if is_claude { "v1" } else { "v1beta1" };
    route.settle_on_platform();
    if is_claude {
        route.api = Api::VERTEX_ANTHROPIC;
        anthropic::add_custom_headers(route, variables);
    }

    // A key stands for a project of its own.
    let key =
        variables.first_set(super::gemini::VENDOR.keys).filter(|_| !is_claude && project.is_none());
    if let (Some((name, key)), Credential::None) = (key, &route.credential) {
        (route.key_source, route.credential) =
            (Some(name.to_owned()), Credential::Key(key.to_owned()));
        route.send_key_in("x-goog-api-key");
        return route.set_base_url(&format!("{root}/{version}"));
    }
    let account = Account::of(variables)?;
    let Some(project) = project.or(account.project()) else {
        return Err(ProviderError::setup(format!(
            "Vertex AI needs your project. Set it:\n  export {PROJECT}=..."
        )));
    };
    route.set_base_url(&format!("{root}/{version}/projects/{project}/locations/{location}"))?;
    if matches!(route.credential, Credential::None) {
        route.headers.extend(
            account.quota_project_id.clone().map(|id| ("x-goog-user-project".to_owned(), id)),
        );
        route.key_source = Some("your Google Cloud credentials".to_owned());
        route.credential = Credential::Fetched(Source::Google(Box::new(account)));
    }
    Ok(())
}
