//! Opening and leaving sessions, and closing what a crash left open.

use std::sync::Arc;
use std::time::Duration;

use praisonai_checkpoints::Checkpoints;
use praisonai_log::Writer;
use praisonai_state::event::{HookEvent, Level, Notice};
use praisonai_state::ui::RunState;
use praisonai_state::words::counted;
use praisonai_state::{ApprovalMode, Command, EventKind, State, Update};
use praisonai_workspace::blocking;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Supervisor;
use super::error::DispatchError;
use super::lock::Lock;
use crate::effects::Effects;
use crate::hooks::{HookRunner, Occasion};
use crate::journal::{Journal, Launch, Recorder};
use crate::run::{RunError, end_run};
use crate::sessions::{OpenError, Resume};

/// Pruning waits this long, so that it does not compete with drawing the prompt.
const PRUNE_DELAY: Duration = Duration::from_millis(30);

/// Opens and folds the stored session that is meant. `None` stands for a new one.
pub(super) fn load(
    effects: &Effects,
    resume: &Resume,
) -> Result<Option<(Writer, State)>, OpenError> {
    let Some(id) = effects.find(resume)? else { return Ok(None) };
    let (writer, state) = Writer::resume(effects.store.clone(), id)?;
    effects.gather_checkpoints(&state.ui);
    Ok(Some((writer, state)))
}

/// The journal of a stored session, or else of a new one on `model`. The frontend is shown it.
pub(super) fn begin(
    stored: Option<(Writer, State)>,
    model: &str,
    mode: ApprovalMode,
    effects: &Effects,
    launch: &Launch,
) -> Arc<Journal> {
    let on_disk = effects.store.is_shared();
    if let Some((writer, state)) = stored {
        let id = state.ui.session_id.clone();
        let messages = counted(state.ui.message_count as usize, "message");
        let greeting = Notice::new(Level::Info, format!("Continued session: {id} ({messages})"));
        let journal = Journal::new(id, launch.clone(), writer, state, on_disk);
        journal.announce();
        (launch.listener)(Update::Alert(greeting));
        return journal;
    }
    let id = effects.unused_session_id();
    let writer = Writer::start(effects.store.clone(), id.clone());
    let journal = Journal::new(id, launch.clone(), writer, State::default(), on_disk);
    let started = effects.session_started(model, mode);
    Recorder::new(&journal).record(EventKind::SessionStarted(started));
    journal
}

impl Supervisor {
    /// Leaves this session for another. If that cannot be opened, this one goes on.
    pub(super) async fn switch_session(&mut self, resume: Resume) -> Result<(), DispatchError> {
        self.check_may_leave()?;
        self.journal.commit().await.map_err(DispatchError::NotSaved)?;
        let effects = self.effects.clone();
        let reason = if matches!(resume, Resume::New) { "clear" } else { "resume" };
        let stored = blocking(move || load(&effects, &resume)).await?;
        self.let_go_of_processes().await?;
        self.end_session(reason).await;
        self.close_journal().await;
        let left = self.journal.ui();
        self.journal = begin(stored, &left.model, self.mode, &self.effects, &self.launch);
        self.lock = Lock::NotNeeded;
        self.just_opened = true;

        // Plan mode and waiting attachments go where the user goes, as the switches do.
        for attachment in left.attachments.into_iter().rev() {
            self.inbox.push_front(Command::Attach { attachment });
        }
        if left.plan {
            self.inbox.push_front(Command::SetPlan { on: true });
        }
        let workspace = self.effects.workspace.clone();
        blocking(move || workspace.checkpoints.as_ref().map(Checkpoints::forget_baseline)).await;
        Ok(())
    }

