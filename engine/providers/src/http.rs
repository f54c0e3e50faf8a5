//! The provider that sends requests over HTTP, says how a refused one might be changed, and prices
//! the replies.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use praisonai_state::{Finish, Message, ModelChoice, Reply, Secrets, UserMessage};
use serde_json::Value;
use tracing::debug;

use crate::body::WrittenBody;
use crate::client::Clients;
use crate::encoding::Encoding;
use crate::markup::Markup;
use crate::ollama_server::{self, Shown};
use crate::quirks::Quirks;
use crate::wire::json::parse;
use crate::{
    Api, Delta, DeltaStream, ListedModel, ModelFacts, Provider, ProviderError, Request, Route,
    Routes, decode, frames, listing, losses, workarounds,
};

/// How long a server has to answer a question about its models.
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);
/// The least limit on output tokens that every format takes.
const TRIAL_TOKENS: u64 = 16;

/// The provider for every vendor. Clones share their connections and the keys that they have fetched.
#[derive(Clone)]
pub struct HttpProvider {
    shared: Arc<Shared>,
}

struct Shared {
    routes: Routes,
    clients: Clients,
    last_body: Mutex<WrittenBody>,
    /// By model, what the server said when it was asked.
    shown: Mutex<HashMap<String, Shown>>,
}

/// One request on its way, with all that its outcome is judged by.
struct Attempt {
    route: Route,
    request: Request,
    encoding: Encoding,
    /// The quirks before anything was learnt.
    known: Quirks,
    facts: ModelFacts,
    window: Option<u64>,
    secrets: Secrets,
}

impl HttpProvider {
    /// Nothing is connected or loaded before the first request.
    pub fn new(routes: Routes) -> Self {
        Self {
            shared: Arc::new(Shared {
                last_body: Mutex::default(),
                routes,
                clients: Clients::default(),
                shown: Mutex::default(),
            }),
        }
    }

    /// The routes that it sends requests along.
    pub fn routes(&self) -> &Routes {
        &self.shared.routes
    }

    /// The keys that it has fetched, and will fetch. Others can be added.
    pub fn secrets(&self) -> &Secrets {
        &self.shared.clients.credentials.secrets
    }

    /// Fetches a route's key now, if it has to be fetched, so that it is hidden from the start.
    pub async fn fetch_key(&self, route: &Route) -> Result<(), ProviderError> {
        let clients = &self.shared.clients;
        clients.credentials.proof(route, None, clients).await.map(drop)
    }

    /// Asks a route's endpoint which models it has.
    pub async fn list_models(&self, route: &Route) -> Result<Vec<ListedModel>, ProviderError> {
        self.fetch_key(route).await?;
        Ok(listing::read(&self.query(route, route.api.format().models_path(), None, None).await?))
    }

    /// Makes the smallest request along a route. Unlike a list of models, it is never given without a key.
    pub async fn try_out(&self, route: &Route) -> Result<(), ProviderError> {
        let messages = vec![Message::User(UserMessage { text: "Say OK.".to_owned(), input: None })];
        let mut request =
            Request { system: "Be brief.".to_owned(), messages, ..Request::default() };
        request.parameters.max_tokens = Some(TRIAL_TOKENS);
        let encoding = Encoding::plain(route.api, route.model.clone());
        let body = encoding.body(&request).to_string().into();
        let reply = self.shared.clients.send(route, &encoding.path(&request), Some(body)).await?;
        // A gateway's sign-in page has the status of a success too.
        decode(route.api, reply).try_for_each(|_| async { Ok(()) }).await
    }

    /// Sends a request whose answer is one small JSON value.
    pub(crate) async fn query(
        &self,
        route: &Route,
        path: &str,
        body: Option<Value>,
        timeout: Option<Duration>,
    ) -> Result<Value, ProviderError> {
        let answer = async {
            let response = self
                .shared
                .clients
                .send(route, path, body.map(|body| body.to_string().into()))
                .await?;
            parse(&frames::read_to_string(response).await?)
        };
        let late =
            |_| ProviderError::transient(format!("{} did not answer in time.", route.origin()));
        let answer = tokio::time::timeout(timeout.unwrap_or(QUERY_TIMEOUT), answer)
            .await
            .map_err(late)
            .flatten();
        answer.inspect_err(|error| debug!("{path} was not answered: {error}"))
    }

    /// What the config says of a model, by the name that the user gave it or else the provider's.
    fn configured_facts(&self, model: &str, route: &Route) -> ModelFacts {
        let models = &self.routes().routing.models;
        models.get(model).or(models.get(&route.model)).copied().unwrap_or_default()
    }

    /// The window that the config gives, or else the server, or else the table. A vendor's own
    /// endpoint is not asked about a model in the table.
    async fn find_window(&self, model: &str, route: &Route, may_ask: bool) -> Option<u64> {
        if let Some(window) = self.configured_facts(model, route).window {
            return Some(window.get());
        }
        let in_table = route.known_model().and_then(|row| row.facts.window).map(u64::from);
        if in_table.is_some() && !route.is_own_server() {
            return in_table;
        }
        self.shown(model, route, may_ask).await.window.or(in_table)
    }

    /// What the server says of a model. It is asked once.
    async fn shown(&self, model: &str, route: &Route, may_ask: bool) -> Shown {
        let known = self.shared.shown.lock().get(model).copied();
        if known.is_some() || !may_ask || !route.lists_models {
            return known.unwrap_or_default();
        }
        let shown = if route.api == Api::OLLAMA {
            ollama_server::ask(self, route).await
        } else {
            let window = match self.list_models(route).await.unwrap_or_default().as_slice() {
                // A server with one model answers to any name.
                [only] => only.window,
                several => several
                    .iter()
                    .find(|listed| listed.name == route.model)
                    .and_then(|listed| listed.window),
            };
            Shown { window, ..Shown::default() }
        };
        self.shared.shown.lock().insert(model.to_owned(), shown);
        shown
    }

