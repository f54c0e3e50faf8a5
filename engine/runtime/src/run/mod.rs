//! The agent loop: ask the model, run its calls, and go round until it has answered.

mod approval;
mod calls;
mod checkpoint;
mod compact;
mod delegate;
mod ending;
mod guard;
mod host;
mod offer;
mod request;
mod team;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use praisonai_log::LogError;
use praisonai_state::event::{Cause, Fact, Level, Notice, RunFailed};
use praisonai_state::ui::{RunState, Spend};
use praisonai_state::{Call, Conversation, EventKind, Finish};
use praisonai_tools::{OfferedTools, TurnFacts};
use tokio_util::sync::CancellationToken;

pub(crate) use self::approval::Waiting;
pub(crate) use self::compact::budget;
pub(crate) use self::delegate::Delegation;
use self::guard::RepeatGuard;
pub(crate) use self::offer::offered;
pub(crate) use self::team::specialist;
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
        Self::Failed(RunFailed { error: error.into(), cause, limit: None })
    }
}

impl From<LogError> for Stop {
    fn from(error: LogError) -> Self {
        Self::failed(Cause::Storage, format!("No tool runs unless it can be logged. {error}"))
    }
}

impl From<String> for Stop {
    fn from(error: String) -> Self {
        Self::failed(Cause::Command, error)
    }
}

/// What sets one agent apart from another.
#[derive(Clone, Default)]
pub(crate) struct Brief {
    /// In place of the session's.
    pub(crate) model: Option<String>,
    /// Whether it is one request for the engine's own use, which is never compacted.
    pub(crate) is_errand: bool,
    /// A cap on the reply, which may then end at it.
    pub(crate) max_tokens: Option<u64>,
    pub(crate) instructions: Arc<str>,
    /// Who it is, among agents that share a conversation.
    pub(crate) role: Option<String>,
    /// Whether it may change nothing, whatever the mode.
    pub(crate) read_only: bool,
}

/// A live run, with all that it can use.
#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) brief: Brief,
    pub(crate) author: Author,
    pub(crate) journal: Arc<Journal>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) effects: Effects,
    /// The tools that it may call. `effects.tools` knows the others too, as rules need.
    pub(crate) offered: OfferedTools,
    /// What decided the turn's tools, and so decides those of its sub-agents.
    pub(crate) turn_facts: TurnFacts,
    pub(crate) cancel: CancellationToken,
    pub(crate) waiting: Waiting,
    pub(crate) spawns: tokio::sync::mpsc::UnboundedSender<crate::supervisor::Spawn>,
    /// What the user's files tell it at this step.
    pub(crate) facts: Vec<Fact>,
    /// What the session had used when the turn began.
    pub(crate) spent_before: Spend,
}

impl Agent {
    /// Whoever started the run records its ending, so that a stuck run can be ended without its help.
    pub(crate) fn converse(&self) -> BoxFuture<'_, Result<(), Stop>> {
        Box::pin(self.take_steps())
    }

    pub(crate) async fn take_turn(&self) -> Result<(), Stop> {
        let input = self
            .journal
            .read(|state| state.ui.run(&self.author.run).map(|run| run.input.clone()))
            .unwrap_or_default();
        let agent = self.equipped().await?;
        if input.assignments.is_empty() {
            return agent.converse().await;
        }
        agent.hand_off(&input).await
    }

    /// Converses, and gives the last reply.
    pub(crate) async fn answer(&self) -> Result<String, Stop> {
        self.converse().await?;
        Ok(self
            .read(|conversation| conversation.steps().next_back().map(|step| step.text()))
            .unwrap_or_default())
    }

    /// Takes in the rules that hold for the files that it has worked on, if those differ from `known`.
    async fn inform(&mut self, known: &mut Option<Arc<BTreeMap<String, String>>>) {
        let extensions = self.effects.extensions.clone();
        if self.brief.is_errand {
            return;
        }
        let files = self.read(Conversation::seen_files);
        if known.replace(files.clone()).as_ref() != Some(&files) {
            let touched: Vec<_> = files.keys().cloned().collect();
            self.facts = self.in_workspace(move |_| extensions.facts(&touched)).await;
            self.report_problems();
        }
    }

    async fn take_steps(&self) -> Result<(), Stop> {
        let tools = self.offered.specs();
        let (mut guard, mut informed, mut files) = (RepeatGuard::default(), self.clone(), None);
        for step in 1..=self.settings.max_steps {
            self.take_steering();
            informed.inform(&mut files).await;
            let reply = informed.ask_model(step, &tools).await?;
            let calls: Vec<Call> = reply.calls().cloned().collect();
            if calls.is_empty() {
                return match reply.finish {
                    Finish::Complete => Ok(()),
                    Finish::Length
                        if self.brief.max_tokens.is_some() && !reply.text().trim().is_empty() =>
                    {
                        Ok(())
                    }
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

    /// One that comes after the last step stays in the queue, and is the next turn.
    fn take_steering(&self) {
        let ui = self.journal.read(|state| state.ui.clone());
        if ui.current_run().is_some_and(|turn| turn.id == self.author.run) {
            let steering =
                ui.queue.iter().filter(|run| run.steers && run.state == RunState::Queued);
            for run in steering {
                self.journal.record(
                    Some(&run.as_ref().into()),
                    EventKind::RunMerged { into: self.author.run.clone() },
                );
            }
        }
    }

    pub(crate) fn notify(&self, level: Level, text: impl Into<String>) {
        self.record(EventKind::NoticeShown(Notice::new(level, text)));
    }

    pub(crate) fn record(&self, kind: EventKind) {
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
