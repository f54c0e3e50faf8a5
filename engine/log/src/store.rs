//! A collection of sessions: finding, listing and opening them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_state::{Activity, Event, SessionId, State, Summary};

use crate::card::{self, Card};
use crate::error::{Fault, LogError};
use crate::log::{self, Batch, Log};
use crate::memory::Memory;
use crate::shelf::{Folder, Lock, Shelf};

/// With fewer events, folding is as quick as reading a saved state.
const WORTH_SAVING: usize = 300;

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

    /// A card for every session that can be read, the most recently active first. It mends the index.
    fn index(&self, unreadable: &mut Vec<LogError>) -> Result<Vec<Card>, LogError> {
        let (mut cards, ids) = (self.0.cards(), self.ids()?);
        let mut unfiled: HashSet<_> = ids.iter().map(SessionId::as_str).collect();
        cards.sort_unstable_by(|a, b| b.cmp(a));
        let stale = cards.extract_if(.., |card| !unfiled.remove(card.id()));
        for card in stale {
            self.0.swap_card(Some(&card), None);
        }
        for id in unfiled {
            match self.read(&SessionId::new(id)).and_then(|log| log.summary()) {
                Ok(summary) => {
                    let card = Card::of(&summary);
                    self.0.swap_card(None, Some(&card));
                    cards.insert(cards.partition_point(|other| *other > card), card);
                }
                Err(error) => unreadable.push(error),
            }
        }
        Ok(cards)
    }

    /// The first of these projects that has any sessions, with them, the most recent first. No log is read.
    pub fn recent<'a>(
        &self,
        projects: &'a [String],
    ) -> Result<Option<(&'a String, Vec<SessionId>)>, LogError> {
        let cards = self.index(&mut Vec::new())?;
        let sessions = |tag: String| {
            cards
                .iter()
                .filter(|card| card.project() == tag)
                .map(|card| SessionId::new(card.id()))
                .collect::<Vec<_>>()
        };
        Ok(projects
            .iter()
            .map(|project| (project, sessions(card::tag(project))))
            .find(|(_, ids)| !ids.is_empty()))
    }

    /// The ids of the sessions that were forked from this one.
    pub fn forks(&self, parent: &SessionId) -> Result<Vec<String>, LogError> {
        let (cards, tag) = (self.index(&mut Vec::new())?, card::tag(parent.as_str()));
        Ok(cards
            .iter()
            .rev()
            .filter(|card| card.parent() == tag)
            .map(|card| card.id().to_owned())
            .collect())
    }

    /// The latest `limit` sessions, of one project or of all.
    pub fn list(&self, project: Option<&str>, limit: usize) -> Result<Listing, LogError> {
        let (mut listing, tag) = (Listing::default(), project.map(card::tag));
        for card in self
            .index(&mut listing.unreadable)?
            .iter()
            .filter(|card| tag.as_ref().is_none_or(|tag| card.project() == tag))
        {
            let id = SessionId::new(card.id());
            if listing.sessions.len() == limit {
                break;
            }
            match self.read(&id).and_then(|log| log.summary()) {
                Ok(summary) if summary.status == Activity::Running && !self.has_owner(&id) => {
                    listing.sessions.push(Summary { status: Activity::Interrupted, ..summary });
                }
                Ok(summary) => listing.sessions.push(summary),
                Err(error) => listing.unreadable.push(error),
            }
        }
        Ok(listing)
    }

    pub(crate) fn refile(&self, old: Option<&Card>, new: &Card) {
        if old != Some(new) {
            self.0.swap_card(old, Some(new));
        }
    }

    /// Whether some process has the turn on a session. If none has, an open run was left by a crash.
    pub fn has_owner(&self, id: &SessionId) -> bool {
        matches!(self.try_lock(id), Ok(None))
    }

    /// Opens a session to read or follow it.
    pub fn read(&self, id: &SessionId) -> Result<Log, LogError> {
        self.open(id, false)
    }

    /// Stores `events`, which fold to `state`, as a new session.
    pub fn insert(&self, events: &[Event], state: &State) -> Result<(), LogError> {
        let summary = Summary::of(&state.ui);
        self.create(Batch {
            events,
            summary: &summary,
            state: Some(state).filter(|_| events.len() > WORTH_SAVING),
        })?;
        self.refile(None, &Card::of(&summary));
        Ok(())
    }

    /// The same, in place of any session with that id.
    pub fn replace(&self, events: &[Event], state: &State) -> Result<(), LogError> {
        let id = &state.ui.session_id;
        self.attempt(id, || self.0.remove(id))?;
        // Another process may store its own in between, which is as good as replacing ours.
        self.insert(events, state)
            .or_else(|error| if self.contains(id) { Ok(()) } else { Err(error) })
    }

    /// Adds one event to a session that no process is working on. Its `seq` is set here.
    pub fn amend(&self, event: Event) -> Result<(), LogError> {
        let id = event.session_id.clone();
        let _lock = self.try_lock(&id)?.ok_or_else(|| LogError::Busy(id.clone()))?;
        let log = self.open(&id, true)?;
        let mut state = log.state()?;
        let event = Event { seq: state.ui.seq + 1, ..event };
        state.apply(&event);
        log.append(Batch { events: &[event], summary: &Summary::of(&state.ui), state: None })
    }

    pub fn delete(&self, id: &SessionId) -> Result<(), LogError> {
        let _lock = self.try_lock(id)?.ok_or_else(|| LogError::Busy(id.clone()))?;
        self.attempt(id, || self.0.remove(id))?;
        self.index(&mut Vec::new()).map(drop)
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

    pub(crate) fn create(&self, batch: Batch<'_>) -> Result<Log, LogError> {
        let id = &batch.summary.session_id;
        let handle =
            self.attempt(id, || self.0.create(id, &|database| log::append(database, batch)))?;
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
