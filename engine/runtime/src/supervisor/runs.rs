//! Starting, cancelling and ending runs.

use futures_util::FutureExt;
use praisonai_state::event::{Cause, Level, QuestionAnswered, RunKind, RunQueued, Switch};
use praisonai_state::{Answer, EventKind, Input, RunId};
use tokio::task::{self, AbortHandle, JoinError};
use tokio_util::sync::CancellationToken;

use super::Supervisor;
use crate::journal::Author;
use crate::prompt;
use crate::run::{Agent, Brief, Stop};

/// How a run's task ended. A job may leave a message to be sent.
pub(crate) type Ended = Result<Option<Input>, Stop>;
pub(crate) type Work =
    Box<dyn FnOnce(Agent) -> futures_util::future::BoxFuture<'static, Ended> + Send>;

/// What a run asks of the supervisor about background tasks.
pub(crate) enum Spawn {
    Start { agent: String, task: String, work: Work, started: tokio::sync::oneshot::Sender<RunId> },
    Cancel(RunId),
}

/// The means to reach a run that this process is executing.
pub(super) struct Live {
    author: Author,
    task: AbortHandle,
    cancel: CancellationToken,
}

impl Supervisor {
    pub(crate) fn is_busy(&self) -> bool {
        self.journal.read(|state| {
            self.live.iter().any(|live| {
                state.ui.run(&live.author.run).is_some_and(|run| run.kind != RunKind::Task)
            })
        })
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.journal.read(|state| state.ui.tasks().any(|task| task.ended_at.is_none()))
    }

    /// Starts a run that goes on beside the turns.
    pub(crate) fn start_beside(
        &mut self,
        agent: &str,
        kind: RunKind,
        task: &str,
        work: Work,
    ) -> RunId {
        let author = self.enqueue(
            agent.to_owned(),
            RunQueued { kind, task: Some(task.to_owned()), quiet: true, ..RunQueued::default() },
        );
        self.start(author.clone(), &Input::default(), work);
        author.run
    }

    pub(super) async fn spawn(&mut self, spawn: Spawn) {
        match spawn {
            Spawn::Start { .. } if self.closing.is_some() => {}
            // The call that asked may have been interrupted, and then the user has /tasks.
            Spawn::Start { agent, task, work, started } => {
                _ = started.send(self.start_beside(&agent, RunKind::Task, &task, work));
            }
            Spawn::Cancel(run) => self.cancel(Some(run)).await,
        }
    }

    pub(super) fn has_job(&self) -> bool {
        self.journal.read(|state| state.ui.running.iter().any(|run| run.kind == RunKind::Job))
    }

    /// Starts the next turn, unless one is running or a job must finish first.
    pub(super) fn start_runs(&mut self) {
        let (idle, broken) =
            self.journal.read(|state| (state.ui.foreground().is_none(), state.needs_recovery()));
        // If mending fails, it is tried again after the next command and not in a loop.
        if idle
            && broken
            && self.closing.is_none()
            && self.mended.replace(self.received) != Some(self.received)
        {
            self.start_job(
                "(recovery)",
                Box::new(|agent: Agent| async move { agent.mend().await.map(|()| None) }.boxed()),
            );
        }
        let next = self.journal.read(|state| {
            state.ui.next_queued().filter(|_| state.ui.foreground().is_none()).cloned()
        });
        if let Some(run) = next.filter(|_| self.closing.is_none()) {
            let work = |agent: Agent| async move { agent.take_turn().await.map(|()| None) }.boxed();
            self.start(run.as_ref().into(), &run.input, Box::new(work));
        }
    }

    /// Runs the work of a slash command, so that it can be watched and cancelled like a turn.
    pub(crate) fn start_job(&mut self, typed: &str, work: Work) {
        let queued =
            RunQueued { kind: RunKind::Job, task: Some(typed.to_owned()), ..RunQueued::default() };
        let author = self.enqueue("Operator".to_owned(), queued);
        self.start(author, &Input::default(), work);
    }

    fn start(&mut self, author: Author, input: &Input, work: Work) {
        self.journal.record(Some(&author), EventKind::RunStarted {});
        let cancel = CancellationToken::new();
        let persona = self.settings.personas.get(&author.agent);
        let agent = Agent {
            author: author.clone(),
            brief: Brief {
                instructions: prompt::INSTRUCTIONS.into(),
                role: persona.map(|persona| persona.instructions.clone()),
                model: input.model.clone().or(persona.and_then(|persona| persona.model.clone())),
                read_only: input.read_only || self.settings.read_only,
                ..Brief::default()
            },
            journal: self.journal.clone(),
            settings: self.settings.clone(),
            effects: self.effects.clone(),
            offered: Default::default(),
            turn_facts: Default::default(),
            cancel: cancel.clone(),
            waiting: self.waiting.clone(),
            spawns: self.spawns.0.clone(),
            facts: Vec::new(),
            spent_before: self.journal.read(|state| state.ui.spend),
        };
        self.live.push(Live { author, task: self.tasks.spawn(work(agent)), cancel });
    }

