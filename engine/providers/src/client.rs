//! HTTP to one route: its client, its key, and its failures in plain words.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, Url, redirect};

use crate::frames::{self, Body};
use crate::{Api, ErrorKind, ProviderError, Route};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// One client for each origin, built on first use because loading TLS roots is slow.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<String, Client>>);

/// A response whose status is not a success.
pub(crate) struct Refusal {
    pub(crate) error: ProviderError,
    /// As it came, less the key.
    pub(crate) body: String,
}

impl Clients {
    /// A POST if there is a body, and otherwise a GET.
    pub(crate) async fn send(
        &self,
        route: &Route,
        path: &str,
        body: Option<String>,
    ) -> Result<Result<Body, Refusal>, ProviderError> {
        let (client, url) = (self.client(route)?, route.url(path));
        let mut request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => client.get(url),
        };
        if route.api == Api::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = match (&route.key, route.api) {
            (None, _) => request,
            (Some(key), Api::Anthropic) => request.header("x-api-key", key),
            (Some(key), Api::Gemini) => request.header("x-goog-api-key", key),
            (Some(key), _) => request.bearer_auth(key),
        };
        let response = request.send().await.map_err(|error| unreachable(route, &error))?;
        Ok(if response.status().is_success() {
            Ok(body_of(response))
        } else {
            Err(refusal(route, response).await)
        })
    }

    fn client(&self, route: &Route) -> Result<Client, ProviderError> {
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&route.origin()) {
            return Ok(client.clone());
        }
        let client = client_for(&route.base).map_err(|error| {
            let advice =
                "If SSL_CERT_FILE or SSL_CERT_DIR is set, check that it names PEM certificates.";
            let message = format!("Cannot set up HTTPS: {}.\n{advice}", root_cause(&error));
            ProviderError::new(ErrorKind::Setup, message)
        })?;
        clients.insert(route.origin(), client.clone());
        Ok(client)
    }
}

/// Redirects are not followed, so that a key reaches only the host that it was meant for.
fn client_for(url: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("praisonai/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    builder.build()
}

fn body_of(response: Response) -> Body {
    let cut = |error: reqwest::Error| {
        ProviderError::new(
            ErrorKind::Transient,
            format!("The reply was cut off: {}.", root_cause(&error)),
        )
    };
    response.bytes_stream().map_err(cut).boxed()
}

async fn refusal(route: &Route, response: Response) -> Refusal {
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let body = route.redact(&frames::whole(body_of(response)).await.unwrap_or_default());
    let mut error = ProviderError::from_response(status, &body);
    error.heed(&headers);
    let advice = match (error.kind, status, route.vendor.keys.first()) {
        (ErrorKind::Setup, 300..=399 | 404 | 405, _) => {
            "\nCheck the model's name and the endpoint: `praisonai doctor` does both.".to_owned()
        }
        (ErrorKind::Setup, 400 | 401 | 403, Some(usual)) => {
            format!("\nCheck {}.", route.key_variable.unwrap_or(usual))
        }
        _ => String::new(),
    };
    error.message = format!("{} answered {}{advice}", route.origin(), error.message);
    Refusal { error, body }
}

fn unreachable(route: &Route, error: &reqwest::Error) -> ProviderError {
    if error.is_builder() {
        let variable = route.key_variable.unwrap_or("The key");
        return ProviderError::new(
            ErrorKind::Setup,
            format!("{variable} holds a character that no key has."),
        );
    }
    let cause = root_cause(error);
    let (kind, advice) = if cause.contains("CaUsedAsEndEntity") {
        let advice = "The server's own certificate is marked as a CA. \
                      Issue it with basicConstraints CA:FALSE";
        (ErrorKind::Setup, advice.to_owned())
    } else if cause.contains("certificate") {
        (ErrorKind::Setup, "To trust a private CA, name its file in SSL_CERT_FILE".to_owned())
    } else if cause.contains("refused") {
        // Nothing listens there, and that does not pass by itself.
        let setting = route.endpoint_setting();
        (ErrorKind::Setup, format!("Check that the server is running, and {setting}"))
    } else {
        (ErrorKind::Transient, format!("Check {}", route.endpoint_setting()))
    };
    ProviderError::new(kind, format!("Cannot reach {}: {cause}.\n{advice}.", route.origin()))
}

/// The outer layers of an HTTP error say little, and repeat the URL.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
