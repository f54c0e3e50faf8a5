//! The handle through which a program starts and drives the engine.

use std::sync::Arc;

use praisonai_state::{Catalog, Command, TraceId, Update};
use tokio::sync::mpsc;

use crate::catalog::EngineCatalog;
use crate::effects::Effects;
use crate::journal::Launch;
use crate::sessions::{OpenError, Resume};
use crate::settings::Settings;
use crate::supervisor::Supervisor;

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
        let effects = Arc::new(effects);
        let trace_id = effects.ids.trace();
        let launch = Launch {
            trace_id: trace_id.clone(),
            clock: effects.clock.clone(),
            listener: Arc::new(listener),
            secrets: effects.secrets.clone(),
        };
        let (commands, received) = mpsc::unbounded_channel();
        let supervisor =
            Supervisor::open(settings.clone(), effects.clone(), launch, resume, received)?;
        let catalog = Arc::new(EngineCatalog::new(effects, settings, supervisor.typing.clone()));
        Ok((Self { commands, trace_id, catalog }, supervisor.run()))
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