    pub(super) fn answer(&self, answered: QuestionAnswered) -> Result<(), String> {
        let ui = self.journal.read(|state| state.ui.clone());
        let asked =
            ui.approvals.iter().find(|approval| approval.question.call_id == answered.call_id);
        let asked = asked
            .ok_or_else(|| format!("No approval is waiting for call {}.", answered.call_id))?;
        if !asked.question.offers(&answered.answer) {
            let what =
                if answered.answer == Answer::Always { "a rule" } else { "a rule for its tool" };
            return Err(format!(
                "This call cannot be allowed by {what}. Allow it once, or deny it."
            ));
        }
        self.journal.record(
            ui.run(&asked.run_id).map(Author::from).as_ref(),
            EventKind::ToolApprovalAnswered(answered.clone()),
        );
        self.waiting.deliver(&answered.call_id, answered.answer);
        Ok(())
    }

    /// Cancels a queued or running run, by default the current one. With none, nothing happens.
    pub(crate) async fn cancel(&mut self, wanted: Option<RunId>) {
        let found = self.journal.read(|state| {
            let run = wanted.map_or(
                state.ui.foreground().or(state
                    .ui
                    .running
                    .iter()
                    .find(|run| run.kind == RunKind::Side && run.parent.is_none())),
                |id| state.ui.run(&id),
            )?;
            // A child stops with the run that it works for.
            let root = std::iter::successors(Some(run), |run| state.ui.run(run.parent.as_ref()?))
                .last()?;
            run.ended_at.is_none().then(|| Author::from(root))
        });
        let Some(author) = found else { return };
        match self.live.iter().position(|live| live.author.run == author.run) {
            None => self.journal.record(Some(&author), EventKind::RunCancelled {}),
            Some(index) if self.live[index].cancel.is_cancelled() => self.abandon(index).await,
            Some(index) => self.request_stop(&self.live[index]),
        }
    }

    pub(super) fn cancel_all(&self) {
        for live in self.live.iter().filter(|live| !live.cancel.is_cancelled()) {
            self.request_stop(live);
        }
    }

    fn request_stop(&self, live: &Live) {
        self.journal.record(
            Some(&live.author),
            EventKind::CancelRequested { leaving: self.closing.is_some() },
        );
        live.cancel.cancel();
    }

    pub(super) async fn abandon_all(&mut self) {
        while !self.live.is_empty() {
            self.abandon(0).await;
        }
    }

    /// Ends a run without waiting for its step, whose thread is left to finish unheard.
    async fn abandon(&mut self, index: usize) {
        self.live[index].task.abort();
        self.end(index, Err(Stop::Cancelled)).await;
    }

    pub(super) async fn task_ended(&mut self, ended: Result<(task::Id, Ended), JoinError>) {
        let (task, outcome) = ended.unwrap_or_else(|error| {
            (
                error.id(),
                Err(Stop::failed(
                    Cause::Provider,
                    format!("An internal error ended the turn: {error}"),
                )),
            )
        });
        if let Some(index) = self.live.iter().position(|live| live.task.id() == task) {
            self.end(index, outcome).await;
        }
    }

    /// The run is shown as finished only once that is on disk.
    async fn end(&mut self, index: usize, ended: Ended) {
        let live = self.live.remove(index);
        let journal = self.journal.clone();
        let hold = journal.hold();
        let (outcome, message) =
            ended.map_or_else(|stop| (Err(stop), None), |message| (Ok(()), message));
        journal.end_run(&live.author, &outcome);
        let timings = journal.read(|state| {
            let turn = state.ui.run(&live.author.run).filter(|run| run.kind == RunKind::Turn);
            turn.filter(|_| state.ui.switches.contains(&Switch::Profile))
                .map(crate::commands::timings)
        });
        if let Some(text) = timings {
            journal.notify(Level::Info, text);
        }
        journal.save_state_if_due();
        let saved = journal.commit().await;
        drop(hold);
        self.check_saved(saved);
        if let Some(input) = message.filter(|_| self.closing.is_none())
            && let Err(error) = self.submit(input, None).await
        {
            self.journal.complain(error);
        }
    }
}
