//! The wire formats. Each one writes a request and reads the frames of its reply.
//!
//! All that differs between formats is behind [`WireFormat`], so no other code asks which one it
//! has. A format becomes known by being the `api` of a vendor: see `vendors/mod.rs`.

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
pub(crate) mod history;
pub(crate) mod json;
mod ollama;
mod outgoing;
mod responses;
mod vertex;

use std::fmt;

use reqwest::RequestBuilder;
use serde::{Serialize, Serializer};
use serde_json::Value;

pub(crate) use self::outgoing::{CallResult, Image, Outgoing, RESULT_IMAGES};
use crate::ProviderError;
use crate::assembly::ReplyBuilder;
use crate::frames::Framing;
use crate::quirks::Quirks;

/// A way of talking to a model over HTTP. The methods with a default follow OpenAI's conventions.
pub(crate) trait WireFormat: Sync {
    /// The value of `agent.api` that picks this format. It is stored in logs, so it never changes.
    fn name(&self) -> &'static str;

    /// Where a request is posted, after the base URL. It may end in a query.
    fn path(&self, outgoing: Outgoing<'_>) -> String;

    /// The body of a request. Outside of lists, a field that is null or an empty object is removed
    /// afterwards, so every option can be written whether it is set or not.
    fn encode(&self, outgoing: Outgoing<'_>) -> Value;

    /// A decoder for one reply.
    fn decoder(&self) -> Box<dyn Decoder>;

    /// What holds for every model in this format, until the table or a refusal says otherwise.
    fn quirks(&self) -> Quirks {
        Quirks { most_tools: Some(128), ..Quirks::default() }
    }

    /// Other values of `agent.api` that pick this format.
    fn aliases(&self) -> &'static [&'static str] {
        &[]
    }

    /// Adds the key, if there is one, and any header that every request needs.
    fn add_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    /// How the frames of a streamed reply are separated.
    fn framing(&self) -> Framing {
        Framing::ServerSentEvents
    }

    /// Where the server lists its models, after the base URL.
    fn models_path(&self) -> &'static str {
        "/models"
    }

    /// Whether a version such as `/v1` belongs in the base URL. If not, one there is ignored.
    fn base_url_has_version(&self) -> bool {
        true
    }
}

/// Reads the frames of one reply, in order.
pub(crate) trait Decoder: Send {
    /// Adds what one frame holds to `reply`. Some frame must set the reply's `finish` or `ended`,
    /// or the stream counts as cut off. A reply that was not streamed comes as a single frame.
    fn read_frame(&mut self, json: &str, reply: &mut ReplyBuilder) -> Result<(), ProviderError>;
}

/// A wire format, as the config's `agent.api` names it.
#[derive(Clone, Copy)]
pub struct Api(&'static dyn WireFormat);

impl Api {
    pub(crate) const fn new(format: &'static dyn WireFormat) -> Self {
        Self(format)
    }

    /// Its name in the config and in logs, such as `chat`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub(crate) fn format(self) -> &'static dyn WireFormat {
        self.0
    }
}

impl PartialEq for Api {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Api {}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Api {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
