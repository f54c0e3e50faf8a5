//! The provider that the config describes, and the model to use when it names none.

use std::time::Duration;

use praisonai_providers::{HttpProvider, ListedModel, Route, Routes, Routing, VENDORS};

use crate::layers::Layers;
use crate::{ConfigError, Environment};

/// How long the start waits for a local server to name its models.
const PROBE_TIMEOUT: Duration = Duration::from_millis(300);

pub(crate) fn http_provider(
    layers: &Layers,
    environment: &Environment,
) -> Result<HttpProvider, ConfigError> {
    let agent = &layers.config.agent;
    let provider = agent.provider.as_ref().map(|name| name.0.clone());
    // The vendor's own variable outranks a file, like any other variable.
    let variable_wins = vendor_url_is_set(provider.as_deref(), environment)
        && environment.get("PRAISONAI_BASE_URL").is_none();
    let routing = Routing {
        provider,
        base_url: if variable_wins { None } else { agent.base_url.clone() },
        api: agent.api,
        no_stream: !agent.stream.0,
        models: layers.config.models.clone(),
    };
    match Routes::new(routing, |name| environment.get(name).map(str::to_owned)) {
        Ok(routes) => Ok(HttpProvider::new(routes)),
        Err(source) => {
            let origin = layers.source("agent.provider").unwrap_or_default().to_owned();
            Err(ConfigError::Provider { origin, source })
        }
    }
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
