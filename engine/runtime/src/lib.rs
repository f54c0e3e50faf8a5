//! The engine: it takes commands, runs the agent loop, and records everything as events.
//!
//! A program opens an [`Engine`] with [`Settings`] and [`Effects`], sends it commands, and is told
//! of each change. Inside, the modules depend one way:
//!
//! ```text
//! engine -> supervisor -> commands -> run -> journal
//! ```
//!
//! - `supervisor` takes each command in turn, holds the session's lock, and starts and ends runs.
//! - `commands` has the slash commands. Each says what should happen, and the supervisor does it.
//! - `run` is the work of one agent: its requests to the model, and its tool calls.
//! - `journal` folds each event into the state, hands it to the log, and publishes it.
//! - [`sessions`] works on stored sessions without an engine, and `extensions` holds what users add.
//!
//! All of it runs on one tokio thread, and does its I/O on others. It must not know of terminals,
//! the environment, config files, or whether it is simulated: whatever varies from one place to the
//! next comes in through [`Effects`].
#![warn(missing_docs)]

mod catalog;
mod commands;
mod effects;
mod engine;
mod extensions;
mod hooks;
mod journal;
mod rules;
mod run;
pub mod sessions;
mod settings;
mod supervisor;

pub use commands::{builtin_commands, builtin_name, custom_commands, is_command, is_reserved};
pub use effects::{Clock, Effects, Ids, RandomIds, SystemClock};
pub use engine::Engine;
pub use extensions::{
    CommandSource, CustomAgent, CustomCommand, Extensions, Origin, SkippedFiles, Template,
    TrustRequest, UserFiles,
};
pub use hooks::{Hook, Matcher, foreign_tool_names, tools_known_as};
pub use rules::{RuleChangeError, names_mcp_server};
pub use run::INSTRUCTIONS;
pub use sessions::{OpenError, Resume};
pub use settings::{ModelError, Persona, Settings};
