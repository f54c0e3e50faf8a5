//! Sets up the world that a script asks for, and runs it there.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use praisonai_checkpoints::Checkpoints;
use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;
use praisonai_runtime::{Effects, Settings};
use praisonai_state::{Event, UIStateModel};
use praisonai_tools::Workspace;
use praisonai_workspace::shell::SystemShell;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use crate::invariants::Invariants;
use crate::player::{LAST_WAIT, Player};
use crate::script::{Action, Step};
use crate::shell::ScriptedShell;
use crate::stage::{Stage, put};
use crate::world::{CountedIds, VirtualClock};
use crate::{MockProvider, Script, ScriptError, played};

#[derive(Clone)]
pub struct Options {
    /// Whether `expected` counts, and a wait that times out is a failure.
    pub assert: bool,
    /// The limit for the whole script, on the virtual clock and on the real one.
    pub timeout: Duration,
    /// A real provider in place of the mock. The clock is then real too.
    pub provider: Option<Arc<dyn Provider>>,
    /// A real shell, for commands that the script has no result for. They run in the sandbox.
    pub shell: Option<SystemShell>,
    /// For a script that names no model.
    pub model: String,
    /// In place of the mock's own.
    pub seed: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            assert: true,
            timeout: Duration::from_secs(60),
            provider: None,
            shell: None,
            model: "gpt-4o-mini".to_owned(),
            seed: None,
        }
    }
}

/// What a simulation has to show while it runs.
pub enum Observation<'a> {
    Event(&'a Event),
    Snapshot(&'a UIStateModel),
}

pub struct Outcome {
    pub passed: usize,
    /// The assertions that did not hold.
    pub failures: Vec<String>,
    /// What kept the script from running as written.
    pub errors: Vec<String>,
    /// The state after the last step.
    pub state: Arc<UIStateModel>,
    /// The sessions that it made.
    pub store: Store,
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
    let played = block_on(options.provider.is_none(), play(script, options, observer));
    played.flatten().map_err(|error| ScriptError(format!("{}: {error}", script.path.display())))
}

pub(crate) fn block_on<T>(virtual_clock: bool, work: impl Future<Output = T>) -> Result<T, String> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    if virtual_clock {
        builder.enable_time().start_paused(true);
    } else {
        builder.enable_all();
    }
    let runtime = builder.build().map_err(|error| error.to_string())?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}

async fn play(
    script: &Script,
    options: &Options,
    observer: &mut dyn FnMut(Observation<'_>),
) -> Result<Outcome, String> {
    let folder =
        tempfile::Builder::new().prefix("praisonai-simulation-").tempdir().map_err(no_workspace)?;
    let (workspace, shell) = furnish(script, options, folder.path())?;
    let mock = Arc::new(MockProvider::new(crate::MockConfig {
        seed: options.seed.unwrap_or(script.mock.seed),
        ..script.mock.clone()
    })?);
    let store = Store::in_memory(Memory::default());
    let effects = Effects {
        provider: options.provider.clone().unwrap_or(mock.clone()),
        workspace: Arc::new(workspace),
        tools: played::toolbox(&script.calls),
        store: store.clone(),
        extensions: Arc::default(),
        clock: Arc::new(VirtualClock(Instant::now())),
        ids: Arc::new(CountedIds::new(script.session_id.clone())),
    };
    let defaults = Settings::default();
    let settings = Settings {
        model: script.model.clone().unwrap_or_else(|| options.model.clone()),
        approval: script.approval,
        max_steps: script.max_steps.unwrap_or(defaults.max_steps),
        allow_shell: true,
        ..defaults
    };
    let mut stage = Stage::open(settings, effects)?;
    let uses_screen = |step: &Step| {
        matches!(step.action, Action::Keys { .. })
            || step.expected.iter().any(|expected| expected.root == "screen")
    };
    if script.steps.iter().any(uses_screen) {
        stage.attach_screen();
    }
    stage.invariants = script.invariants.then(|| Invariants::new(!script.rules.is_empty()));
    let outcome = Outcome {
        passed: 0,
        failures: Vec::new(),
        errors: Vec::new(),
        state: Arc::default(),
        store,
    };
    let mut player =
        Player { script, options, observer, stage, shell, mock, shown: 0, since: 0, outcome };
    let (_alarm, real_timeout) = real_timer(options.timeout);
    let limit = if script.invariants { 2 * LAST_WAIT } else { options.timeout };
    let in_time = tokio::select! {
        biased;
        finished = timeout(limit, player.steps()) => finished.is_ok(),
        _ = real_timeout => false,
    };
    if !in_time {
        let seconds = options.timeout.as_secs_f64();
        player.outcome.failures.push(format!("Simulation timed out after {seconds}s"));
    }
    player.outcome.state = player.stage.ui.clone();
    player.stage.close().await;
    player.show();
    Ok(player.outcome)
}

fn no_workspace(error: std::io::Error) -> String {
    format!("cannot make the workspace: {error}")
}

/// Makes the script's workspace in `folder`, with the shell that answers its commands.
fn furnish(
    script: &Script,
    options: &Options,
    folder: &Path,
) -> Result<(Workspace, ScriptedShell), String> {
    let root = folder.join("workspace");
    fs::create_dir(&root).map_err(no_workspace)?;
    script
        .files
        .iter()
        .try_for_each(|(path, content)| put(&root, &path.to_string_lossy(), Some(content)))?;

    let mut shell = ScriptedShell { commands: script.commands.clone(), ..ScriptedShell::default() };
    let mut workspace = Workspace::open(&root, Arc::new(shell.clone()))
        .map_err(no_workspace)?
        .confined_as("/workspace");
    if let Some(real) = &options.shell {
        // The system shell is lent only so that its variables can name the writable folders.
        workspace.system = Some(real.clone());
        shell.real = Some(Arc::new(real.clone()));
        shell.writable = workspace.writable();
        workspace.shell = Arc::new(shell.clone());
        workspace.system = None;
    }
    workspace.checkpoints = Some(Checkpoints::new(folder.join("checkpoints"), false));
    workspace.rules.configured = script.rules.clone();
    Ok((workspace, shell))
}

/// Fires in real time, which goes on while the virtual clock stands still. Dropping the first half stops it.
fn real_timer(limit: Duration) -> (std::sync::mpsc::Sender<()>, oneshot::Receiver<()>) {
    let ((alarm, stopped), (fire, fired)) = (std::sync::mpsc::channel(), oneshot::channel());
    std::thread::spawn(move || stopped.recv_timeout(limit).map_err(|_| fire.send(())));
    (alarm, fired)
}
