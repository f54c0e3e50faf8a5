//! Runs scripts against the real engine, with a mock provider and a virtual clock, in a temporary
//! workspace. Scripts also come from recorded sessions and from the search for faults.

pub mod cases;
mod expect;
pub mod explore;
mod invariants;
pub mod junit;
mod matcher;
mod mock;
mod played;
mod player;
pub mod record;
mod runner;
mod script;
mod shell;
mod stage;
mod world;

pub use mock::{MockConfig, MockProvider, MockReply};
pub use runner::{Observation, Options, Outcome, simulate};
pub use script::{Script, ScriptError, schema};
