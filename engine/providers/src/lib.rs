//! Talking to models. A request and its reply are in the engine's own terms on either side of
//! this crate: no provider's JSON leaves it.

mod assembly;
mod decode;
mod error;
mod frames;
mod http;
mod route;
mod wire;

use std::sync::Arc;

use futures_util::stream::BoxStream;
use praisonai_state::event::Parameters;
use praisonai_state::{Message, Reply, SessionId, ToolSpec};

pub use self::decode::decode;
pub use self::error::{ErrorKind, ProviderError};
pub use self::http::HttpProvider;
pub use self::route::Routes;
pub use self::wire::Api;

/// A source of model replies.
pub trait Provider: Send + Sync {
    /// Fails if a request for `model` could not even be sent, as when there is no key.
    fn check(&self, _model: &str) -> Result<(), ProviderError> {
        Ok(())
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

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// The reply grew in a way that is not shown, such as a tool's arguments.
    Progress,
    Done(Reply),
}
