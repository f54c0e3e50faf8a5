//! Plays a script's steps to an engine, and checks what comes of them.

use std::sync::Arc;
use std::time::Duration;

use praisonai_runtime::OpenError;
use praisonai_state::words::counted;
use praisonai_state::{Answer, Attachment, Command, Input, RunId, UnknownName};
use praisonai_workspace::Extent;

use crate::checker::Checker;
use crate::effects::ScriptedShell;
use crate::files::{WriteError, set_file};
use crate::given::Given;
use crate::harness::{Harness, SETTLE};
use crate::invariants::Violation;
use crate::mock::{MockProvider, Refusal};
use crate::mutate::Met;
use crate::outcome::{Observation, Outcome};
use crate::script::{Action, Always, Condition, Script};
use crate::values::{Scalar, Seconds};

pub(crate) const DEFAULT_WAIT: Duration = Duration::from_secs(30);
const DEFAULT_SLEEP: Duration = Duration::from_secs(1);
/// The full screen ignores keys for a moment after it shows a question.
const TIME_TO_READ_QUESTION: Duration = Duration::from_millis(500);
/// How long the runs that are left at the end may take, on the virtual clock.
pub(crate) const LAST_WAIT: Duration = Duration::from_secs(86_400);

/// Why a script cannot go on.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Halt {
    #[error("Wait condition '{0}' timed out")]
    WaitTimedOut(String),
    #[error("Wait condition '{0}' timed out: a tool call waits for `approve` or `deny`")]
    WaitBlocked(String),
    #[error("no tool call is waiting for an answer")]
    NoQuestion,
    #[error("{} never asked for", counted(*.0, "recorded answer"))]
    UnusedReplies(usize),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Violated(#[from] Violation),
    #[error(transparent)]
    Resume(#[from] OpenError),
    #[error("no result for the command `{0}`. Add it under `commands:`, or pass --run-commands")]
    UnscriptedCommand(String),
    #[error("no result for the {0}. Add it under `hooks:`, or pass --run-commands")]
    UnscriptedHook(String),
    #[error("there is no run `{0}`. Use `current`, or run-1, run-2 and so on")]
    UnknownRun(RunId),
    #[error(transparent)]
    Keys(#[from] UnknownName),
    #[error(transparent)]
    Edit(#[from] WriteError),
}

impl Halt {
    /// A name that halts with the same kind of cause have in common.
    fn kind(&self) -> &'static str {
        match self {
            Self::Violated(violation) => violation.invariant(),
            Self::Refused(_) => "request",
            Self::Resume(_) => "resume",
            _ => "step",
        }
    }

    /// Whether the script itself is at fault. Otherwise the engine did not do as the script
    /// expects.
    fn is_script_error(&self) -> bool {
        matches!(
            self,
            Self::UnscriptedCommand(_)
                | Self::UnscriptedHook(_)
                | Self::UnknownRun(_)
                | Self::Keys(_)
                | Self::Edit(_)
        )
    }
}

pub(crate) struct Player<'a> {
    pub(crate) script: &'a Script,
    /// Whether `expected` counts, and a wait that times out is a failure.
    pub(crate) assert: bool,
    /// The model that a `model` step means if it names none.
    pub(crate) default_model: &'a str,
    /// How long a step waits if it does not say.
    pub(crate) default_wait: Duration,
    pub(crate) observer: &'a mut dyn FnMut(Observation<'_>),
    pub(crate) harness: Harness,
    pub(crate) checker: Checker<'a>,
    pub(crate) shell: Arc<ScriptedShell>,
    /// This is `None` when a real model answers.
    pub(crate) mock: Option<Arc<MockProvider>>,
    /// How many events the observer has been given.
    pub(crate) events_shown: usize,
    /// How many events there were when the latest line was sent.
    pub(crate) events_before_line: usize,
    pub(crate) outcome: Outcome,
}

