//! Talking to models: where a request goes, how it is written, and how the reply is read.
//!
//! The engine sees only the [`Provider`] trait. It hands over a [`Request`] and gets a stream of
//! [`Delta`]s, both in its own terms. [`HttpProvider`] is the real implementation, and a request
//! passes through it like this:
//!
//! 1. `route` picks the vendor, endpoint, key and wire format from the model's name.
//! 2. The format, in `wire`, writes the body, and `client` sends it.
//! 3. If the server refuses a parameter, `quirks` learns that, and the request is written again.
//!    Any other failure is sorted by `classify`, and `retry` says how long to wait.
//! 4. `frames` cuts the response into JSON texts, `decode` feeds them to the format's decoder, and
//!    `assembly` collects the parts of the reply.
//! 5. `models` puts a price on the reply.
//!
//! To add a vendor, with or without a wire format of its own, see `vendors/mod.rs`.
//!
//! This crate must not know about tools beyond their schemas, the log or the terminal. It reads no
//! key or endpoint from the environment by itself, and it leaves the retrying to its caller.

#![warn(missing_docs)]

mod assembly;
mod classify;
mod client;
mod decode;
mod encoding;
mod error;
mod frames;
mod http;
mod listing;
mod models;
mod provider;
mod quirks;
mod retry;
mod route;
mod vendors;
mod wire;

pub use self::decode::decode;
pub use self::error::{ErrorKind, ProviderError};
pub use self::http::HttpProvider;
pub use self::listing::ListedModel;
pub use self::models::{ModelFacts, PRICES_AS_OF, known_models, knows_patches};
pub use self::provider::{Delta, DeltaStream, Provider, Request};
pub use self::route::{Route, Routes, Routing};
pub use self::vendors::{VENDORS, Vendor};
pub use self::wire::Api;