    async fn prepare(&self, request: Request) -> Result<Attempt, ProviderError> {
        let route = self.routes().resolve(&request.model)?;
        let (row, configured) =
            (route.known_model(), self.configured_facts(&request.model, &route));
        let is_ollama = route.api == Api::OLLAMA;
        let shown =
            self.shown(&request.model, &route, is_ollama && configured.window.is_none()).await;
        let mut known = Quirks::known(&route, row.as_ref());
        known.no_stream = self.routes().routing.no_stream;
        known.no_images |= shown.lacks_images;
        known.no_tools |= shown.lacks_tools;
        let window = self.find_window(&request.model, &route, false).await;
        let encoding = Encoding {
            api: route.api,
            model: route.model.clone(),
            quirks: known.with_learnt(&request.quirks, &route),
            window: window
                .filter(|_| is_ollama && (shown.asks_for_window || configured.window.is_some())),
            may_leave_responses: route.may_leave_responses,
        };
        let facts = configured.or_table(row.as_ref());
        Ok(Attempt {
            route,
            request,
            encoding,
            known,
            facts,
            window,
            secrets: self.secrets().clone(),
        })
    }

    /// The encoding that is used, then any notes, and then the reply with its price.
    async fn deltas(self, request: Request) -> Result<DeltaStream, ProviderError> {
        let attempt = self.prepare(request).await?;
        let Attempt { route, request, encoding, .. } = &attempt;
        let body = {
            let mut last = self.shared.last_body.lock();
            *last = last.followed_by(encoding.body(request));
            last.bytes.clone()
        };
        let sent = self.shared.clients.send(route, &encoding.path(request), Some(body)).await;
        let mut opening = vec![Ok(Delta::Encoded(encoding.to_json()))];
        let body = match sent {
            Ok(body) => body,
            Err(error) => {
                opening.push(Err(attempt.explained(error)));
                return Ok(stream::iter(opening).boxed());
            }
        };
        opening.extend(
            losses::of(encoding.outgoing(request)).into_iter().map(|note| Ok(Delta::Note(note))),
        );
        let offered = if encoding.quirks.no_tools { Arc::default() } else { request.tools.clone() };
        let mut markup = Markup::new(offered, encoding.quirks.begins_in_thought);
        let reply = decode(encoding.format(), body).flat_map(move |delta| {
            let deltas = match delta {
                Ok(Delta::Done(reply)) => {
                    attempt.finish(reply, &mut markup).into_iter().map(Ok).collect()
                }
                Ok(delta) => markup.read(delta).into_iter().map(Ok).collect(),
                Err(error) => vec![Err(attempt.explained(error))],
            };
            stream::iter(deltas)
        });
        Ok(stream::iter(opening).chain(reply).boxed())
    }
}

impl Attempt {
    /// The error without keys, and with the changes that may get round it.
    fn explained(&self, error: ProviderError) -> ProviderError {
        let changes = self.encoding.changes(&error, &self.request);
        ProviderError {
            message: self.secrets.redact(&self.route.redact(&error.message)).into_owned(),
            changes: changes
                .iter()
                .map(|quirks| quirks.learnt_since(&self.known, &self.route))
                .collect(),
            details: Box::default(),
            ..error
        }
    }

    /// The last deltas: what the reply has taught, and the reply itself.
    fn finish(&self, mut reply: Reply, markup: &mut Markup) -> Vec<Delta> {
        reply.cost = reply.cost.or_else(|| self.facts.cost(reply.usage));
        reply.rates = self.facts.rates();
        // Local servers give one reason for both limits.
        let is_full =
            self.window.is_some_and(|window| reply.usage.total() >= window - window / 100);
        reply.fills_window |= reply.finish == Finish::Length && is_full;

        let mut quirks = self.encoding.quirks.clone();
        quirks.usual_cap = workarounds::raised_cap(&reply, self.encoding.outgoing(&self.request))
            .or(quirks.usual_cap);
        let mut deltas = markup.read(Delta::Done(reply));
        quirks.begins_in_thought |= markup.began_in_thought() && self.route.is_own_server();
        if quirks != self.encoding.quirks {
            deltas.insert(0, Delta::Learnt(quirks.learnt_since(&self.known, &self.route)));
        }
        deltas
    }
}

impl Provider for HttpProvider {
    fn check(&self, model: &str) -> Result<(), ProviderError> {
        self.routes().resolve(model)?;
        Ok(())
    }

    fn connect(&self, model: &str) {
        // Without a handshake there is nothing to gain, and a small local server may serve one connection at a time.
        if let Ok(url) = self.routes().resolve(model).map(|route| route.url(""))
            && url.scheme() == "https"
        {
            self.shared.clients.connect(url);
        }
    }

    fn serves_alike(&self, one: &str, other: &str) -> bool {
        self.routes().serves_alike(one, other)
    }

    fn window<'a>(&'a self, model: &'a str, may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        async move { self.find_window(model, &self.routes().resolve(model).ok()?, may_ask).await }
            .boxed()
    }

    fn most_tools(&self, model: &str, quirks: &Value) -> Option<usize> {
        let route = self.routes().resolve(model).ok()?;
        route.api.format().quirks().with_learnt(quirks, &route).most_tools
    }

    fn models<'a>(&'a self, current: &'a str) -> BoxFuture<'a, Vec<ModelChoice>> {
        self.model_choices(current).boxed()
    }

    fn stream(&self, request: Request) -> DeltaStream {
        stream::once(self.clone().deltas(request)).try_flatten().boxed()
    }
}
