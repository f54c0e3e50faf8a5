//! The engine's main loop. It takes turns with other processes on the session, hands commands
//! on, and starts and ends runs.

mod dispatch;
mod runs;
mod sessions;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use praisonai_log::{LogError, Writer};
use praisonai_state::event::{Level, Notice, Switch};
use praisonai_state::{ApprovalMode, Command, EventKind, TraceId, Update};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use self::runs::Live;
pub(crate) use self::runs::{Ended, Spawn, Work};
use crate::journal::{Journal, Launch, Listener};
use crate::run::Waiting;
use crate::{Effects, OpenError, Resume, Settings, commands};

/// How often the log is read for other processes' events: while one is at work, and otherwise.
const FOLLOW: Duration = Duration::from_millis(50);
const GLANCE: Duration = Duration::from_millis(500);
/// How long a shutdown waits for a step that does not stop.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Supervisor {
    pub(crate) settings: Arc<Settings>,
    pub(crate) effects: Effects,
    pub(crate) journal: Arc<Journal>,
    spawns: (mpsc::UnboundedSender<Spawn>, mpsc::UnboundedReceiver<Spawn>),
    launch: Launch,
    /// Commands that wait for this process's turn on the session.
    inbox: VecDeque<Command>,
    /// This launch's switches. Like its mode, they are logged again if another launch has changed them.
    switches: BTreeSet<Switch>,
    /// Whether the session has been opened, and its lock not yet looked at.
    just_opened: bool,
    received: u64,
    /// The value of `received` when the listener was last told that all is done.
    reported: Option<u64>,
    /// Its value when a recovery was last started.
    mended: Option<u64>,
    turn: Turn,
    tasks: JoinSet<Ended>,
    waiting: Waiting,
    live: Vec<Live>,
    /// Whether the user has been told that the log cannot be written, and it still cannot.
    unsaved: bool,
    /// Once shutting down, when to stop waiting for runs.
    closing: Option<Instant>,
}

/// This process's right to write to the session.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    NotNeeded,
    Awaited,
    Held,
}

impl Supervisor {
    pub(crate) fn open(
        mut settings: Settings,
        effects: Effects,
        trace_id: TraceId,
        resume: &Resume,
        listener: Listener,
    ) -> Result<Self, OpenError> {
        if settings.approval == ApprovalMode::Plan {
            (settings.approval, settings.plan) = (ApprovalMode::Prompt, true);
        }
        let launch = Launch {
            trace_id,
            clock: effects.clock.clone(),
            listener,
            secrets: settings.secrets.clone().into(),
        };
        let opened = sessions::find(&effects, resume)?;
        let resumed = opened.is_some();
        let journal = sessions::begin(opened, &settings.model, &settings, &effects, &launch);
        if !resumed {
            // Nobody else can be writing to it, so they hold from the first snapshot on.
            for &switch in &settings.switches {
                journal.record(None, EventKind::Switched { switch, on: true });
            }
        }
        let mut inbox = VecDeque::new();
        if resumed
            && settings.model_is_chosen
            && journal.read(|state| state.ui.model != settings.model)
        {
            inbox.push_back(Command::SetModel { model: settings.model.clone() });
        }
        if settings.plan && !journal.read(|state| state.ui.plan) {
            inbox.push_back(Command::SetPlan { on: true });
        }
        Ok(Self {
            switches: settings.switches.iter().copied().collect(),
            just_opened: true,
            settings: Arc::new(settings),
            effects,
            journal,
            spawns: mpsc::unbounded_channel(),
            launch,
            inbox,
            received: 0,
            reported: None,
            mended: None,
            turn: Turn::NotNeeded,
            tasks: JoinSet::new(),
            waiting: Waiting::default(),
            live: Vec::new(),
            unsaved: false,
            closing: None,
        })
    }

