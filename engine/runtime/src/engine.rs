//! The handle through which a program starts and drives the engine.

use std::sync::Arc;

use praisonai_log::LogError;
use praisonai_state::{Catalog, Command, TraceId, Update};
use tokio::sync::mpsc;

use crate::supervisor::Supervisor;
use crate::{Effects, Settings};

/// Which session to open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Resume {
    #[default]
    New,
    /// The project's most recent one.
    Latest,
    /// By its id, or the start of it.
    Id(String),
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("No previous session to continue in {0}")]
    NoneToContinue(String),
    #[error(transparent)]
    Log(#[from] LogError),
}

/// Sends commands to an engine. The engine ends on [`Command::Shutdown`], or with its last handle.
#[derive(Clone)]
pub struct Engine {
    commands: mpsc::UnboundedSender<Command>,
    trace_id: TraceId,
    catalog: Arc<dyn Catalog>,
}

impl Engine {
    /// Opens a session. The engine works while the returned future is polled on a tokio runtime.
    /// `listener` gets every update in order, and must not block.
    pub fn open<L: Fn(Update) + Send + Sync + 'static>(
        settings: Settings,
        effects: Effects,
        resume: &Resume,
        listener: L,
    ) -> Result<(Self, impl Future<Output = ()> + Send + use<L>), OpenError> {
        let trace_id = effects.ids.trace();
        let supervisor =
            Supervisor::open(settings, effects, trace_id.clone(), resume, Arc::new(listener))?;
        let (commands, inbox) = mpsc::unbounded_channel();
        let catalog = Arc::new(crate::catalog::Lookups::new(supervisor.effects.clone()));
        Ok((Self { commands, trace_id, catalog }, supervisor.run(inbox)))
    }

    /// A command sent after the engine has ended is dropped; the listener has been told of the end.
    pub fn send(&self, command: Command) {
        self.commands.send(command).ok();
    }

    /// What menus and completions are made from.
    pub fn catalog(&self) -> Arc<dyn Catalog> {
        self.catalog.clone()
    }

    /// Marks the events of this launch.
    pub fn trace_id(&self) -> &TraceId {
        &self.trace_id
    }
}
