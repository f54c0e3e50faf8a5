//! Snapshots as styled lines. Every frontend draws with this, so they all say the same.

pub(crate) mod approval;
pub(crate) mod blocks;
mod diff;
mod escape;
mod event;
pub(crate) mod feed;
pub mod inspect;
pub(crate) mod line;
mod markdown;
pub(crate) mod printer;
pub(crate) mod prompt;
mod report;
pub(crate) mod status;
pub(crate) mod theme;
pub mod timeline;

pub use escape::{json, printable};
pub use event::{event_json, event_value};
pub use report::{notice_text, task_table};
