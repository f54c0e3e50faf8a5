//! One process's pen on one session: it takes the turn, gathers events and commits them.

use praisonai_state::{Event, SessionId, State, Summary};

use crate::card::Card;
use crate::log::Batch;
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
    /// To be saved with the next commit.
    state: Option<State>,
    /// The card that the index has for this session.
    card: Option<Card>,
}

impl Writer {
    /// For a new session. Nothing is stored before [`keep`](Self::keep).
    pub fn start(store: Store, id: SessionId) -> Self {
        let (unsaved, summary) = Default::default();
        Self {
            store,
            id,
            exists: false,
            wanted: false,
            log: None,
            lock: None,
            unsaved,
            summary,
            state: None,
            card: None,
        }
    }

    /// For a stored session, which is also folded. Nothing is written until that has worked.
    pub fn resume(store: Store, id: SessionId) -> Result<(Self, State), LogError> {
        let log = store.read(&id)?;
        let state = log.state()?;
        let summary = Summary::of(&state.ui);
        Ok((
            Self {
                exists: true,
                wanted: true,
                log: Some(log),
                card: Some(Card::of(&summary)),
                summary,
                ..Self::start(store, id)
            },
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

    /// Has the next commit save the state after the last event pushed.
    pub fn save_state(&mut self, state: State) {
        self.state = Some(state);
    }

    /// Whether a commit has anything to do.
    pub fn has_unsaved(&self) -> bool {
        self.wanted && (!self.unsaved.is_empty() || self.state.is_some())
    }

    /// Makes every pushed event durable. After a failure they stay, and the next commit tries again.
    pub fn commit(&mut self) -> Result<(), LogError> {
        if !self.has_unsaved() {
            return Ok(());
        }
        let batch =
            Batch { events: &self.unsaved, summary: &self.summary, state: self.state.as_ref() };
        let log = if self.exists {
            let log = self
                .log
                .take()
                .filter(Log::is_writable)
                .map_or_else(|| self.store.open(&self.id, true), Ok)?;
            log.append(batch)?;
            log
        } else {
            // The lock comes first, so that nobody takes the new session's run for a crashed one.
            if self.lock.is_none() {
                self.lock = self.store.try_lock(&self.id)?;
            }
            self.store.create(batch)?
        };
        let card = Card::of(&self.summary);
        self.store.refile(self.card.as_ref(), &card);
        (self.log, self.exists, self.state, self.card) = (Some(log), true, None, Some(card));
        self.unsaved.clear();
        Ok(())
    }

    /// Tries to become the one process that may write. The operating system takes the right back
    /// when the process ends, however it ends.
    pub fn claim(&mut self) -> Result<bool, LogError> {
        if let Some(deleted) = self.log.take_if(|_| !self.store.contains(&self.id)) {
            // It was deleted while open here. Going on with it stores it anew, so that nothing more is lost.
            self.unsaved.splice(..0, deleted.events(0).collect::<Result<Vec<_>, _>>()?);
            (self.exists, self.card) = (false, None);
        }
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
        let log = self.log.take().map_or_else(|| self.store.read(&self.id), Ok)?;
        let events = log.events(after).collect::<Result<_, _>>()?;
        self.log = Some(log);
        Ok(events)
    }
}
