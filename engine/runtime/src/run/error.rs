//! Why a run ends without an answer.

use std::time::Duration;

use praisonai_log::LogError;
use praisonai_providers::{ErrorKind, ProviderError};
use praisonai_state::event::{Cause, Limit, RunFailed};
use praisonai_tools::UnmatchedName;
use praisonai_workspace::ToolError;
use praisonai_workspace::permissions::RuleError;
use praisonai_workspace::shell::Ending;

use crate::settings::ModelError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RunError {
    #[error("Interrupted.")]
    Cancelled,
    /// The request has failed, and is not made again.
    #[error(transparent)]
    Provider(ProviderError),
    /// The reply broke off after part of it was printed where it cannot be taken back.
    #[error(transparent)]
    BrokeOff(ProviderError),
    #[error(
        "{0}\nIt does not fit the model's window or the account's limit, even after compacting. Send less, lower agent.max_tokens if it is set, or use another model."
    )]
    DoesNotFit(#[source] ProviderError),
    #[error("The provider withheld the reply ({}).", .0.as_deref().unwrap_or("content filter").trim_end_matches('.'))]
    Filtered(Option<String>),
    #[error("The reply filled the model's window again and again. Use /clear, or another model.")]
    WindowFull,
    #[error(
        "The reply was cut off at the model's output limit again and again. Ask for less at once, or raise agent.max_tokens."
    )]
    OutputLimit,
    #[error("The model sent only empty replies. Send a message to go on.")]
    EmptyReply,
    #[error("The model gave no answer that fits the schema, in {0} tries.")]
    NoFittingAnswer(u32),
    #[error("Stopped at the step limit ({0}). Send a message to go on, or raise --max-steps.")]
    StepLimit(u32),
    #[error(
        "Stopped: the model repeated the same call to {tool} {times} times. Tell it how to go on."
    )]
    Repeats { tool: String, times: usize },
    #[error(
        "Stopped: this turn has cost ${spent:.4}, and --max-cost is ${limit}. Send a message to go on."
    )]
    CostLimit { spent: f64, limit: f64 },
    #[error(
        "Stopped: the model's price is unknown, so --max-cost cannot be kept. Set it under `models` in the config."
    )]
    UnknownPrice,
    #[error("No tool runs unless it can be logged. {0}")]
    Storage(#[from] LogError),
    #[error(transparent)]
    Rules(#[from] RuleError),
    #[error(transparent)]
    ToolName(#[from] Box<UnmatchedName>),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A background command could not be started.
    #[error(transparent)]
    Shell(#[from] ToolError),
    /// A background command ran, and did not succeed.
    #[error("{}", .ending.describe(*.timeout))]
    ShellEnded { ending: Ending, timeout: Duration },
    #[error("A hook has ended the turn. {0}")]
    StoppedByHook(String),
    #[error("This turn was cut short: the program ended while it ran.")]
    Crash,
    #[error("An internal error ended the turn: {0}")]
    Panic(#[from] tokio::task::JoinError),
}

impl RunError {
    /// The kind of failure, or `None` for a run that was cancelled.
    pub(super) fn cause(&self) -> Option<Cause> {
        Some(match self {
            Self::Cancelled => return None,
            Self::Provider(error)
                if matches!(error.kind, ErrorKind::Rejected | ErrorKind::StaleReasoning) =>
            {
                Cause::Rejected
            }
            Self::Provider(_) | Self::BrokeOff(_) | Self::EmptyReply | Self::Panic(_) => {
                Cause::Provider
            }
            Self::DoesNotFit(_) | Self::Filtered(_) => Cause::Rejected,
            Self::OutputLimit
            | Self::WindowFull
            | Self::NoFittingAnswer(_)
            | Self::StepLimit(_)
            | Self::StoppedByHook(_)
            | Self::Repeats { .. }
            | Self::CostLimit { .. }
            | Self::UnknownPrice => Cause::Limit,
            Self::Storage(_) => Cause::Storage,
            Self::Rules(_)
            | Self::ToolName(_)
            | Self::Model(_)
            | Self::Shell(_)
            | Self::ShellEnded { .. } => Cause::Command,
            Self::Crash => Cause::Crash,
        })
    }

    fn limit(&self) -> Option<Limit> {
        match self {
            Self::OutputLimit | Self::WindowFull => Some(Limit::Output),
            Self::NoFittingAnswer(_) => Some(Limit::Schema),
            Self::StepLimit(_) => Some(Limit::Steps),
            Self::Repeats { .. } => Some(Limit::Repeats),
            Self::CostLimit { .. } | Self::UnknownPrice => Some(Limit::Cost),
            _ => None,
        }
    }
}

/// An early end as the log keeps it, whatever kind of error it came from.
#[derive(Debug)]
pub(crate) enum Stop {
    Cancelled,
    Failed(RunFailed),
}

impl From<&RunError> for Stop {
    fn from(error: &RunError) -> Self {
        let Some(cause) = error.cause() else { return Self::Cancelled };
        let mut failed = RunFailed::new(error.to_string(), cause);
        failed.limit = error.limit();
        if let RunError::ShellEnded { ending, .. } = error {
            match *ending {
                Ending::Exit(code) => failed.exit_code = Some(code),
                Ending::Signal(signal) => failed.signal = Some(signal),
                Ending::TimedOut => failed.timed_out = true,
                Ending::StillRunning | Ending::Cancelled => {}
            }
        }
        Self::Failed(failed)
    }
}

impl From<RunError> for Stop {
    fn from(error: RunError) -> Self {
        Self::from(&error)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_end_of_a_background_command_is_recorded_as_facts() {
        for (ending, error, fact, value) in [
            (Ending::Exit(4), "exit 4", "exit_code", json!(4)),
            (Ending::Signal(9), "killed by signal 9", "signal", json!(9)),
            (Ending::TimedOut, "timed out after 2 s", "timed_out", json!(true)),
        ] {
            let ended = RunError::ShellEnded { ending, timeout: Duration::from_secs(2) };
            let Stop::Failed(failed) = Stop::from(ended) else { panic!("{error}") };
            assert_eq!(json!(failed), json!({"error": error, "cause": "command", fact: value}));
        }
    }
}
