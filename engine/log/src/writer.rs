//! One process's pen on one session: it takes the turn, gathers events and commits them.

use praisonai_state::{Event, SessionId, State, Summary};

use crate::shelf::Lock;
use crate::{Log, LogError, Store};

pub struct Writer {
    store: Store,
    id: SessionId,
    /// Whether the log has been made.
    exists: bool,
    /// Whether the session is worth a log. Until then its events wait in memory.
    wanted: bool,
    /// `None` before the first commit, and after a failure, which only reopening clears.
    log: Option<Log>,
    lock: Option<Lock>,
    unsaved: Vec<Event>,
    summary: Summary,
}

impl Writer {
    /// For a new session. Nothing is stored before [`keep`](Self::keep).
    pub fn start(store: Store, id: SessionId) -> Self {
        let (unsaved, summary) = Default::default();
        Self { store, id, exists: false, wanted: false, log: None, lock: None, unsaved, summary }
    }

    /// For a stored session, which is also folded.
    pub fn resume(store: Store, id: SessionId) -> Result<(Self, State), LogError> {
        let log = store.open(&id, true)?;
        let state = log.state()?;
        let summary = Summary::of(&state.ui);
        Ok((
            Self { exists: true, wanted: true, log: Some(log), summary, ..Self::start(store, id) },
            state,
        ))
    }

    pub fn keep(&mut self) {
        self.wanted = true;
    }

    /// Adds an event to the next commit, with the summary after it if that has changed.
    pub fn push(&mut self, event: Event, summary: Option<Summary>) {
        self.unsaved.push(event);
        if let Some(summary) = summary {
            self.summary = summary;
        }
    }

    /// Whether a commit has anything to do.
    pub fn has_unsaved(&self) -> bool {
        self.wanted && !self.unsaved.is_empty()
    }

    /// Makes every pushed event durable. After a failure they stay, and the next commit tries again.
    pub fn commit(&mut self) -> Result<(), LogError> {
        if !self.has_unsaved() {
            return Ok(());
        }
        let log = if self.exists {
            let log = self.take_log()?;
            log.append(&self.unsaved, &self.summary)?;
            log
        } else {
            // The lock comes first, so that nobody takes the new session's run for a crashed one.
            if self.lock.is_none() {
                self.lock = self.store.try_lock(&self.id)?;
            }
            self.store.create(&self.id, &self.unsaved, &self.summary)?
        };
        (self.log, self.exists) = (Some(log), true);
        self.unsaved.clear();
        Ok(())
    }

    /// Tries to become the one process that may write. The operating system takes the right back
    /// when the process ends, however it ends.
    pub fn claim(&mut self) -> Result<bool, LogError> {
        if self.exists && self.lock.is_none() {
            self.lock = self.store.try_lock(&self.id)?;
        }
        Ok(!self.exists || self.lock.is_some())
    }

    /// Commits, and lets other processes have their turn.
    pub fn release(&mut self) -> Result<(), LogError> {
        self.commit()?;
        self.lock = None;
        Ok(())
    }

    /// Releases, and closes the file so that the next opener need not repair it.
    pub fn close(&mut self) -> Result<(), LogError> {
        self.release()?;
        self.log = None;
        Ok(())
    }

    /// What other processes have added after the event numbered `after`.
    pub fn news(&mut self, after: u64) -> Result<Vec<Event>, LogError> {
        if !self.exists {
            return Ok(Vec::new());
        }
        let log = self.take_log()?;
        let events = log.events(after).collect::<Result<_, _>>()?;
        self.log = Some(log);
        Ok(events)
    }

    fn take_log(&mut self) -> Result<Log, LogError> {
        self.log.take().map_or_else(|| self.store.open(&self.id, true), Ok)
    }
}
