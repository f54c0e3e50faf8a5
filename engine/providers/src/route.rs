//! Where a model's requests go, and with which key. A key goes only to its own vendor's endpoint.

use std::collections::BTreeMap;

use praisonai_state::words::unknown_name;
use reqwest::Url;

use crate::vendors::{VENDORS, Vendor};
use crate::{Api, ErrorKind, ModelFacts, ProviderError};

const NO_PROVIDER: &str = "No model provider is set up. Set a key:
  export OPENAI_API_KEY=sk-...      (or ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY, ...)
or name a local server, which needs none:
  export OPENAI_BASE_URL=http://localhost:8080/v1
  praisonai --model ollama/llama3.2";

/// What the config says about routing.
#[derive(Clone, Debug, Default)]
pub struct Routing {
    /// The vendor of models whose names point to none. By default, OpenAI or a server like it.
    pub provider: Option<String>,
    /// That vendor's endpoint and wire format.
    pub base_url: Option<String>,
    pub api: Option<Api>,
    pub no_stream: bool,
    pub models: BTreeMap<String, ModelFacts>,
}

pub struct Routes {
    pub(crate) routing: Routing,
    usual: &'static Vendor,
    /// The vendors' variables that are set.
    variables: BTreeMap<&'static str, String>,
}

#[derive(Clone)]
pub struct Route {
    pub vendor: &'static Vendor,
    pub api: Api,
    /// The name that the vendor knows the model by.
    pub model: String,
    /// The variable that the key came from.
    pub key_variable: Option<&'static str>,
    pub(crate) key: Option<String>,
    pub(crate) base: Url,
    /// Whether the endpoint is not the vendor's own.
    pub(crate) moved: bool,
}

fn setup(message: impl Into<String>) -> ProviderError {
    ProviderError::new(ErrorKind::Setup, message)
}

