//! The frontends. Each renders the snapshots that it is sent and sends commands back; none knows
//! anything else about the engine.

mod draft;
pub mod fullscreen;
mod gate;
pub mod headless;
mod history;
mod menu;
pub mod protocol;
pub mod repl;
mod terminal;
pub mod view;

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Receiver;
use praisonai_state::{Catalog, Command, Timestamp, TraceId, Update};

pub use praisonai_state::{Preferences, Theme};

/// The least time between two frames.
const FRAME: Duration = Duration::from_millis(16);
/// How often the elapsed time is redrawn.
const TICK: Duration = Duration::from_millis(500);

/// A frontend's whole connection to an engine.
#[derive(Clone)]
pub struct Link {
    pub send: Arc<dyn Fn(Command) + Send + Sync>,
    pub updates: Receiver<Update>,
    /// Tells this launch's part of a session from what others added.
    pub trace_id: TraceId,
    pub catalog: Arc<dyn Catalog>,
}

impl Link {
    pub fn send(&self, command: Command) {
        (self.send)(command);
    }

    /// Ends the engine, and waits until it has put the session away.
    fn close(&self) {
        self.send(Command::Shutdown);
        self.updates.iter().find(|update| matches!(update, Update::Closed));
    }
}

fn now() -> Timestamp {
    Timestamp(0).after(std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}
