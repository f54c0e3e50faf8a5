//! Turns what a user has set up into a running agent.
//!
//! Every agent is made here, whether it serves the REPL, a one-shot run, a script, a test case or
//! another program. Data passes through in two steps:
//!
//! 1. [`LoadedConfig`] reads an [`Environment`] and a workspace. It lays the defaults, the user's
//!    file, the project's file, the variables and the caller's overrides over each other, and leaves
//!    out whatever the project is not [trusted](Trust) to set.
//! 2. A [`Builder`] makes an [`Agent`] of that: the engine's settings and effects, and warnings for
//!    the user. A caller differs from the terminal only in the effects that it hands in.
//!
//! Commands, skills and rule files are read later still, when the engine first asks for them, so
//! they never delay the prompt. A [`Setup`] lists them, and says what is wrong with them.
//! [`packs`] and [`team`] handle the other files that users bring.
//!
//! This crate must not know the command line or any frontend. It prints nothing, it reads variables
//! only from the `Environment` that it is given, and it never asks whether it serves a simulation.
#![warn(missing_docs)]

mod builder;
mod entry;
mod environment;
mod error;
mod files;
mod foreign;
mod layers;
mod loaded;
mod logins;
pub mod packs;
mod routing;
pub mod schema;
mod scope;
mod secrets;
mod server_file;
mod setup;
pub mod team;
mod trust;
pub mod values;

pub use self::builder::{Agent, Builder, CheckpointStorage, Services};
pub use self::entry::Entry;
pub use self::environment::Environment;
pub use self::error::{ConfigError, ReadError, ReferenceError};
pub use self::files::body_of;
pub use self::loaded::{Confinement, LoadedConfig};
pub use self::logins::Logins;
pub use self::schema::Config;
pub use self::server_file::ServerFile;
pub use self::setup::{Part, Problem, Setup};
pub use self::trust::{NamedFile, Trust};
