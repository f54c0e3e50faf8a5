//! An engine in a temporary workspace, with its log in memory. It can be killed and started again.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use praisonai_frontends::fullscreen::App;
use praisonai_providers::{DeltaStream, Provider, ProviderError, Request};
use praisonai_runtime::{Effects, Engine, Resume, Settings};
use praisonai_state::{Command, Event, UIStateModel, Update};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::invariants::Invariants;
use crate::script::inside_workspace;

/// On the virtual clock a sleep ends only once nothing else can run, so the shortest one lets the
/// engine do all that a step sets off.
pub(crate) const SETTLE: Duration = Duration::from_millis(1);

pub(crate) struct Stage {
    pub(crate) settings: Settings,
    pub(crate) effects: Effects,
    pub(crate) ui: Arc<UIStateModel>,
    /// All that was shown, even what a crash then lost.
    pub(crate) events: Vec<Event>,
    pub(crate) invariants: Option<Invariants>,
    /// The full-screen frontend, for a script that uses it.
    pub(crate) screen: Option<App>,
    watched: Arc<Watched>,
    launch: Launch,
}

struct Launch {
    engine: Engine,
    work: JoinHandle<()>,
    updates: mpsc::UnboundedReceiver<Update>,
}

/// Keeps the latest request.
struct Watched(Arc<dyn Provider>, Mutex<Option<Request>>);

impl Provider for Watched {
    fn check(&self, model: &str) -> Result<(), ProviderError> {
        self.0.check(model)
    }

    fn window<'a>(&'a self, model: &'a str, may_ask: bool) -> BoxFuture<'a, Option<u64>> {
        self.0.window(model, may_ask)
    }

    fn stream(&self, request: Request) -> DeltaStream {
        *self.1.lock() = Some(request.clone());
        self.0.stream(request)
    }
}

impl Launch {
    fn new(settings: &Settings, effects: &Effects, resume: &Resume) -> Result<Self, String> {
        let (sender, updates) = mpsc::unbounded_channel();
        let opened = Engine::open(settings.clone(), effects.clone(), resume, move |update| {
            drop(sender.send(update));
        });
        let (engine, work) = opened.map_err(|error| error.to_string())?;
        Ok(Self { engine, work: tokio::spawn(work), updates })
    }
}

impl Stage {
    pub(crate) fn open(settings: Settings, mut effects: Effects) -> Result<Self, String> {
        let watched = Arc::new(Watched(effects.provider, Mutex::default()));
        effects.provider = watched.clone();
        let launch = Launch::new(&settings, &effects, &Resume::New)?;
        Ok(Self {
            settings,
            effects,
            ui: Arc::default(),
            events: Vec::new(),
            invariants: None,
            screen: None,
            watched,
            launch,
        })
    }

    /// Puts a new frontend on the engine, of the same size as any before it.
    pub(crate) fn attach_screen(&mut self) {
        let (engine, size) = (&self.launch.engine, self.screen.as_ref().map(|old| old.size));
        let app = self.screen.insert(App::detached(engine.trace_id().clone(), engine.catalog()));
        app.size = size.unwrap_or(app.size);
    }

    pub(crate) fn root(&self) -> &Path {
        self.effects.workspace.root()
    }

    pub(crate) fn last_request(&self) -> Option<Request> {
        self.watched.1.lock().clone()
    }

    pub(crate) fn send(&self, command: Command) {
        self.launch.engine.send(command);
    }

    /// Drops every task where it stands. What was not committed is lost.
    pub(crate) async fn kill(&mut self) {
        self.launch.work.abort();
        sleep(SETTLE).await;
        self.catch_up().await;
    }

    pub(crate) async fn close(&mut self) {
        self.send(Command::Shutdown);
        while self.receive().await {}
    }

    pub(crate) fn resume(&mut self) -> Result<(), String> {
        let id = &self.ui.session_id;
        let resume =
            if self.effects.store.contains(id) { Resume::Id(id.to_string()) } else { Resume::New };
        self.launch = Launch::new(&self.settings, &self.effects, &resume)?;
        if self.screen.is_some() {
            self.attach_screen();
        }
        Ok(())
    }

    /// Takes updates until a condition is met, and says whether it was in time.
    pub(crate) async fn until(&mut self, limit: Duration, met: impl Fn(&Self) -> bool) -> bool {
        let meet = async { while !met(self) && self.receive().await {} };
        timeout(limit, meet).await.is_ok() && met(self)
    }

    pub(crate) async fn pass(&mut self, time: Duration) {
        let passed = sleep(time);
        self.until(time, |_| false).await;
        passed.await;
        self.catch_up().await;
    }

    /// Sends a command, and waits until the engine has done all that follows from it.
    pub(crate) async fn finish(&mut self, command: Command, number: u64) {
        self.send(command);
        while let Some(update) = self.launch.updates.recv().await {
            if matches!(update, Update::Idle { handled } if handled >= number) || !self.take(update)
            {
                break;
            }
        }
    }

    /// Takes the updates that are already waiting.
    async fn catch_up(&mut self) {
        while !self.launch.updates.is_empty() && self.receive().await {}
    }

    /// Takes one update. It is `false` once the engine has ended.
    async fn receive(&mut self) -> bool {
        self.launch.updates.recv().await.is_some_and(|update| self.take(update))
    }

    fn take(&mut self, update: Update) -> bool {
        if let Some(screen) = &mut self.screen {
            screen.take(update.clone(), self.effects.clock.now());
        }
        match update {
            Update::Changed { events, snapshot } => {
                if let Some(invariants) = &mut self.invariants {
                    invariants.observe(&events, &snapshot, &self.effects);
                }
                self.events.extend(events);
                self.ui = snapshot;
                true
            }
            update => !matches!(update, Update::Closed),
        }
    }
}

/// Writes a file under `root`, or with `None` deletes it. A link that a command has made leads nowhere outside.
pub(crate) fn put(root: &Path, path: &str, content: Option<&str>) -> Result<(), String> {
    let file = root.join(inside_workspace(path)?);
    if file.ancestors().take_while(|above| *above != root).any(Path::is_symlink) {
        return Err(format!("`{path}` goes through a link"));
    }
    let done = match content {
        Some(content) => file
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&file, content)),
        None if file.exists() => fs::remove_file(&file),
        None => Ok(()),
    };
    done.map_err(|error| format!("{path}: {error}"))
}
