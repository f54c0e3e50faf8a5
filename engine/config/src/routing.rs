//! The provider that the config describes, and the model to use when it names none.

use std::collections::BTreeMap;
use std::time::Duration;

use praisonai_providers::{
    Api, HttpProvider, ListedModel, Login, ProviderError, Route, Routes, Routing, VENDORS,
};

use crate::layers::Layers;
use crate::{Config, ConfigError, Entry, Environment, Logins, secrets};

/// How long the start waits for a local server to name its models.
const PROBE_TIMEOUT: Duration = Duration::from_millis(300);

/// The provider, which knows every key that is to be hidden. A login that cannot be read adds a warning.
pub(crate) fn http_provider(
    layers: &mut Layers,
    environment: &Environment,
) -> Result<HttpProvider, ConfigError> {
    let (logins, warnings) = saved_logins(environment);
    layers.warnings.extend(warnings);
    let keys = secrets::all(&layers.config, environment, &logins);
    let withheld = layers.trust.withheld();
    let untrusted = withheld.iter().filter_map(|entry| {
        Some(entry.key().strip_prefix("providers.")?.split('.').next()?.to_owned())
    });
    match routes(&layers.config, environment, logins, untrusted.collect()) {
        Ok(routes) => {
            let provider = HttpProvider::new(routes);
            provider.secrets().add(keys);
            Ok(provider)
        }
        Err(source) => {
            let origin = layers.source("agent.provider").unwrap_or_default().to_owned();
            Err(ConfigError::Provider { origin, source })
        }
    }
}

/// Whether an entry for `agent.model` would send requests to another provider than `own` does.
pub(crate) fn changes_provider(
    model: &Entry,
    own: &Config,
    environment: &Environment,
) -> Result<bool, ConfigError> {
    // An unknown provider is reported with its origin, once the layers are complete.
    let Ok(routes) = routes(own, environment, saved_logins(environment).0, Vec::new()) else {
        return Ok(true);
    };
    let chosen = model.config_with(&model.typed_value()?).map_err(ConfigError::Inconsistent)?;
    let model_of = |config: &Config| match &config.agent.model {
        Some(name) => name.0.clone(),
        None => routes.default_model(),
    };
    let has_own_provider = own.agent.model.is_some() || routes.resolve(&model_of(own)).is_ok();
    Ok(has_own_provider && !routes.serves_alike(&model_of(own), &model_of(&chosen)))
}

fn saved_logins(environment: &Environment) -> (BTreeMap<String, Login>, Vec<String>) {
    Logins::of(environment).map(|logins| logins.load()).unwrap_or_default()
}

fn routes(
    config: &Config,
    environment: &Environment,
    logins: BTreeMap<String, Login>,
    untrusted: Vec<String>,
) -> Result<Routes, ProviderError> {
    let agent = &config.agent;
    let provider = agent.provider.as_ref().map(|name| name.0.clone());
    // The vendor's own variable outranks a file, like any other variable.
    let variable_wins = vendor_url_is_set(provider.as_deref(), environment)
        && environment.get("PRAISONAI_BASE_URL").is_none();
    let routing = Routing {
        provider,
        base_url: if variable_wins { None } else { agent.base_url.clone() },
        api: agent.api,
        no_stream: !agent.stream.0,
        models: config.models.clone(),
        endpoints: config.providers.clone(),
        untrusted,
        logins,
        user_home: environment.user_home().map(Into::into),
    };
    Routes::new(routing, |name| environment.get(name).map(str::to_owned))
}

/// Whether a variable such as `OPENAI_BASE_URL` moves the endpoint of the named vendor, or else of
/// the default one.
fn vendor_url_is_set(name: Option<&str>, environment: &Environment) -> bool {
    let Some(vendor) = VENDORS.iter().find(|vendor| name.is_none_or(|name| name == vendor.name))
    else {
        return false;
    };
    vendor.base_variables.iter().any(|variable| environment.get(variable).is_some())
}

/// The first model that the user's own server has, or else a vendor's current one.
pub(crate) fn default_model(provider: &HttpProvider) -> String {
    let usual = provider.routes().default_model();
    let routes = provider.routes();
    let Ok(route) = routes.to_provider(routes.provider_of(&usual)) else { return usual };
    let has_own_models =
        route.key_source.is_none() || route.model.is_empty() || route.api == Api::OLLAMA;
    if !(has_own_models && route.is_own_server()) || route.fetches_key() {
        return usual;
    }
    // The caller may be inside a tokio runtime, where a second one cannot be run.
    let models = std::thread::scope(|scope| scope.spawn(|| probe(provider, &route)).join());
    let models = models.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    match models.iter().find(|model| !model.name.contains("embed")) {
        Some(model)
            if !usual.contains('/') && routes.provider_of(&model.name) == route.provider =>
        {
            model.name.clone()
        }
        Some(model) => format!("{}/{}", route.provider, model.name),
        None => usual,
    }
}

/// A server that does not answer is reported by the first request, so here it just has no models.
fn probe(provider: &HttpProvider, route: &Route) -> Vec<ListedModel> {
    let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => {
            tracing::debug!("Did not ask {} for its models: {error}", route.origin());
            return Vec::new();
        }
    };
    let answer = runtime
        .block_on(async { tokio::time::timeout(PROBE_TIMEOUT, provider.list_models(route)).await });
    runtime.shutdown_background();
    match answer {
        Ok(Ok(models)) => return models,
        Ok(Err(error)) => tracing::debug!("{} did not list its models: {error}", route.origin()),
        Err(_) => tracing::debug!("{} did not list its models in time", route.origin()),
    }
    Vec::new()
}
