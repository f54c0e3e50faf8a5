//! Everything that the engine takes from the world outside.

use std::sync::Arc;
use std::time::SystemTime;

use praisonai_log::Store;
use praisonai_providers::Provider;
use praisonai_state::{RunId, SessionId, Timestamp, TraceId};
use praisonai_workspace::{Toolbox, Workspace};

#[derive(Clone)]
pub struct Effects {
    pub provider: Arc<dyn Provider>,
    pub workspace: Arc<Workspace>,
    pub tools: Toolbox,
    pub store: Store,
    pub clock: Arc<dyn Clock>,
    pub ids: Arc<dyn Ids>,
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
        jiff::ZonedDateTime::now().date().to_string()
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
