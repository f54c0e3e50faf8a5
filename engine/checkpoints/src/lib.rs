//! Checkpoints: what files were before the agent changed them, and how to bring that back.
//!
//! [`Checkpoints`] is one project's store of file contents, and a [`Tracker`] uses it for one
//! workspace. Data passes through like this:
//!
//! 1. [`Tracker::begin_call`] stores the file that a tool is about to write or, before a command,
//!    brings its scan of the whole workspace up to date.
//! 2. [`Tracker::finish_call`] looks again, and returns the changes for the caller to log. After a
//!    crash, [`Tracker::recover_call`] does so in its place.
//! 3. Given changes from the log, [`Tracker::describe`] shows them, [`Tracker::plan_reversal`]
//!    works out how to take them back, and [`Tracker::restore`] writes the result.
//!
//! Each layer of modules uses only those before it:
//!
//! - `pack`, `object_index` and `objects` keep contents by hash, `pack_check` looks for damage,
//!   and `store` locks and prunes them.
//! - `scan` and `folder` describe a workspace at one moment, and `tree` stores that.
//! - `ignore_rules`, `ignored` and `budget` say what is covered.
//! - `watch` says what is stale, `walk` looks at it, and `scanner` drives the two.
//! - `command_text` finds the paths in a command, and `named` follows those that no scan does.
//! - `compare` turns two scans into changes, and asks `origin`, `listing` and `named` what may have
//!   moved.
//! - `ledger` tells other sessions what this one writes, and `attribution` takes their writes out.
//! - `merge`, `moves`, `hard_links`, `closed` and `read_only` serve the planning and writing of an undo.
//! - `git_refs` and `git_staged` read git's own data, and `git_changes` says what no undo takes back of it.
//! - `call`, `diff`, `reversal` and `restore` are the tracker's methods.
//!
//! `docs/storage.md` describes the formats.
//!
//! This crate does not read or write the log, and knows nothing of turns, sessions or tools. It never
//! writes git's data. The log says which call changed which file, and the store holds only contents.

#![warn(missing_docs)]

mod attribution;
mod budget;
mod call;
mod closed;
mod command_text;
mod compare;
mod diff;
mod entry_format;
mod error;
mod file_clock;
mod folder;
mod gaps;
mod git_changes;
mod git_index;
mod git_left;
mod git_refs;
mod git_staged;
mod hard_links;
mod ignore_rules;
mod ignored;
mod ledger;
mod listing;
mod log_path;
mod merge;
mod moves;
mod name;
mod named;
mod object_index;
mod objects;
mod origin;
mod pack;
mod pack_check;
mod read_only;
mod relocation;
mod repository;
mod restore;
mod reversal;
mod scan;
mod scanner;
mod skip;
mod stale;
mod stamp_cache;
mod store;
#[cfg(test)]
mod testing;
mod tracker;
mod tree;
mod tree_format1;
mod unfinished;
mod version;
mod walk;
mod watch;
mod watching;

pub use self::call::TrackedCall;
pub use self::error::CheckpointError;
pub use self::gaps::Gaps;
pub use self::git_changes::GitSnapshot;
pub use self::relocation::Relocation;
pub use self::reversal::Restoration;
pub use self::skip::SkipReason;
pub use self::store::{Keep, Pruned, SessionObjects};
pub use self::tracker::{Checkpoints, Tracker};
pub use self::watching::ScanMode;
