//! Amazon Bedrock. Claude is asked in its own format, and any other model by Chat Completions.

use super::{Admits, Vendor, anthropic};
use crate::credentials::aws::{self, Account};
use crate::credentials::{Credential, Source};
use crate::routes::Variables;
use crate::wire::Api;
use crate::{ProviderError, Route};

pub(super) const VENDOR: Vendor = Vendor {
    keys: &["AWS_BEARER_TOKEN_BEDROCK"],
    admits: Admits::CloudAccounts,
    default_model: Some("global.anthropic.claude-sonnet-5-5"),
    base_variables: &["ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"],
    api: Api::BEDROCK,
    other_variables: aws::VARIABLES,
    complete,
    ..Vendor::new("bedrock", "https://bedrock-runtime.REGION.amazonaws.com")
};

fn complete(route: &mut Route, variables: &Variables) -> Result<(), ProviderError> {
    if !route.is_moved {
        let region = aws::region(variables)?;
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        route.set_base_url(&format!("https://bedrock-runtime.{region}.{domain}"))?;
    }
    route.settle_on_platform();
    if matches!(route.credential, Credential::None) {
        route.key_source = Some("your AWS credentials".to_owned());
        route.credential = Credential::Fetched(Source::Aws(Account::of(variables)?));
    }
    // The ARN of a user's own inference profile does not say whose model it is.
    if route.model.contains("anthropic.") || route.model.starts_with("arn:") {
        anthropic::add_custom_headers(route, variables);
    } else if route.api == Api::BEDROCK {
        route.api = Api::CHAT;
        route
            .base_url
            .set_path(&format!("{}/openai/v1", route.base_url.path().trim_end_matches('/')));
    }
    Ok(())
}
