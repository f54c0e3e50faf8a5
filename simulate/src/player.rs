//! Plays a script's steps to an engine, and checks what comes of them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use praisonai_state::words::{counted, excerpt};
use praisonai_state::{Answer, Attachment, Command, RunId};

use crate::script::{Action, Always, Condition, Scalar, Seconds, Step};
use crate::shell::ScriptedShell;
use crate::stage::{SETTLE, Stage, put};
use crate::{MockProvider, Observation, Options, Outcome, Script};

const WAIT: Duration = Duration::from_secs(30);
/// How long the runs that are left at the end may take, on the virtual clock.
pub(crate) const LAST_WAIT: Duration = Duration::from_secs(86_400);
const EVENTS_SHOWN: usize = 6;

/// Why a script cannot go on.
enum Halt {
    /// The engine did not do as the script expects.
    Failed(String),
    Broken(String),
}

impl From<String> for Halt {
    fn from(error: String) -> Self {
        Self::Broken(error)
    }
}

pub(crate) struct Player<'a> {
    pub(crate) script: &'a Script,
    pub(crate) options: &'a Options,
    pub(crate) observer: &'a mut dyn FnMut(Observation<'_>),
    pub(crate) stage: Stage,
    pub(crate) shell: ScriptedShell,
    pub(crate) mock: Arc<MockProvider>,
    /// How many events the observer has been given.
    pub(crate) shown: usize,
    /// How many there were when the latest line was sent.
    pub(crate) since: usize,
    pub(crate) outcome: Outcome,
}