    pub(crate) async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        self.scan_in_background();
        self.effects.extensions.mcp.start();
        loop {
            self.advance().await;
            if self.closing.is_some() && self.live.is_empty() {
                break;
            }
            let following = self.turn != Turn::Held && self.effects.store.is_shared();
            let others_busy =
                self.turn == Turn::Awaited || self.journal.read(|state| state.ui.is_processing());
            tokio::select! {
                biased;
                Some(ended) = self.tasks.join_next_with_id() => self.task_ended(ended).await,
                Some(spawn) = self.spawns.1.recv() => self.spawn(spawn).await,
                command = commands.recv(), if self.closing.is_none() => {
                    self.receive(command.unwrap_or(Command::Shutdown));
                }
                () = sleep_until(self.closing.unwrap_or_else(Instant::now)), if self.closing.is_some() => {
                    self.abandon_all().await;
                }
                () = sleep(if others_busy { FOLLOW } else { GLANCE }), if following || self.turn == Turn::Awaited => {
                    // A log that cannot be read is reported when a command next needs it.
                    self.journal.catch_up().await.ok();
                }
            }
        }
        if self.turn == Turn::Held {
            self.pause_queue();
        }
        if self.journal.read(|state| !state.ui.attachments.is_empty()) {
            self.alert(
                Level::Warning,
                "What was attached has not been sent: no message followed it.",
            );
        }
        self.effects.extensions.mcp.stop();
        let listener = self.launch.listener.clone();
        self.close_journal().await;
        drop(self);
        listener(Update::Closed);
    }

    /// Leaving, interrupting and answering cannot wait behind anything.
    fn receive(&mut self, command: Command) {
        self.received += 1;
        match command {
            Command::Shutdown if self.turn != Turn::Held => self.shut_down(),
            Command::Input { text } if self.turn != Turn::Held && commands::is_exit(&text) => {
                self.shut_down();
            }
            Command::Cancel { .. } if self.turn == Turn::Awaited => {
                self.inbox.clear();
                self.alert(Level::Error, "Stopped waiting. Nothing was sent.");
            }
            Command::Cancel { .. } | Command::Answer { .. } | Command::Shutdown => {
                self.inbox.push_front(command);
            }
            command => self.inbox.push_back(command),
        }
    }

    /// Does everything that can be done now.
    async fn advance(&mut self) {
        while self.take_turn().await {
            self.start_runs();
            let must_wait = |command: &Command| {
                matches!(command, Command::Input { text } if commands::waits_for_jobs(text))
                    && self.has_job()
            };
            if self.inbox.front().is_some_and(must_wait) {
                break;
            }
            let Some(command) = self.inbox.pop_front() else { break };
            self.dispatch(command).await;
        }
        if !self.is_busy() && self.inbox.is_empty() && self.closing.is_none() {
            // A background task goes on writing, so the turn is kept.
            if self.live.is_empty() {
                self.give_up_turn().await;
            }
            if self.reported.replace(self.received) != Some(self.received) {
                (self.launch.listener)(Update::Idle { handled: self.received });
            }
        }
    }

    /// Takes the session's lock if there is work for it, and says whether it is held.
    async fn take_turn(&mut self) -> bool {
        // A run that looks live while its lock is free was left by a crash.
        let (busy, broken) = self.journal.read(|state| {
            (state.ui.is_processing() || !state.ui.running.is_empty(), state.needs_recovery())
        });
        let is_acting = (std::mem::take(&mut self.just_opened)
            && !self.foreign_switches().is_empty())
            || !self.inbox.is_empty();
        let wanted = is_acting || busy || (broken && self.mended != Some(self.received));
        if self.turn != Turn::Held && wanted && self.closing.is_none() {
            match self.claim().await {
                Ok(true) => {
                    self.turn = Turn::Held;
                    self.recover();
                    if is_acting {
                        for switch in self.foreign_switches() {
                            self.set_switch(switch, self.switches.contains(&switch));
                        }
                    }
                }
                Ok(false) if self.inbox.is_empty() || self.turn == Turn::Awaited => {}
                Ok(false) => {
                    self.turn = Turn::Awaited;
                    self.alert(
                        Level::Info,
                        "Waiting for the turn that another terminal has on this session.",
                    );
                }
                Err(error) if !self.inbox.is_empty() => {
                    self.inbox.clear();
                    self.alert(Level::Error, format!("Nothing was sent. {error}"));
                }
                Err(_) => {}
            }
        }
        self.turn == Turn::Held
    }

    /// The switches that the session has otherwise than this launch.
    fn foreign_switches(&self) -> BTreeSet<Switch> {
        self.journal.read(|state| &state.ui.switches ^ &self.switches)
    }

    pub(crate) fn set_switch(&mut self, switch: Switch, on: bool) {
        if on {
            self.switches.insert(switch);
        } else {
            self.switches.remove(&switch);
        }
        self.journal.record(None, EventKind::Switched { switch, on });
    }

    async fn claim(&self) -> Result<bool, LogError> {
        let claimed = self.journal.scribe().run(Writer::acquire_lock).await?;
        if claimed && let Err(error) = self.journal.catch_up().await {
            self.journal.scribe().run(Writer::release_lock).await?;
            return Err(error);
        }
        Ok(claimed)
    }

    /// The turn is kept while anything is unsaved, so that no other process can write in between.
    async fn give_up_turn(&mut self) {
        if self.turn == Turn::Held {
            let released = self.journal.scribe().run(Writer::release_lock).await;
            if !self.check_saved(released) {
                return;
            }
        }
        self.turn = Turn::NotNeeded;
    }

    /// Tells the user once when saving starts to fail, and once when it works again.
    fn check_saved(&mut self, commit: Result<(), LogError>) -> bool {
        match (&commit, self.unsaved) {
            (Err(error), false) => {
                self.alert(Level::Error, format!("The session is not being saved. {error}"));
            }
            (Ok(()), true) => {
                self.alert(Level::Info, "The session is saved again, with nothing missing.");
            }
            _ => {}
        }
        self.unsaved = commit.is_err();
        commit.is_ok()
    }

    pub(crate) fn shut_down(&mut self) {
        self.inbox.clear();
        self.closing = Some(Instant::now() + SHUTDOWN_PATIENCE);
        if self.turn == Turn::Held {
            self.cancel_all();
        }
    }

    fn alert(&self, level: Level, text: impl Into<String>) {
        (self.launch.listener)(Update::Alert(Notice::new(level, text)));
    }
}
