//! Plays a script's steps to an engine, and checks what comes of them.

use std::fs;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;
use praisonai_runtime::{Effects, Engine, Resume, Settings};
use praisonai_state::{Answer, Command, Event, RunId, UIStateModel, Update};
use praisonai_workspace::checkpoints::Checkpoints;
use praisonai_workspace::shell::Shell;
use praisonai_workspace::{Toolbox, Workspace};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use crate::script::{Action, Condition, Scalar, Step};
use crate::shell::ScriptedShell;
use crate::world::{CountedIds, VirtualClock};
use crate::{MockProvider, Script, ScriptError, expect};

const WAIT: Duration = Duration::from_secs(30);
/// On the virtual clock a sleep ends only once nothing else can run, so the shortest one lets the
/// engine do all that a step sets off.
const SETTLE: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Options {
    /// Whether `expected` counts, and a wait that times out is an error.
    pub assert: bool,
    /// The limit for the whole script, on the virtual clock and on the real one.
    pub timeout: Duration,
    /// A real provider in place of the mock. The clock is then real too.
    pub provider: Option<Arc<dyn Provider>>,
    /// A real shell, for commands that the script has no result for.
    pub shell: Option<Arc<dyn Shell>>,
    /// For a script that names no model.
    pub model: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            assert: true,
            timeout: Duration::from_secs(60),
            provider: None,
            shell: None,
            model: "gpt-4o-mini".to_owned(),
        }
    }
}

/// What a simulation has to show while it runs.
pub enum Observation<'a> {
    Event(&'a Event),
    Snapshot(&'a UIStateModel),
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub passed: usize,
    /// The assertions that did not hold.
    pub failures: Vec<String>,
    /// What kept the script from running as written.
    pub errors: Vec<String>,
    pub events: Vec<Event>,
    /// The state after the last step.
    pub state: Arc<UIStateModel>,
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        self.failures.is_empty() && self.errors.is_empty()
    }
}

/// Runs a script on a runtime of its own. It fails only if the script cannot be started.
pub fn simulate(
    script: &Script,
    options: &Options,
    observer: &mut dyn FnMut(Observation<'_>),
) -> Result<Outcome, ScriptError> {
    let failed = |error: String| ScriptError(format!("{}: {error}", script.path.display()));
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().start_paused(options.provider.is_none()).build();
    let runtime = runtime.map_err(|error| failed(error.to_string()))?;
    let outcome = runtime.block_on(play(script, options, observer));
    runtime.shutdown_background();
    outcome.map_err(failed)
}

async fn play(
    script: &Script,
    options: &Options,
    observer: &mut dyn FnMut(Observation<'_>),
) -> Result<Outcome, String> {
    let folder = furnish(script).map_err(|error| format!("cannot make the workspace: {error}"))?;
    let shell = ScriptedShell {
        commands: script.commands.clone(),
        real: options.shell.clone(),
        ..ScriptedShell::default()
    };
    let opened = Workspace::open(&folder.path().join("workspace"), Arc::new(shell.clone()));
    let mut workspace = opened.map_err(|error| error.to_string())?;
    workspace.checkpoints = Some(Checkpoints::new(folder.path().join("checkpoints"), false));
    let effects = Effects {
        provider: match &options.provider {
            Some(real) => real.clone(),
            None => Arc::new(MockProvider::new(script.mock.clone())?),
        },
        workspace: Arc::new(workspace.confined_as("/workspace")),
        tools: Toolbox::builtin(),
        store: Store::in_memory(Memory::default()),
        clock: Arc::new(VirtualClock(Instant::now())),
        ids: Arc::new(CountedIds::new(script.session_id.clone())),
    };
    let defaults = Settings::default();
    let settings = Settings {
        model: script.model.clone().unwrap_or_else(|| options.model.clone()),
        approval: script.approval,
        max_steps: script.max_steps.unwrap_or(defaults.max_steps),
        ..defaults
    };
    let (sender, updates) = mpsc::unbounded_channel();
    let opened =
        Engine::open(settings, effects, &Resume::New, move |update| drop(sender.send(update)));
    let (engine, work) = opened.map_err(|error| error.to_string())?;
    tokio::spawn(work);

    let mut player = Player {
        script,
        options,
        observer,
        engine,
        updates,
        shell,
        ui: Arc::default(),
        outcome: Outcome::default(),
    };
    let (_alarm, real_timeout) = real_timer(options.timeout);
    let in_time = tokio::select! {
        biased;
        finished = timeout(options.timeout, player.steps()) => finished.is_ok(),
        _ = real_timeout => false,
    };
    if !in_time {
        player
            .outcome
            .errors
            .push(format!("Simulation timed out after {}s", options.timeout.as_secs_f64()));
    }
    player.outcome.state = player.ui.clone();
    player.engine.send(Command::Shutdown);
    while player.receive().await {}
    Ok(player.outcome)
}

fn furnish(script: &Script) -> std::io::Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix("praisonai-simulation-").tempdir()?;
    fs::create_dir(folder.path().join("workspace"))?;
    for (path, content) in &script.files {
        let path = folder.path().join("workspace").join(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, content)?;
    }
    Ok(folder)
}

/// Fires in real time, which goes on while the virtual clock stands still. Dropping the first half stops it.
fn real_timer(limit: Duration) -> (std::sync::mpsc::Sender<()>, oneshot::Receiver<()>) {
    let ((alarm, stopped), (fire, fired)) = (std::sync::mpsc::channel(), oneshot::channel());
    std::thread::spawn(move || stopped.recv_timeout(limit).map_err(|_| fire.send(())));
    (alarm, fired)
}

struct Player<'a> {
    script: &'a Script,
    options: &'a Options,
    observer: &'a mut dyn FnMut(Observation<'_>),
    engine: Engine,
    updates: mpsc::UnboundedReceiver<Update>,
    shell: ScriptedShell,
    ui: Arc<UIStateModel>,
    outcome: Outcome,
}

