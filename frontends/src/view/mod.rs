//! Turns the engine's facts into words and styled lines. Every frontend draws with this layer, so
//! they all say the same thing.
//!
//! `feed` works out what is new in a snapshot. `printer` renders that for the two interactive
//! frontends, using `markdown` for answers and `calls`, `blocks`, `diff` and `report` for the rest. The
//! result is made of `entry`s and `line`s, whose tones `theme` turns into colours. [`inspect`], [`trace`] and
//! [`timeline`] give plain text for the subcommands that look into a session.

pub(crate) mod activity;
pub(crate) mod approval;
pub(crate) mod blocks;
pub(crate) mod calls;
pub(crate) mod diff;
pub(crate) mod entry;
mod escape;
mod event;
pub(crate) mod feed;
pub mod inspect;
pub(crate) mod line;
mod markdown;
pub(crate) mod printer;
pub(crate) mod prompt;
pub(crate) mod question;
mod report;
pub(crate) mod status;
pub(crate) mod theme;
pub mod timeline;
pub mod trace;
pub(crate) mod verbs;

pub use escape::{json, printable};
pub use event::{event_json, event_value};
pub(crate) use report::mode_meaning;
pub use report::{notice_text, report_text, sandbox_level_name, spending_text, task_table};
