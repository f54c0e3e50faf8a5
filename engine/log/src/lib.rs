//! The event log: one redb file for each session, which several processes can share.
//!
//! `docs/storage.md` describes the format. This crate knows events only as things to keep.

mod card;
mod draft;
mod error;
mod log;
mod memory;
mod record;
mod shelf;
mod store;
mod writer;

pub use error::LogError;
pub use log::{FORMAT_VERSION, Log};
pub use memory::Memory;
pub use store::{Listing, Store};
pub use writer::Writer;
