//! Finds the route of a model. A key goes only to its own provider's endpoint.

mod settings;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use praisonai_state::UnknownName;
use reqwest::Url;

pub(crate) use self::settings::Variables;
pub use self::settings::{Endpoint, Login, Routing};
use crate::credentials::{Credential, Source};
use crate::vendors::{Admits, CUSTOM, VENDORS, Vendor};
use crate::{Api, ProviderError, Route};

const NO_PROVIDER: &str = "No model provider is set up. Run `praisonai login`, or set a key:
  export OPENAI_API_KEY=sk-...      (or ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY, ...)
or name a local server, which needs none:
  export OPENAI_BASE_URL=http://localhost:8080/v1
  praisonai --model ollama/llama3.2";

/// OpenAI's regional and private hosts end so, and Azure's. They are no imitations.
const OPENAIS_HOSTS: [&str; 2] = [".api.openai.com", ".openai.azure.com"];

/// The config and the keys, from which the [`Route`] of any model follows.
pub struct Routes {
    pub(crate) routing: Routing,
    pub(crate) variables: Variables,
}

/// A vendor, or an endpoint of the user's own.
#[derive(Clone, Copy, PartialEq)]
struct Choice<'a> {
    name: &'a str,
    vendor: &'static Vendor,
}

impl From<&'static Vendor> for Choice<'_> {
    fn from(vendor: &'static Vendor) -> Self {
        Self { name: vendor.name, vendor }
    }
}

