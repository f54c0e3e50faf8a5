//! Talking to models: where a request goes, how it is written, and how the reply is read.
//!
//! The engine sees only the [`Provider`] trait. It hands over a [`Request`] and gets a stream of
//! [`Delta`]s, both in its own terms. [`HttpProvider`] is the real implementation, and a request
//! passes through it like this:
//!
//! 1. `routes` picks the provider, endpoint, key and wire format from the model's name.
//! 2. `quirks` says how this model's requests depart from the usual, going by the table in `models`
//!    and by what the caller has kept from earlier requests.
//! 3. The format, in `wire`, writes the body. `client` sends it, with a key from `credentials`,
//!    from the thread in `network`.
//! 4. A failure is sorted once, by `classify`. `retry` says how long to wait, and `workarounds` how
//!    the request might be changed. The caller then chooses, and makes the next attempt.
//! 5. `frames` cuts the response into JSON texts, `decode` feeds them to the format's decoder, and
//!    `assembly` collects the parts of the reply. `markup` finds thoughts and calls in its text.
//! 6. `models` puts a price on the reply.
//!
//! To add a vendor, with or without a wire format of its own, see `vendors/mod.rs`.
//!
//! This crate must not know about tools beyond their schemas, the log or the terminal. It reads no
//! key or endpoint from the environment by itself, and it leaves the retrying to its caller.

#![warn(missing_docs)]

mod assembly;
mod body;
mod choices;
mod classify;
mod client;
mod credentials;
mod decode;
mod encoding;
mod error;
mod frames;
mod http;
mod listing;
mod local;
mod losses;
mod markup;
mod models;
mod network;
mod ollama_server;
mod provider;
mod quirks;
mod retry;
mod route;
mod routes;
mod schema;
mod vendors;
mod wire;
mod workarounds;

pub use self::credentials::SHORTEST_KEY;
pub use self::decode::decode;
pub use self::error::{ErrorKind, ProviderError};
pub use self::http::HttpProvider;
pub use self::listing::ListedModel;
pub use self::local::{LocalServer, is_local_server, local_servers};
pub use self::models::{KnownModel, ModelFacts, known_models, knows_patches, prices_as_of};
pub use self::provider::{Delta, DeltaStream, Provider, Request};
pub use self::retry::Changes;
pub use self::route::Route;
pub use self::routes::{Endpoint, Login, Routes, Routing};
pub use self::vendors::{Admits, VENDORS, Vendor};
pub use self::wire::Api;