impl Player<'_> {
    pub(crate) async fn steps(&mut self) {
        self.stage.pass(SETTLE).await;
        for (index, step) in self.script.steps.iter().enumerate() {
            let performed = self.perform(&step.action).await;
            self.stage.pass(SETTLE).await;
            self.show();
            if let Err(halt) = self.audit().and(performed) {
                return self.halt(&format!("Step {index} ({})", step.name), step.line, halt);
            }
            if self.options.assert {
                self.check(index, step);
            }
        }
        if let (Err(halt), Some(last)) = (self.wind_up().await, self.script.steps.last()) {
            self.halt("After the last step", last.line, halt);
        }
    }

    async fn wind_up(&mut self) -> Result<(), Halt> {
        while self.script.invariants && self.stage.ui.is_processing() {
            let has_stopped =
                |Stage { ui, .. }: &Stage| !ui.is_processing() || !ui.approvals.is_empty();
            if !self.stage.until(LAST_WAIT, has_stopped).await {
                return Err(Halt::Failed("end: a run never ends".to_owned()));
            }
            self.answer(Answer::Once, true).await?;
            self.stage.pass(SETTLE).await;
            self.audit()?;
        }
        match self.mock.unused() {
            unused @ 1.. if self.options.assert && self.options.provider.is_none() => {
                Err(Halt::Failed(format!("{} never asked for", counted(unused, "recorded answer"))))
            }
            _ => Ok(()),
        }
    }

    /// What the shell, the mock and the invariants have against the step just taken.
    fn audit(&mut self) -> Result<(), Halt> {
        if let Some(command) = self.shell.unscripted.lock().pop() {
            let advice = "Add it under `commands:`, or pass --run-commands";
            return Err(format!("no result for the command `{command}`. {advice}").into());
        }
        let mut found = self.mock.take_complaints();
        if let Some(invariants) = &mut self.stage.invariants {
            invariants.after_step(&self.stage.effects, self.shell.count.load(Ordering::Relaxed));
            found.append(&mut invariants.violations);
        }
        found.into_iter().next().map_or(Ok(()), |first| Err(Halt::Failed(first)))
    }

    fn halt(&mut self, step: &str, line: u64, halt: Halt) {
        match halt {
            Halt::Failed(why) => self.fail(step, line, &why),
            Halt::Broken(why) => self
                .outcome
                .errors
                .push(format!("{step}: {why} ({}:{line})", self.script.path.display())),
        }
    }

    fn fail(&mut self, step: &str, line: u64, why: &str) {
        let (first, diff) = why.split_once('\n').unwrap_or((why, ""));
        let mut text = format!("{step}: {first} ({}:{line})", self.script.path.display());
        text.extend(diff.lines().map(|line| format!("\n      {line}")));
        let last: Vec<_> = self
            .stage
            .events
            .iter()
            .rev()
            .filter(|event| !event.kind.is_streamed())
            .take(EVENTS_SHOWN)
            .collect();
        text += "\n    Last events:";
        for event in last.into_iter().rev() {
            text += &format!(
                "\n      {:>3} {} {}",
                event.seq,
                event.kind.name(),
                excerpt(&serde_json::json!(event.kind)["data"].to_string(), 80)
            );
        }
        self.outcome.failures.push(text);
    }

    pub(crate) fn show(&mut self) {
        let unshown =
            &self.stage.events[std::mem::replace(&mut self.shown, self.stage.events.len())..];
        for event in unshown {
            (self.observer)(Observation::Event(event));
        }
    }

    fn check(&mut self, index: usize, step: &Step) {
        for expectation in &step.expected {
            match expectation.check(&self.stage, &self.stage.events[self.since..]) {
                Ok(()) => self.outcome.passed += 1,
                Err(why) => self.fail(&format!("Step {index}"), expectation.line, &why),
            }
        }
    }

    async fn perform(&mut self, action: &Action) -> Result<(), Halt> {
        if matches!(action, Action::Submit { .. } | Action::Input { .. } | Action::Retry { .. }) {
            self.since = self.stage.events.len();
        }
        let command = match action.clone() {
            Action::Submit { content, agent } => {
                Command::Submit { content: content.0, agent: agent.map(|agent| agent.0) }
            }
            Action::Input { content } => Command::Input { text: content.0 },
            Action::Attach { name, content } => Command::Attach {
                attachment: Attachment::Text { name: name.0, content: content.0.into() },
            },
            Action::Cancel { run_id } => Command::Cancel { run_id: self.known_run(run_id)? },
            Action::Retry { run_id } => {
                Command::Retry { run_id: run_id.and_then(|id| named_run(&id.0)) }
            }
            Action::Navigate { screen } => Command::Navigate { screen },
            Action::Focus { widget } => Command::Focus { widget },
            Action::Model { model } => Command::SetModel {
                model: model.map_or_else(|| self.options.model.clone(), |model| model.0),
            },
            Action::Approve { always, optional } => {
                let answer = match always {
                    None => Answer::Once,
                    Some(Always::Pattern) => Answer::Always,
                    Some(Always::Tool) => Answer::AlwaysTool,
                };
                return self.answer(answer, optional).await;
            }
            Action::Deny { reason, optional } => {
                return self
                    .answer(Answer::Deny { reason: reason.map(|reason| reason.0) }, optional)
                    .await;
            }
            Action::Edit { path, content } => return self.edit(&path.0, Some(&content.0)),
            Action::Delete { path } => return self.edit(&path.0, None),
            Action::Keys { keys } => return self.press(&keys.0).await,
            Action::Resize { columns, rows } => {
                if let Some(screen) = &mut self.stage.screen {
                    screen.size = (columns.into(), rows.into());
                }
                return Ok(());
            }
            Action::Crash {} => {
                self.stage.kill().await;
                return self.stage.resume().map_err(Halt::Failed);
            }
            Action::Restart { approval } => {
                self.stage.close().await;
                self.stage.settings.approval = approval.unwrap_or(self.stage.settings.approval);
                return self.stage.resume().map_err(Halt::Failed);
            }
            Action::Snapshot {} => {
                (self.observer)(Observation::Snapshot(&self.stage.ui));
                return Ok(());
            }
            Action::Sleep { seconds } => {
                self.stage.pass(seconds.map_or(Duration::from_secs(1), |seconds| seconds.0)).await;
                return Ok(());
            }
            Action::Wait { event: Some(event), count, timeout, .. } => {
                let since = self.since;
                let seen = |stage: &Stage| {
                    stage.events[since..].iter().filter(|seen| seen.kind.name() == event.0).count()
                };
                return self
                    .wait(&event.0, timeout, |stage| seen(stage) >= count.unwrap_or(1))
                    .await;
            }
            Action::Wait { condition, run_id, timeout, .. } => {
                let run = self
                    .known_run(run_id)?
                    .or_else(|| self.stage.ui.current_run().map(|run| run.id.clone()));
                let met = |Stage { ui, .. }: &Stage| match condition {
                    Condition::Idle => !ui.is_processing(),
                    Condition::Run => run
                        .as_ref()
                        .and_then(|id| ui.run(id))
                        .is_none_or(|run| run.ended_at.is_some()),
                    Condition::Approval => !ui.approvals.is_empty(),
                };
                return self.wait(&format!("{condition:?}").to_lowercase(), timeout, met).await;
            }
        };
        self.stage.send(command);
        Ok(())
    }

    /// As a person would, it first reads any question that is on the screen.
    async fn press(&mut self, keys: &str) -> Result<(), Halt> {
        if !self.stage.ui.approvals.is_empty() {
            self.stage.pass(Duration::from_millis(500)).await;
        }
        for key in praisonai_frontends::fullscreen::keys(keys)? {
            let now = self.stage.effects.clock.now();
            let commands =
                self.stage.screen.as_mut().map(|screen| screen.press(key, now)).unwrap_or_default();
            for command in commands {
                if matches!(command, Command::Input { .. }) {
                    self.since = self.stage.events.len();
                }
                self.stage.send(command);
                self.stage.pass(SETTLE).await;
            }
        }
        Ok(())
    }

    fn edit(&mut self, path: &str, content: Option<&str>) -> Result<(), Halt> {
        if let Some(invariants) = &mut self.stage.invariants {
            invariants.user_changed(path);
        }
        Ok(put(self.stage.root(), path, content)?)
    }

    fn known_run(&self, id: Option<Scalar>) -> Result<Option<RunId>, String> {
        match id.and_then(|id| named_run(&id.0)) {
            Some(run)
                if !self.stage.events.iter().any(|event| event.run_id.as_ref() == Some(&run)) =>
            {
                Err(format!("there is no run `{run}`. Use `current`, or run-1, run-2 and so on"))
            }
            run => Ok(run),
        }
    }

    async fn wait(
        &mut self,
        name: &str,
        timeout: Option<Seconds>,
        met: impl Fn(&Stage) -> bool,
    ) -> Result<(), Halt> {
        let limit = timeout.map_or(WAIT, |seconds| seconds.0);
        if self.stage.until(limit, met).await || !self.options.assert {
            return Ok(());
        }
        let cause = if self.stage.ui.approvals.is_empty() {
            ""
        } else {
            ": a tool call waits for `approve` or `deny`"
        };
        Err(Halt::Failed(format!("Wait condition '{name}' timed out{cause}")))
    }

    async fn answer(&mut self, answer: Answer, optional: bool) -> Result<(), Halt> {
        self.stage
            .until(WAIT, |Stage { ui, .. }| {
                optional || !ui.approvals.is_empty() || !ui.is_processing()
            })
            .await;
        match self.stage.ui.approvals.first() {
            Some(approval) => self
                .stage
                .send(Command::Answer { call_id: approval.question.call_id.clone(), answer }),
            None if optional => {}
            None => return Err(Halt::Failed("no tool call is waiting for an answer".to_owned())),
        }
        Ok(())
    }
}

/// `current` and `last` leave the choice to the engine.
fn named_run(id: &str) -> Option<RunId> {
    (!["current", "last"].contains(&id)).then(|| RunId::new(id))
}
