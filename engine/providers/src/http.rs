//! The provider that sends requests over HTTP.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, Url, redirect};

use crate::frames::{self, Body};
use crate::route::Route;
use crate::wire::Quirks;
use crate::{DeltaStream, ErrorKind, Provider, ProviderError, Request, Routes, decode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct HttpProvider(Arc<Shared>);

struct Shared {
    routes: Routes,
    /// By origin. Each is built on first use, because loading TLS roots is slow.
    clients: Mutex<HashMap<String, Client>>,
    /// By model.
    quirks: Mutex<HashMap<String, Quirks>>,
}

impl HttpProvider {
    pub fn new(routes: Routes) -> Self {
        Self(Arc::new(Shared { routes, clients: Mutex::default(), quirks: Mutex::default() }))
    }

    async fn send(&self, route: &Route, request: &Request) -> Result<DeltaStream, ProviderError> {
        let client = self.client(route)?;
        loop {
            let body =
                route.api.encode(request, self.with_quirks(&request.model, |quirks| *quirks));
            let mut post = client.post(route.url(route.api.path()));
            if let Some(key) = &route.key {
                post = post.bearer_auth(key);
            }
            let sent = post.header(CONTENT_TYPE, "application/json").body(body.to_string()).send();
            let response = sent.await.map_err(|error| unreachable_error(route, &error))?;
            let status = response.status();
            if status.is_success() {
                return Ok(decode(route.api, body_of(response)));
            }
            let text = redact(&frames::whole(body_of(response)).await.unwrap_or_default(), route);
            let mut error = ProviderError::from_response(status.as_u16(), &text);
            if error.kind == ErrorKind::Rejected
                && self.with_quirks(&request.model, |quirks| quirks.learn(&error.message))
            {
                continue;
            }
            error.message = format!("{} answered {}", route.origin(), error.message);
            error.message += match status.as_u16() {
                401 | 403 => "\nCheck OPENAI_API_KEY.",
                300..=399 | 404 | 405 => {
                    "\nCheck the model's name and OPENAI_BASE_URL, which usually ends in /v1."
                }
                _ => "",
            };
            return Err(error);
        }
    }

    fn with_quirks<T>(&self, model: &str, act: impl FnOnce(&mut Quirks) -> T) -> T {
        let mut quirks = self.0.quirks.lock().unwrap_or_else(PoisonError::into_inner);
        act(quirks.entry(model.to_owned()).or_default())
    }

    fn client(&self, route: &Route) -> Result<Client, ProviderError> {
        let mut clients = self.0.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&route.origin()) {
            return Ok(client.clone());
        }
        let client = client_for(&route.base).map_err(|error| {
            ProviderError::new(
                ErrorKind::Setup,
                format!("Cannot set up HTTPS: {}", root_cause(&error)),
            )
        })?;
        clients.insert(route.origin(), client.clone());
        Ok(client)
    }
}

impl Provider for HttpProvider {
    fn check(&self, model: &str) -> Result<(), ProviderError> {
        self.0.routes.resolve(model).map(drop)
    }

    fn stream(&self, request: Request) -> DeltaStream {
        let provider = self.clone();
        let deltas = async move {
            let route = provider.0.routes.resolve(&request.model)?;
            let deltas = provider.send(&route, &request).await?;
            Ok(deltas.map_err(move |error| ProviderError {
                message: redact(&error.message, &route),
                ..error
            }))
        };
        stream::once(deltas).try_flatten().boxed()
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
        let message = format!("The reply was cut off: {}.", root_cause(&error));
        ProviderError::new(ErrorKind::Transient, message)
    };
    response.bytes_stream().map_err(cut).boxed()
}

fn unreachable_error(route: &Route, error: &reqwest::Error) -> ProviderError {
    if error.is_builder() {
        return ProviderError::new(
            ErrorKind::Setup,
            "OPENAI_API_KEY holds a character that no key has.",
        );
    }
    let (origin, cause) = (route.origin(), root_cause(error));
    let message = format!(
        "Cannot reach {origin}: {cause}.\nCheck that the server is running, and OPENAI_BASE_URL."
    );
    ProviderError::new(ErrorKind::Transient, message)
}

/// The outer layers of an HTTP error say little, and repeat the URL.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Servers quote a bad key back. A very short one is a placeholder, and would match ordinary words.
fn redact(text: &str, route: &Route) -> String {
    match route.key.as_deref().filter(|key| key.len() >= 8) {
        Some(key) => text.replace(key, "[key]"),
        None => text.to_owned(),
    }
}
