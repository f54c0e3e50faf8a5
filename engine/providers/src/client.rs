//! Sends an HTTP request along a route, and words its failures for the user.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, Url, redirect};

use crate::frames::{self, Body};
use crate::{ErrorKind, ProviderError, Route};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// One client for each origin, built on first use because loading TLS roots is slow.
#[derive(Default)]
pub(crate) struct Clients {
    by_origin: Mutex<HashMap<String, Client>>,
}

/// A request that got no successful response.
pub(crate) struct Failure {
    pub(crate) error: ProviderError,
    /// The whole body of the response, with the key hidden. Empty if there was no response.
    pub(crate) body: String,
}

impl From<ProviderError> for Failure {
    fn from(error: ProviderError) -> Self {
        Self { error, body: String::new() }
    }
}

impl Clients {
    /// Sends a POST if there is a body, and otherwise a GET.
    pub(crate) async fn send(
        &self,
        route: &Route,
        path: &str,
        body: Option<String>,
    ) -> Result<Body, Failure> {
        let client = self.client(route)?;
        let url = route.url(path);
        let request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => client.get(url),
        };
        let request = route.api.format().add_headers(request, route.key.as_deref());
        let response = request.send().await.map_err(|error| not_sent(route, &error))?;
        if !response.status().is_success() {
            return Err(refused(route, response).await);
        }
        Ok(body_of(response))
    }

    fn client(&self, route: &Route) -> Result<Client, ProviderError> {
        let mut clients = self.by_origin.lock();
        if let Some(client) = clients.get(&route.origin()) {
            return Ok(client.clone());
        }
        let client = build_client(&route.base_url).map_err(|error| {
            let cause = root_cause(&error);
            let advice =
                "If SSL_CERT_FILE or SSL_CERT_DIR is set, check that it names PEM certificates.";
            ProviderError::setup(format!("Cannot set up HTTPS: {cause}.\n{advice}"))
        })?;
        clients.insert(route.origin(), client.clone());
        Ok(client)
    }
}

/// Redirects are not followed, so that a key reaches only the host that it was meant for.
fn build_client(url: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("praisonai/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if url.scheme() == "http" {
        // Plain HTTP needs no TLS roots, so they are not loaded.
        builder = builder.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    builder.build()
}

fn body_of(response: Response) -> Body {
    let cut_off = |error: reqwest::Error| {
        ProviderError::transient(format!("The reply was cut off: {}.", root_cause(&error)))
    };
    response.bytes_stream().map_err(cut_off).boxed()
}

/// For a response whose status is not a success.
async fn refused(route: &Route, response: Response) -> Failure {
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    // The status is enough to go on if the body cannot be read.
    let body = frames::read_to_string(body_of(response)).await.unwrap_or_default();
    let body = route.redact(&body);
    let mut error = ProviderError::from_response(status, &body);
    error.apply_retry_headers(&headers);
    error.message = format!("{} answered {}", route.origin(), error.message);
    if error.kind == ErrorKind::Setup {
        add_setup_advice(&mut error, route);
    }
    Failure { error, body }
}

fn add_setup_advice(error: &mut ProviderError, route: &Route) {
    match error.status {
        Some(300..=399 | 404 | 405) => {
            error.message +=
                "\nCheck the model's name and the endpoint: `praisonai doctor` does both.";
        }
        Some(400 | 401 | 403) => {
            error.key_variable = route.key_variable.or(route.vendor.keys.first().copied());
            if let Some(variable) = error.key_variable {
                error.message += &format!("\nCheck {variable}.");
            }
        }
        _ => {}
    }
}

/// For a request that did not reach the server. The TLS and proxy layers give their causes only
/// as text.
fn not_sent(route: &Route, error: &reqwest::Error) -> ProviderError {
    if error.is_builder() {
        // The key is the only header that comes from outside.
        let variable = route.key_variable.unwrap_or("The key");
        let message = format!("{variable} holds a character that no key has.");
        return ProviderError { key_variable: route.key_variable, ..ProviderError::setup(message) };
    }
    let cause = root_cause(error);
    let with_advice = |kind, advice: &str| {
        ProviderError::new(kind, format!("Cannot reach {}: {cause}.\n{advice}.", route.origin()))
    };
    let setting = route.endpoint_setting();
    if cause.contains("CaUsedAsEndEntity") {
        let advice = "The server's own certificate is marked as a CA. \
                      Issue it with basicConstraints CA:FALSE";
        with_advice(ErrorKind::Setup, advice)
    } else if cause.contains("certificate") {
        with_advice(ErrorKind::Setup, "To trust a private CA, name its file in SSL_CERT_FILE")
    } else if cause.contains("refused") {
        // Nothing listens there, and waiting does not change that.
        with_advice(ErrorKind::Setup, &format!("Check that the server is running, and {setting}"))
    } else {
        with_advice(ErrorKind::Transient, &format!("Check {setting}"))
    }
}

/// The outer layers of an HTTP error say little, and repeat the URL.
fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Routes, Routing};

    #[test]
    fn a_refused_key_is_traced_to_the_variable_that_it_came_from() {
        let variable = |name: &str| match name {
            "GOOGLE_API_KEY" => Some("key".to_owned()),
            "OPENAI_BASE_URL" => Some("http://server/v1".to_owned()),
            _ => None,
        };
        let routes = Routes::new(Routing::default(), variable).unwrap();
        for (model, status, expected) in [
            ("gemini-x", 401, Some("GOOGLE_API_KEY")),
            ("gemini-x", 404, None),
            ("local", 403, Some("OPENAI_API_KEY")),
            ("ollama/qwen", 401, None),
        ] {
            let mut error = ProviderError::from_response(status, "");
            add_setup_advice(&mut error, &routes.resolve(model).unwrap());
            assert_eq!(error.key_variable, expected, "{model} {status}");
        }
    }
}
