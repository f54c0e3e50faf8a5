//! Tests the agent without a person: scripts, recorded sessions, a search for faults, and cases
//! from a CSV file.
//!
//! A [`Script`] is read and checked in full. [`simulate`] then makes a temporary workspace from its
//! project and its files, and asks `praisonai-config` for the same agent that a user would launch there. Only the
//! effects differ: the model is a [`MockProvider`], commands get their results from the script, the
//! clock is virtual, and the log is in memory. The steps are sent to the engine as commands, and
//! each expectation is compared with the events and the state that come back.
//!
//! [`record`] turns a stored session into such a script, and [`explore`] makes random ones.
//! [`mutate`] breaks a project's setup, to see whether its scripts notice.
//! [`cases`] holds conversations with a real model and a real shell, and [`junit`] reports on any
//! of them.
//!
//! This crate must not know how an agent is put together, which tools exist, or how the engine
//! words anything. It reads no environment and prints nothing.

#![warn(missing_docs)]

mod agent;
pub mod budget;
pub mod cases;
mod checker;
mod effects;
mod expect;
pub mod explore;
mod files;
mod given;
mod harness;
mod invariants;
pub mod junit;
mod matcher;
mod mock;
pub mod mutate;
mod observe;
mod outcome;
mod player;
mod project;
pub mod record;
mod runner;
mod script;
mod shape;
mod snapshot;
mod unexpected;
mod values;
mod world;

pub use self::expect::difference;
pub use self::files::ReadError;
pub use self::mock::{Fault, MockCall, MockConfig, MockError, MockProvider, MockReply};
pub use self::outcome::{Observation, Outcome};
pub use self::runner::{Options, SimulationError, simulate};
pub use self::script::{SCHEMA, Script, ScriptError};
pub use self::snapshot::{SnapshotMode, SnapshotUpdate};
pub use self::values::{InvalidSeconds, Ordered, Seconds};
