//! Snapshots as styled lines. Every frontend draws with this, so they all say the same.

pub(crate) mod approval;
pub(crate) mod blocks;
mod diff;
mod escape;
pub(crate) mod feed;
pub mod inspect;
pub(crate) mod line;
mod markdown;
pub(crate) mod printer;
pub(crate) mod prompt;
pub(crate) mod status;
pub(crate) mod theme;
pub mod timeline;

pub use escape::{json, printable};
