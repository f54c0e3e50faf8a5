//! Opening sessions, and mending what a crash left open.

use std::sync::Arc;

use praisonai_checkpoints::Checkpoints;
use praisonai_log::Writer;
use praisonai_state::event::{Cause, Level, Notice, SessionStarted};
use praisonai_state::words::counted;
use praisonai_state::{Command, EventKind, SessionId, State, Update};
use praisonai_workspace::blocking;
use tokio_util::sync::CancellationToken;

use super::{Supervisor, Turn};
use crate::journal::{Journal, Launch};
use crate::run::Stop;
use crate::scribe::Scribe;
use crate::{Effects, OpenError, Resume, Settings};

const AFTER_THE_PROMPT: std::time::Duration = std::time::Duration::from_millis(30);
const CRASHED: &str = "This turn was cut short: the program ended while it ran.";

/// Opens and folds the stored session that is meant. `None` stands for a new one.
pub(super) fn find(
    effects: &Effects,
    resume: &Resume,
) -> Result<Option<(Writer, State)>, OpenError> {
    Ok(effects.find(resume)?.map(|id| Writer::resume(effects.store.clone(), id)).transpose()?)
}

pub(super) fn begin(
    opened: Option<(Writer, State)>,
    model: &str,
    settings: &Settings,
    effects: &Effects,
    launch: &Launch,
) -> Arc<Journal> {
    let store = &effects.store;
    let journal = |id, writer, state| {
        Journal::new(id, launch.clone(), Scribe::new(writer, store.is_shared()), state)
    };
    if let Some((writer, state)) = opened {
        let (id, messages) = (state.ui.session_id.clone(), state.ui.message_count as usize);
        let greeting = format!("Continued session: {id} ({})", counted(messages, "message"));
        let journal = journal(id, writer, state);
        journal.announce();
        (launch.listener)(Update::Alert(Notice::new(Level::Info, greeting)));
        return Arc::new(journal);
    }
    let id = effects.unused_session_id();
    let journal = journal(id.clone(), Writer::start(store.clone(), id), State::default());
    let (workspace, project) = (effects.workspace.name(), effects.workspace.project());
    let started =
        SessionStarted { workspace, project, model: model.to_owned(), mode: settings.approval };
    journal.record(None, EventKind::SessionStarted(started));
    Arc::new(journal)
}

impl Supervisor {
    /// Leaves this session for another. If that cannot be opened, this one goes on.
    pub(crate) async fn switch(&mut self, resume: Resume) -> Result<(), String> {
        if self.has_tasks() {
            return Err("A background task is running in this session. Stop it first: see /tasks."
                .to_owned());
        }
        self.save_before_leaving().await?;
        let effects = self.effects.clone();
        let opened = blocking(move || find(&effects, &resume)).await;
        let opened = opened.map_err(|error| error.to_string())?;
        self.close_journal().await;
        let left = self.journal.read(|state| state.ui.clone());
        self.journal = begin(opened, &left.model, &self.settings, &self.effects, &self.launch);
        // Plan mode, switches and waiting attachments go where the user goes.
        for attachment in left.attachments.into_iter().rev() {
            self.inbox.push_front(Command::Attach { attachment });
        }
        self.just_opened = true;
        if left.plan {
            self.inbox.push_front(Command::SetPlan { on: true });
        }
        self.turn = Turn::NotNeeded;
        let workspace = self.effects.workspace.clone();
        blocking(move || workspace.checkpoints.as_ref().map(Checkpoints::forget_baseline)).await;
        self.scan_in_background();
        Ok(())
    }

    /// Prunes the checkpoint store if it is due, and takes the baseline. Whatever fails here is tried
    /// again, and reported, when it is needed.
    pub(super) fn scan_in_background(&self) {
        let effects = self.effects.clone();
        let scan = move || {
            std::thread::sleep(AFTER_THE_PROMPT);
            let workspace = &effects.workspace;
            let checkpoints = effects.workspace.checkpoints.as_ref()?;
            if checkpoints.needs_pruning() && effects.store.is_shared() {
                crate::sessions::prune_checkpoints(
                    &effects.store,
                    &workspace.project(),
                    checkpoints,
                )
                .ok();
            }
            workspace.tracker().ok()?.baseline(&CancellationToken::new()).ok()
        };
        if self.settings.early_baseline {
            std::thread::spawn(scan);
        }
    }

    /// Makes a session, by work that may block, and goes over to it.
    pub(crate) async fn enter(
        &mut self,
        make: impl FnOnce() -> Result<(String, SessionId), String> + Send + 'static,
    ) -> Result<(), String> {
        self.save_before_leaving().await?;
        let (report, id) = blocking(make).await?;
        self.switch(Resume::Id(id.to_string())).await?;
        self.alert(Level::Output, report);
        Ok(())
    }

    async fn save_before_leaving(&self) -> Result<(), String> {
        self.journal
            .commit()
            .await
            .map_err(|error| format!("This session is not saved yet. {error}"))
    }

    pub(super) async fn close_journal(&mut self) {
        let closed = self.journal.scribe().run(Writer::close).await;
        if !self.check_saved(closed) {
            self.alert(
                Level::Error,
                "The end of this session could not be saved, and a resume will lack it.",
            );
        }
    }

    /// Called on taking the lock. Its holder keeps it until every run has ended, so any run that
    /// is still open belongs to a process that died.
    pub(super) fn recover(&mut self) {
        let ui = self.journal.read(|state| state.ui.clone());
        for run in &ui.running {
            self.journal.end_run(&run.into(), &Err(Stop::failed(Cause::Crash, CRASHED)));
        }
        self.pause_queue();
        if ui.mode != self.settings.approval {
            self.journal.record(None, EventKind::ModeChanged { mode: self.settings.approval });
        }
        let workspace = self.effects.workspace.name();
        if ui.workspace != workspace {
            let text = format!(
                "This session was last in {}. Its tools now work in {workspace}.",
                ui.workspace
            );
            self.journal.record(None, EventKind::WorkspaceChanged { workspace });
            self.journal.notify(Level::Info, text);
        }
    }

    pub(super) fn pause_queue(&self) {
        let mut paused = 0;
        while let Some(author) =
            self.journal.read(|state| state.ui.next_queued().map(|run| run.as_ref().into()))
        {
            self.journal.record(Some(&author), EventKind::RunPaused {});
            paused += 1;
        }
        if paused > 0 {
            let count = counted(paused, "queued message");
            self.journal.notify(
                Level::Warning,
                format!("{count} kept, paused. See /queue; /queue resume sends."),
            );
        }
    }
}
