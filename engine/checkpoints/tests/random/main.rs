//! Seeded tests of undo, through the crate's public interface. `docs/faults.md` describes them.
#![allow(clippy::unwrap_used)]

mod actions;
mod damaged_pack;
mod model;
mod picture;
mod trees;
mod world;
