//! The provider that the config describes, and the model to use when it names none.

use std::time::Duration;

use praisonai_providers::{
    HttpProvider, ListedModel, ProviderError, Route, Routes, Routing, VENDORS,
};

use crate::layers::Layers;
use crate::{Config, ConfigError, Entry, Environment};

/// How long the start waits for a local server to name its models.
const PROBE_TIMEOUT: Duration = Duration::from_millis(300);

pub(crate) fn http_provider(
    layers: &Layers,
    environment: &Environment,
) -> Result<HttpProvider, ConfigError> {
    match routes(&layers.config, environment) {
        Ok(routes) => Ok(HttpProvider::new(routes)),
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
    let Ok(routes) = routes(own, environment) else { return Ok(true) };
    let chosen = model.config_with(&model.typed_value()?).map_err(ConfigError::Inconsistent)?;
    let model_of = |config: &Config| match &config.agent.model {
        Some(name) => name.0.clone(),
        None => routes.default_model(),
    };
    let has_own_provider = own.agent.model.is_some() || routes.resolve(&model_of(own)).is_ok();
    Ok(has_own_provider && !routes.serves_alike(&model_of(own), &model_of(&chosen)))
}

fn routes(config: &Config, environment: &Environment) -> Result<Routes, ProviderError> {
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

/// The first model that a server without a key has, or else a vendor's current one.
pub(crate) fn default_model(provider: &HttpProvider) -> String {
    let usual = provider.routes().default_model();
    let Ok(route) = provider.routes().resolve(&usual) else { return usual };
    if route.key_variable.is_some() {
        return usual;
    }
    // The caller may be inside a tokio runtime, where a second one cannot be run.
    let models = std::thread::scope(|scope| scope.spawn(|| probe(provider, &route)).join());
    let models = models.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    match models.iter().find(|model| !model.name.contains("embed")) {
        Some(model) => usual.replace(&route.model, &model.name),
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
