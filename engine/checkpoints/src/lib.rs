//! Checkpoints: what files were before the agent changed them, and how to bring that back.
//!
//! [`Checkpoints`] is one project's store of file contents, and a [`Tracker`] uses it for one
//! workspace. Data passes through like this:
//!
//! 1. [`Tracker::begin_call`] stores the file that a tool is about to write or, before a command,
//!    scans the whole workspace.
//! 2. [`Tracker::finish_call`] looks again, and returns the changes for the caller to log. After a
//!    crash, [`Tracker::recover_call`] does so in its place.
//! 3. Given changes from the log, [`Tracker::describe`] shows them, [`Tracker::plan_reversal`]
//!    works out how to take them back, and [`Tracker::restore`] writes the result.
//!
//! Each layer of modules uses only those before it: `pack` and `objects` keep contents by hash;
//! `scan` and `tree` describe a workspace at one moment; `store` locks and prunes the folder on
//! disk; `walk`, `scanner` and `compare` find changes; `call`, `diff` and `restore` are the
//! tracker's methods. `docs/storage.md` describes the formats.
//!
//! This crate does not read or write the log, and knows nothing of turns, sessions, tools or git's
//! history. The log says which call changed which file, and the store holds only contents.

#![warn(missing_docs)]

mod attribution;
mod call;
mod compare;
mod diff;
mod error;
mod hard_links;
mod ignore_rules;
mod ledger;
mod log_path;
mod merge;
mod objects;
mod pack;
mod read_only;
mod relocation;
mod restore;
mod reversal;
mod scan;
mod scanner;
mod skip;
mod store;
#[cfg(test)]
mod testing;
mod tracker;
mod tree;
mod version;
mod walk;

pub use self::call::TrackedCall;
pub use self::error::CheckpointError;
pub use self::relocation::Relocation;
pub use self::reversal::Restoration;
pub use self::skip::SkipReason;
pub use self::store::SessionObjects;
pub use self::tracker::{Checkpoints, Tracker};
