//! Language servers.
//!
//! [`Servers`] picks the `language` of a file and has the [`Launcher`] find a program for it. A
//! [`Client`] puts questions to that program over a `connection`, and `responses` reads the
//! answers. Messages have the types of the `ls-types` crate.

mod baseline;
mod client;
mod connection;
mod disk;
mod documents;
mod error;
mod language;
mod launcher;
mod responses;
mod server_state;
mod servers;
mod transport;
mod uri;

pub use self::baseline::ErrorBaseline;
pub use self::client::{Client, Lookup};
pub use self::error::LspError;
pub use self::language::ServerConfig;
pub use self::launcher::Launcher;
pub use self::responses::Symbol;
pub use self::servers::{ServerCheck, ServerStatus, Servers};
pub use crate::{Diagnostic, Position, Severity};