impl Routes {
    /// `variable` looks a name up in the environment. Fails if `routing` names no known provider.
    pub fn new(
        mut routing: Routing,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ProviderError> {
        let endpoints = std::mem::take(&mut routing.endpoints).into_iter();
        let proper =
            |name: String| Vendor::named(&name).map_or(name, |vendor| vendor.name.to_owned());
        routing.endpoints = endpoints.map(|(name, endpoint)| (proper(name), endpoint)).collect();
        for (name, login) in &routing.logins {
            // A saved key outlives its endpoint in the config, but a local server has no other entry.
            if Vendor::named(name).is_none() && login.key.is_none() {
                let saved =
                    Endpoint { base_url: Some(login.base_url.clone()), ..Endpoint::default() };
                routing.endpoints.entry(name.clone()).or_insert(saved);
            }
        }
        let mut values = BTreeMap::new();
        let configured =
            routing.endpoints.values().filter_map(|endpoint| endpoint.key_env.as_deref());
        for name in VENDORS
            .iter()
            .flat_map(Vendor::variables)
            .map(|name| -> &str { name })
            .chain(configured)
        {
            values.extend(variable(name).map(|value| (name.to_owned(), value)));
        }
        let variables = Variables { values, user_home: routing.user_home.clone() };
        let routes = Self { routing, variables };
        if let Some(name) = &routes.routing.provider {
            routes.named(name)?;
        }
        Ok(routes)
    }

    /// The names of the vendors, and then of the user's own endpoints.
    pub fn providers(&self) -> Vec<&str> {
        self.choices().map(|choice| choice.name).collect()
    }

    /// Whether the user has set up any provider at all.
    pub fn has_provider(&self) -> bool {
        self.choices().any(|choice| self.is_set_up(choice))
    }

    /// Whether the user has given this provider a key or an endpoint.
    pub fn has_set_up(&self, provider: &str) -> bool {
        self.find(provider).is_some_and(|choice| self.is_set_up(choice))
    }

    /// A current model of the provider that the config names, or else of the first that is set up. If
    /// that has no default, it is only the prefix, and `resolve` asks the user to name one.
    pub fn default_model(&self) -> String {
        let mut choice = self.default_choice();
        if self.routing.provider.is_none() {
            let set_up = self.choices().filter(|other| self.is_set_up(*other));
            choice =
                set_up.min_by_key(|other| other.vendor.default_model.is_none()).unwrap_or(choice);
        }
        let Choice { name, vendor } = choice;
        let model = vendor.default_model.unwrap_or("");
        let needs_prefix = vendor.model_family.is_none() && vendor != Vendor::first();
        if needs_prefix { format!("{name}/{model}") } else { model.to_owned() }
    }

    /// The route of a model. Fails if its provider has no key, or its endpoint is not a URL.
    pub fn resolve(&self, model: &str) -> Result<Route, ProviderError> {
        let (choice, name) = self.choose(model);
        self.check_prefix(model, choice)?;
        if choice.vendor.admits == Admits::KeyHolders && !self.is_set_up(choice) {
            return Err(self.missing_key(model, choice));
        }
        if name.is_empty() {
            return Err(needs_name(choice));
        }
        let route = self.route(choice, name)?;
        let is_name = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match self.endpoint(choice).and_then(|endpoint| endpoint.key_env.as_ref()) {
            // It is not repeated, since it may be the key itself.
            Some(variable) if !is_name(variable) => Err(ProviderError::about_key(format!(
                "providers.{}.key_env takes the name of a variable, such as CORP_KEY, with no `$`.",
                choice.name
            ))),
            Some(variable) if route.key_source.is_none() => Err(needs_key(model, choice, variable)),
            _ => Ok(route),
        }
    }

    /// Fails if the model's name was meant for another provider than the one that would get it.
    fn check_prefix(&self, model: &str, choice: Choice<'_>) -> Result<(), ProviderError> {
        let (prefix, rest) = model.split_once('/').unwrap_or((model, ""));
        if self.routing.untrusted.iter().any(|name| name == prefix) && self.find(prefix).is_none() {
            return Err(ProviderError::setup(format!(
                "The provider {prefix} is this project's own, and is used only once you have run `praisonai trust`."
            )));
        }
        if let Some(named) = self.find(prefix) {
            if *named.vendor == CUSTOM && rest.is_empty() {
                return Err(needs_name(named));
            }
            return Ok(());
        }
        let mut own = self.choices().filter(|other| *other.vendor == CUSTOM);
        let is_slip = own.any(|other| strsim::damerau_levenshtein(other.name, prefix) == 1);
        // Only a gateway has models with a slash in their names.
        let goes_to_openai =
            choice.vendor == Vendor::first() && self.custom_base_url(choice).is_none();
        if !rest.is_empty() && (is_slip || (goes_to_openai && self.has_provider())) {
            self.named(prefix)?;
        }
        Ok(())
    }

    /// The route to a provider's default model, if it has one, whether or not it has a key.
    pub fn to_provider(&self, name: &str) -> Result<Route, ProviderError> {
        let choice = self.named(name)?;
        self.route(choice, choice.vendor.default_model.unwrap_or(""))
    }

    /// The name of the provider that a model's requests go to.
    pub fn provider_of<'a>(&'a self, model: &'a str) -> &'a str {
        self.choose(model).0.name
    }

    /// Whether the requests for two models reach the same provider.
    pub fn serves_alike(&self, one: &str, other: &str) -> bool {
        // Ollama passes the requests for such a model on to its hosted service.
        let is_cloud = |model: &str| {
            ["-cloud", ":cloud"].iter().any(|end| model.to_lowercase().ends_with(end))
        };
        self.provider_of(one) == self.provider_of(other) && is_cloud(one) == is_cloud(other)
    }

    fn choices(&self) -> impl Iterator<Item = Choice<'_>> {
        let own = self.routing.endpoints.keys().filter(|name| Vendor::named(name).is_none());
        VENDORS.iter().map(Choice::from).chain(own.map(|name| Choice { name, vendor: &CUSTOM }))
    }