    /// Runs the hooks for the end of the session, if those for its start have run.
    pub(super) async fn end_session(&mut self, reason: &str) {
        let has_started = {
            let mut hooks = self.services.hooks.lock();
            hooks.was_cleared = reason == "clear";
            std::mem::take(&mut hooks.has_started)
        };
        let occasion =
            Occasion::new(HookEvent::SessionEnd, Some(reason), json!({"reason": reason}));
        if !has_started || occasion.hooks(&self.effects.extensions.hooks).is_empty() {
            return;
        }
        // If another terminal is at work in the session, it has not ended.
        if self.lock != Lock::Held && !matches!(self.try_lock().await, Ok(true)) {
            return;
        }
        self.lock = Lock::Held;
        let runner = HookRunner {
            effects: &self.effects,
            recorder: &self.recorder(),
            state: &self.services.hooks,
            cancel: CancellationToken::new(),
            run: None,
            sub_agent: None,
            mode: self.journal.ui().effective_mode(),
        };
        runner.run(&occasion).await;
    }

    fn check_may_leave(&self) -> Result<(), DispatchError> {
        if self.live.iter().any(|run| run.let_go.is_none()) {
            return Err(DispatchError::TaskIsRunning);
        }
        Ok(())
    }

    /// Stops following the processes that commands have left running, once their changes so far are
    /// in the log. It fails if any other run is going.
    pub(super) async fn let_go_of_processes(&mut self) -> Result<(), DispatchError> {
        self.check_may_leave()?;
        if self.live.is_empty() {
            return Ok(());
        }
        for let_go in self.live.iter().flat_map(|run| &run.let_go) {
            let_go.cancel();
        }
        while !self.live.is_empty()
            && let Some(ended) = self.work.join_next_with_id().await
        {
            self.work_ended(ended).await;
        }
        let text =
            "What commands have left running goes on, but /tasks and /undo no longer follow it.";
        self.alert(Level::Info, text);
        Ok(())
    }

    pub(super) fn prune_in_background(&self) {
        if self.settings.prunes_at_start {
            let effects = self.effects.clone();
            std::thread::spawn(move || {
                std::thread::sleep(PRUNE_DELAY);
                effects.prune_if_due();
            });
        }
    }

    pub(super) async fn close_journal(&mut self) {
        let closed = self.journal.worker().run(Writer::close);
        self.effects.workspace.project.save_if_used();
        let closed = closed.await;
        if !self.check_saved(closed) {
            let text = "The end of this session could not be saved, and a resume will lack it.";
            self.alert(Level::Error, text);
        }
    }

    /// Makes the session this launch's, on taking its lock. A holder keeps the lock until every run
    /// has ended, so any run that is still open belongs to a process that died.
    pub(super) fn take_over(&self) {
        // The frontend is not shown the other launch's choices on the way.
        let _hold = self.journal.hold();
        self.journal.restore_own_choices();
        let recorder = self.recorder();
        let ui = self.journal.ui();
        for run in &ui.running {
            end_run(&recorder, &run.id, Some(RunError::Crash.into()));
        }
        self.pause_queue();
        self.log_permissions(&recorder);
        let workspace = self.effects.workspace.name();
        let project_id = Some(self.effects.workspace.project.id().to_owned());
        let location = Some(self.effects.workspace.reference());
        if ui.project_id != project_id || ui.location != location {
            let workspace = workspace.clone();
            recorder.record(EventKind::WorkspaceChanged { workspace, project_id, location });
        }
        if ui.workspace != workspace {
            let earlier = &ui.workspace;
            let text =
                format!("This session was last in {earlier}. Its tools now work in {workspace}.");
            recorder.notify(Level::Info, text);
        }
    }

    /// Keeps the waiting messages from starting until the user says so.
    pub(super) fn pause_queue(&self) {
        let recorder = self.recorder();
        let mut waiting = self.journal.ui().queue;
        waiting.retain(|run| run.state == RunState::Queued);
        for run in &waiting {
            recorder.for_run(run).record(EventKind::RunPaused {});
        }
        if !waiting.is_empty() {
            let count = counted(waiting.len(), "queued message");
            let text = format!("{count} kept, paused. See /queue; /queue resume sends.");
            recorder.notify(Level::Warning, text);
        }
    }
}
