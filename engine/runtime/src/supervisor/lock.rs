//! Takes turns with other processes on the session. Only the one that holds its lock may write.

use std::collections::BTreeSet;

use praisonai_log::{LogError, Writer};
use praisonai_state::event::{Level, RunKind, Switch};
use praisonai_state::ui::Task;
use praisonai_state::{Failure, FailureKind};

use super::Supervisor;

/// This process's right to write to the session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lock {
    NotNeeded,
    /// Commands wait for another process to give it up.
    Awaited,
    Held,
}

impl Supervisor {
    /// Takes the session's lock if there is work for it, and says whether it is held.
    pub(super) async fn acquire_lock(&mut self) -> bool {
        if self.lock == Lock::Held {
            return true;
        }
        let has_choices = std::mem::take(&mut self.just_opened)
            && (self.has_unlogged_mode() || !self.unlogged_switches().is_empty());
        let has_commands = !self.inbox.is_empty();
        if self.closing.is_some() || !(has_commands || has_choices || self.may_need_recovery()) {
            return false;
        }
        let tried = self.try_lock().await;
        if matches!(tried, Ok(false)) && self.has_unlogged_mode() {
            self.journal.show_own_mode(self.mode);
        }
        match tried {
            Ok(true) => {
                self.lock = Lock::Held;
                self.take_over();
                for switch in self.unlogged_switches() {
                    self.set_switch(&self.recorder(), switch, self.switches.contains(&switch));
                }
            }
            // The user is not kept from leaving by another terminal's turn.
            Ok(false) | Err(_) if self.inbox.has_exit() => self.shut_down(),
            Ok(false) if has_commands => self.await_lock(),
            Ok(false) => {}
            Err(error) if has_commands => {
                let failure =
                    Failure::new(FailureKind::Storage, format!("Nothing was sent. {error}"));
                self.alert(Level::Error, &failure.message);
                self.discard_inbox(&failure);
            }
            Err(error) => tracing::debug!("the session's lock cannot be taken: {error}"),
        }
        self.lock == Lock::Held
    }

    /// Says what is waited for, and again if that becomes a task, which may never end by itself.
    fn await_lock(&mut self) {
        let is_first = std::mem::replace(&mut self.lock, Lock::Awaited) != Lock::Awaited;
        let ui = self.journal.ui();
        let task = ui.running.iter().find(|run| run.kind == RunKind::Task);
        match task.filter(|_| ui.foreground().is_none()) {
            Some(task) if is_first || self.awaited_task.as_ref() != Some(&task.id) => {
                let Task { id, name, .. } = Task::of(task, self.effects.clock.now());
                let text = format!(
                    "Waiting for background task {id} (`{name}`), which another terminal runs in this session. To go on, enter /tasks cancel {id} there, or start a new session here."
                );
                self.alert(Level::Info, text);
                self.awaited_task = Some(id);
            }
            None if is_first => {
                let text = "Waiting for the turn that another terminal has on this session.";
                self.alert(Level::Info, text);
                self.awaited_task = None;
            }
            _ => {}
        }
    }

    /// A run that looks live was left by a crash if its lock turns out to be free.
    fn may_need_recovery(&self) -> bool {
        let looks_live =
            self.journal.read(|state| state.ui.is_processing() || !state.ui.running.is_empty());
        looks_live || self.is_recovery_due()
    }

    /// The switches that this launch has otherwise than the session's log says.
    fn unlogged_switches(&self) -> BTreeSet<Switch> {
        &self.journal.ui().switches ^ &self.switches
    }

    /// With the lock comes whatever others have written up to now.
    pub(super) async fn try_lock(&mut self) -> Result<bool, LogError> {
        let worker = self.journal.worker();
        let is_held = worker.run(Writer::acquire_lock).await?;
        if is_held && let Err(error) = self.journal.catch_up().await {
            worker.run(Writer::release_lock).await?;
            return Err(error);
        }
        Ok(is_held)
    }

    /// The lock is kept while anything is unsaved, so that no other process can write in between.
    pub(super) async fn release_lock(&mut self) {
        if self.lock == Lock::Held {
            let released = self.journal.worker().run(Writer::release_lock).await;
            if !self.check_saved(released) {
                return;
            }
        }
        self.lock = Lock::NotNeeded;
    }

    /// Makes everything recorded so far durable. Commands are taken in meanwhile, so that a slow disk
    /// does not hold up a cancel.
    pub(super) async fn commit(&mut self) {
        let mut committed = std::pin::pin!(self.journal.commit());
        let result = loop {
            tokio::select! {
                biased;
                result = &mut committed => break result,
                command = self.inbox.receive(), if self.closing.is_none() => self.accept(command),
            }
        };
        self.check_saved(result);
    }

    /// Tells the user once when saving starts to fail, and once when it works again.
    pub(super) fn check_saved(&mut self, commit: Result<(), LogError>) -> bool {
        match &commit {
            Err(error) if !self.is_unsaved => {
                self.alert(Level::Error, format!("The session is not being saved. {error}"));
            }
            Ok(()) if self.is_unsaved => {
                self.alert(Level::Info, "The session is saved again, with nothing missing.");
            }
            _ => {}
        }
        self.is_unsaved = commit.is_err();
        commit.is_ok()
    }
}