impl Routes {
    /// `variable` looks a name up in the environment.
    pub fn new(
        routing: Routing,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ProviderError> {
        let provider = routing.provider.as_deref().unwrap_or(VENDORS[0].name);
        let usual = Vendor::named(provider).ok_or_else(|| {
            setup(unknown_name("provider", provider, &VENDORS.each_ref().map(|v| v.name)))
        })?;
        let names =
            VENDORS.iter().flat_map(|vendor| vendor.keys.iter().chain(vendor.base_variables));
        Ok(Self {
            routing,
            usual,
            variables: names.filter_map(|name| Some((*name, variable(name)?))).collect(),
        })
    }

    fn first_set(&self, names: &[&'static str]) -> Option<(&'static str, &String)> {
        names.iter().find_map(|name| Some((*name, self.variables.get(name)?)))
    }

    fn moved_base(&self, vendor: &Vendor) -> Option<&String> {
        let configured = self.routing.base_url.as_ref().filter(|_| vendor.name == self.usual.name);
        configured.or_else(|| Some(self.first_set(vendor.base_variables)?.1))
    }

    fn is_set_up(&self, vendor: &Vendor) -> bool {
        self.first_set(vendor.keys).is_some() || self.moved_base(vendor).is_some()
    }

    /// A current model of the first vendor that is set up.
    pub fn default_model(&self) -> String {
        let chosen = self.routing.provider.is_some().then_some(self.usual);
        let first = || {
            VENDORS.iter().find(|vendor| self.is_set_up(vendor) && !vendor.default_model.is_empty())
        };
        match chosen.or_else(first).unwrap_or(self.usual) {
            vendor if vendor.family.is_some() || vendor.name == VENDORS[0].name => {
                vendor.default_model.to_owned()
            }
            vendor => format!("{}/{}", vendor.name, vendor.default_model),
        }
    }

    pub fn resolve(&self, model: &str) -> Result<Route, ProviderError> {
        let keyless =
            || VENDORS.iter().find(|vendor| vendor.keys.is_empty() && self.is_set_up(vendor));
        let (vendor, name) = match Vendor::of(model) {
            // A gateway serves other vendors' models, under their full names.
            Some((vendor, _))
                if !vendor.keys.is_empty()
                    && !self.is_set_up(vendor)
                    && self.moved_base(self.usual).is_some() =>
            {
                (self.usual, model)
            }
            Some(named) => named,
            None if self.is_set_up(self.usual) || self.routing.provider.is_some() => {
                (self.usual, model)
            }
            None => (keyless().unwrap_or(self.usual), model),
        };
        if let (Some(variable), false) = (vendor.keys.first(), self.is_set_up(vendor)) {
            let others =
                VENDORS.iter().any(|other| self.is_set_up(other)) || vendor.name != VENDORS[0].name;
            return Err(setup(if others {
                format!("The model {model} needs a key. Set it:\n  export {variable}=...")
            } else {
                NO_PROVIDER.to_owned()
            }));
        }
        if name.is_empty() {
            return Err(setup(format!("Name a model, as in: --model {}/NAME", vendor.name)));
        }
        let base = parse_base(self.moved_base(vendor).map_or(vendor.base, String::as_str), vendor)?;
        let moved = Url::parse(vendor.base).is_ok_and(|own| own.origin() != base.origin());
        let api = match (self.routing.api.filter(|_| vendor.name == self.usual.name), vendor.api) {
            (Some(chosen), _) => chosen,
            (None, Api::Responses) if moved => Api::Chat,
            (None, own) => own,
        };
        let key = self.first_set(vendor.keys);
        Ok(Route {
            vendor,
            api,
            model: name.to_owned(),
            key_variable: key.map(|key| key.0),
            key: key.map(|key| key.1.clone()),
            base,
            moved,
        })
    }
}

fn parse_base(text: &str, vendor: &Vendor) -> Result<Url, ProviderError> {
    // OLLAMA_HOST is often a bare host, or the address that the server listens on.
    let bare = vendor.api == Api::Ollama && !text.contains("://");
    let url = Url::parse(&if bare {
        format!("http://{}", text.replace("0.0.0.0", "127.0.0.1"))
    } else {
        text.to_owned()
    });
    let mut url =
        url.ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let variable = vendor.base_variables.first().unwrap_or(&"agent.base_url");
            setup(format!("{variable} is not an http(s) URL. It looks like {}", vendor.base))
        })?;
    if bare && url.port().is_none() && !text.ends_with(":80") {
        url.set_port(Some(11434)).ok();
    }
    Ok(url)
}

impl Route {
    /// `path` starts with the API's version, where the base does not hold it.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut base = self.base.path().trim_end_matches('/');
        if !matches!(self.api, Api::Chat | Api::Responses) {
            base = base.trim_end_matches("/v1").trim_end_matches("/v1beta");
        }
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut url = self.base.clone();
        url.set_path(&format!("{base}{path}"));
        let queries: Vec<_> = [self.base.query().unwrap_or(""), query]
            .into_iter()
            .filter(|query| !query.is_empty())
            .collect();
        url.set_query(Some(queries.join("&").as_str()).filter(|query| !query.is_empty()));
        url
    }

    /// Scheme, host and port: the part of the address that holds no secret.
    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// Whether it is a server of the user's own, which is asked what it has and how much it takes.
    pub fn is_own_server(&self) -> bool {
        self.api == Api::Ollama || self.moved
    }

    /// What to look at when the endpoint seems wrong.
    pub fn endpoint_setting(&self) -> &'static str {
        self.vendor
            .base_variables
            .first()
            .filter(|_| self.is_own_server())
            .unwrap_or(&"your network")
    }

    /// Servers quote a bad key back. A very short one is a placeholder, and would match ordinary words.
    pub(crate) fn redact(&self, text: &str) -> String {
        match self.key.as_deref().filter(|key| key.len() >= 8) {
            Some(key) => text.replace(key, "[key]"),
            None => text.to_owned(),
        }
    }
}
