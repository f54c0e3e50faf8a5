//! Where the requests for one model go, and what proves the right to make them.

use reqwest::Url;

use crate::credentials::Credential;
use crate::models::table;
use crate::vendors::{Admits, Vendor};
use crate::{Api, KnownModel, Login, ProviderError};

/// A shorter key is a placeholder, and hiding it would hide ordinary words too.
const SHORTEST_SECRET: usize = 8;

/// Where the requests for one model go. It is not `Debug`, because it holds the key.
#[derive(Clone)]
pub struct Route {
    /// The name of the vendor, or of the endpoint in the config.
    pub provider: String,
    pub(crate) vendor: &'static Vendor,
    /// The wire format.
    pub api: Api,
    /// The name that the provider knows the model by.
    pub model: String,
    /// Where the key comes from, such as the name of a variable.
    pub key_source: Option<String>,
    pub(crate) credential: Credential,
    /// The header that carries the key, if it is not the wire format's usual one.
    pub(crate) key_header: Option<String>,
    /// Of two with one name, the later holds.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) base_url: Url,
    /// Whether the endpoint is on another origin than the vendor's own.
    pub(crate) is_moved: bool,
    /// Whether the endpoint can be asked which models it has.
    pub lists_models: bool,
    /// Whether it may have only Chat Completions for this model, though `api` is Responses.
    pub(crate) may_leave_responses: bool,
    /// Whether the path of Chat Completions names the model, as in Azure's dated versions.
    pub(crate) chats_with_deployment: bool,
}

/// The text without a key, which servers quote back when they refuse it.
pub(crate) fn without_key(text: &str, key: &str) -> String {
    if key.len() >= SHORTEST_SECRET { text.replace(key, "[key]") } else { text.to_owned() }
}

impl Route {
    /// The address of one of the wire format's paths. Both it and the base URL may have a query.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut base_path = self.base_url.path().trim_end_matches('/');
        // Some providers' manuals give the whole address.
        for end in ["/chat/completions", "/responses", "/messages"] {
            base_path = base_path.strip_suffix(end).unwrap_or(base_path);
        }
        if !self.api.format().base_url_has_version() {
            // Users add the version out of habit.
            base_path = base_path.trim_end_matches("/v1").trim_end_matches("/v1beta");
        }
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut url = self.base_url.clone();
        if self.chats_with_deployment && path == "/chat/completions" {
            url.set_path(&format!("{base_path}/deployments/{}{path}", self.model));
        } else {
            url.set_path(&format!("{base_path}{path}"));
        }
        match (self.base_url.query().unwrap_or(""), query) {
            ("", "") => url.set_query(None),
            ("", only) | (only, "") => url.set_query(Some(only)),
            (first, second) => url.set_query(Some(&format!("{first}&{second}"))),
        }
        url
    }

    /// Scheme, host and port: the part of the address that holds no secret.
    pub fn origin(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }

    /// Whether it is a server of the user's own, which is asked what it has and how much it takes.
    pub fn is_own_server(&self) -> bool {
        self.is_moved || self.vendor.admits == Admits::Anyone
    }

    /// Whether its key is got from a command or a cloud when it is needed.
    pub fn fetches_key(&self) -> bool {
        matches!(self.credential, Credential::Fetched(_))
    }

    /// What is saved for this route, once `key` has been tried on it.
    pub fn login(&self, key: Option<String>) -> Login {
        let base_url = if key.is_some() { self.origin() } else { self.base_url.to_string() };
        Login { base_url, key }
    }

    /// The same route with another key.
    #[must_use]
    pub fn with_key(self, key: &str) -> Self {
        Self {
            key_source: Some("the key".to_owned()),
            credential: Credential::Key(key.to_owned()),
            ..self
        }
    }

    /// What the user should check when the endpoint cannot be reached.
    pub(crate) fn endpoint_setting(&self) -> String {
        match self.vendor.base_variables.first() {
            _ if self.vendor.name.is_empty() => format!("providers.{}.base_url", self.provider),
            Some(variable) if self.is_own_server() => (*variable).to_owned(),
            _ => "your network".to_owned(),
        }
    }

    /// The model's row in the table. Ollama's models only share their names with hosted ones.
    pub(crate) fn known_model(&self) -> Option<KnownModel> {
        if self.api == Api::OLLAMA { None } else { table::find(self.vendor.name, &self.model) }
    }

    /// Hides the key, if it is one that was given.
    pub(crate) fn redact(&self, text: &str) -> String {
        match &self.credential {
            Credential::Key(key) => without_key(text, key),
            _ => text.to_owned(),
        }
    }

    /// Has the key sent in this header, unless the config has named one.
    pub(crate) fn send_key_in(&mut self, header: &str) {
        self.key_header.get_or_insert_with(|| header.to_owned());
    }

    /// For a cloud, where each customer has an address of their own and no list of their models.
    pub(crate) fn settle_on_platform(&mut self) {
        (self.is_moved, self.lists_models) = (false, false);
    }

    pub(crate) fn set_base_url(&mut self, text: &str) -> Result<(), ProviderError> {
        let not_a_url = |_| {
            ProviderError::setup(format!(
                "The settings for {} give `{text}`, which is no URL.",
                self.provider
            ))
        };
        self.base_url = Url::parse(text).map_err(not_a_url)?;
        Ok(())
    }
}
