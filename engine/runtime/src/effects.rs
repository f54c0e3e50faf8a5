//! Everything that the engine takes from the world outside.

use std::sync::Arc;
use std::time::SystemTime;

use praisonai_log::Store;
use praisonai_providers::Provider;
use praisonai_state::{RunId, Secrets, SessionId, Timestamp, TraceId};
use praisonai_tools::{Toolbox, Workspace};

use crate::extensions::Extensions;
use crate::sessions::CheckpointStores;

/// What an engine works with. A test or a simulation swaps these, and nothing else.
#[derive(Clone)]
pub struct Effects {
    /// Answers requests to models.
    pub provider: Arc<dyn Provider>,
    /// The user's files, and the means to work on them.
    pub workspace: Arc<Workspace>,
    /// Every known tool, and which of them the user has chosen.
    pub tools: Toolbox,
    /// The user's commands, skills, rule files and MCP servers.
    pub extensions: Arc<Extensions>,
    /// Where sessions are kept.
    pub store: Store,
    /// The checkpoints of all those sessions. Without it, only the workspace's own are pruned.
    pub checkpoint_stores: Option<CheckpointStores>,
    /// Texts that never enter the store or a request, such as API keys.
    pub secrets: Secrets,
    /// The time and the date.
    pub clock: Arc<dyn Clock>,
    /// Makes the ids of sessions, launches and runs.
    pub ids: Arc<dyn Ids>,
}

impl Effects {
    /// With the built-in tools, no extensions, the real clock and random ids.
    pub fn new(provider: Arc<dyn Provider>, workspace: Arc<Workspace>, store: Store) -> Self {
        Self {
            provider,
            workspace,
            tools: Toolbox::builtin(),
            extensions: Arc::default(),
            store,
            checkpoint_stores: None,
            secrets: Secrets::default(),
            clock: Arc::new(SystemClock),
            ids: Arc::new(RandomIds),
        }
    }
}

/// The time of day. Waiting uses tokio's timers, which a simulation pauses.
pub trait Clock: Send + Sync {
    /// The time of the next event.
    fn now(&self) -> Timestamp;

    /// Today's date where the user is, as `2026-01-31`.
    fn today(&self) -> String;

    /// The operating system, which is as much a part of the surroundings as the date.
    fn system(&self) -> &str;
}

/// Makes ids. Each call gives a new one.
pub trait Ids: Send + Sync {
    /// For a new session.
    fn session(&self) -> SessionId;
    /// For a new launch.
    fn trace(&self) -> TraceId;
    /// For a new run.
    fn run(&self) -> RunId;
}

/// The real time.
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp(0).after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    fn today(&self) -> String {
        chrono::Local::now().date_naive().to_string()
    }

    fn system(&self) -> &str {
        std::env::consts::OS
    }
}

/// Ids of eight random hex digits.
pub struct RandomIds;

fn random_hex() -> String {
    format!("{:08x}", fastrand::u32(..))
}

impl Ids for RandomIds {
    fn session(&self) -> SessionId {
        SessionId::new(random_hex())
    }

    fn trace(&self) -> TraceId {
        TraceId::new(random_hex())
    }

    fn run(&self) -> RunId {
        RunId::new(random_hex())
    }
}