impl Player<'_> {
    async fn steps(&mut self) {
        self.pass(SETTLE).await;
        for (index, step) in self.script.steps.iter().enumerate() {
            let performed = self.perform(&step.action).await;
            self.pass(SETTLE).await;
            let unscripted =
                self.shell.unscripted.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let unscripted = unscripted.map(|command| {
                format!("no result for the command `{command}`. Add it under `commands:`, or pass --run-commands")
            });
            if let Some(error) = unscripted.or(performed.err()) {
                let place = self.place(step.line);
                return self
                    .outcome
                    .errors
                    .push(format!("Step {index} ({}): {error} ({place})", step.name));
            }
            if self.options.assert {
                self.check(index, step);
            }
        }
    }

    fn place(&self, line: u64) -> String {
        format!("{}:{line}", self.script.path.display())
    }

    fn check(&mut self, index: usize, step: &Step) {
        let observed = expect::observed(&self.ui);
        for expectation in &step.expected {
            match expectation.check(&observed) {
                Ok(()) => self.outcome.passed += 1,
                Err(failure) => self
                    .outcome
                    .failures
                    .push(format!("Step {index}: {failure} ({})", self.place(expectation.line))),
            }
        }
    }

    async fn perform(&mut self, action: &Action) -> Result<(), String> {
        let command = match action.clone() {
            Action::Submit { content, agent } => {
                Command::Submit { content: content.0, agent: agent.map(|agent| agent.0) }
            }
            Action::Cancel { run_id } => Command::Cancel { run_id: self.known_run(run_id)? },
            Action::Retry { run_id } => {
                Command::Retry { run_id: run_id.and_then(|id| named_run(&id.0)) }
            }
            Action::Navigate { screen } => Command::Navigate { screen },
            Action::Focus { widget } => Command::Focus { widget },
            Action::Model { model } => Command::SetModel {
                model: model.map_or_else(|| self.options.model.clone(), |model| model.0),
            },
            Action::Approve {} => self.answer(Answer::Once).await?,
            Action::Deny { reason } => {
                self.answer(Answer::Deny { reason: reason.map(|reason| reason.0) }).await?
            }
            Action::Snapshot {} => {
                (self.observer)(Observation::Snapshot(&self.ui));
                return Ok(());
            }
            Action::Sleep { seconds } => {
                self.pass(seconds.map_or(Duration::from_secs(1), |s| s.0)).await;
                return Ok(());
            }
            Action::Wait { condition, run_id, timeout } => {
                let run = self.known_run(run_id)?;
                return self.wait(condition, run, timeout.map_or(WAIT, |limit| limit.0)).await;
            }
        };
        self.engine.send(command);
        Ok(())
    }

    fn known_run(&self, id: Option<Scalar>) -> Result<Option<RunId>, String> {
        match id.and_then(|id| named_run(&id.0)) {
            Some(run)
                if !self.outcome.events.iter().any(|event| event.run_id.as_ref() == Some(&run)) =>
            {
                Err(format!("there is no run `{run}`. Use `current`, or run-1, run-2 and so on"))
            }
            run => Ok(run),
        }
    }

    async fn wait(
        &mut self,
        condition: Condition,
        run: Option<RunId>,
        limit: Duration,
    ) -> Result<(), String> {
        let run = run.or_else(|| self.ui.current_run().map(|run| run.id.clone()));
        let met = |ui: &UIStateModel| match condition {
            Condition::Idle => !ui.is_processing(),
            Condition::Run => {
                run.as_ref().and_then(|id| ui.run(id)).is_none_or(|run| run.ended_at.is_some())
            }
            Condition::Approval => !ui.approvals.is_empty(),
        };
        if self.until(limit, met).await || !self.options.assert {
            return Ok(());
        }
        let cause = if self.ui.approvals.is_empty() {
            ""
        } else {
            ": a tool call waits for `approve` or `deny`"
        };
        Err(format!(
            "Wait condition '{}' timed out{cause}",
            format!("{condition:?}").to_lowercase()
        ))
    }

    async fn answer(&mut self, answer: Answer) -> Result<Command, String> {
        self.until(WAIT, |ui| !ui.approvals.is_empty() || !ui.is_processing()).await;
        let approval = self.ui.approvals.first().ok_or("no tool call is waiting for an answer")?;
        Ok(Command::Answer { call_id: approval.question.call_id.clone(), answer })
    }

    /// Takes updates until the state meets a condition, and says whether it did in time.
    async fn until(&mut self, limit: Duration, met: impl Fn(&UIStateModel) -> bool) -> bool {
        let meet = async { while !met(&self.ui) && self.receive().await {} };
        timeout(limit, meet).await.is_ok()
    }

    async fn pass(&mut self, time: Duration) {
        let passed = sleep(time);
        self.until(time, |_| false).await;
        passed.await;
        while !self.updates.is_empty() && self.receive().await {}
    }

    /// Takes one update. It is `false` once the engine has ended.
    async fn receive(&mut self) -> bool {
        match self.updates.recv().await {
            Some(Update::Changed { events, snapshot }) => {
                events.iter().for_each(|event| (self.observer)(Observation::Event(event)));
                self.outcome.events.extend(events);
                self.ui = snapshot;
            }
            Some(Update::Alert(_) | Update::Idle { .. }) => {}
            Some(Update::Closed) | None => return false,
        }
        true
    }
}

/// `current` and `last` leave the choice to the engine.
fn named_run(id: &str) -> Option<RunId> {
    (!["current", "last"].contains(&id)).then(|| RunId::new(id))
}
