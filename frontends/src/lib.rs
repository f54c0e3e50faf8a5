//! The frontends. Each renders the snapshots that it is sent and sends commands back; none knows
//! anything else about the engine.

pub mod headless;
pub mod repl;
mod terminal;
pub mod view;

use std::sync::Arc;

use crossbeam_channel::Receiver;
use praisonai_state::{Command, TraceId, Update};

/// A frontend's whole connection to an engine.
#[derive(Clone)]
pub struct Link {
    pub send: Arc<dyn Fn(Command) + Send + Sync>,
    pub updates: Receiver<Update>,
    /// Tells this launch's part of a session from what others added.
    pub trace_id: TraceId,
}

impl Link {
    pub fn send(&self, command: Command) {
        (self.send)(command);
    }
}
