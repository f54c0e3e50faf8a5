//! Where a model's requests go, and with which key. A key goes only to its own vendor's endpoint.

use std::collections::BTreeMap;

use praisonai_state::UnknownName;
use reqwest::Url;

use crate::vendors::{VENDORS, Vendor};
use crate::{Api, ModelFacts, ProviderError};

const NO_PROVIDER: &str = "No model provider is set up. Set a key:
  export OPENAI_API_KEY=sk-...      (or ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY, ...)
or name a local server, which needs none:
  export OPENAI_BASE_URL=http://localhost:8080/v1
  praisonai --model ollama/llama3.2";

/// A shorter key is a placeholder, and hiding it would hide ordinary words too.
const SHORTEST_SECRET: usize = 8;

/// What the config says about routing.
#[derive(Clone, Debug, Default)]
pub struct Routing {
    /// The vendor of models whose names point to none. By default, OpenAI or a server like it.
    pub provider: Option<String>,
    /// That vendor's endpoint, in place of its own.
    pub base_url: Option<String>,
    /// That vendor's wire format, in place of its own.
    pub api: Option<Api>,
    /// Asks every vendor for whole replies.
    pub no_stream: bool,
    /// Windows and prices by model, which add to the built-in table and override it.
    pub models: BTreeMap<String, ModelFacts>,
}

/// The config and the keys, from which the [`Route`] of any model follows.
pub struct Routes {
    pub(crate) routing: Routing,
    /// The vendor that `routing` is about.
    default_vendor: &'static Vendor,
    /// Those of the vendors' variables that are set.
    variables: BTreeMap<&'static str, String>,
}

/// Where the requests for one model go. It is not `Debug`, because it holds the key.
#[derive(Clone)]
pub struct Route {
    /// Whose key and endpoint are used.
    pub vendor: &'static Vendor,
    /// The wire format.
    pub api: Api,
    /// The name that the vendor knows the model by.
    pub model: String,
    /// The variable that the key came from.
    pub key_variable: Option<&'static str>,
    pub(crate) key: Option<String>,
    pub(crate) base_url: Url,
    /// Whether the endpoint is on another origin than the vendor's own.
    is_moved: bool,
}

