//! What the engine knows: commands in, events out, and the pure fold from events to state.
//!
//! A frontend sends a [`Command`]. The runtime carries it out and records what happened as
//! [`Event`]s. [`State::apply`] folds each event into the [`State`], which has three parts:
//!
//! - the [`UIStateModel`], which frontends render and get in every [`Update`];
//! - the [`Conversation`], from which every request to the model is made;
//! - the [`timeline`] of turns that can be undone and redone.
//!
//! The same events also fold into a [`story`], for those who look into a run.
//!
//! Events hold facts, such as an exit code or a [`report`], and the frontends put them into words.
//! Each event names the run, call, turn or command that it belongs to.
//!
//! Nothing in this crate reads a clock, a file, the environment or a random source, and it depends
//! on no other crate of the project. Any prefix of a log therefore folds to the same state anywhere.
#![warn(missing_docs)]

mod byte_path;
mod catalog;
mod command;
mod conversation;
pub mod diff;
pub mod event;
mod failure;
mod ids;
mod input;
mod mode;
mod names;
mod preferences;
mod reducer;
mod reply;
pub mod report;
mod secrets;
pub mod story;
mod summary;
mod tally;
mod text;
mod time;
pub mod timeline;
pub mod ui;
mod update;
pub mod words;

pub use byte_path::BytePath;
pub use catalog::{Catalog, ModelChoice, Suggestion, Suggestions};
pub use command::{Answer, Command};
pub use conversation::{
    Breakdown, CallProgress, Conversation, Droppable, Entry, Item, Kept, Message, Source,
    SourceKind, Step, UserMessage,
};
pub use event::{Event, EventKind};
pub use failure::{Failure, FailureKind};
pub use ids::{CallId, RunId, SessionId, TraceId};
pub use input::{AgentLimits, Assignment, Attachment, Image, Input, MessageTooLarge};
pub use mode::{ApprovalMode, Risk, Verdict};
pub use names::UnknownName;
pub use preferences::{Preferences, Theme};
pub use reducer::{State, TASK_FACT};
pub use reply::{Call, Finish, MAX_CALLS, Opaque, Part, Rates, Reply, ToolSpec, Usage};
pub use secrets::{RedactedStream, Secrets};
pub use summary::{Activity, Summary};
pub use tally::Tally;
pub use text::Text;
pub use time::Timestamp;
pub use ui::UIStateModel;
pub use update::Update;
