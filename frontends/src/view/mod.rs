//! Snapshots as styled lines. Every frontend draws with this, so they all say the same.

pub(crate) mod approval;
pub(crate) mod blocks;
mod escape;
pub(crate) mod feed;
pub mod inspect;
pub(crate) mod line;
pub(crate) mod status;
pub mod timeline;

pub use escape::{json, printable};
