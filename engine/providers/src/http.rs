//! The provider that sends requests over HTTP, adapts to refusals, and prices replies.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::client::{Clients, Refusal};
use crate::quirks::Quirks;
use crate::wire::{Encoding, Outgoing};
use crate::{
    Api, Delta, DeltaStream, ErrorKind, ModelFacts, Provider, ProviderError, Request, Route,
    Routes, decode, frames,
};

/// How long a server has to say what it offers.
const ASKING: Duration = Duration::from_secs(5);
/// Ollama sets memory aside for the whole window, so it gets no more than this unless the config says so.
const OLLAMA_WINDOW: u64 = 32_768;

#[derive(Clone)]
pub struct HttpProvider(Arc<Shared>);

struct Shared {
    routes: Routes,
    clients: Clients,
    /// By model.
    learnt: Mutex<HashMap<String, Learnt>>,
}

#[derive(Clone, Copy, Default)]
struct Learnt {
    quirks: Quirks,
    /// What the server said of its window, once it has been asked.
    window: Option<Option<u64>>,
}

/// A model that a server says it has.
pub struct Offer {
    pub name: String,
    pub window: Option<u64>,
}

impl HttpProvider {
    pub fn new(routes: Routes) -> Self {
        Self(Arc::new(Shared { routes, clients: Clients::default(), learnt: Mutex::default() }))
    }

    pub fn routes(&self) -> &Routes {
        &self.0.routes
    }

    /// The models at a route's endpoint.
    pub async fn offers(&self, route: &Route) -> Result<Vec<Offer>, ProviderError> {
        let listing = self.ask(route, route.api.listing_path(), None).await?;
        let offer = |entry: &Value| {
            let name = entry
                .get("id")
                .or(entry.get("name"))?
                .as_str()?
                .trim_start_matches("models/")
                .to_owned();
            let places = [
                "/meta/n_ctx",
                "/max_model_len",
                "/context_length",
                "/context_window",
                "/max_input_tokens",
                "/inputTokenLimit",
            ];
            Some(Offer {
                name,
                window: places
                    .iter()
                    .find_map(|place| entry.pointer(place)?.as_u64())
                    .filter(|window| *window > 0),
            })
        };
        Ok(listing
            .get("data")
            .or(listing.get("models"))
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(offer)
            .collect())
    }

    async fn ask(
        &self,
        route: &Route,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value, ProviderError> {
        let answer = async {
            let sent = self.0.clients.send(route, path, body.map(|body| body.to_string())).await?;
            decode::parse(&frames::whole(sent.map_err(|refusal| refusal.error)?).await?)
        };
        let silent = || {
            ProviderError::new(
                ErrorKind::Transient,
                format!("{} did not answer in time.", route.origin()),
            )
        };
        tokio::time::timeout(ASKING, answer).await.unwrap_or_else(|_| Err(silent()))
    }

    fn configured(&self, model: &str, route: &Route) -> ModelFacts {
        ModelFacts::configured([model, &route.model], &self.routes().routing.models)
    }

    /// The config's word, or else the server's, or else the table's.
    async fn find_window(&self, model: &str, may_ask: bool) -> Option<u64> {
        let route = self.routes().resolve(model).ok()?;
        let configured = self.configured(model, &route);
        let listed = configured.or_table(&route.model).window.map(u64::from);
        if configured.window.is_some() || (listed.is_some() && !route.is_own_server()) {
            return listed;
        }
        if may_ask && self.learnt(model, |learnt| learnt.window.is_none()) {
            let window = self.ask_window(&route).await;
            self.learnt(model, |learnt| learnt.window = Some(window));
        }
        self.learnt(model, |learnt| learnt.window).flatten().or(listed)
    }

    async fn ask_window(&self, route: &Route) -> Option<u64> {
        if route.api == Api::Ollama {
            let shown = self
                .ask(route, "/api/show", Some(json!({"model": route.model})))
                .await
                .unwrap_or_default();
            let mut facts = shown["model_info"].as_object().into_iter().flatten();
            let trained = facts
                .find(|(name, _)| name.ends_with(".context_length"))
                .and_then(|(_, length)| length.as_u64());
            return Some(trained.unwrap_or(OLLAMA_WINDOW).min(OLLAMA_WINDOW));
        }
        // A server with one model answers to any name.
        let offers = self.offers(route).await.ok()?;
        offers.iter().find(|offer| offer.name == route.model || offers.len() == 1)?.window
    }

    async fn send(&self, route: &Route, request: &Request) -> DeltaStream {
        let window = if route.api == Api::Ollama {
            self.find_window(&request.model, true).await
        } else {
            None
        };
        let mut quirks = self.learnt(&request.model, |learnt| learnt.quirks);
        quirks.no_stream |= self.routes().routing.no_stream;
        let write = |quirks| {
            let outgoing = Outgoing { request, model: &route.model, quirks, window };
            (route.api.path(outgoing), route.api.encode(outgoing).to_string())
        };
        let mut notes = Vec::new();
        let reply = loop {
            let (path, body) = write(quirks);
            let Refusal { error, body } = match self.0.clients.send(route, &path, Some(body)).await
            {
                Ok(Ok(body)) => {
                    self.learnt(&request.model, |learnt| learnt.quirks = quirks);
                    break Ok(decode(route.api, body));
                }
                Ok(Err(refusal)) => refusal,
                Err(error) => break Err(error),
            };
            // A lesson counts only if it changes the request, so this ends.
            let lessons = (error.kind == ErrorKind::Rejected).then(|| quirks.lessons(&body));
            let lesson =
                lessons.into_iter().flatten().find(|(learnt, _)| write(*learnt) != write(quirks));
            let Some((learnt, note)) = lesson else { break Err(error) };
            quirks = learnt;
            notes.extend((!note.is_empty()).then(|| Ok(Delta::Note(note.to_owned()))));
        };
        let encoding = Encoding { api: route.api, model: route.model.clone(), quirks, window };
        let rest = reply.map_or_else(
            |error| stream::iter([Err(error)]).boxed(),
            |deltas| stream::iter(notes).chain(deltas).boxed(),
        );
        stream::iter([Ok(Delta::Encoded(encoding.logged()))]).chain(rest).boxed()
    }

    fn learnt<T>(&self, model: &str, act: impl FnOnce(&mut Learnt) -> T) -> T {
        act(self.0.learnt.lock().entry(model.to_owned()).or_default())
    }
}

impl Provider for HttpProvider {
    fn check(&self, model: &str) -> Result<(), ProviderError> {
        self.routes().resolve(model).map(drop)
    }

    fn window<'a>(&'a self, model: &'a str, may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        self.find_window(model, may_ask).boxed()
    }

    fn stream(&self, request: Request) -> DeltaStream {
        let provider = self.clone();
        let deltas = async move {
            let route = provider.routes().resolve(&request.model)?;
            let facts = provider.configured(&request.model, &route).or_table(&route.model);
            let priced = provider.send(&route, &request).await.map_ok(move |mut delta| {
                if let Delta::Done(reply) = &mut delta {
                    reply.cost = reply.cost.or_else(|| facts.cost(reply.usage));
                }
                delta
            });
            Ok::<_, ProviderError>(priced.map_err(move |error| ProviderError {
                message: route.redact(&error.message),
                ..error
            }))
        };
        stream::once(deltas).try_flatten().boxed()
    }
}
