//! A collection of sessions: finding, listing and opening them.

use std::path::PathBuf;
use std::sync::Arc;

use praisonai_state::{Event, SessionId, Summary};

use crate::error::{Fault, LogError};
use crate::log::{self, Log};
use crate::memory::Memory;
use crate::shelf::{Folder, Lock, Shelf};

#[derive(Clone)]
pub struct Store(Arc<dyn Shelf>);

/// The sessions of a store. One that cannot be read hides no other.
#[derive(Debug, Default)]
pub struct Listing {
    /// The most recently active first.
    pub sessions: Vec<Summary>,
    pub unreadable: Vec<LogError>,
}

impl Store {
    /// The folder is made when the first session is saved.
    pub fn on_disk(folder: PathBuf) -> Self {
        Self(Arc::new(Folder(folder)))
    }

    pub fn in_memory(memory: Memory) -> Self {
        Self(Arc::new(memory))
    }

    /// Whether other processes can write to these sessions.
    pub fn is_shared(&self) -> bool {
        self.0.is_shared()
    }

    pub fn contains(&self, id: &SessionId) -> bool {
        id.is_storable() && self.0.contains(id)
    }

    pub fn ids(&self) -> Result<Vec<SessionId>, LogError> {
        self.0.ids().map_err(|fault| fault.at(self.0.place(None)))
    }

    /// The session with this id, or the only one whose id starts with it.
    pub fn resolve(&self, prefix: &str) -> Result<SessionId, LogError> {
        let exact = SessionId::new(prefix);
        if self.contains(&exact) {
            return Ok(exact);
        }
        let mut matches = self.ids()?;
        matches.retain(|id| !prefix.is_empty() && id.as_str().starts_with(prefix));
        matches.sort();
        match matches.as_slice() {
            [] => Err(LogError::NotFound(prefix.to_owned())),
            [only] => Ok(only.clone()),
            several => {
                let some: Vec<_> = several.iter().take(5).map(SessionId::as_str).collect();
                Err(LogError::Ambiguous { prefix: prefix.to_owned(), matches: some.join(", ") })
            }
        }
    }

    /// The latest `limit` sessions, of one project or of all.
    pub fn list(&self, project: Option<&str>, limit: usize) -> Result<Listing, LogError> {
        let mut listing = Listing::default();
        for id in self.ids()? {
            match self.read(&id).and_then(|log| log.summary()) {
                Ok(summary) if project.is_some_and(|wanted| wanted != summary.project) => {}
                Ok(summary) if summary.status == "running" && !self.has_owner(&id) => {
                    listing.sessions.push(Summary { status: "interrupted".to_owned(), ..summary });
                }
                Ok(summary) => listing.sessions.push(summary),
                Err(error) => listing.unreadable.push(error),
            }
        }
        listing
            .sessions
            .sort_by(|a, b| (b.updated_at, &b.session_id).cmp(&(a.updated_at, &a.session_id)));
        listing.sessions.truncate(limit);
        Ok(listing)
    }

    /// Whether some process has the turn on a session. If none has, an open run was left by a crash.
    pub fn has_owner(&self, id: &SessionId) -> bool {
        matches!(self.try_lock(id), Ok(None))
    }

    /// Opens a session to read or follow it.
    pub fn read(&self, id: &SessionId) -> Result<Log, LogError> {
        self.open(id, false)
    }

    /// Stores `events` as a whole session, in place of any with the same id.
    pub fn replace(&self, events: &[Event], summary: &Summary) -> Result<(), LogError> {
        let id = &summary.session_id;
        self.attempt(id, || self.0.remove(id))?;
        match self.create(id, events, summary) {
            // Another process stored its own in between, which is as good as replacing ours.
            Err(_) if self.contains(id) => Ok(()),
            created => created.map(drop),
        }
    }

    pub(crate) fn open(&self, id: &SessionId, writable: bool) -> Result<Log, LogError> {
        if !self.contains(id) {
            return Err(LogError::NotFound(id.to_string()));
        }
        let handle = self.attempt(id, || self.0.open(id, writable))?;
        let log = Log::new(id.clone(), self.0.place(Some(id)), handle);
        log.check_version()?;
        Ok(log)
    }

    pub(crate) fn create(
        &self,
        id: &SessionId,
        events: &[Event],
        summary: &Summary,
    ) -> Result<Log, LogError> {
        let fill = |database: &redb::Database| log::append(database, events, summary);
        let handle = self.attempt(id, || self.0.create(id, &fill))?;
        Ok(Log::new(id.clone(), self.0.place(Some(id)), handle))
    }

    pub(crate) fn try_lock(&self, id: &SessionId) -> Result<Option<Lock>, LogError> {
        self.attempt(id, || self.0.try_lock(id))
    }

    fn attempt<T>(
        &self,
        id: &SessionId,
        act: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, LogError> {
        if !id.is_storable() {
            return Err(LogError::BadId(id.clone()));
        }
        act().map_err(|fault| fault.at(self.0.place(Some(id))))
    }
}
