//! The event log: one redb database for each session, which several processes can share.
//!
//! A [`Store`] is a collection of sessions, in a folder or in [`Memory`]. It finds, lists, opens
//! and deletes them. An index of small entries lets it do so without opening every database.
//!
//! Events go in through a [`Writer`], which gathers them and commits each batch as one
//! transaction. Only the writer that holds a session's lock may add to it. Events come out through
//! a [`Log`], which any number of processes can read while another writes. On the way in and out,
//! `record` turns an event into bytes and back, and `format1` upgrades what older releases stored.
//!
//! Nothing that is read is trusted. `pages` checks each of redb's pages before redb sees it, and `seal`
//! gives each record a checksum of its own. Damage is an error that names the log, which is never written
//! to by a process that has met the damage. A [`Salvage`] is what can still be found in its bytes.
//!
//! This crate knows events only as things to store and to fold. It must not know what they mean,
//! when they should be committed, or where the user's home is. All of its calls block, so async
//! callers run them on a thread. `docs/storage.md` describes the format.

#![warn(missing_docs)]

mod backend;
mod error;
mod format1;
mod index;
mod log;
mod pages;
mod record;
mod salvage;
mod seal;
mod store;
mod tables;
mod writer;

pub use backend::Memory;
pub use error::{Damage, LogError};
pub use log::{FORMAT_VERSION, Log};
pub use salvage::Salvage;
pub use store::{Listing, Store};
pub use writer::Writer;
