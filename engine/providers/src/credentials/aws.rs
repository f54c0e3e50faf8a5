//! Finds AWS credentials where AWS's SDKs do, and signs a request with them.
//!
//! Variables come first, and then the profile's keys or its `credential_process`. For any other kind,
//! such as SSO, a role or an instance's own, the `aws` program is asked.

use std::collections::HashMap;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use configparser::ini::Ini;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use ring::{digest, hmac};
use serde_json::Value;

use super::{Fetched, Proof, command};
use crate::ProviderError;
use crate::routes::Variables;
use crate::wire::json::text;

pub(crate) const VARIABLES: &[&str] = &[
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
];
/// The characters that AWS wants escaped in a part of a path.
pub(crate) const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const SERVICE: &str = "bedrock";
const ASK_PROGRAM: &str = "aws configure export-credentials --format process";

#[derive(Clone, PartialEq)]
pub(crate) struct Keys {
    id: String,
    pub(super) secret: String,
    pub(super) token: Option<String>,
    region: String,
}

/// Where the keys are to be found.
#[derive(Clone)]
pub(crate) struct Account {
    region: String,
    /// The keys that the variables or the profile hold.
    keys: Option<Keys>,
    process: Option<String>,
    home: Option<PathBuf>,
}

/// The settings of the chosen profile. Those in the file of credentials win.
fn profile(variables: &Variables) -> HashMap<String, String> {
    let name = variables.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]).unwrap_or("default");
    let config = variables.path("AWS_CONFIG_FILE", ".aws/config");
    let credentials = variables.path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
    let mut settings = HashMap::new();
    for file in [config, credentials].into_iter().flatten() {
        let mut reader = Ini::new_cs();
        reader.set_inline_comment_symbols(Some(&[]));
        // A service's own settings stand indented under its name, and are no settings of the profile.
        reader.set_multiline(true);
        let mut sections = reader.load(&file).unwrap_or_default();
        for heading in [format!("profile {name}"), name.to_owned()] {
            let section = sections.remove(&heading).unwrap_or_default();
            settings.extend(
                section.into_iter().filter_map(|(key, value)| Some((key.to_lowercase(), value?))),
            );
        }
    }
    settings
}

pub(crate) fn region(variables: &Variables) -> Result<String, ProviderError> {
    let set = variables.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).map(str::to_owned);
    set.or_else(|| profile(variables).remove("region")).ok_or_else(|| {
        ProviderError::setup("Bedrock needs a region. Set it:\n  export AWS_REGION=us-east-1")
    })
}

impl Account {
    pub(crate) fn of(variables: &Variables) -> Result<Self, ProviderError> {
        let region = region(variables)?;
        let mut profile = profile(variables);
        let keys_in = |setting: &dyn Fn(&str) -> Option<String>| {
            Some(Keys {
                id: setting("AWS_ACCESS_KEY_ID")?,
                secret: setting("AWS_SECRET_ACCESS_KEY")?,
                token: setting("AWS_SESSION_TOKEN"),
                region: region.clone(),
            })
        };
        // With a role, the profile's own keys only serve to assume it.
        if profile.contains_key("role_arn") {
            profile.clear();
        }
        let keys = keys_in(&|name| variables.get(name).map(str::to_owned))
            .or_else(|| keys_in(&|name| profile.get(&name.to_lowercase()).cloned()));
        let process = profile.remove("credential_process");
        Ok(Self { region, keys, process, home: variables.user_home().map(PathBuf::from) })
    }

    pub(super) async fn fetch(&self) -> Result<Fetched, ProviderError> {
        if let Some(keys) = &self.keys {
            return Ok(Fetched { proof: Proof::Signature(keys.clone()), expires: None });
        }
        let name = match self.process {
            Some(_) => "The AWS profile's credential_process".to_owned(),
            None => format!(
                "Neither AWS_BEARER_TOKEN_BEDROCK, AWS_ACCESS_KEY_ID nor your profile has a key, and `{ASK_PROGRAM}`"
            ),
        };
        let printed = command::output(
            &name,
            self.process.as_deref().unwrap_or(ASK_PROGRAM),
            self.home.as_deref(),
        )
        .await?;
        let answer: Value = serde_json::from_str(&printed).unwrap_or_default();
        let field = |name: &str| answer[name].as_str().map(str::to_owned);
        let (Some(id), Some(secret)) = (field("AccessKeyId"), field("SecretAccessKey")) else {
            return Err(ProviderError::about_key(format!("{name} printed no credentials.")));
        };
        let keys = Keys { id, secret, token: field("SessionToken"), region: self.region.clone() };
        let expires =
            DateTime::parse_from_rfc3339(text(&answer, "Expiration")).ok().map(Into::into);
        Ok(Fetched { proof: Proof::Signature(keys), expires })
    }
}

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn sha256(text: impl AsRef<[u8]>) -> String {
    hex(digest::digest(&digest::SHA256, text.as_ref()))
}

impl Keys {
    /// The headers that sign a POST, by AWS's Signature Version 4.
    pub(crate) fn sign(
        &self,
        url: &Url,
        body: impl AsRef<[u8]>,
        now: DateTime<Utc>,
    ) -> Vec<(String, String)> {
        let time = now.to_rfc3339_opts(chrono::SecondsFormat::Secs, true).replace(['-', ':'], "");
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        let mut headers = vec![("host", host.to_owned()), ("x-amz-date", time.clone())];
        headers.extend(self.token.clone().map(|token| ("x-amz-security-token", token)));
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String =
            headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        // The path is escaped once more than it is sent.
        let path: Vec<_> = url
            .path()
            .split('/')
            .map(|part| utf8_percent_encode(part, ESCAPED).to_string())
            .collect();
        let (path, query) = (path.join("/"), url.query().unwrap_or_default());
        let request = format!("POST\n{path}\n{query}\n{lines}\n{names}\n{}", sha256(body));

        let scope = format!("{}/{}/{SERVICE}/aws4_request", &time[..8], self.region);
        let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", sha256(&request));
        let mut key = format!("AWS4{}", self.secret).into_bytes();
        for part in scope.split('/').chain([statement.as_str()]) {
            key = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes())
                .as_ref()
                .to_vec();
        }
        let signature = format!(
            "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={}",
            self.id,
            hex(key)
        );
        headers.push(("authorization", signature));
        headers.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_the_one_that_botocore_makes() {
        let keys = Keys {
            id: "AKID".into(),
            secret: "secret".into(),
            token: Some("token".into()),
            region: "eu-west-1".into(),
        };
        let url =
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/arn:aws:profile%2Fm-v1:0/invoke";
        let headers =
            keys.sign(&Url::parse(url).unwrap(), "{}", "2027-01-02T03:04:05Z".parse().unwrap());
        assert_eq!(
            headers.last().unwrap().1,
            "AWS4-HMAC-SHA256 Credential=AKID/20270102/eu-west-1/bedrock/aws4_request, SignedHeaders=host;x-amz-date;x-amz-security-token, Signature=3bf954e0b74931b3ccc3738b63e3b80dba41651343648b08667f40b1ca5e7d19"
        );
    }
}
