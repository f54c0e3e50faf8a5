//! What the engine knows: commands in, events out, and the pure fold from events to state.
//!
//! Nothing in this crate reads a clock, a file, the environment or a random source.

mod catalog;
mod command;
mod conversation;
pub mod event;
mod ids;
mod input;
mod mode;
mod names;
mod preferences;
mod reducer;
mod reply;
mod summary;
mod text;
mod time;
pub mod timeline;
pub mod ui;
mod update;
pub mod words;

pub use catalog::{Catalog, Suggestion};
pub use command::{Answer, Command};
pub use conversation::{Breakdown, CallProgress, Conversation, Entry, Message, Step, UserMessage};
pub use event::{Event, EventKind};
pub use ids::{CallId, RunId, SessionId, TraceId};
pub use input::{Assignment, Attachment, Input};
pub use mode::{ApprovalMode, Risk};
pub use names::UnknownName;
pub use preferences::{Preferences, Theme};
pub use reducer::State;
pub use reply::{Call, Finish, MAX_CALLS, Opaque, Part, Reply, ToolSpec, Usage};
pub use summary::{Activity, Summary};
pub use text::Text;
pub use time::Timestamp;
pub use ui::UIStateModel;
pub use update::Update;