impl Routes {
    /// `variable` looks a name up in the environment. Fails if `routing` names no known vendor.
    pub fn new(
        routing: Routing,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ProviderError> {
        let name = routing.provider.as_deref().unwrap_or(Vendor::first().name);
        let Some(default_vendor) = Vendor::named(name) else {
            let names = VENDORS.iter().map(|vendor| vendor.name);
            return Err(ProviderError::setup(
                UnknownName::new("provider", name, names).to_string(),
            ));
        };
        let mut variables = BTreeMap::new();
        for vendor in VENDORS {
            for name in vendor.keys.iter().chain(vendor.base_variables) {
                if let Some(value) = variable(name) {
                    variables.insert(*name, value);
                }
            }
        }
        Ok(Self { routing, default_vendor, variables })
    }

    /// A current model of the vendor that the config names, or else of the first that is set up.
    pub fn default_model(&self) -> String {
        let mut vendor = self.default_vendor;
        if self.routing.provider.is_none() {
            let is_usable =
                |other: &&Vendor| self.is_set_up(other) && other.default_model.is_some();
            vendor = VENDORS.iter().find(is_usable).unwrap_or(vendor);
        }
        // With no model after the prefix, `resolve` asks the user to name one.
        let model = vendor.default_model.unwrap_or("");
        let needs_prefix = vendor.model_family.is_none() && vendor != Vendor::first();
        if needs_prefix { format!("{}/{model}", vendor.name) } else { model.to_owned() }
    }

    /// The route of a model. Fails if its vendor has no key, or its endpoint is not a URL.
    pub fn resolve(&self, model: &str) -> Result<Route, ProviderError> {
        let (vendor, name) = self.choose_vendor(model);
        if vendor.needs_key() && !self.is_set_up(vendor) {
            return Err(self.missing_key(model, vendor));
        }
        if name.is_empty() {
            let message = format!("Name a model, as in: --model {}/NAME", vendor.name);
            return Err(ProviderError::setup(message));
        }
        let base_url =
            parse_base_url(self.custom_base_url(vendor).unwrap_or(vendor.base_url), vendor)?;
        let is_moved =
            Url::parse(vendor.base_url).is_ok_and(|own| own.origin() != base_url.origin());
        let key_variable = self.first_set(vendor.keys);
        Ok(Route {
            vendor,
            api: self.choose_api(vendor, is_moved),
            model: name.to_owned(),
            key_variable,
            key: key_variable.map(|name| self.variables[name].clone()),
            base_url,
            is_moved,
        })
    }

    /// Whether the requests for two models reach the same provider.
    pub fn serves_alike(&self, one: &str, other: &str) -> bool {
        let provider = |model| {
            let (vendor, name) = self.choose_vendor(model);
            // Ollama passes the requests for such a model on to its hosted service.
            let name = name.to_lowercase();
            (vendor.name, name.ends_with("-cloud") || name.ends_with(":cloud"))
        };
        provider(one) == provider(other)
    }

    /// The vendor that serves a model, and the name that it knows the model by.
    fn choose_vendor<'a>(&self, model: &'a str) -> (&'static Vendor, &'a str) {
        let default = self.default_vendor;
        if let Some((vendor, name)) = Vendor::of_model(model) {
            // A gateway serves other vendors' models, under their full names.
            let has_gateway = self.custom_base_url(default).is_some();
            if has_gateway && vendor.needs_key() && !self.is_set_up(vendor) {
                return (default, model);
            }
            return (vendor, name);
        }
        if self.is_set_up(default) || self.routing.provider.is_some() {
            return (default, model);
        }
        let local = VENDORS.iter().find(|vendor| !vendor.needs_key() && self.is_set_up(vendor));
        (local.unwrap_or(default), model)
    }

    fn choose_api(&self, vendor: &Vendor, is_moved: bool) -> Api {
        if vendor == self.default_vendor
            && let Some(configured) = self.routing.api
        {
            return configured;
        }
        if is_moved { vendor.api_when_moved.unwrap_or(vendor.api) } else { vendor.api }
    }

    fn missing_key(&self, model: &str, vendor: &Vendor) -> ProviderError {
        let variable = vendor.keys[0];
        let is_first_use =
            vendor == Vendor::first() && !VENDORS.iter().any(|other| self.is_set_up(other));
        let message = if is_first_use {
            NO_PROVIDER.to_owned()
        } else {
            format!("The model {model} needs a key. Set it:\n  export {variable}=...")
        };
        ProviderError { key_variable: Some(variable), ..ProviderError::setup(message) }
    }

    /// Whether the user has given the vendor a key or an endpoint.
    fn is_set_up(&self, vendor: &Vendor) -> bool {
        self.first_set(vendor.keys).is_some() || self.custom_base_url(vendor).is_some()
    }

    /// The endpoint that the config or a variable gives the vendor.
    fn custom_base_url(&self, vendor: &Vendor) -> Option<&str> {
        if vendor == self.default_vendor
            && let Some(configured) = &self.routing.base_url
        {
            return Some(configured);
        }
        let name = self.first_set(vendor.base_variables)?;
        Some(&self.variables[name])
    }

    /// The first of these variables that is set.
    fn first_set(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.variables.contains_key(name))
    }
}