    fn find(&self, name: &str) -> Option<Choice<'_>> {
        Vendor::named(name)
            .map(Choice::from)
            .or_else(|| self.choices().find(|choice| choice.name == name))
    }

    fn named(&self, name: &str) -> Result<Choice<'_>, ProviderError> {
        let unknown = || {
            ProviderError::setup(UnknownName::new("provider", name, self.providers()).to_string())
        };
        self.find(name).ok_or_else(unknown)
    }

    /// The provider that `routing` is about.
    fn default_choice(&self) -> Choice<'_> {
        self.routing
            .provider
            .as_deref()
            .and_then(|name| self.find(name))
            .unwrap_or(Vendor::first().into())
    }

    /// The provider that serves a model, and the name that it knows the model by.
    fn choose<'a>(&'a self, model: &'a str) -> (Choice<'a>, &'a str) {
        let default = self.default_choice();
        let prefixed =
            model.split_once('/').and_then(|(prefix, rest)| Some((self.find(prefix)?, rest)));
        let in_family = VENDORS
            .iter()
            .find(|vendor| vendor.model_family.is_some_and(|family| model.starts_with(family)));
        if let Some((choice, name)) = prefixed.or(in_family.map(|vendor| (vendor.into(), model))) {
            let takes_over = |vendor: &&Vendor| {
                vendor.takes_over.is_some_and(|(switches, maker)| {
                    maker == choice.name && self.variables.is_any_true(switches)
                })
            };
            if let Some(platform) = VENDORS.iter().find(takes_over) {
                return (platform.into(), name);
            }
            // A gateway serves other vendors' models, under their full names, and a cloud under their own.
            let is_cloud = default.vendor.admits == Admits::CloudAccounts && prefixed.is_none();
            let has_gateway = self.custom_base_url(default).is_some() && choice != default;
            if is_cloud
                || (has_gateway
                    && choice.vendor.admits != Admits::Anyone
                    && !self.is_set_up(choice))
            {
                return (default, model);
            }
            return (choice, name);
        }
        if self.is_set_up(default) || self.routing.provider.is_some() {
            return (default, model);
        }
        let local = self
            .choices()
            .find(|choice| choice.vendor.admits == Admits::Anyone && self.is_set_up(*choice));
        (local.unwrap_or(default), model)
    }

    fn route(&self, choice: Choice<'_>, model: &str) -> Result<Route, ProviderError> {
        let vendor = choice.vendor;
        let endpoint = self.endpoint(choice).cloned().unwrap_or_default();
        let base_url = self.base_url(choice)?;
        let is_moved =
            Url::parse(vendor.base_url).is_ok_and(|own| own.origin() != base_url.origin());
        let is_imitation = is_moved
            && !OPENAIS_HOSTS
                .iter()
                .any(|end| base_url.host_str().is_some_and(|host| host.ends_with(end)));
        let usual_api =
            if is_imitation { vendor.api_when_moved.unwrap_or(vendor.api) } else { vendor.api };
        let configured_api =
            self.routing.api.filter(|_| choice == self.default_choice()).or(endpoint.api);
        let (key_source, credential) = self.credential(choice, &endpoint, &base_url).unzip();
        let mut route = Route {
            provider: choice.name.to_owned(),
            vendor,
            api: configured_api.unwrap_or(usual_api),
            model: model.to_owned(),
            key_source,
            credential: credential.unwrap_or(Credential::None),
            key_header: endpoint.key_header,
            headers: endpoint.headers.into_iter().collect(),
            base_url,
            is_moved,
            lists_models: true,
            may_leave_responses: is_moved
                && configured_api.is_none()
                && usual_api == Api::RESPONSES,
            chats_with_deployment: false,
        };
        (vendor.complete)(&mut route, &self.variables)?;
        Ok(route)
    }

    /// Where a provider's key comes from, and the key or the way to it.
    fn credential(
        &self,
        choice: Choice<'_>,
        endpoint: &Endpoint,
        base_url: &Url,
    ) -> Option<(String, Credential)> {
        if let Some(command) = endpoint.key_command.clone() {
            let source = Source::Command { command, folder: self.routing.user_home.clone() };
            return Some((
                format!("providers.{}.key_command", choice.name),
                Credential::Fetched(source),
            ));
        }
        let in_variable = match &endpoint.key_env {
            Some(name) => self.variables.first_set(&[name]),
            None => self.variables.first_set(choice.vendor.keys),
        };
        if let Some((name, key)) = in_variable {
            return Some((name.to_owned(), Credential::Key(key.to_owned())));
        }
        let login = self.routing.logins.get(choice.name)?;
        // A cloud's address is not whole yet, and differs only by the region.
        let is_clouds_own =
            choice.vendor.admits == Admits::CloudAccounts && self.custom_base_url(choice).is_none();
        let tried = Url::parse(&login.base_url).ok()?;
        if tried.origin() != base_url.origin()
            && !(is_clouds_own && is_same_domain(&tried, base_url))
        {
            return None;
        }
        Some((
            format!("the key of `praisonai login {}`", choice.name),
            Credential::Key(login.key.clone()?),
        ))
    }

    fn missing_key(&self, model: &str, choice: Choice<'_>) -> ProviderError {
        if choice.vendor == Vendor::first() && !self.has_provider() {
            return ProviderError::about_key(NO_PROVIDER);
        }
        needs_key(model, choice, choice.vendor.usual_key().unwrap_or_default())
    }

    fn endpoint(&self, choice: Choice<'_>) -> Option<&Endpoint> {
        self.routing.endpoints.get(choice.name)
    }

    /// Whether the user has given the provider a key or an endpoint.
    fn is_set_up(&self, choice: Choice<'_>) -> bool {
        let Vendor { keys, chosen_by, takes_over, .. } = choice.vendor;
        self.variables.first(keys).or(self.variables.first(chosen_by)).is_some()
            || takes_over.is_some_and(|(switches, _)| self.variables.is_any_true(switches))
            || self.custom_base_url(choice).is_some()
            || self.endpoint(choice).is_some()
            || self.routing.logins.contains_key(choice.name)
    }

    /// The endpoint that the config or a variable gives the provider, and the name of that setting.
    fn custom_base_url(&self, choice: Choice<'_>) -> Option<(String, &str)> {
        if let Some(url) =
            self.routing.base_url.as_ref().filter(|_| choice == self.default_choice())
        {
            return Some(("agent.base_url".to_owned(), url));
        }
        if let Some(url) = self.endpoint(choice).and_then(|endpoint| endpoint.base_url.as_ref()) {
            return Some((format!("providers.{}.base_url", choice.name), url));
        }
        let (name, url) = self.variables.first_set(choice.vendor.base_variables)?;
        Some((name.to_owned(), url))
    }

    fn base_url(&self, choice: Choice<'_>) -> Result<Url, ProviderError> {
        let vendor = choice.vendor;
        let own = if *vendor == CUSTOM { "" } else { vendor.base_url };
        let (setting, text) = self
            .custom_base_url(choice)
            .unwrap_or_else(|| (format!("providers.{}.base_url", choice.name), own));
        let url = if vendor.accepts_bare_host && !text.contains("://") {
            parse_bare_host(text, vendor)
        } else {
            Url::parse(text).ok()
        };
        let example = vendor.base_url;
        url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            ProviderError::setup(format!(
                "{setting} is not an http(s) URL. It looks like {example}"
            ))
        })
    }
}

