//! Sets up the world that a script asks for, and runs the script there.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_config::{ConfigError, Entry};
use praisonai_providers::Provider;
use praisonai_runtime::OpenError;
use praisonai_state::Secrets;
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::with_inline_blocking;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::agent::ScriptAgent;
use crate::checker::Checker;
use crate::effects::{RealShell, ScriptedShell};
use crate::harness::{Harness, Time, block_on};
use crate::invariants::Invariants;
use crate::mock::{MockError, MockProvider};
use crate::mutate::Mutation;
use crate::outcome::{Observation, Outcome};
use crate::player::{DEFAULT_WAIT, LAST_WAIT, Player};
use crate::script::Script;
use crate::snapshot::{SnapshotMode, Snapshots};
use crate::unexpected::ExpectedErrors;
use crate::world::{World, WorldError};

/// How a script is run. The default checks every expectation against the mock model.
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
    /// The keys that a real provider or shell could let out. No event or failure holds one.
    pub secrets: Secrets,
    /// The model for a script that names none.
    pub model: String,
    /// A seed that replaces the mock's own.
    pub seed: Option<u64>,
    /// A project to start from, in place of any that the script names.
    pub project: Option<PathBuf>,
    /// Settings that win over the project's and the script's, as flags do.
    pub overrides: Vec<Entry>,
    /// What is done about a snapshot that is missing, or differs.
    pub snapshots: SnapshotMode,
}

impl Options {
    pub(crate) fn project_of<'a>(&'a self, script: &'a Script) -> Option<&'a Path> {
        self.project.as_deref().or(script.project.as_deref())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            assert: true,
            timeout: Duration::from_secs(60),
            provider: None,
            shell: None,
            secrets: Secrets::default(),
            model: "gpt-4o-mini".to_owned(),
            seed: None,
            project: None,
            overrides: Vec::new(),
            snapshots: SnapshotMode::Check,
        }
    }
}

/// A script that could not be started.
#[derive(Debug, thiserror::Error)]
#[error("{}: {source}", script.display())]
pub struct SimulationError {
    script: PathBuf,
    source: Box<StartError>,
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("cannot start the runtime: {0}")]
    Runtime(#[source] io::Error),
    #[error(transparent)]
    World(#[from] WorldError),
    #[error(transparent)]
    Mock(#[from] MockError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Engine(#[from] OpenError),
}

/// Runs a script on a runtime of its own, and tells `observer` of each event and snapshot.
///
/// It fails only if the script cannot be started. All that goes wrong later is in the [`Outcome`].
pub fn simulate(
    script: &Script,
    options: &Options,
    observer: &mut dyn FnMut(Observation<'_>),
) -> Result<Outcome, SimulationError> {
    simulate_changed(script, options, None, observer)
}

/// The same, with one change to the project's setup.
pub(crate) fn simulate_changed(
    script: &Script,
    options: &Options,
    mutation: Option<&Mutation>,
    observer: &mut dyn FnMut(Observation<'_>),
) -> Result<Outcome, SimulationError> {
    let time = if options.provider.is_some() { Time::Real } else { Time::Virtual };
    let mut run_to_end = || block_on(time, run(script, options, mutation, observer));
    // Threads finish in any order, which would show in the events once several runs are live.
    let is_repeatable = options.provider.is_none() && options.shell.is_none();
    let result = if is_repeatable { with_inline_blocking(run_to_end) } else { run_to_end() };
    result
        .map_err(StartError::Runtime)
        .flatten()
        .map_err(|error| SimulationError { script: script.path.clone(), source: Box::new(error) })
}

async fn run(
    script: &Script,
    options: &Options,
    mutation: Option<&Mutation>,
    observer: &mut dyn FnMut(Observation<'_>),
) -> Result<Outcome, StartError> {
    let world = World::new(script, options.project_of(script), options.shell.is_some())?;
    if let Some(mutation) = mutation
        && let Some(file) = mutation.part.own_file()
        // What a script lays on top is there whatever the project has.
        && script.files.iter().all(|(own, _)| script.workspace.join(own) != Path::new(file))
    {
        world.lay(Path::new(file), mutation.content.as_deref()).map_err(WorldError::from)?;
    }

    let mut mock_config = script.mock.clone();
    mock_config.seed = options.seed.unwrap_or(mock_config.seed);
    let mock = Arc::new(MockProvider::new(mock_config)?);
    let real_shell = options.shell.as_ref().map(|shell| RealShell::new(shell, &world));
    let shell =
        Arc::new(ScriptedShell::new(script.commands.clone(), script.hooks.clone(), real_shell));
    let met_rules = Arc::<Mutex<_>>::default();
    let agent = ScriptAgent {
        script,
        options,
        world: &world,
        provider: options.provider.clone().unwrap_or(mock.clone()),
        shell: shell.clone(),
        met_rules: met_rules.clone(),
        without: mutation.map(|mutation| &mutation.part),
    };
    let (mut agent, config_problem) = agent.build()?;
    agent.effects.secrets = options.secrets.clone();
    let checker = Checker {
        script,
        top: &world.top,
        snapshots: Snapshots::new(&script.path, options.snapshots, &options.secrets),
        met_rules,
        config_problem,
        expected_errors: ExpectedErrors::default(),
        step_ends: Vec::new(),
        events_listed: 0.into(),
    };

    let outcome = Outcome::new(&agent);
    let mut harness = Harness::open(agent)?;
    if script.uses_screen() {
        harness.attach_screen();
    }
    if script.invariants {
        harness.invariants = Some(Invariants::new(&harness.agent.effects));
    }
    let mut player = Player {
        script,
        assert: options.assert,
        default_model: &options.model,
        // A real model takes as long as it takes.
        default_wait: if options.provider.is_some() { options.timeout } else { DEFAULT_WAIT },
        observer,
        harness,
        checker,
        shell,
        mock: if options.provider.is_none() { Some(mock) } else { None },
        events_shown: 0,
        events_before_line: 0,
        outcome,
    };

    // The invariants wait for every run to end, however much virtual time that takes.
    let virtual_limit = if script.invariants { 2 * LAST_WAIT } else { options.timeout };
    let in_time = tokio::select! {
        biased;
        played = timeout(virtual_limit, player.play()) => played.is_ok(),
        () = sleep_in_real_time(options.timeout) => false,
    };
    if !in_time {
        let seconds = options.timeout.as_secs_f64();
        player.outcome.failures.push(format!("Simulation timed out after {seconds}s"));
    }
    let mut outcome = player.finish(world.original.is_some()).await;
    // A failure can quote a file, which no event has carried.
    for text in outcome.failures.iter_mut().chain(&mut outcome.errors) {
        *text = options.secrets.redact(text).into_owned();
    }
    Ok(outcome)
}

/// Real time goes on while the virtual clock stands still, so this waits on a thread of its own.
async fn sleep_in_real_time(time: Duration) {
    // Dropping this future drops `_keep_waiting`, which ends the thread at once.
    let (_keep_waiting, dropped) = mpsc::channel::<()>();
    let (wake, woken) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        dropped.recv_timeout(time).ok();
        drop(wake);
    });
    woken.await.ok();
}
