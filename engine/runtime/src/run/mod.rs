//! The agent loop: ask the model, run its calls, and go round until it has answered.

mod calls;
mod guard;
mod request;

use std::sync::Arc;

use praisonai_log::LogError;
use praisonai_state::event::{Cause, QuestionAnswered, RunFailed};
use praisonai_state::{Call, Conversation, EventKind, Finish, ToolSpec};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::guard::RepeatGuard;
use crate::journal::{Author, Journal};
use crate::{Effects, Settings};

/// Why a run ended without an answer.
#[derive(Debug)]
pub(crate) enum Stop {
    Cancelled,
    Failed(RunFailed),
}

impl Stop {
    pub(crate) fn failed(cause: Cause, error: impl Into<String>) -> Self {
        Self::Failed(RunFailed { error: error.into(), cause })
    }
}

impl From<LogError> for Stop {
    fn from(error: LogError) -> Self {
        Self::failed(Cause::Storage, format!("No tool runs unless it can be logged. {error}"))
    }
}

pub(crate) struct Agent {
    pub(crate) author: Author,
    pub(crate) journal: Arc<Journal>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) effects: Effects,
    pub(crate) cancel: CancellationToken,
    pub(crate) answers: mpsc::UnboundedReceiver<QuestionAnswered>,
}

impl Agent {
    /// The supervisor records the ending, so that a stuck run can be ended without its help.
    pub(crate) async fn run(mut self) -> Result<(), Stop> {
        let tools: Arc<[ToolSpec]> = self.effects.tools.iter().map(|tool| tool.spec()).collect();
        let mut guard = RepeatGuard::default();
        for step in 1..=self.settings.max_steps {
            let reply = self.ask_model(step, &tools).await?;
            let calls: Vec<Call> = reply.calls().cloned().collect();
            if calls.is_empty() {
                return match reply.finish {
                    Finish::Complete => Ok(()),
                    Finish::Length => Err(Stop::failed(
                        Cause::Limit,
                        "The reply was cut off at the model's output limit. Ask it to continue.",
                    )),
                    Finish::Filtered => Err(Stop::failed(
                        Cause::Rejected,
                        "The provider withheld the reply (content filter).",
                    )),
                };
            }
            self.run_calls(&calls).await?;
            let repeating =
                self.read(|conversation| guard.observe(conversation.steps().next_back()?));
            if let Some(message) = repeating {
                return Err(Stop::failed(Cause::Limit, message));
            }
        }
        let limit = self.settings.max_steps;
        let message = format!(
            "Stopped at the step limit ({limit}). Send a message to go on, or raise --max-steps."
        );
        Err(Stop::failed(Cause::Limit, message))
    }

    fn record(&self, kind: EventKind) {
        self.journal.record(Some(&self.author), kind);
    }

    fn read<T>(&self, read: impl FnOnce(&Conversation) -> T) -> T {
        self.journal.read(|state| read(state.conversation(&self.author.run)))
    }
}

/// Awaits `work`, unless the run is cancelled first.
async fn unless_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> Result<T, Stop> {
    tokio::select! {
        biased;
        () = cancel.cancelled() => Err(Stop::Cancelled),
        result = work => Ok(result),
    }
}
