//! Everything that the engine takes from the world outside.

use std::sync::Arc;
use std::time::SystemTime;

use praisonai_log::{LogError, Store};
use praisonai_providers::Provider;
use praisonai_state::{RunId, SessionId, Timestamp, TraceId};
use praisonai_tools::{Toolbox, Workspace};

use crate::{OpenError, Resume};

#[derive(Clone)]
pub struct Effects {
    pub provider: Arc<dyn Provider>,
    pub workspace: Arc<Workspace>,
    pub tools: Toolbox,
    pub extensions: Arc<crate::Extensions>,
    pub store: Store,
    pub clock: Arc<dyn Clock>,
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
            clock: Arc::new(SystemClock),
            ids: Arc::new(RandomIds),
        }
    }

    /// The project whose sessions are meant from this workspace.
    pub fn project(&self) -> Result<String, LogError> {
        match self.workspace.projects().as_slice() {
            [only] => Ok(only.clone()),
            several => {
                Ok(self.store.recent(several)?.map_or(&several[0], |(project, _)| project).clone())
            }
        }
    }

    /// The stored session that is meant. `None` stands for a new one.
    pub fn find(&self, resume: &Resume) -> Result<Option<SessionId>, OpenError> {
        match resume {
            Resume::New => Ok(None),
            Resume::Id(prefix) => Ok(Some(self.store.resolve(prefix)?)),
            Resume::Latest => {
                let projects = self.workspace.projects();
                let (_, ids) = self
                    .store
                    .recent(&projects)?
                    .ok_or_else(|| OpenError::NoneToContinue(projects[0].clone()))?;
                Ok(ids.into_iter().next())
            }
        }
    }
}

/// The time of day. Waiting uses tokio's timers, which a simulation pauses.
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    /// Today's date where the user is, as `2026-01-31`.
    fn today(&self) -> String;

    /// The operating system, which is as much a part of the surroundings as the date.
    fn system(&self) -> &str;
}

pub trait Ids: Send + Sync {
    fn session(&self) -> SessionId;
    fn trace(&self) -> TraceId;
    fn run(&self) -> RunId;
}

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
