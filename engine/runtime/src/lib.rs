//! The engine: it takes commands, runs the agent loop, and records everything as events.
//!
//! All of it runs on one tokio thread. Whatever varies from one place to the next comes in through
//! [`Effects`], so a simulation drives the very same code.

mod catalog;
mod commands;
mod effects;
mod engine;
mod extensions;
mod journal;
mod prompt;
mod run;
mod scribe;
pub mod sessions;
mod settings;
mod supervisor;

pub use commands::{builtin_commands, builtin_name};
pub use effects::{Clock, Effects, Ids, RandomIds, SystemClock};
pub use engine::{Engine, OpenError, Resume};
pub use extensions::{
    CommandSource, CustomCommand, Extensions, Origin, SkippedFiles, Template, UserFiles,
};
pub use settings::{Persona, Settings};
