//! Why a case has the status `error`.

use std::io;
use std::time::Duration;

use praisonai_config::ConfigError;
use praisonai_runtime::OpenError;

use super::fixtures::FixtureError;
use super::judge::JudgeError;
use crate::mock::MockError;

/// Why a case could not be run or checked. A check that does not hold is no error.
#[derive(Debug, thiserror::Error)]
pub(super) enum CaseError {
    #[error("The runtime cannot be started: {0}")]
    Runtime(#[source] io::Error),
    #[error("The workspace cannot be made or kept: {0}")]
    Workspace(#[from] io::Error),
    #[error(transparent)]
    Fixture(#[from] FixtureError),
    #[error(transparent)]
    Mock(#[from] MockError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Engine(#[from] OpenError),
    #[error("Timed out after {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    /// A turn failed or never started. The text is that of the engine's event.
    #[error("{0}")]
    TurnFailed(String),
    #[error("`gh {subject} list` gave no list: {source}")]
    GitHubList { subject: &'static str, source: serde_json::Error },
    #[error("The judge failed: {0}")]
    Judge(#[from] JudgeError),
}
