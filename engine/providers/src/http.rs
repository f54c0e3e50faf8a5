//! The provider that sends requests over HTTP, adapts them to refusals, and prices the replies.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use tracing::debug;

use crate::client::{Clients, Failure};
use crate::encoding::Encoding;
use crate::frames::Body;
use crate::quirks::{Quirks, Workaround};
use crate::wire::json::parse;
use crate::{
    Delta, DeltaStream, ErrorKind, ListedModel, ModelFacts, Provider, ProviderError, Request,
    Route, Routes, decode, frames, listing,
};

/// How long a server has to answer a question about its models.
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);

/// The provider for every vendor. Clones share their connections and what they have learnt.
#[derive(Clone)]
pub struct HttpProvider {
    shared: Arc<Shared>,
}

struct Shared {
    routes: Routes,
    clients: Clients,
    /// By model, the quirks of the last request that was accepted.
    quirks: Mutex<HashMap<String, Quirks>>,
    /// By model, what the server said when it was asked for the window.
    windows: Mutex<HashMap<String, Option<u64>>>,
}

/// A response that began well.
struct Accepted {
    body: Body,
    /// What the user loses by the changes that got the request accepted.
    notes: Vec<&'static str>,
}

impl HttpProvider {
    /// Nothing is connected or loaded before the first request.
    pub fn new(routes: Routes) -> Self {
        let shared = Shared {
            routes,
            clients: Clients::default(),
            quirks: Mutex::default(),
            windows: Mutex::default(),
        };
        Self { shared: Arc::new(shared) }
    }

    /// The routes that it sends requests along.
    pub fn routes(&self) -> &Routes {
        &self.shared.routes
    }

    /// Asks a route's endpoint which models it has.
    pub async fn list_models(&self, route: &Route) -> Result<Vec<ListedModel>, ProviderError> {
        let answer = self.query(route, route.api.format().models_path(), None).await?;
        Ok(listing::read(&answer))
    }

    /// Sends a request whose answer is one small JSON value.
    async fn query(
        &self,
        route: &Route,
        path: &str,
        body: Option<String>,
    ) -> Result<Value, ProviderError> {
        let answer = async {
            let sent = self.shared.clients.send(route, path, body).await;
            let response = sent.map_err(|failure| failure.error)?;
            parse(&frames::read_to_string(response).await?)
        };
        match tokio::time::timeout(QUERY_TIMEOUT, answer).await {
            Ok(answer) => answer,
            Err(_) => {
                Err(ProviderError::transient(format!("{} did not answer in time.", route.origin())))
            }
        }
    }

    /// What the config says of a model, by the name that the user gave it or else the vendor's.
    fn configured_facts(&self, model: &str, route: &Route) -> ModelFacts {
        let models = &self.routes().routing.models;
        models.get(model).or(models.get(&route.model)).copied().unwrap_or_default()
    }

    /// The window that the config gives, or else the server, or else the table. A vendor's own
    /// endpoint is not asked about a model in the table.
    async fn find_window(&self, model: &str, may_ask: bool) -> Option<u64> {
        let route = self.routes().resolve(model).ok()?;
        let configured = self.configured_facts(model, &route);
        if let Some(window) = configured.window {
            return Some(window.get());
        }
        let in_table = configured.or_table(&route.model).window.map(u64::from);
        if in_table.is_some() && !route.is_own_server() {
            return in_table;
        }
        let was_asked = self.shared.windows.lock().contains_key(model);
        if may_ask && !was_asked {
            let window = self.ask_window(&route).await;
            self.shared.windows.lock().insert(model.to_owned(), window);
        }
        let reported = self.shared.windows.lock().get(model).copied().flatten();
        reported.or(in_table)
    }

    async fn ask_window(&self, route: &Route) -> Option<u64> {
        let log = |error: &ProviderError| {
            let reason = route.redact(&error.message);
            debug!("the window of {} was not learnt from the server: {reason}", route.model);
        };
        if let Some(query) = route.api.format().window_query(&route.model) {
            let answer = self.query(route, query.path, Some(query.body.to_string())).await;
            return Some((query.choose_window)(&answer.inspect_err(log).unwrap_or_default()));
        }
        let models = self.list_models(route).await.inspect_err(log).ok()?;
        match models.as_slice() {
            // A server with one model answers to any name.
            [only] => only.window,
            several => several.iter().find(|listed| listed.name == route.model)?.window,
        }
    }

