//! Sends an HTTP request along a route, and words its failures for the user.

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chrono::Utc;
use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde_json::Value;
use tokio::time::timeout;

use crate::credentials::{Credentials, Proof};
use crate::frames::{self, Body};
use crate::route::without_key;
use crate::wire::json::parse;
use crate::{ErrorKind, ProviderError, Route, network};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const EARLY_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// One client for each origin, which keeps its connections open.
#[derive(Default)]
pub(crate) struct Clients {
    by_origin: Mutex<HashMap<String, Client>>,
    /// Held while a connection is opened ahead of a request, so that the request opens no second one.
    connecting: Arc<tokio::sync::Mutex<()>>,
    pub(crate) credentials: Credentials,
}

impl Clients {
    /// Begins to open a connection for a request that is about to come, unless one is open. A
    /// failure is left for that request to report.
    pub(crate) fn connect(&self, url: Url) {
        let (Ok(only_one), Ok(client), Ok(runtime)) =
            (self.connecting.clone().try_lock_owned(), self.client(&url), network::runtime())
        else {
            return;
        };
        runtime.spawn(async move {
            // If the host does not answer, the request is spared a second wait as long.
            timeout(EARLY_CONNECT_TIMEOUT, praisonai_net::connect(&client, url)).await.ok();
            drop(only_one);
        });
        // This runs while the connection waits for the network.
        runtime.spawn(async { praisonai_net::prepare_handshake() });
    }

    /// Sends a POST if there is a body, and otherwise a GET. If a key that was fetched is refused, it
    /// is fetched again.
    pub(crate) async fn send(
        &self,
        route: &Route,
        path: &str,
        body: Option<Bytes>,
    ) -> Result<Body, ProviderError> {
        let proof = self.credentials.proof(route, None, self).await?;
        if !route.fetches_key() {
            return self.send_with(route, &proof, path, body).await;
        }
        let error = match self.send_with(route, &proof, path, body.clone()).await {
            Err(error) if error.is_about_key => error,
            sent => return sent,
        };
        let fresh = self.credentials.proof(route, Some(&proof), self).await?;
        if fresh == proof { Err(error) } else { self.send_with(route, &fresh, path, body).await }
    }

    async fn send_with(
        &self,
        route: &Route,
        proof: &Proof,
        path: &str,
        body: Option<Bytes>,
    ) -> Result<Body, ProviderError> {
        let url = route.url(path);
        let client = self.client(&url)?;
        let mut headers = route.headers.clone();
        let mut usual_key = None;
        match (proof, route.key_header.as_deref()) {
            (Proof::None, _) => {}
            (Proof::Key(key), None) => usual_key = Some(key.as_str()),
            (Proof::Key(key), Some(name)) => {
                let scheme =
                    if name.eq_ignore_ascii_case("authorization") { "Bearer " } else { "" };
                headers.insert(0, (name.to_owned(), format!("{scheme}{key}")));
            }
            (Proof::Signature(keys), _) => {
                headers.extend(keys.sign(&url, body.as_deref().unwrap_or_default(), Utc::now()));
            }
        }
        let request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => client.get(url),
        };
        let request = route
            .api
            .format()
            .add_headers(request, usual_key)
            .headers(header_map(route, &headers)?);
        let explain = |error: reqwest::Error| {
            if error.is_builder() {
                odd_character(route)
            } else {
                not_sent(&route.origin(), &route.endpoint_setting(), &error)
            }
        };
        let response = self.exchange(request, explain).await?;
        if !response.status.is_success() {
            return Err(refused(route, proof, response).await);
        }
        Ok(response.body)
    }

    /// Sends a request from the network's thread, which goes on to read the body.
    async fn exchange(
        &self,
        request: RequestBuilder,
        explain: impl FnOnce(reqwest::Error) -> ProviderError,
    ) -> Result<Response, ProviderError> {
        let connecting = self.connecting.clone();
        let sending = network::run(async move {
            drop(connecting.lock().await);
            request.send().await.map(Response::begin_reading)
        });
        sending.await?.map_err(explain)
    }

    /// Posts a form to a service that gives tokens, and reads its answer whatever the status.
    pub(crate) async fn post_form(
        &self,
        url: &str,
        form: &[(&str, &str)],
    ) -> Result<Value, ProviderError> {
        let url = Url::parse(url)
            .map_err(|_| ProviderError::about_key("The credentials' token_uri is no URL."))?;
        let origin = url.origin().ascii_serialization();
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let request = self
            .client(&url)?
            .post(url)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(body);
        let response =
            self.exchange(request, |error| not_sent(&origin, "your network", &error)).await?;
        parse(&frames::read_to_string(response.body).await?)
    }

    fn client(&self, url: &Url) -> Result<Client, ProviderError> {
        let origin = url.origin().ascii_serialization();
        let mut clients = self.by_origin.lock();
        if let Some(client) = clients.get(&origin) {
            return Ok(client.clone());
        }
        let client = build_client(url).map_err(|error| {
            ProviderError::setup(format!("Cannot set up HTTP: {}.", root_cause(&error)))
        })?;
        clients.insert(origin, client.clone());
        Ok(client)
    }
}

