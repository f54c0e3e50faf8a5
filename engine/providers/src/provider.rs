//! The interface between the engine and a model.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use praisonai_state::event::Parameters;
use praisonai_state::{Conversation, Message, ModelChoice, Reply, SessionId, ToolSpec};
use serde_json::Value;

use crate::ProviderError;

/// A source of model replies.
pub trait Provider: Send + Sync {
    /// Fails if a request for `model` could not even be sent, as when there is no key.
    fn check(&self, _model: &str) -> Result<(), ProviderError> {
        Ok(())
    }

    /// Begins to open a connection, if that would speed up a request for `model` that is about to come.
    fn connect(&self, _model: &str) {}

    /// Whether the requests for two models go to the same place, so that a change from one to the
    /// other shows the conversation to nobody new.
    fn serves_alike(&self, _one: &str, _other: &str) -> bool {
        true
    }

    /// How many tokens the model takes, if that is known. `may_ask` allows a request to find out.
    fn window<'a>(&'a self, _model: &'a str, _may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        Box::pin(async { None })
    }

    /// The most tools that one request may have, given the [`quirks`](Request::quirks) so far.
    fn most_tools(&self, _model: &str, _quirks: &Value) -> Option<usize> {
        None
    }

    /// The models that can be chosen, the likeliest first. It may ask the server of `current` for its own.
    fn models<'a>(&'a self, _current: &'a str) -> BoxFuture<'a, Vec<ModelChoice>> {
        Box::pin(async { Vec::new() })
    }

    /// Makes one attempt. The stream ends with [`Delta::Done`] or an error; dropping it cancels.
    fn stream(&self, request: Request) -> DeltaStream;
}

/// A reply as it arrives.
pub type DeltaStream = BoxStream<'static, Result<Delta, ProviderError>>;

/// All that a model is sent, in no particular wire format.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// The session that asks. Some providers key their prompt cache by it.
    pub session_id: SessionId,
    /// The model as the user named it, with any vendor prefix.
    pub model: String,
    /// The system prompt.
    pub system: String,
    /// The tools that the model may call.
    pub tools: Arc<[ToolSpec]>,
    /// The conversation so far, with a result for every tool call.
    pub messages: Vec<Message>,
    /// How the model is asked to answer.
    pub parameters: Parameters,
    /// What is known to get it accepted: one of an earlier error's [`changes`](ProviderError::changes), or
    /// a [`Delta::Learnt`]. Only the provider reads it. At first it is null.
    pub quirks: Value,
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
            quirks: Value::Null,
        }
    }
}

/// One item of a [`DeltaStream`].
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    /// More of the answer.
    Text(String),
    /// More of the model's reasoning.
    Reasoning(String),
    /// The reply grew in a way that is not shown, such as a tool's arguments.
    Progress,
    /// The server is still there, though the reply has not grown.
    Alive,
    /// The request was changed to suit the server, in a way that the user should be told of once.
    Note(String),
    /// How the request was written for the server. See [`Request::body`].
    Encoded(Value),
    /// The [`quirks`](Request::quirks) for later requests, if the reply itself has taught any.
    Learnt(Value),
    /// The whole reply. Nothing follows it.
    Done(Reply),
}
