//! Gets a token from Google's application default credentials.
//!
//! A user's and a service account's are read from their file. For any other kind, such as a federated
//! identity or an instance's own, the `gcloud` program is asked.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;

use super::{Fetched, Proof, command};
use crate::ProviderError;
use crate::client::Clients;
use crate::routes::Variables;
use crate::wire::json::number;

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const ASK_PROGRAM: &str = "gcloud auth application-default print-access-token";
const ASSERTION_SECONDS: u64 = 3600;

/// The content of a file of credentials. Without a file, it is empty.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Account {
    #[serde(rename = "type")]
    kind: String,
    token_uri: Option<String>,
    project_id: Option<String>,
    /// The project that a user's requests are billed to.
    pub(crate) quota_project_id: Option<String>,
    client_id: String,
    client_secret: String,
    refresh_token: String,
    client_email: String,
    private_key_id: String,
    private_key: String,
    #[serde(skip)]
    home: Option<PathBuf>,
}

impl Account {
    pub(crate) fn of(variables: &Variables) -> Result<Self, ProviderError> {
        let usual = variables
            .path("CLOUDSDK_CONFIG", ".config/gcloud")
            .map(|folder| folder.join("application_default_credentials.json"));
        let file =
            variables.get(FILE_VARIABLE).map(PathBuf::from).or(usual.filter(|file| file.exists()));
        let mut account = Self::default();
        if let Some(file) = file {
            let unreadable = |cause: String| {
                ProviderError::about_key(format!(
                    "Google's credentials in {} cannot be read: {cause}.",
                    file.display()
                ))
            };
            let bytes = std::fs::read(&file).map_err(|error| unreadable(error.to_string()))?;
            // The parser's own message may quote a secret.
            account = serde_json::from_slice(&bytes)
                .map_err(|error| unreadable(format!("line {} is not as expected", error.line())))?;
        }
        Ok(Self { home: variables.user_home().map(PathBuf::from), ..account })
    }

    pub(crate) fn project(&self) -> Option<&str> {
        self.project_id.as_deref().or(self.quota_project_id.as_deref())
    }

    pub(super) async fn fetch(&self, clients: &Clients) -> Result<Fetched, ProviderError> {
        let url = self.token_uri.as_deref().unwrap_or(TOKEN_URL);
        let assertion;
        let form: &[(&str, &str)] = match self.kind.as_str() {
            "authorized_user" => &[
                ("grant_type", "refresh_token"),
                ("client_id", &self.client_id),
                ("client_secret", &self.client_secret),
                ("refresh_token", &self.refresh_token),
            ],
            "service_account" => {
                let no_key = || {
                    ProviderError::about_key("The service account's private_key cannot be read.")
                };
                assertion = self.assertion(url).ok_or_else(no_key)?;
                &[
                    ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                    ("assertion", &assertion),
                ]
            }
            _ => {
                let name = format!(
                    "{FILE_VARIABLE} names no user or service account, and `{ASK_PROGRAM}`"
                );
                let token = command::key(&name, ASK_PROGRAM, self.home.as_deref()).await?;
                return Ok(Fetched { proof: Proof::Key(token), expires: None });
            }
        };
        let answer = clients.post_form(url, form).await?;
        let Some(token) = answer["access_token"].as_str() else {
            let reason = answer["error_description"]
                .as_str()
                .or(answer["error"].as_str())
                .unwrap_or("no reason");
            let advice =
                format!("Run `gcloud auth application-default login`, or check {FILE_VARIABLE}.");
            return Err(ProviderError::about_key(format!(
                "Google gave no token: {reason}\n{advice}"
            )));
        };
        let expires =
            SystemTime::now().checked_add(Duration::from_secs(number(&answer, "expires_in")));
        Ok(Fetched { proof: Proof::Key(token.to_owned()), expires })
    }

    /// A signed JSON Web Token, by which a service account asks for a token.
    fn assertion(&self, audience: &str) -> Option<String> {
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": self.private_key_id});
        let claims = json!({"iss": self.client_email, "scope": SCOPE, "aud": audience, "iat": now, "exp": now + ASSERTION_SECONDS});
        let signed =
            [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let der = PrivatePkcs8KeyDer::from_pem_slice(self.private_key.as_bytes()).ok()?;
        let key = RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok()?;
        let mut signature = vec![0; key.public().modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .ok()?;
        Some(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}