fn needs_name(choice: Choice<'_>) -> ProviderError {
    ProviderError::setup(format!("Name a model, as in: --model {}/NAME", choice.name))
}

fn needs_key(model: &str, choice: Choice<'_>, variable: &str) -> ProviderError {
    let provider = choice.name;
    ProviderError::about_key(format!(
        "The model {model} needs a key. Run `praisonai login {provider}`, or set it:\n  export {variable}=..."
    ))
}

/// Whether the last two labels of two hosts agree.
fn is_same_domain(one: &Url, other: &Url) -> bool {
    let domain =
        |url: &Url| url.host_str().unwrap_or_default().rsplit('.').take(2).collect::<String>();
    domain(one) == domain(other)
}

/// A variable such as `OLLAMA_HOST` often holds only a host, or the address that the server listens
/// on. The port is then the vendor's usual one.
fn parse_bare_host(text: &str, vendor: &Vendor) -> Option<Url> {
    let mut url = Url::parse(&format!("http://{}", text.replace("0.0.0.0", "127.0.0.1"))).ok()?;
    // A URL does not keep port 80, since that is the default for http.
    if url.port().is_none() && !text.ends_with(":80") {
        let usual_port = Url::parse(vendor.base_url).ok()?.port();
        url.set_port(usual_port).ok()?;
    }
    Some(url)
}
