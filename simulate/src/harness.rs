//! Drives one engine: sends it commands, collects what it shows, and can kill and resume it.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use praisonai_config::Agent;
use praisonai_frontends::fullscreen::App;
use praisonai_providers::{DeltaStream, Provider, ProviderError, Request};
use praisonai_runtime::{Engine, OpenError, Resume};
use praisonai_state::{Command, Event, Timestamp, UIStateModel, Update};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::invariants::Invariants;

/// On the virtual clock a sleep ends only once nothing else can run, so the shortest one lets the
/// engine do all that a step sets off.
pub(crate) const SETTLE: Duration = Duration::from_millis(1);

/// Which time the engine's timers follow.
#[derive(Clone, Copy)]
pub(crate) enum Time {
    /// It jumps ahead whenever nothing can run, and stands still during real I/O.
    Virtual,
    Real,
}

/// Runs `work` on a runtime of its own. It fails only if the runtime cannot be made.
pub(crate) fn block_on<T>(time: Time, work: impl Future<Output = T>) -> io::Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    match time {
        Time::Virtual => builder.enable_time().start_paused(true),
        Time::Real => builder.enable_all(),
    };
    let runtime = builder.build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}

pub(crate) struct Harness {
    pub(crate) agent: Agent,
    /// The latest state that the engine has shown.
    pub(crate) ui: Arc<UIStateModel>,
    /// Every event that was shown, even one that a crash then lost.
    pub(crate) events: Vec<Event>,
    pub(crate) invariants: Option<Invariants>,
    /// The full-screen frontend, for a script that uses it.
    pub(crate) screen: Option<App>,
    provider: Arc<WatchedProvider>,
    launch: Launch,
}

/// One life of the engine, from its start until it is shut down or killed.
struct Launch {
    engine: Engine,
    task: JoinHandle<()>,
    updates: mpsc::UnboundedReceiver<Update>,
    /// How many commands it has been sent.
    sent: u64,
    /// How many commands it had handled when it last said that it was idle.
    idle_after: u64,
}

/// Passes every request on to another provider, and keeps the latest.
struct WatchedProvider {
    inner: Arc<dyn Provider>,
    last_request: Mutex<Option<Request>>,
}

impl Provider for WatchedProvider {
    fn check(&self, model: &str) -> Result<(), ProviderError> {
        self.inner.check(model)
    }

    fn window<'a>(&'a self, model: &'a str, may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        self.inner.window(model, may_ask)
    }

    fn most_tools(&self, model: &str, quirks: &serde_json::Value) -> Option<usize> {
        self.inner.most_tools(model, quirks)
    }

    fn stream(&self, request: Request) -> DeltaStream {
        *self.last_request.lock() = Some(request.clone());
        self.inner.stream(request)
    }
}

impl Launch {
    fn start(agent: &Agent, resume: &Resume) -> Result<Self, OpenError> {
        let (sender, updates) = mpsc::unbounded_channel();
        // An engine that was killed may still send to a receiver that is gone.
        let listener = move |update| drop(sender.send(update));
        let (engine, work) = agent.open(resume, listener)?;
        Ok(Self { engine, task: tokio::spawn(work), updates, sent: 0, idle_after: 0 })
    }
}

impl Harness {
    /// Starts an engine on a new session.
    pub(crate) fn open(mut agent: Agent) -> Result<Self, OpenError> {
        let provider = Arc::new(WatchedProvider {
            inner: agent.effects.provider,
            last_request: Mutex::default(),
        });
        agent.effects.provider = provider.clone();
        let launch = Launch::start(&agent, &Resume::New)?;
        Ok(Self {
            agent,
            ui: Arc::default(),
            events: Vec::new(),
            invariants: None,
            screen: None,
            provider,
            launch,
        })
    }

    /// Puts a new full screen on the engine, of the same size as any before it.
    pub(crate) fn attach_screen(&mut self) {
        let engine = &self.launch.engine;
        let mut screen = App::detached(engine.trace_id().clone(), engine.catalog());
        if let Some(previous) = &self.screen {
            screen.resize(previous.size);
        }
        self.screen = Some(screen);
    }

    pub(crate) fn root(&self) -> &Path {
        self.agent.effects.workspace.root()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.agent.effects.clock.now()
    }

    pub(crate) fn last_request(&self) -> Option<Request> {
        self.provider.last_request.lock().clone()
    }

    /// Whether a tool call waits for the user's answer.
    pub(crate) fn is_asking(&self) -> bool {
        !self.ui.approvals.is_empty()
    }

    pub(crate) fn send(&mut self, command: Command) {
        self.launch.sent += 1;
        self.launch.engine.send(command);
    }

    /// Sends a command, and waits until the engine has done all that follows from it.
    pub(crate) async fn send_and_wait(&mut self, command: Command) {
        self.send(command);
        while self.launch.idle_after < self.launch.sent && self.receive().await {}
    }

    /// Drops every task where it stands. What was not committed is lost.
    pub(crate) async fn kill(&mut self) {
        self.launch.task.abort();
        sleep(SETTLE).await;
        self.catch_up().await;
    }

    /// Shuts the engine down in good order.
    pub(crate) async fn close(&mut self) {
        self.send(Command::Shutdown);
        while self.receive().await {}
    }

    /// Starts a new engine on the same session, or on a new one if nothing of it was stored.
    pub(crate) fn resume(&mut self) -> Result<(), OpenError> {
        let id = &self.ui.session_id;
        let is_stored = self.agent.effects.store.contains(id);
        let resume = if is_stored { Resume::Id(id.to_string()) } else { Resume::New };
        self.launch = Launch::start(&self.agent, &resume)?;
        if self.screen.is_some() {
            self.attach_screen();
        }
        Ok(())
    }

    /// Takes updates until a condition is met, and says whether that happened within `limit`.
    pub(crate) async fn wait_until(
        &mut self,
        limit: Duration,
        is_met: impl Fn(&Self) -> bool,
    ) -> bool {
        let waiting = async { while !is_met(self) && self.receive().await {} };
        timeout(limit, waiting).await.is_ok() && is_met(self)
    }

    /// Lets time pass, and takes the updates that come meanwhile.
    pub(crate) async fn advance(&mut self, time: Duration) {
        // The wait ends early if the engine does, and the time must pass all the same.
        let deadline = sleep(time);
        self.wait_until(time, |_| false).await;
        deadline.await;
        self.catch_up().await;
    }

    /// Takes the updates that are already waiting.
    async fn catch_up(&mut self) {
        while !self.launch.updates.is_empty() && self.receive().await {}
    }

    /// Takes one update, and says whether the engine is still running.
    async fn receive(&mut self) -> bool {
        let Some(update) = self.launch.updates.recv().await else { return false };
        if let Some(screen) = &mut self.screen {
            screen.take(update.clone(), self.agent.effects.clock.now());
        }
        match update {
            Update::Changed { events, snapshot } => {
                if let Some(invariants) = &mut self.invariants {
                    invariants.observe(
                        self.launch.engine.trace_id(),
                        &events,
                        &snapshot,
                        &self.agent.effects,
                    );
                }
                self.events.extend(events);
                self.ui = snapshot;
            }
            Update::Idle { handled } => self.launch.idle_after = handled,
            Update::Replied { .. } => {}
            Update::Closed => return false,
            _ => {}
        }
        true
    }
}
