//! The frontends. Each renders the snapshots that it is sent and sends commands back; none knows
//! anything else about the engine.

pub mod fullscreen;
mod gate;
pub mod headless;
mod history;
mod menu;
mod preferences;
pub mod protocol;
pub mod repl;
mod terminal;
pub mod view;

use std::sync::Arc;

use crossbeam_channel::Receiver;
use praisonai_state::{Catalog, Command, Timestamp, TraceId, Update};

pub use self::preferences::Preferences;
pub use self::view::theme::Theme;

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
}

fn now() -> Timestamp {
    Timestamp(0).after(std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}
