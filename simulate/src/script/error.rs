//! Why a script cannot be read.

use std::path::PathBuf;

use praisonai_config::ConfigError;
use praisonai_log::LogError;
use praisonai_state::UnknownName;
use praisonai_tools::RuleCheckError;
use serde_saphyr::{Location, MessageFormatter, UserMessageFormatter};

use super::action::ActionError;
use crate::expect::ExpectationError;
use crate::files::{OutsideWorkspace, ReadError};

/// Why a script cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    /// Its file cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// Something in it is wrong.
    #[error("{}{}: {source}", path.display(), line_and_column(location))]
    Invalid {
        /// The script's path or name.
        path: PathBuf,
        /// Where in the script the fault is, if the parser knows.
        location: Option<Box<Location>>,
        /// What is wrong there.
        source: Box<Problem>,
    },
}

fn line_and_column(location: &Option<Box<Location>>) -> String {
    match location {
        Some(location) => format!(":{}:{}", location.line(), location.column()),
        None => String::new(),
    }
}

/// What is wrong at one place in a script.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// It is not YAML, or a value has the wrong type.
    #[error("{}", UserMessageFormatter.format_message(.0.without_snippet()))]
    Syntax(serde_saphyr::Error),
    #[error(transparent)]
    Unknown(UnknownName),
    #[error("the script has no steps")]
    NoSteps,
    #[error(transparent)]
    SessionId(LogError),
    #[error(transparent)]
    Path(#[from] OutsideWorkspace),
    #[error(transparent)]
    Rule(#[from] RuleCheckError),
    #[error(transparent)]
    Config(ConfigError),
    #[error("`server_tools`: {0}")]
    ServerTools(serde_json::Error),
    #[error("Step {index} ({action}): {source}")]
    Step { index: usize, action: String, source: StepProblem },
}

/// What is wrong with one step.
#[derive(Debug, thiserror::Error)]
pub enum StepProblem {
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error(transparent)]
    Expectation(#[from] ExpectationError),
}