fn header_map(route: &Route, headers: &[(String, String)]) -> Result<HeaderMap, ProviderError> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            (Ok(name), Ok(value)) => drop(map.insert(name, value)),
            _ if route.key_header.as_ref() == Some(name) => return Err(odd_character(route)),
            _ => {
                let provider = &route.provider;
                return Err(ProviderError::setup(format!(
                    "The header `{name}` for {provider} holds a character that no header may have."
                )));
            }
        }
    }
    Ok(map)
}

fn odd_character(route: &Route) -> ProviderError {
    let source = route.key_source.as_deref().unwrap_or("The key");
    ProviderError::about_key(format!("{source} holds a character that no key has."))
}

fn build_client(url: &Url) -> reqwest::Result<Client> {
    let mut builder = praisonai_net::client().connect_timeout(CONNECT_TIMEOUT);
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    builder.build()
}

struct Response {
    status: StatusCode,
    headers: HeaderMap,
    body: Body,
}

impl Response {
    fn begin_reading(mut response: reqwest::Response) -> Self {
        let cut_off = |error: reqwest::Error| {
            ProviderError::transient(format!("The reply was cut off: {}.", root_cause(&error)))
        };
        Self {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body: frames::batch::in_batches(response.bytes_stream().map_err(cut_off).boxed()),
        }
    }
}

/// For a response whose status is not a success.
async fn refused(route: &Route, proof: &Proof, response: Response) -> ProviderError {
    let Response { status, headers, body } = response;
    // The status is enough to go on if the body cannot be read.
    let body = frames::read_to_string(body).await.unwrap_or_default();
    let body = proof.texts().into_iter().fold(body, |body, key| without_key(&body, key));
    let mut error = ProviderError::from_response(status.as_u16(), &body);
    error.apply_retry_headers(&headers);
    error.message = format!("{} answered {}", route.origin(), error.message);
    if error.kind == ErrorKind::Setup {
        add_setup_advice(&mut error, route);
    }
    error
}

fn add_setup_advice(error: &mut ProviderError, route: &Route) {
    const NOT_ABOUT_KEY: [&str; 5] = ["moderation", "flagged", "region", "country", "access to"];
    match error.status {
        Some(300..=399 | 404 | 405) => {
            error.message +=
                "\nCheck the model's name and the endpoint: `praisonai doctor` does both.";
        }
        Some(403) if NOT_ABOUT_KEY.iter().any(|phrase| error.details.contains(phrase)) => {
            error.message +=
                "\nThe provider does not allow this request. Choose another model with /model.";
        }
        Some(400 | 401 | 403) => {
            error.is_about_key = true;
            error.message += &match route.key_source.as_deref().or(route.vendor.usual_key()) {
                Some(source) => format!("\nCheck {source}."),
                None => format!(
                    "\nRun `praisonai login {}`, or give it a key_env or a key_command.",
                    route.provider
                ),
            };
        }
        _ => {}
    }
}

/// For a request that did not reach the server. The TLS and proxy layers give their causes only
/// as text. `setting` is what the user should check.
fn not_sent(origin: &str, setting: &str, error: &reqwest::Error) -> ProviderError {
    let cause = root_cause(error);
    let with_advice = |kind, advice: &str| {
        ProviderError::new(kind, format!("Cannot reach {origin}: {cause}.\n{advice}."))
    };
    if origin.starts_with("https")
        && let Err(error) = praisonai_net::check_roots()
    {
        let advice = match praisonai_net::chosen_roots().as_slice() {
            [] => "Install the system's certificates, or name a file of them in SSL_CERT_FILE"
                .to_owned(),
            chosen => format!("Check that {} names PEM certificates", chosen.join(" or ")),
        };
        ProviderError::setup(format!("Cannot set up HTTPS: {error}.\n{advice}."))
    } else if cause.contains("CaUsedAsEndEntity") {
        let advice = "The server's own certificate is marked as a CA. \
                      Issue it with basicConstraints CA:FALSE";
        with_advice(ErrorKind::Setup, advice)
    } else if cause.contains("not valid for name") {
        with_advice(
            ErrorKind::Setup,
            &format!("The certificate is another host's. Check {setting}"),
        )
    } else if cause.contains("certificate expired") || cause.contains("not valid yet") {
        let advice =
            "Check this machine's clock. If it is right, the server needs a new certificate";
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
    match error.downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
        // rustls words this for programmers.
        Some(std::io::ErrorKind::UnexpectedEof) => "the server closed the connection".to_owned(),
        _ => error.to_string(),
    }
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
            ("ollama/qwen", 401, Some("OLLAMA_API_KEY")),
        ] {
            let mut error = ProviderError::from_response(status, "");
            add_setup_advice(&mut error, &routes.resolve(model).unwrap());
            assert_eq!(error.is_about_key, expected.is_some(), "{model} {status}");
            assert!(
                expected.is_none_or(|name| error.message.ends_with(&format!("Check {name}."))),
                "{error}"
            );
        }
    }
}