fn parse_base_url(text: &str, vendor: &Vendor) -> Result<Url, ProviderError> {
    let url = if vendor.accepts_bare_host && !text.contains("://") {
        parse_bare_host(text, vendor)
    } else {
        Url::parse(text).ok()
    };
    match url {
        Some(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => {
            let setting = vendor.base_variables.first().unwrap_or(&"agent.base_url");
            let example = vendor.base_url;
            let message = format!("{setting} is not an http(s) URL. It looks like {example}");
            Err(ProviderError::setup(message))
        }
    }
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

impl Route {
    /// The address of one of the wire format's paths. Both it and the base URL may have a query.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut base_path = self.base_url.path().trim_end_matches('/');
        if !self.api.format().base_url_has_version() {
            // Users add the version out of habit.
            base_path = base_path.trim_end_matches("/v1").trim_end_matches("/v1beta");
        }
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut url = self.base_url.clone();
        url.set_path(&format!("{base_path}{path}"));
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
        self.is_moved || self.api.format().is_self_hosted()
    }

    /// What the user should check when the endpoint cannot be reached.
    pub fn endpoint_setting(&self) -> &'static str {
        match self.vendor.base_variables.first() {
            Some(variable) if self.is_own_server() => variable,
            _ => "your network",
        }
    }

    /// Hides the key, which servers quote back when they refuse it.
    pub(crate) fn redact(&self, text: &str) -> String {
        match &self.key {
            Some(key) if key.len() >= SHORTEST_SECRET => text.replace(key, "[key]"),
            _ => text.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `environment` is like `A=1 B=2`.
    fn routes_with(routing: Routing, environment: &str) -> Routes {
        let variable = |name: &str| {
            let mut pairs = environment.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(set, _)| *set == name).map(|(_, value)| value.to_owned())
        };
        Routes::new(routing, variable).unwrap()
    }

    fn routes(environment: &str) -> Routes {
        routes_with(Routing::default(), environment)
    }

    /// The vendor, wire format, model and key of a route.
    fn describe(routes: &Routes, model: &str) -> String {
        let Route { vendor, api, model, key, .. } = routes.resolve(model).unwrap();
        format!("{} {} {model} {}", vendor.name, api.name(), key.as_deref().unwrap_or("-"))
    }

    #[test]
    fn a_models_name_picks_its_vendor_and_that_vendors_key() {
        let routes = routes("OPENAI_API_KEY=o ANTHROPIC_API_KEY=a GOOGLE_API_KEY=g GROQ_API_KEY=q");
        for (model, expected) in [
            ("gpt-4o", "openai responses gpt-4o o"),
            ("meta/llama", "openai responses meta/llama o"),
            ("claude-opus-5", "anthropic anthropic claude-opus-5 a"),
            ("google/gemma", "gemini gemini gemma g"),
            ("groq/openai/gpt-oss", "groq chat openai/gpt-oss q"),
            ("ollama_chat/qwen", "ollama ollama qwen -"),
        ] {
            assert_eq!(describe(&routes, model), expected);
        }
    }

    #[test]
    fn a_gateway_gets_the_models_of_vendors_that_are_not_set_up() {
        let routes = routes("OPENAI_BASE_URL=http://gateway/v1 OPENAI_API_KEY=o GROQ_API_KEY=q");
        for (model, expected) in [
            ("gpt-4o", "openai chat gpt-4o o"),
            ("anthropic/claude", "openai chat anthropic/claude o"),
            ("groq/llama", "groq chat llama q"),
            ("ollama/qwen", "ollama ollama qwen -"),
        ] {
            assert_eq!(describe(&routes, model), expected);
        }
    }

    #[test]
    fn models_are_served_alike_if_their_requests_reach_one_provider() {
        let routes = routes("OPENAI_BASE_URL=http://gateway/v1 GROQ_API_KEY=q");
        for (one, other, expected) in [
            ("gpt-4o", "anthropic/claude", true),
            ("gpt-4o", "groq/llama", false),
            ("ollama/small", "ollama_chat/large", true),
            ("ollama/small", "large", false),
            ("ollama/small", "ollama/large:120b-cloud", false),
        ] {
            assert_eq!(routes.serves_alike(one, other), expected, "{one} {other}");
        }
    }

    #[test]
    fn an_unprefixed_model_goes_to_a_local_server_if_nothing_else_is_set_up() {
        assert_eq!(describe(&routes("OLLAMA_HOST=box"), "qwen"), "ollama ollama qwen -");
    }

    #[test]
    fn the_config_moves_only_the_vendor_that_it_names() {
        let routing = Routing {
            provider: Some("groq".into()),
            base_url: Some("http://proxy/v1".into()),
            api: Some(Api::RESPONSES),
            ..Routing::default()
        };
        let routes = routes_with(routing, "ANTHROPIC_API_KEY=a");
        assert_eq!(describe(&routes, "llama"), "groq responses llama -");
        assert_eq!(routes.resolve("llama").unwrap().origin(), "http://proxy");
        assert_eq!(describe(&routes, "claude-x"), "anthropic anthropic claude-x a");
        assert_eq!(routes.resolve("claude-x").unwrap().origin(), "https://api.anthropic.com");
    }

    #[test]
    fn the_default_model_is_that_of_the_first_vendor_with_a_key_and_a_model() {
        for (environment, model) in [
            ("", "gpt-6.2-sol"),
            ("GROQ_API_KEY=q ANTHROPIC_API_KEY=a", "claude-sonnet-5-5"),
            ("TOGETHER_API_KEY=t PERPLEXITY_API_KEY=p", "perplexity/sonar"),
            ("OLLAMA_HOST=box", "ollama/llama3.2"),
        ] {
            assert_eq!(routes(environment).default_model(), model);
        }
    }

    #[test]
    fn a_route_that_cannot_work_says_what_to_set() {
        for (environment, model, start, key_variable) in [
            ("", "gpt-4o", "No model provider is set up.", Some("OPENAI_API_KEY")),
            ("XAI_API_KEY=x", "gpt-4o", "The model gpt-4o needs a key.", Some("OPENAI_API_KEY")),
            ("", "xai/grok", "The model xai/grok needs a key.", Some("XAI_API_KEY")),
            ("", "ollama/", "Name a model, as in: --model ollama/NAME", None),
            ("OPENAI_BASE_URL=box:80", "m", "OPENAI_BASE_URL is not an http(s) URL.", None),
        ] {
            let error = routes(environment).resolve(model).err().unwrap();
            assert!(error.message.starts_with(start), "{error}");
            assert_eq!(error.key_variable, key_variable);
        }
    }

    #[test]
    fn a_base_url_is_joined_to_a_path_however_it_is_written() {
        for (environment, model, path, url) in [
            ("OPENAI_BASE_URL=http://h/v1/", "m", "/models", "http://h/v1/models"),
            ("OPENAI_BASE_URL=http://h/v1?v=1", "m", "/models", "http://h/v1/models?v=1"),
            ("ANTHROPIC_BASE_URL=http://h/v1", "claude", "/v1/x", "http://h/v1/x"),
            (
                "GEMINI_BASE_URL=http://h?v=1",
                "gemini",
                "/v1beta/x?a=b",
                "http://h/v1beta/x?v=1&a=b",
            ),
            ("OLLAMA_HOST=0.0.0.0", "m", "/api/tags", "http://127.0.0.1:11434/api/tags"),
            ("OLLAMA_HOST=h:80", "m", "/api/tags", "http://h/api/tags"),
            ("OLLAMA_HOST=https://h/v1", "m", "/api/tags", "https://h/api/tags"),
        ] {
            assert_eq!(routes(environment).resolve(model).unwrap().url(path).as_str(), url);
        }
    }

    #[test]
    fn a_key_is_hidden_unless_it_is_a_short_placeholder() {
        let redact = |environment| routes(environment).resolve("m").unwrap().redact("a sk-123456");
        assert_eq!(redact("OPENAI_API_KEY=sk-123456"), "a [key]");
        assert_eq!(redact("OPENAI_API_KEY=a"), "a sk-123456");
    }
}
