//! What the engine tells a frontend.

use std::sync::Arc;

use crate::event::Notice;
use crate::{Event, Failure, RunId, UIStateModel};

/// One message from the engine to its listener.
#[derive(Clone, Debug)]
pub enum Update {
    /// New events, and the state after the last of them. A resumed session begins with a snapshot
    /// and no events.
    Changed {
        /// In the order of the log.
        events: Vec<Event>,
        /// With this launch's own screen, focus and switches.
        snapshot: Arc<UIStateModel>,
    },
    /// News that cannot be in the log, because it is about reaching the log.
    Alert(Notice),
    /// A [tracked](crate::Command::Tracked) command is done with, and so is every run that it started,
    /// background tasks apart. It comes once for each, unless the engine ends first.
    Replied {
        /// The number that the command came with.
        id: u64,
        /// The runs that it started, or why it failed.
        outcome: Result<Vec<RunId>, Failure>,
    },
    /// The commands so far are done with, and so is every run that they started.
    Idle {
        /// How many commands that is, since the engine was opened.
        handled: u64,
    },
    /// The engine has ended. Nothing follows.
    Closed,
}
