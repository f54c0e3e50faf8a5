//! Talking to models. A request and its reply are in the engine's own terms on either side of
//! this crate: no provider's JSON leaves it.

mod assembly;
mod client;
mod decode;
mod error;
mod frames;
mod http;
mod models;
mod quirks;
mod retry;
mod route;
mod vendors;
mod wire;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use praisonai_state::event::Parameters;
use praisonai_state::{Conversation, Message, Reply, SessionId, ToolSpec};

pub use self::decode::decode;
pub use self::error::{ErrorKind, ProviderError};
pub use self::http::{HttpProvider, Offer};
pub use self::models::{ModelFacts, PRICES_AS_OF, known_models};
pub use self::route::{Route, Routes, Routing};
pub use self::vendors::{VENDORS, Vendor};
pub use self::wire::Api;

/// A source of model replies.
pub trait Provider: Send + Sync {
    /// Fails if a request for `model` could not even be sent, as when there is no key.
    fn check(&self, _model: &str) -> Result<(), ProviderError> {
        Ok(())
    }

    /// How many tokens the model takes, if that is known. `may_ask` allows a request to find out.
    fn window<'a>(&'a self, _model: &'a str, _may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        Box::pin(async { None })
    }

    /// Makes one attempt. The stream ends with [`Delta::Done`] or an error; dropping it cancels.
    fn stream(&self, request: Request) -> DeltaStream;
}

pub type DeltaStream = BoxStream<'static, Result<Delta, ProviderError>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub session_id: SessionId,
    pub model: String,
    pub system: String,
    pub tools: Arc<[ToolSpec]>,
    pub messages: Vec<Message>,
    pub parameters: Parameters,
}

impl Request {
    /// The one place where a conversation becomes a request.
    pub fn of(
        conversation: &Conversation,
        session_id: SessionId,
        model: String,
        parameters: Parameters,
    ) -> Self {
        let prompt = conversation.prompt().cloned().unwrap_or_default();
        Self {
            session_id,
            model,
            system: prompt.system(),
            tools: prompt.tools.clone(),
            messages: conversation.messages(),
            parameters,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// The reply grew in a way that is not shown, such as a tool's arguments.
    Progress,
    /// The request was changed to suit the server, in a way that the user should know of.
    Note(String),
    /// How the request was written for the server. See [`Request::body`].
    Encoded(serde_json::Value),
    Done(Reply),
}