impl Player<'_> {
    /// Plays the steps, until one of them halts the script.
    pub(crate) async fn play(&mut self) {
        self.harness.advance(SETTLE).await;
        for (index, step) in self.script.steps.iter().enumerate() {
            let performed = self.perform(&step.action).await;
            self.harness.advance(SETTLE).await;
            self.show_events();
            // What the audit finds is usually the reason why the step itself went wrong.
            if let Err(halt) = self.audit().and(performed) {
                return self.halt(&format!("Step {index} ({})", step.name), step.line, &halt);
            }
            if self.assert {
                self.checker.check(step, &self.harness, self.events_before_line, &mut self.outcome);
            }
        }
        if let Err(halt) = self.check_end().await {
            let line = self.script.steps.last().map_or(0, |step| step.line);
            self.halt("After the last step", line, &halt);
        }
    }

    /// Shuts the engine down. The outcome has the state from before that.
    pub(crate) async fn finish(mut self, has_project: bool) -> Outcome {
        self.outcome.state = self.harness.ui.clone();
        if self.assert {
            self.outcome.failures.splice(..0, self.checker.unexpected(&self.harness));
        }
        if has_project {
            let parts = self.harness.agent.setup.parts_besides_rule_files();
            let rules = self.checker.met_rules.lock().clone();
            self.outcome.met = Met { given: Given::of(&self.harness.events, &parts), rules };
        }
        self.harness.close().await;
        self.show_events();
        let Self { mut outcome, mut harness, checker, .. } = self;
        harness.events.retain(|event| !outcome.store.contains(&event.session_id));
        outcome.unsaved = harness.events;
        match checker.snapshots.save(outcome.is_success()) {
            Ok(updated) => outcome.updated = updated,
            Err(error) => outcome.errors.push(format!("A snapshot cannot be written: {error}")),
        }
        outcome
    }

    async fn perform(&mut self, action: &Action) -> Result<(), Halt> {
        match action.clone() {
            Action::Submit { content, agent } => {
                let agent = agent.map(|agent| agent.0);
                self.send_line(Command::Submit { content: content.0, agent });
            }
            Action::Input { content } => self.send_line(Command::Input { text: content.0 }),
            Action::Steer { content } => {
                self.harness.send(Command::Input { text: format!("/steer {}", content.0) });
            }
            Action::Team { content, agents } => {
                let input = Input { assignments: agents, ..Input::new(content.0) };
                self.send_line(Command::Assign { input: Box::new(input) });
            }
            Action::Retry { run_id } => {
                let errors = &mut self.checker.expected_errors;
                errors.note_all(&self.harness.events, self.events_before_line);
                errors.note_retry(self.harness.events.len());
                self.send_line(Command::Retry { run_id: named_run(run_id) });
            }
            Action::Attach { name, content } => {
                let attachment = Attachment::Text { name: name.0, content: content.0.into() };
                self.harness.send(Command::Attach { attachment });
            }
            Action::Cancel { run_id } => {
                let run_id = self.existing_run(run_id)?;
                self.harness.send(Command::Cancel { run_id });
            }
            Action::Navigate { screen } => self.harness.send(Command::Navigate { screen }),
            Action::Focus { widget } => self.harness.send(Command::Focus { widget }),
            Action::Model { model } => {
                let model = model.map_or_else(|| self.default_model.to_owned(), |model| model.0);
                self.harness.send(Command::SetModel { model });
            }
            Action::Approve { always, optional } => {
                let answer = match always {
                    None => Answer::Once,
                    Some(Always::Pattern) => Answer::Always,
                    Some(Always::Tool) => Answer::AlwaysTool,
                    Some(Always::Session) => Answer::Session,
                    Some(Always::Auto) => Answer::Auto,
                };
                self.answer(answer, optional).await?;
            }
            Action::Deny { reason, optional } => {
                let reason = reason.map(|reason| reason.0);
                self.answer(Answer::Deny { reason }, optional).await?;
            }
            Action::Answer { text } => self.answer(Answer::Reply { text: text.0 }, false).await?,
            Action::Edit { path, content } => self.edit(&path.0, Some(&content.0))?,
            Action::Delete { path } => self.edit(&path.0, None)?,
            Action::Keys { keys } => self.press(&keys.0).await?,
            Action::Resize { columns, rows } => {
                if let Some(screen) = &mut self.harness.screen {
                    screen.resize((columns.into(), rows.into()));
                }
            }
            Action::Crash {} => {
                self.harness.kill().await;
                self.harness.resume()?;
            }
            Action::Restart { approval } => {
                self.harness.close().await;
                if let Some(approval) = approval {
                    self.harness.agent.settings.approval = approval;
                }
                self.harness.resume()?;
            }
            Action::Snapshot {} => (self.observer)(Observation::Snapshot(&self.harness.ui)),
            Action::Sleep { seconds } => {
                self.harness.advance(seconds.map_or(DEFAULT_SLEEP, |seconds| seconds.0)).await;
            }
            Action::Wait { event: Some(event), count, timeout, .. } => {
                self.wait_for_events(&event.0, count.unwrap_or(1), timeout).await?;
            }
            Action::Wait { condition, run_id, timeout, .. } => {
                self.wait_for_condition(condition, run_id, timeout).await?;
            }
        }
        Ok(())
    }

    /// Sends a command that starts anew the events that expectations and waits look at.
    fn send_line(&mut self, command: Command) {
        self.events_before_line = self.harness.events.len();
        self.harness.send(command);
    }

    async fn press(&mut self, keys: &str) -> Result<(), Halt> {
        if self.harness.is_asking() {
            self.harness.advance(TIME_TO_READ_QUESTION).await;
        }
        for key in praisonai_frontends::fullscreen::keys(keys)? {
            let now = self.harness.now();
            let Some(screen) = &mut self.harness.screen else { break };
            for command in screen.press(key, now) {
                match command {
                    Command::Input { .. } => self.send_line(command),
                    _ => self.harness.send(command),
                }
                self.harness.advance(SETTLE).await;
            }
        }
        Ok(())
    }

    fn edit(&mut self, path: &str, content: Option<&str>) -> Result<(), WriteError> {
        if let Some(invariants) = &mut self.harness.invariants {
            invariants.user_changed(path);
        }
        self.harness.agent.effects.workspace.fetch(&self.harness.root().join(path), Extent::Entry);
        set_file(self.harness.root(), path, content)
    }

    /// Like [`named_run`], but a run that has never been seen is an error.
    fn existing_run(&self, id: Option<Scalar>) -> Result<Option<RunId>, Halt> {
        let Some(run) = named_run(id) else { return Ok(None) };
        if !self.harness.events.iter().any(|event| event.run_id.as_ref() == Some(&run)) {
            return Err(Halt::UnknownRun(run));
        }
        Ok(Some(run))
    }

    async fn wait_for_events(
        &mut self,
        event_type: &str,
        count: usize,
        timeout: Option<Seconds>,
    ) -> Result<(), Halt> {
        let start = self.events_before_line;
        let is_met = |harness: &Harness| {
            let events = harness.events[start..].iter();
            events.filter(|event| event.kind.name() == event_type).count() >= count
        };
        let waited = self.wait(event_type, timeout, is_met).await;
        if event_type == "error_occurred" || event_type == "run_failed" {
            self.checker.expected_errors.note_all(&self.harness.events, start);
        }
        waited
    }

    async fn wait_for_condition(
        &mut self,
        condition: Condition,
        run_id: Option<Scalar>,
        timeout: Option<Seconds>,
    ) -> Result<(), Halt> {
        let current = self.harness.ui.current_run().map(|run| run.id.clone());
        let run_id = self.existing_run(run_id)?.or(current);
        let is_met = |harness: &Harness| match condition {
            Condition::Idle => !harness.ui.is_processing(),
            Condition::Approval => harness.is_asking(),
            Condition::Run => {
                let run = run_id.as_ref().and_then(|id| harness.ui.run(id));
                run.is_none_or(|run| run.ended_at.is_some())
            }
        };
        self.wait(condition.name(), timeout, is_met).await
    }

    async fn wait(
        &mut self,
        name: &str,
        timeout: Option<Seconds>,
        is_met: impl Fn(&Harness) -> bool,
    ) -> Result<(), Halt> {
        let limit = timeout.map_or(self.default_wait, |seconds| seconds.0);
        let in_time = self.harness.wait_until(limit, is_met).await;
        if in_time || !self.assert {
            Ok(())
        } else if self.harness.is_asking() {
            Err(Halt::WaitBlocked(name.to_owned()))
        } else {
            Err(Halt::WaitTimedOut(name.to_owned()))
        }
    }

    /// Answers the first question. An `optional` answer neither waits for one nor needs one.
    async fn answer(&mut self, answer: Answer, optional: bool) -> Result<(), Halt> {
        if !optional {
            self.harness.wait_until(self.default_wait, is_asking_or_idle).await;
        }
        let Some(approval) = self.harness.ui.approvals.first() else {
            return if optional { Ok(()) } else { Err(Halt::NoQuestion) };
        };
        let call_id = approval.question.call_id.clone();
        self.harness.send(Command::Answer { call_id, answer });
        Ok(())
    }

    /// Asks the shell, the mock and the invariants whether anything has gone wrong.
    fn audit(&mut self) -> Result<(), Halt> {
        if let Some(command) = self.shell.take_unscripted() {
            return Err(Halt::UnscriptedCommand(command));
        }
        if let Some(hook) = self.shell.take_unscripted_hook() {
            return Err(Halt::UnscriptedHook(hook));
        }
        if let Some(mock) = &self.mock
            && let Some(refusal) = mock.take_refusals().into_iter().next()
        {
            return Err(refusal.into());
        }
        if let Some(invariants) = &mut self.harness.invariants {
            invariants.after_step(&self.harness.agent.effects, self.shell.commands_given())?;
        }
        Ok(())
    }

    /// Checks that every run ends if it is approved, and that a strict mock has no reply left.
    async fn check_end(&mut self) -> Result<(), Halt> {
        while self.script.invariants && self.harness.ui.is_processing() {
            if !self.harness.wait_until(LAST_WAIT, is_asking_or_idle).await {
                return Err(Violation::RunNeverEnds.into());
            }
            self.answer(Answer::Once, true).await?;
            self.harness.advance(SETTLE).await;
            self.audit()?;
        }
        let unused = self.mock.as_ref().map_or(0, |mock| mock.unused_replies());
        if self.assert && unused > 0 {
            return Err(Halt::UnusedReplies(unused));
        }
        Ok(())
    }

    fn show_events(&mut self) {
        for event in &self.harness.events[self.events_shown..] {
            (self.observer)(Observation::Event(event));
        }
        self.events_shown = self.harness.events.len();
    }

    fn halt(&mut self, step: &str, line: u64, halt: &Halt) {
        if halt.is_script_error() {
            let path = self.script.path.display();
            self.outcome.errors.push(format!("{step}: {halt} ({path}:{line})"));
        } else {
            let failure = self.checker.failure(step, line, &halt.to_string(), &self.harness.events);
            self.outcome.failures.push(failure);
        }
        if self.assert {
            self.outcome.failures.splice(..0, self.checker.explain_halt(&self.harness));
        }
        self.outcome.halted_by = Some(halt.kind());
    }
}

fn is_asking_or_idle(harness: &Harness) -> bool {
    harness.is_asking() || !harness.ui.is_processing()
}

/// The run that an argument names. `current` and `last` leave the choice to the engine.
fn named_run(id: Option<Scalar>) -> Option<RunId> {
    match id?.0.as_str() {
        "current" | "last" => None,
        id => Some(RunId::new(id)),
    }
}