    /// How the first try at a request is written, given what earlier ones have taught.
    async fn initial_encoding(&self, route: &Route, model: &str) -> Encoding {
        let sets_window = route.api.format().window_query(&route.model).is_some();
        let window = if sets_window { self.find_window(model, true).await } else { None };
        let mut quirks = self.shared.quirks.lock().get(model).copied().unwrap_or_default();
        quirks.no_stream |= self.routes().routing.no_stream;
        Encoding { api: route.api, model: route.model.clone(), quirks, window }
    }

    /// Sends the request, and again for as long as each refusal suggests a change to `encoding`.
    async fn send_adapting(
        &self,
        route: &Route,
        request: &Request,
        encoding: &mut Encoding,
    ) -> Result<Accepted, ProviderError> {
        let mut notes = Vec::new();
        loop {
            let path = encoding.path(request);
            let body = encoding.body(request).to_string();
            let failure = match self.shared.clients.send(route, &path, Some(body)).await {
                Ok(body) => {
                    self.shared.quirks.lock().insert(request.model.clone(), encoding.quirks);
                    return Ok(Accepted { body, notes });
                }
                Err(failure) => failure,
            };
            let Some(workaround) = find_workaround(&failure, request, encoding) else {
                return Err(failure.error);
            };
            debug!("the request is changed and sent again, because {}", failure.error);
            encoding.quirks = workaround.quirks;
            if let Some(note) = workaround.note {
                notes.push(note);
            }
        }
    }

    /// The encoding that was used, then any notes, and then the reply with its price.
    async fn deltas(&self, route: &Route, request: &Request) -> DeltaStream {
        let mut encoding = self.initial_encoding(route, &request.model).await;
        let sent = self.send_adapting(route, request, &mut encoding).await;
        let mut opening = vec![Ok(Delta::Encoded(encoding.to_json()))];
        let Accepted { body, notes } = match sent {
            Ok(accepted) => accepted,
            Err(error) => {
                opening.push(Err(error));
                return stream::iter(opening).boxed();
            }
        };
        opening.extend(notes.into_iter().map(|note| Ok(Delta::Note(note.to_owned()))));
        let facts = self.configured_facts(&request.model, route).or_table(&route.model);
        let reply = decode(route.api, body).map_ok(move |mut delta| {
            if let Delta::Done(reply) = &mut delta {
                reply.cost = reply.cost.or_else(|| facts.cost(reply.usage));
                reply.rates = facts.rates();
            }
            delta
        });
        stream::iter(opening).chain(reply).boxed()
    }
}

/// A workaround counts only if it changes what is sent, so that adapting comes to an end.
fn find_workaround(failure: &Failure, request: &Request, used: &Encoding) -> Option<Workaround> {
    if failure.error.kind != ErrorKind::Rejected {
        return None;
    }
    used.quirks.workarounds(&failure.body).into_iter().find(|workaround| {
        let changed = Encoding { quirks: workaround.quirks, ..used.clone() };
        changed.path(request) != used.path(request) || changed.body(request) != used.body(request)
    })
}

impl Provider for HttpProvider {
    fn check(&self, model: &str) -> Result<(), ProviderError> {
        self.routes().resolve(model)?;
        Ok(())
    }

    fn serves_alike(&self, one: &str, other: &str) -> bool {
        self.routes().serves_alike(one, other)
    }

    fn window<'a>(&'a self, model: &'a str, may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        self.find_window(model, may_ask).boxed()
    }

    fn stream(&self, request: Request) -> DeltaStream {
        let provider = self.clone();
        let deltas = async move {
            let route = provider.routes().resolve(&request.model)?;
            let deltas = provider.deltas(&route, &request).await;
            let redact = move |error: ProviderError| ProviderError {
                message: route.redact(&error.message),
                ..error
            };
            Ok::<_, ProviderError>(deltas.map_err(redact))
        };
        stream::once(deltas).try_flatten().boxed()
    }
}
