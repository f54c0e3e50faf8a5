//! The engine's main loop. It takes commands in order, and starts and ends runs.
//!
//! The loop must stay free to take a cancel, so it waits for nothing but the log. A command's slow
//! work becomes a [`Pending`] that the loop polls beside everything else, or a run of its own.

mod cancel;
mod dispatch;
mod error;
mod inbox;
mod lock;
mod messages;
mod permissions;
mod replies;
mod runs;
mod sessions;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::{Level, Notice, Switch};
use praisonai_state::report::ListedRule;
use praisonai_state::{ApprovalMode, Command, EventKind, Failure, RunId, Update};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use self::dispatch::Pending;
use self::inbox::Inbox;
use self::lock::Lock;
use self::replies::Replies;
use self::runs::LiveRun;
use crate::effects::Effects;
use crate::journal::{Journal, Launch, Recorder};
use crate::run::{Ended, SharedServices, TaskRequest};
use crate::sessions::{OpenError, Resume};
use crate::settings::Settings;

/// How often the log is read for other processes' events while one of them is at work.
const FOLLOW_BUSY: Duration = Duration::from_millis(50);
/// The same, while none is.
const FOLLOW_IDLE: Duration = Duration::from_millis(500);
/// How long a shutdown waits for a step that does not stop.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Supervisor {
    settings: Arc<Settings>,
    effects: Arc<Effects>,
    launch: Launch,
    /// The open session.
    journal: Arc<Journal>,
    inbox: Inbox,
    /// The unfinished work of the command that was last taken from the inbox.
    pending: Option<Pending>,
    replies: Replies,
    /// Is told when the user types.
    pub(crate) typing: Arc<Notify>,
    lock: Lock,
    /// The other process's task that the user was last told to be waiting for.
    awaited_task: Option<RunId>,
    /// This launch's switches. They are logged in each session that it opens.
    switches: BTreeSet<Switch>,
    /// This launch's approval mode, apart from plan mode.
    mode: ApprovalMode,
    /// The patterns that the user has allowed until this launch ends.
    allowed: Vec<String>,
    /// The rules as this launch last listed them. A rule's number is its place here.
    shown_rules: Vec<ListedRule>,
    /// Whether a session has been opened, and its lock not yet looked at.
    just_opened: bool,
    /// How many commands had been received when the listener was last told that all is done.
    reported_idle: Option<u64>,
    /// How many had been received when a recovery was last started.
    tried_recovery: Option<u64>,
    live: Vec<LiveRun>,
    /// The tokio task of each live run.
    work: JoinSet<Ended>,
    services: SharedServices,
    task_requests: mpsc::UnboundedReceiver<TaskRequest>,
    /// Whether the user has been told that the log cannot be written, and it still cannot.
    is_unsaved: bool,
    /// Once shutting down, when to stop waiting for runs.
    closing: Option<Instant>,
}

impl Supervisor {
    pub(crate) fn open(
        mut settings: Settings,
        effects: Arc<Effects>,
        launch: Launch,
        resume: &Resume,
        commands: mpsc::UnboundedReceiver<Command>,
    ) -> Result<Self, OpenError> {
        // Plan mode lies on top of a mode, so that `/plan off` has one to go back to.
        if settings.approval == ApprovalMode::Plan {
            settings.approval = ApprovalMode::Prompt;
            settings.plan = true;
        }
        let stored = sessions::load(&effects, resume)?;
        let is_new = stored.is_none();
        let journal =
            sessions::begin(stored, &settings.model, settings.approval, &effects, &launch);
        if is_new {
            // Nobody else can be writing to it, so the switches hold from the first snapshot on.
            for &switch in &settings.switches {
                Recorder::new(&journal).record(EventKind::Switched { switch, on: true });
            }
        }
        let mut inbox = Inbox::new(commands);
        let ui = journal.ui();
        if settings.model_is_chosen && ui.model != settings.model {
            inbox.push_back(Command::SetModel { model: settings.model.clone() });
        }
        if settings.effort_is_chosen && ui.effort.is_some() {
            inbox.push_back(Command::SetEffort { effort: None });
        }
        if settings.plan && !ui.plan {
            inbox.push_back(Command::SetPlan { on: true });
        }
        let (request_sender, task_requests) = mpsc::unbounded_channel();
        Ok(Self {
            switches: settings.switches.iter().copied().collect(),
            mode: settings.approval,
            allowed: Vec::new(),
            shown_rules: Vec::new(),
            settings: Arc::new(settings),
            effects,
            launch,
            journal,
            inbox,
            pending: None,
            replies: Replies::default(),
            typing: Arc::default(),
            lock: Lock::NotNeeded,
            awaited_task: None,
            just_opened: true,
            reported_idle: None,
            tried_recovery: None,
            live: Vec::new(),
            work: JoinSet::new(),
            services: SharedServices::new(request_sender),
            task_requests,
            is_unsaved: false,
            closing: None,
        })
    }

