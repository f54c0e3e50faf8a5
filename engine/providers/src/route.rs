//! Where a model's requests go, and with which key.

use reqwest::Url;

use crate::{Api, ErrorKind, ProviderError};

const OPENAI: &str = "https://api.openai.com/v1";

const NO_PROVIDER: &str = "No model provider is set up. Set a key:
  export OPENAI_API_KEY=sk-...
or name a local server, which needs none:
  export OPENAI_BASE_URL=http://localhost:11434/v1
  praisonai --model llama3.2";

pub struct Routes {
    base_url: Option<String>,
    key: Option<String>,
}

pub(crate) struct Route {
    pub(crate) api: Api,
    pub(crate) base: Url,
    pub(crate) key: Option<String>,
}

impl Routes {
    /// The variables that hold keys. Commands do not inherit them.
    pub const KEY_VARIABLES: &[&str] = &["OPENAI_API_KEY"];

    /// `variable` looks a name up in the environment.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let base_url = ["PRAISONAI_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE"]
            .into_iter()
            .find_map(&variable);
        Self { base_url, key: variable("OPENAI_API_KEY") }
    }

    pub(crate) fn resolve(&self, _model: &str) -> Result<Route, ProviderError> {
        let setup = |message: String| ProviderError::new(ErrorKind::Setup, message);
        if self.base_url.is_none() && self.key.is_none() {
            return Err(setup(NO_PROVIDER.to_owned()));
        }
        let base = Url::parse(self.base_url.as_deref().unwrap_or(OPENAI)).ok();
        let base =
            base.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                setup(
                    "OPENAI_BASE_URL is not an http(s) URL. It looks like http://localhost:8080/v1"
                        .to_owned(),
                )
            })?;
        Ok(Route { api: Api::Chat, base, key: self.key.clone() })
    }
}

impl Route {
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// Scheme, host and port: the part of the address that holds no secret.
    pub(crate) fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}
