//! What the engine tells a frontend.

use std::sync::Arc;

use crate::event::Notice;
use crate::{Event, UIStateModel};

#[derive(Clone, Debug)]
pub enum Update {
    /// New events, and the state after the last of them. A resumed session begins with a snapshot
    /// and no events.
    Changed { events: Vec<Event>, snapshot: Arc<UIStateModel> },
    /// News that cannot be in the log, because it is about reaching the log.
    Alert(Notice),
    /// The first `handled` commands are done with, and so is every run that they started.
    Idle { handled: u64 },
    /// The engine has ended. Nothing follows.
    Closed,
}