    pub(crate) async fn run(mut self) {
        self.announce_remembered_mode();
        self.prune_in_background();
        self.effects.extensions.mcp.start();
        loop {
            self.advance().await;
            if self.closing.is_some() && self.live.is_empty() {
                break;
            }
            self.handle_next().await;
        }
        self.close().await;
    }

    /// Waits for the next thing to happen, and deals with it.
    async fn handle_next(&mut self) {
        let is_closing = self.closing.is_some();
        let follow_after = self.follow_interval();
        tokio::select! {
            biased;
            Some(ended) = self.work.join_next_with_id() => self.work_ended(ended).await,
            Some(request) = self.task_requests.recv() => self.serve(request).await,
            (recorder, id, result) = Pending::finish(&mut self.pending) => {
                self.replies.serve(id);
                self.conclude(recorder, result).await;
            }
            command = self.inbox.receive(), if !is_closing => self.accept(command),
            () = self.typing.notified() => self.connect(),
            () = sleep_until(self.closing.unwrap_or_else(Instant::now)), if is_closing => {
                self.abandon_all().await;
            }
            () = sleep(follow_after.unwrap_or_default()), if follow_after.is_some() => {
                // A log that cannot be read is reported when a command next needs it.
                if let Err(error) = self.journal.catch_up().await {
                    tracing::debug!("the log cannot be followed: {error}");
                }
            }
        }
    }

    /// How long until the log is next read for other processes' events, if there can be any.
    fn follow_interval(&self) -> Option<Duration> {
        match self.lock {
            Lock::Awaited => Some(FOLLOW_BUSY),
            Lock::NotNeeded if self.effects.store.is_shared() => {
                let others_are_busy = self.journal.read(|state| state.ui.is_processing());
                Some(if others_are_busy { FOLLOW_BUSY } else { FOLLOW_IDLE })
            }
            Lock::NotNeeded | Lock::Held => None,
        }
    }

    /// Does everything that can be done now.
    async fn advance(&mut self) {
        while self.acquire_lock().await {
            self.start_runs();
            self.send_replies();
            let Some(command) = self.next_command() else { break };
            self.dispatch(command).await;
        }
        self.send_replies();
        let has_work = self.is_busy() || !self.inbox.is_empty() || self.pending.is_some();
        if has_work || self.closing.is_some() {
            return;
        }
        // A background task goes on writing, so the lock is kept for it.
        if self.live.is_empty() {
            self.release_lock().await;
        }
        let handled = self.inbox.received();
        if self.reported_idle.replace(handled) != Some(handled) {
            (self.launch.listener)(Update::Idle { handled });
        }
    }

    /// Has a connection to the provider opened in the background, unless a turn has one.
    fn connect(&self) {
        if !self.is_busy() {
            self.effects.provider.connect(&self.journal.read(|state| state.ui.model.clone()));
        }
    }

    fn send_replies(&mut self) {
        let pending = self.pending.as_ref().and_then(|pending| pending.id);
        for reply in self.journal.read(|state| self.replies.take_due(&state.ui, pending)) {
            (self.launch.listener)(reply);
        }
    }

    /// Gives up the commands that wait. One to leave has got what it asked for.
    fn discard_inbox(&mut self, failure: &Failure) {
        for command in self.inbox.take_all() {
            if let Command::Tracked { id, .. } = command {
                let has_left = self.closing.is_some() && inbox::is_exit(&command);
                let outcome = if has_left { Ok(Vec::new()) } else { Err(failure.clone()) };
                (self.launch.listener)(Update::Replied { id, outcome });
            }
        }
    }

    fn shut_down(&mut self) {
        if let Some(pending) = self.pending.take() {
            self.replies.fail(pending.id, Failure::cancelled());
        }
        self.closing = Some(Instant::now() + SHUTDOWN_PATIENCE);
        self.discard_inbox(&Failure::cancelled());
        self.cancel_all();
    }

    async fn close(mut self) {
        self.end_session(if self.settings.can_ask { "prompt_input_exit" } else { "other" }).await;
        if self.lock == Lock::Held {
            self.pause_queue();
        }
        if !self.journal.ui().attachments.is_empty() {
            self.alert(
                Level::Warning,
                "What was attached has not been sent: no message followed it.",
            );
        }
        self.services.preparation.stop.cancel();
        self.effects.extensions.mcp.stop();
        self.close_journal().await;
        let listener = self.launch.listener.clone();
        drop(self);
        listener(Update::Closed);
    }

    /// For events that belong to no run and no command.
    fn recorder(&self) -> Recorder {
        Recorder::new(&self.journal)
    }

    /// Tells the user something that cannot go through the log.
    fn alert(&self, level: Level, text: impl Into<String>) {
        (self.launch.listener)(Update::Alert(Notice::new(level, text)));
    }
}
