//! Runs scripts against the real engine, with a mock provider and a virtual clock, in a temporary
//! workspace.

mod expect;
mod mock;
mod runner;
mod script;
mod shell;
mod world;

pub use mock::{MockConfig, MockProvider, MockReply};
pub use runner::{Observation, Options, Outcome, simulate};
pub use script::{Script, ScriptError};
