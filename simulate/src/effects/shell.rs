//! Answers shell commands from the script, so that none runs for real.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use praisonai_state::event::{HookEvent, HookOutput};
use praisonai_workspace::sandbox::{Places, Profile};
use praisonai_workspace::shell::{Ending, Finished, HookJob, Job, Shell, SystemShell};
use praisonai_workspace::{Running, ToolError, blocking};
use serde::Deserialize;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::ScriptedHook;
use crate::values::Seconds;
use crate::world::World;

/// How long the virtual clock waits, in real time, for a real command in the background.
const HEAD_START: Duration = Duration::from_millis(500);

type Pending = BoxFuture<'static, Result<Finished, ToolError>>;

/// The result of a shell command.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScriptedCommand {
    /// What it prints.
    output: String,
    /// What it exits with.
    exit_code: i32,
    /// How long it takes on the virtual clock.
    seconds: Seconds,
}

pub(crate) struct ScriptedShell {
    commands: BTreeMap<String, ScriptedCommand>,
    /// The runs of hooks that have not been played yet.
    hooks: Mutex<Vec<ScriptedHook>>,
    /// The hooks that were to run and have no result. Each fails the simulation.
    unscripted_hooks: Mutex<Vec<String>>,
    /// Runs the commands that the script has no result for, if the user has allowed that.
    real: Option<RealShell>,
    /// How many commands it has been given that were free to change something.
    count: AtomicUsize,
    /// The commands that were asked for and have no result. Each fails the simulation.
    unscripted: Mutex<Vec<String>>,
}

/// The system's shell, held in the sandbox whatever mode the script asks for.
pub(crate) struct RealShell {
    shell: SystemShell,
    places: Arc<Places>,
    /// The real project, which stays as it is even if it lies in a temporary folder.
    spared: Option<PathBuf>,
}

impl RealShell {
    pub(crate) fn new(shell: &SystemShell, world: &World) -> Self {
        // A script's agent has no home, but its commands run beside the user's real one.
        let variable = |name: &str| shell.variable(name);
        let user_home = variable("HOME").map(Path::new);
        let agent_home = user_home.map(|home| home.join(".praisonai"));
        let agent_home = variable("PRAISONAI_HOME").map(Path::new).or(agent_home.as_deref());
        let places = Places::new(&world.root, user_home, variable).hiding(agent_home);
        let spared = world.original.clone().filter(|project| !world.top.starts_with(project));
        Self { shell: shell.clone(), places: Arc::new(places), spared }
    }

    fn confine(&self, job: Job) -> Job {
        let mut profile = match &job.sandbox {
            Some(profile) => profile.in_places(self.places.clone()),
            None => Profile::new(self.places.clone()),
        };
        if let Some(project) = &self.spared {
            profile = profile.sparing(project);
        }
        Job { sandbox: Some(Arc::new(profile)), ..job }
    }
}

impl ScriptedShell {
    pub(crate) fn new(
        commands: BTreeMap<String, ScriptedCommand>,
        hooks: Vec<ScriptedHook>,
        real: Option<RealShell>,
    ) -> Self {
        Self {
            commands,
            hooks: Mutex::new(hooks),
            unscripted_hooks: Mutex::default(),
            real,
            count: AtomicUsize::new(0),
            unscripted: Mutex::default(),
        }
    }

    pub(crate) fn commands_given(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    pub(crate) fn take_unscripted(&self) -> Option<String> {
        self.unscripted.lock().pop()
    }

    pub(crate) fn take_unscripted_hook(&self) -> Option<String> {
        self.unscripted_hooks.lock().pop()
    }

    /// Gives the script's result for a command, or else passes it to `run_for_real` if it may.
    fn answer(
        &self,
        job: Job,
        running: Running,
        run_for_real: fn(&SystemShell, Job, Running) -> Pending,
    ) -> Pending {
        if !job.sandbox.as_ref().is_some_and(|profile| profile.is_read_only()) {
            self.count.fetch_add(1, Ordering::Relaxed);
        }
        if let Some(scripted) = self.commands.get(job.command.trim()) {
            return scripted.clone().play(job.timeout, running).map(Ok).boxed();
        }
        if let Some(real) = &self.real {
            return run_for_real(&real.shell, real.confine(job), running);
        }
        self.unscripted.lock().push(job.command);
        async { Err("the script has no result for this command".into()) }.boxed()
    }
}

impl Shell for ScriptedShell {
    fn run(&self, job: Job, running: Running) -> Pending {
        self.answer(job, running, run_on_this_clock)
    }

    /// Where commands may really run, hooks do, so that a script tests what they decide now.
    fn run_hook(&self, hook: HookJob, running: Running) -> BoxFuture<'static, HookOutput> {
        if let Some(real) = &self.real {
            self.count.fetch_add(1, Ordering::Relaxed);
            return hook.run_as(|job| real.shell.run(real.confine(job), running));
        }
        let mut hooks = self.hooks.lock();
        let played =
            hooks.iter().position(|it| it.event == hook.event && it.command == hook.written);
        // Nothing that a script could check follows the end of its session.
        if played.is_none() && hook.event != HookEvent::SessionEnd {
            self.unscripted_hooks.lock().push(format!("{} hook `{}`", hook.event, hook.written));
        }
        let passed = HookOutput { exit_code: Some(0), ..HookOutput::default() };
        let output = played.map_or(passed, |index| hooks.remove(index).into());
        async { output }.boxed()
    }

    fn run_in_background(&self, job: Job, running: Running) -> Pending {
        // A command that lasts, such as a server, has something to show long before it ends.
        if let Some(scripted) = self.commands.get(job.command.trim())
            && !scripted.output.is_empty()
        {
            job.console.push(scripted.output.as_bytes());
            (running.show)(scripted.output.clone());
        }
        self.answer(job, running, |shell, job, running| {
            on_own_thread(shell.run_in_background(job, running))
        })
    }
}

/// Runs a real command, and stops the virtual clock for as long as it is waited for.
fn run_on_this_clock(shell: &SystemShell, job: Job, running: Running) -> Pending {
    let work = shell.run(job, running);
    Box::pin(async move {
        let mut finished = work.await?;
        if let Some(rest) = finished.rest.take() {
            finished.rest = Some(Box::new(|running| on_own_thread(rest(running))));
        }
        Ok(finished)
    })
}

/// Runs a real command in the background. The virtual clock stands still during real I/O, so a
/// server that ran in the usual way would stop it for good.
fn on_own_thread(work: Pending) -> Pending {
    let (result_sender, result) = oneshot::channel();
    let (is_running, has_ended) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().build() {
            result_sender.send(runtime.block_on(work)).ok();
        }
        drop(is_running);
    });
    Box::pin(async move {
        blocking(move || has_ended.recv_timeout(HEAD_START).ok()).await;
        result.await.unwrap_or_else(|_| Err("the command could not be run".into()))
    })
}

impl ScriptedCommand {
    async fn play(self, limit: Duration, running: Running) -> Finished {
        let takes = timeout(limit, sleep(self.seconds.0));
        let ending = match running.cancel.run_until_cancelled(takes).await {
            Some(Ok(())) => Ending::Exit(self.exit_code),
            Some(Err(_)) => Ending::TimedOut,
            None => Ending::Cancelled,
        };
        Finished { output: self.output, ending, blocked: Vec::new(), rest: None }
    }
}
