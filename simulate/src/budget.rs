//! Counts what a real model's replies cost, and stops a whole run of tests at a limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use praisonai_providers::{Delta, DeltaStream, ErrorKind, Provider, ProviderError, Request};
use praisonai_state::words::dollars;

/// What a number of replies have cost.
#[derive(Default)]
struct Spend {
    dollars: f64,
    /// A model whose reply had no price.
    unpriced: Option<String>,
}

/// The money for a whole run. Clones share it.
#[derive(Clone, Default)]
pub struct Budget {
    limit: Option<f64>,
    spend: Arc<Mutex<Spend>>,
}

/// Why no more requests may be made.
#[derive(Debug, thiserror::Error)]
pub enum Exhausted {
    /// The limit is reached.
    #[error("--max-cost: the run has cost {}, and its limit is {}", dollars(*spent), dollars(*limit))]
    Spent {
        /// In US dollars.
        spent: f64,
        /// Likewise.
        limit: f64,
    },
    /// It cannot be told whether it is.
    #[error("--max-cost: the price of {0} is not known. Give it under `models` in the config")]
    Unpriced(String),
}

/// Passes one test's requests on to a provider, for as long as the budget lasts.
pub struct Meter {
    inner: Arc<dyn Provider>,
    budget: Budget,
    own: Arc<Mutex<Spend>>,
    was_refused: AtomicBool,
}

impl Budget {
    /// Without a `limit` in US dollars, it only counts.
    pub fn new(limit: Option<f64>) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Fails once no more may be spent. The requests that are under way by then are not stopped.
    pub fn check(&self) -> Result<(), Exhausted> {
        let Some(limit) = self.limit else { return Ok(()) };
        let spend = self.spend.lock();
        match &spend.unpriced {
            Some(model) => Err(Exhausted::Unpriced(model.clone())),
            None if spend.dollars >= limit => Err(Exhausted::Spent { spent: spend.dollars, limit }),
            None => Ok(()),
        }
    }

    /// A provider for one test.
    pub fn meter(&self, inner: Arc<dyn Provider>) -> Meter {
        Meter { inner, budget: self.clone(), own: Arc::default(), was_refused: false.into() }
    }
}

impl Meter {
    /// Whether one of its requests was not sent, for want of money.
    pub fn was_refused(&self) -> bool {
        self.was_refused.load(Ordering::Relaxed)
    }

    /// What its own requests have cost in US dollars, if all their prices are known.
    pub fn cost(&self) -> Option<f64> {
        let own = self.own.lock();
        if own.unpriced.is_some() { None } else { Some(own.dollars) }
    }
}

impl Provider for Meter {
    fn check(&self, model: &str) -> Result<(), ProviderError> {
        self.inner.check(model)
    }

    fn serves_alike(&self, one: &str, other: &str) -> bool {
        self.inner.serves_alike(one, other)
    }

    fn window<'a>(&'a self, model: &'a str, may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        self.inner.window(model, may_ask)
    }

    fn most_tools(&self, model: &str, quirks: &serde_json::Value) -> Option<usize> {
        self.inner.most_tools(model, quirks)
    }

    fn stream(&self, request: Request) -> DeltaStream {
        if let Err(exhausted) = self.budget.check() {
            self.was_refused.store(true, Ordering::Relaxed);
            return stream::iter([Err(ProviderError::new(
                ErrorKind::Other,
                exhausted.to_string(),
            ))])
            .boxed();
        }
        let (model, spends) =
            (request.model.clone(), [self.own.clone(), self.budget.spend.clone()]);
        let count = move |delta: &Result<Delta, ProviderError>| {
            let Ok(Delta::Done(reply)) = delta else { return };
            for spend in &spends {
                match reply.cost {
                    Some(cost) => spend.lock().dollars += cost,
                    None => spend.lock().unpriced = Some(model.clone()),
                }
            }
        };
        self.inner.stream(request).inspect(count).boxed()
    }
}
