//! Writing to one session: taking its lock, gathering events and committing them.

use praisonai_state::{Event, SessionId, State, Summary};

use crate::backend::{Lock, OpenMode};
use crate::index::IndexEntry;
use crate::tables::Batch;
use crate::{Log, LogError, Store};

/// Adds events to one session.
///
/// Take the lock with [`acquire_lock`](Self::acquire_lock), read what others have added with
/// [`read_after`](Self::read_after), and then [`push`](Self::push) and [`commit`](Self::commit).
pub struct Writer {
    store: Store,
    id: SessionId,
    /// Whether the log has been made.
    exists: bool,
    /// Whether the session is to be stored. Until it is, its events wait in memory.
    is_saving: bool,
    /// `None` before the first commit, and after a failure, which only reopening clears.
    log: Option<Log>,
    lock: Option<Lock>,
    unsaved: Vec<Event>,
    summary: Summary,
    /// To be saved with the next commit.
    state: Option<State>,
    /// The entry that the index has for this session.
    index_entry: Option<IndexEntry>,
    folded_on_resume: u64,
}

impl Writer {
    /// For a new session. Nothing is stored before [`enable_saving`](Self::enable_saving).
    pub fn start(store: Store, id: SessionId) -> Self {
        Self {
            store,
            id,
            exists: false,
            is_saving: false,
            log: None,
            lock: None,
            unsaved: Vec::new(),
            summary: Summary::default(),
            state: None,
            index_entry: None,
            folded_on_resume: 0,
        }
    }

    /// For a stored session, whose state is also given. Nothing is written unless it can be read.
    pub fn resume(store: Store, id: SessionId) -> Result<(Self, State), LogError> {
        let log = store.read(&id)?;
        store.verify_if_small(&id)?;
        let (state, folded) = log.fold()?;
        let summary = Summary::of(&state.ui);
        let writer = Self {
            exists: true,
            is_saving: true,
            log: Some(log),
            index_entry: Some(IndexEntry::of(&summary)),
            summary,
            folded_on_resume: folded,
            ..Self::start(store, id)
        };
        Ok((writer, state))
    }

    /// How many events [`resume`](Self::resume) had to fold, because no saved state covered them.
    pub fn folded_on_resume(&self) -> u64 {
        self.folded_on_resume
    }

    /// Lets commits store a new session. One that is never used thus leaves no file behind.
    pub fn enable_saving(&mut self) {
        self.is_saving = true;
    }

    /// Whether the session is stored, or is to be.
    pub fn is_saving(&self) -> bool {
        self.is_saving
    }

    /// Adds an event to the next commit, with the summary after it if that has changed.
    pub fn push(&mut self, event: Event, summary: Option<Summary>) {
        self.unsaved.push(event);
        if let Some(summary) = summary {
            self.summary = summary;
        }
    }

    /// Has the next commit save the state after the last event pushed.
    pub fn save_state(&mut self, state: State) {
        self.state = Some(state);
    }

    /// Whether a commit has anything to do.
    pub fn has_unsaved(&self) -> bool {
        self.is_saving && (!self.unsaved.is_empty() || self.state.is_some())
    }

    /// Makes every pushed event durable. After a failure they stay, and the next commit tries again.
    pub fn commit(&mut self) -> Result<(), LogError> {
        if !self.has_unsaved() {
            return Ok(());
        }
        let batch =
            Batch { events: &self.unsaved, summary: &self.summary, state: self.state.as_ref() };
        let log = if self.exists {
            let log = match self.log.take().filter(Log::is_writable) {
                Some(log) => log,
                None => self.store.open(&self.id, OpenMode::Write)?,
            };
            log.append(batch)?;
            log
        } else {
            // The lock comes first, so that nobody takes the new session's run for a crashed one.
            if self.lock.is_none() {
                self.lock = self.store.try_lock(&self.id)?;
            }
            self.store.create(batch)?
        };
        let entry = IndexEntry::of(&self.summary);
        self.store.update_index(self.index_entry.as_ref(), &entry);
        self.index_entry = Some(entry);
        self.log = Some(log);
        self.exists = true;
        self.state = None;
        self.unsaved.clear();
        Ok(())
    }

    /// Tries to become the one process that may write, and says whether this one now is. The
    /// operating system takes the lock back when the process ends, however it ends.
    pub fn acquire_lock(&mut self) -> Result<bool, LogError> {
        self.recover_if_deleted()?;
        if self.exists && self.lock.is_none() {
            self.lock = self.store.try_lock(&self.id)?;
        }
        Ok(!self.exists || self.lock.is_some())
    }

    /// If the log was deleted while it was open here, has the next commit store all of it again.
    fn recover_if_deleted(&mut self) -> Result<(), LogError> {
        if self.log.is_none() || self.store.contains(&self.id) {
            return Ok(());
        }
        if let Some(deleted) = self.log.take() {
            let events = deleted.events(0).collect::<Result<Vec<_>, _>>()?;
            self.unsaved.splice(..0, events);
            self.exists = false;
            self.index_entry = None;
        }
        Ok(())
    }

    /// Commits, and lets other processes write.
    pub fn release_lock(&mut self) -> Result<(), LogError> {
        self.commit()?;
        self.lock = None;
        Ok(())
    }

    /// Releases the lock, and closes the file so that the next opener need not repair it.
    pub fn close(&mut self) -> Result<(), LogError> {
        self.release_lock()?;
        self.log = None;
        Ok(())
    }

    /// The state after the event numbered `last`, with all that a saved state leaves out.
    pub fn fold_from_start(&mut self, last: u64) -> Result<State, LogError> {
        self.commit()?;
        match &self.log {
            Some(log) => log.fold_from_start(last),
            None => self.store.read(&self.id)?.fold_from_start(last),
        }
    }

    /// What other processes have added after the event numbered `after`.
    pub fn read_after(&mut self, after: u64) -> Result<Vec<Event>, LogError> {
        if !self.exists {
            return Ok(Vec::new());
        }
        let log = match self.log.take() {
            Some(log) => log,
            None => self.store.read(&self.id)?,
        };
        let events = log.events(after).collect::<Result<_, _>>()?;
        self.log = Some(log);
        Ok(events)
    }
}
