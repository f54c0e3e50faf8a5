//! A collection of sessions: finding, listing and opening them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_state::{Activity, Event, SessionId, State, Summary, Timestamp};
use tracing::debug;

use crate::backend::{Disk, Lock, Memory, OpenMode, StoreBackend};
use crate::error::{Fault, LogError};
use crate::index::{IndexEntry, short_hash};
use crate::log::Log;
use crate::pages::QUICK_TO_VERIFY;
use crate::salvage::Salvage;
use crate::tables::{self, Batch};

/// Up to this many events, folding them is as quick as reading a saved state.
const QUICK_TO_FOLD: usize = 300;
/// How many ids the error for an ambiguous prefix names.
const MATCHES_SHOWN: usize = 5;

/// All the sessions in one folder, or in one [`Memory`]. Clones share them.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn StoreBackend>,
}

/// The sessions of a store. One that cannot be read hides no other.
#[derive(Debug, Default)]
pub struct Listing {
    /// The most recently active first.
    pub sessions: Vec<Summary>,
    /// An error for each session that is damaged or cannot be read. It is among `sessions` too only
    /// if all its events are sound.
    pub unreadable: Vec<LogError>,
}

impl Listing {
    /// Whether `unreadable` names this session as damaged.
    pub fn names(&self, session: &SessionId) -> bool {
        let is_named = |error: &_| matches!(error, LogError::Damaged { id, .. } if id == session);
        self.unreadable.iter().any(is_named)
    }
}

struct Index {
    /// One for each session whose project is known, the most recently active first.
    entries: Vec<IndexEntry>,
    /// One for each session that is too damaged to tell its project.
    unplaced: Vec<IndexEntry>,
    unreadable: Vec<LogError>,
}

impl Store {
    /// A store in a folder, which is made when the first session is saved.
    pub fn on_disk(folder: PathBuf) -> Self {
        Self { backend: Arc::new(Disk::new(folder)) }
    }

    /// A store that lasts as long as any clone of `memory` does.
    pub fn in_memory(memory: Memory) -> Self {
        Self { backend: Arc::new(memory) }
    }

    /// Whether other processes can write to these sessions.
    pub fn is_shared(&self) -> bool {
        self.backend.is_shared()
    }

    /// Whether a session has exactly this id.
    pub fn contains(&self, id: &SessionId) -> bool {
        id.is_storable() && self.backend.contains(id)
    }

    /// The id of every session, in no particular order.
    pub fn ids(&self) -> Result<Vec<SessionId>, LogError> {
        let ids = self.backend.ids();
        ids.map_err(|source| LogError::Unusable { place: self.backend.store_name(), source })
    }

    /// The session with this id, or the only one whose id starts with it.
    pub fn resolve(&self, prefix: &str) -> Result<SessionId, LogError> {
        let exact = SessionId::new(prefix);
        if self.contains(&exact) {
            return Ok(exact);
        }
        let mut matches = self.ids()?;
        matches.retain(|id| !prefix.is_empty() && id.as_str().starts_with(prefix));
        matches.sort_unstable();
        match matches.as_slice() {
            [] => Err(LogError::NotFound(prefix.to_owned())),
            [only] => Ok(only.clone()),
            several => Err(LogError::Ambiguous {
                prefix: prefix.to_owned(),
                matches: several.iter().take(MATCHES_SHOWN).map(SessionId::to_string).collect(),
            }),
        }
    }

    /// The sessions that began in these working trees, each with the id of its own, the most
    /// recently active first. Only the index is read.
    ///
    /// If there are any, a session that is too damaged to tell where it began is among them, since
    /// it may be the latest.
    pub fn recent<'a>(
        &self,
        checkouts: &'a [String],
    ) -> Result<Vec<(SessionId, Option<&'a String>)>, LogError> {
        let Index { mut entries, unplaced, .. } = self.read_index()?;
        entries.retain(|entry| entry.began_in(checkouts).is_some());
        if !entries.is_empty() {
            entries.extend(unplaced);
            entries.sort_unstable_by(|a, b| b.cmp(a));
        }
        let mut sessions = Vec::new();
        for entry in entries {
            sessions.push((SessionId::new(entry.session_id()), entry.began_in(checkouts)));
        }
        Ok(sessions)
    }

    /// Whether the index lists a session under this working tree. It is not brought up to date first.
    pub fn lists_any(&self, checkout: &str) -> bool {
        let checkouts = [checkout.to_owned()];
        self.backend.index_entries().iter().any(|entry| entry.began_in(&checkouts).is_some())
    }

    /// When a session's log was last written to, if that is known.
    pub fn modified(&self, id: &SessionId) -> Option<Timestamp> {
        self.backend.modified(id)
    }

    /// The ids of the sessions that were forked from this one, the least recently active first.
    pub fn forks(&self, parent: &SessionId) -> Result<Vec<String>, LogError> {
        let hash = short_hash(parent.as_str());
        let index = self.read_index()?;
        let forks = index.entries.iter().rev().filter(|entry| entry.parent_hash() == hash);
        Ok(forks.map(|entry| entry.session_id().to_owned()).collect())
    }

    /// The latest `limit` sessions, of the working trees with these ids or of all.
    pub fn list(&self, checkouts: Option<&[String]>, limit: usize) -> Result<Listing, LogError> {
        let Index { mut entries, mut unreadable, .. } = self.read_index()?;
        if let Some(checkouts) = checkouts {
            entries.retain(|entry| entry.began_in(checkouts).is_some());
        }
        let mut sessions = Vec::new();
        for entry in entries {
            if sessions.len() == limit {
                break;
            }
            let id = SessionId::new(entry.session_id());
            match (self.current_summary(&id), self.verify_if_small(&id)) {
                (Ok(summary), Ok(())) => sessions.push(summary),
                (Ok(summary), Err(damage)) => {
                    if self.read(&id).and_then(|log| log.verify_events()).is_ok() {
                        sessions.push(summary);
                    }
                    unreadable.push(damage);
                }
                (Err(error), _) => unreadable.push(error),
            }
        }
        Ok(Listing { sessions, unreadable })
    }

    /// Whether some process holds a session's lock. If none does, an open run was left by a crash.
    pub fn has_owner(&self, id: &SessionId) -> bool {
        matches!(self.try_lock(id), Ok(None))
    }

    /// Opens a session to read or follow it.
    pub fn read(&self, id: &SessionId) -> Result<Log, LogError> {
        self.open(id, OpenMode::Read)
    }

    /// Checks every page, record and payload of a session, and writes nothing to a damaged one.
    pub fn verify(&self, id: &SessionId) -> Result<(), LogError> {
        let log = self.read(id)?;
        self.on_session(id, || self.backend.verify(id, u64::MAX))?;
        log.verify_events()
    }

    pub(crate) fn verify_if_small(&self, id: &SessionId) -> Result<(), LogError> {
        self.on_session(id, || self.backend.verify(id, QUICK_TO_VERIFY))
    }

    /// All that is sound in a session's log, however damaged that is. The log is only read.
    pub fn salvage(&self, id: &SessionId) -> Result<Salvage, LogError> {
        match self.on_session(id, || self.backend.bytes(id))? {
            Some(bytes) => Ok(Salvage::of(id, &bytes)),
            None => Err(LogError::Busy(id.clone())),
        }
    }

    /// Stores `events`, which fold to `state`, as a new session.
    pub fn insert(&self, events: &[Event], state: &State) -> Result<(), LogError> {
        let summary = Summary::of(&state.ui);
        let state = if events.len() > QUICK_TO_FOLD { Some(state) } else { None };
        self.create(Batch { events, summary: &summary, state })?;
        self.update_index(None, &IndexEntry::of(&summary));
        Ok(())
    }

    /// Stores a new session that has the first events of `parent`, and then `events`. All of them fold to `state`.
    pub fn insert_fork(
        &self,
        parent: &Log,
        events: &[Event],
        state: &State,
    ) -> Result<(), LogError> {
        let summary = Summary::of(&state.ui);
        let copied = state.ui.seq - events.len() as u64;
        let state = if state.ui.seq > QUICK_TO_FOLD as u64 { Some(state) } else { None };
        let unreadable = std::cell::Cell::new(None);
        let fill = |database: &redb::Database| {
            for page in parent.copies(copied) {
                let page = page.map_err(|error| unreadable.set(Some(error)));
                tables::append_copies(
                    database,
                    page.map_err(|()| std::io::Error::other("its parent cannot be read"))?,
                )?;
            }
            tables::append(database, Batch { events, summary: &summary, state })
        };
        let id = &summary.session_id;
        self.on_session(id, || self.backend.create(id, &fill))
            .map_err(|error| unreadable.take().unwrap_or(error))?;
        self.update_index(None, &IndexEntry::of(&summary));
        Ok(())
    }

    /// Stores `events`, which fold to `state`, in place of any session with the same id.
    pub fn replace(&self, events: &[Event], state: &State) -> Result<(), LogError> {
        let id = &state.ui.session_id;
        self.on_session(id, || self.backend.remove(id))?;
        match self.insert(events, state) {
            // Another process stored its own in between, which is as good as replacing ours.
            Err(_) if self.contains(id) => Ok(()),
            inserted => inserted,
        }
    }

    /// Adds one event to a session that no process is working on. Its `seq` is set here.
    pub fn amend(&self, event: Event) -> Result<(), LogError> {
        let _lock = self.lock(&event.session_id)?;
        let log = self.open(&event.session_id, OpenMode::Write)?;
        let mut state = log.state()?;
        let event = Event { seq: state.ui.seq + 1, ..event };
        state.apply(&event);
        log.append(Batch { events: &[event], summary: &Summary::of(&state.ui), state: None })
    }

    /// Deletes a session that no process is working on.
    pub fn delete(&self, id: &SessionId) -> Result<(), LogError> {
        let _lock = self.lock(id)?;
        self.on_session(id, || self.backend.remove(id))?;
        // Reading the index removes the entry that is now stale.
        self.read_index()?;
        Ok(())
    }

    /// Reads the index, and on the way removes its stale entries and adds the missing ones.
    fn read_index(&self) -> Result<Index, LogError> {
        let mut entries = self.backend.index_entries();
        entries.sort_unstable_by(|a, b| b.cmp(a));
        let ids = self.ids()?;
        let mut unindexed: HashSet<_> = ids.iter().map(SessionId::as_str).collect();
        // An entry is stale if its session is gone, or has a newer entry.
        for stale in entries.extract_if(.., |entry| !unindexed.remove(entry.session_id())) {
            self.backend.update_index(Some(&stale), None);
        }
        let mut index = Index { entries, unplaced: Vec::new(), unreadable: Vec::new() };
        for id in unindexed {
            self.add_to_index(&SessionId::new(id), &mut index);
        }
        Ok(index)
    }

    fn add_to_index(&self, id: &SessionId, index: &mut Index) {
        let summary = match self.read(id).and_then(|log| log.summary()) {
            Ok(summary) => summary,
            Err(error @ LogError::Damaged { .. }) => {
                let summary = self.summary_of_damaged(id);
                if summary.project.is_empty() {
                    index.unplaced.push(IndexEntry::of(&summary));
                    index.unreadable.push(error);
                    return;
                }
                summary
            }
            Err(error) => {
                debug!("session {id} is left out of the index: {error}");
                index.unreadable.push(error);
                return;
            }
        };
        let entry = IndexEntry::of(&summary);
        self.backend.update_index(None, Some(&entry));
        let position = index.entries.partition_point(|other| *other > entry);
        index.entries.insert(position, entry);
    }

    /// Enough to give a damaged session its place in the index, so that it is not passed over in
    /// silence. Its last turn may be lost, so the time is that of its file.
    fn summary_of_damaged(&self, id: &SessionId) -> Summary {
        let salvage = self.salvage(id).unwrap_or_default();
        let summary = match salvage.summary {
            Some(summary) => summary,
            None => Summary::of(&State::fold(salvage.events.first()).ui),
        };
        let updated_at = self.backend.modified(id).unwrap_or(summary.updated_at);
        Summary { session_id: id.clone(), updated_at, ..summary }
    }

    /// The stored summary, corrected if the process that was running a turn has died.
    fn current_summary(&self, id: &SessionId) -> Result<Summary, LogError> {
        let mut summary = self.read(id)?.summary()?;
        if summary.status == Activity::Running && !self.has_owner(id) {
            summary.status = Activity::Interrupted;
        }
        Ok(summary)
    }

    pub(crate) fn update_index(&self, old: Option<&IndexEntry>, new: &IndexEntry) {
        if old != Some(new) {
            self.backend.update_index(old, Some(new));
        }
    }

    pub(crate) fn open(&self, id: &SessionId, mode: OpenMode) -> Result<Log, LogError> {
        if !self.contains(id) {
            return Err(LogError::NotFound(id.to_string()));
        }
        let handle = self.on_session(id, || self.backend.open(id, mode))?;
        let mut log = Log::new(id.clone(), self.backend.clone(), handle);
        log.read_meta()?;
        Ok(log)
    }

    pub(crate) fn create(&self, batch: Batch<'_>) -> Result<Log, LogError> {
        let id = &batch.summary.session_id;
        let fill = |database: &redb::Database| tables::append(database, batch);
        let handle = self.on_session(id, || self.backend.create(id, &fill))?;
        Ok(Log::new(id.clone(), self.backend.clone(), handle))
    }

    pub(crate) fn try_lock(&self, id: &SessionId) -> Result<Option<Lock>, LogError> {
        self.on_session(id, || self.backend.try_lock(id))
    }

    fn lock(&self, id: &SessionId) -> Result<Lock, LogError> {
        self.try_lock(id)?.ok_or_else(|| LogError::Busy(id.clone()))
    }

    /// Calls the backend only if `id` is safe as a file name, and names the log in any error.
    fn on_session<T>(
        &self,
        id: &SessionId,
        call: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, LogError> {
        if !id.is_storable() {
            return Err(LogError::BadId(id.clone()));
        }
        call().map_err(|fault| fault.at(id, self.backend.log_name(id)))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use praisonai_state::event::SessionStarted;
    use praisonai_state::{ApprovalMode, EventKind};

    use super::*;
    use crate::Writer;

    fn event(id: &str, seq: u64, time: u64, kind: EventKind) -> Event {
        Event {
            seq,
            timestamp: Timestamp(time),
            trace_id: Default::default(),
            session_id: SessionId::new(id),
            run_id: None,
            agent_name: None,
            command_seq: None,
            kind,
        }
    }

    fn started(id: &str, project: &str, time: u64) -> Event {
        let started = SessionStarted {
            workspace: project.into(),
            project: project.into(),
            project_id: None,
            location: None,
            model: "model".into(),
            mode: ApprovalMode::default(),
        };
        event(id, 1, time, EventKind::SessionStarted(started))
    }

    fn renamed(id: &str, seq: u64) -> Event {
        event(id, seq, 9, EventKind::SessionRenamed { title: "title".into() })
    }

    fn with_three_sessions(store: Store) -> Store {
        for (id, project, time) in [("ab", "/one", 2), ("abc", "/two", 3), ("abd", "/one", 1)] {
            let events = [started(id, project, time)];
            store.insert(&events, &State::fold(&events)).unwrap();
        }
        store
    }

    fn listed(store: &Store, project: Option<&str>, limit: usize) -> Vec<String> {
        let checkouts = project.map(|path| vec![short_hash(path)]);
        let listing = store.list(checkouts.as_deref(), limit).unwrap();
        listing.sessions.iter().map(|summary| summary.session_id.to_string()).collect()
    }

    #[test]
    fn an_exact_id_wins_over_the_ids_that_it_starts() {
        let store = with_three_sessions(Store::in_memory(Memory::default()));
        for (prefix, expected) in [
            ("ab", "ab"),
            ("a", "`a` matches several sessions (ab, abc, abd). Give more of the id."),
            ("x", "Session not found: x"),
            ("", "Session not found: "),
            ("../ab", "Session not found: ../ab"),
        ] {
            let resolved = match store.resolve(prefix) {
                Ok(id) => id.to_string(),
                Err(error) => error.to_string(),
            };
            assert_eq!(resolved, expected);
        }
    }

    #[test]
    fn a_listing_is_the_latest_sessions_of_a_project() {
        let store = with_three_sessions(Store::in_memory(Memory::default()));
        assert_eq!(listed(&store, None, 9), ["abc", "ab", "abd"]);
        assert_eq!(listed(&store, Some("/one"), 9), ["ab", "abd"]);
        assert_eq!(listed(&store, Some("/one"), 1), ["ab"]);
        let checkouts = ["/none", "/two"].map(short_hash);
        assert_eq!(
            store.recent(&checkouts).unwrap(),
            [(SessionId::new("abc"), Some(&checkouts[1]))]
        );
    }

    #[test]
    fn a_lost_index_is_rebuilt_and_a_damaged_log_hides_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let store = with_three_sessions(Store::on_disk(folder.path().into()));
        let index = folder.path().join("index");
        fs::remove_dir_all(&index).unwrap();
        fs::write(folder.path().join("abc.redb"), [7; 4096]).unwrap();
        let listing = store.list(None, 9).unwrap();
        assert_eq!(listing.sessions.len(), 2);
        assert!(matches!(listing.unreadable[..], [LogError::Damaged { .. }]), "{listing:?}");
        assert_eq!(fs::read_dir(&index).unwrap().count(), 2);
        store.delete(&SessionId::new("ab")).unwrap();
        assert_eq!(fs::read_dir(&index).unwrap().count(), 1);
    }

    #[test]
    fn a_locked_session_cannot_be_amended_or_deleted() {
        let store = with_three_sessions(Store::in_memory(Memory::default()));
        let id = SessionId::new("ab");
        let (mut writer, _) = Writer::resume(store.clone(), id.clone()).unwrap();
        assert!(writer.acquire_lock().unwrap());
        assert!(matches!(store.amend(renamed("ab", 0)), Err(LogError::Busy(_))));
        assert!(matches!(store.delete(&id), Err(LogError::Busy(_))));
        writer.release_lock().unwrap();
        store.amend(renamed("ab", 0)).unwrap();
        assert_eq!(writer.read_after(1).unwrap(), [renamed("ab", 2)]);
    }

    #[test]
    fn events_wait_until_saving_is_enabled_and_outlast_a_full_disk() {
        let memory = Memory::default();
        let store = Store::in_memory(memory.clone());
        let id = SessionId::new("new");
        let first = started("new", "/one", 1);
        let summary = Summary { session_id: id.clone(), ..Summary::default() };
        let mut writer = Writer::start(store.clone(), id.clone());
        writer.push(first.clone(), Some(summary));
        writer.commit().unwrap();
        assert!(!store.contains(&id));
        writer.enable_saving();
        memory.set_full(true);
        assert!(matches!(writer.commit(), Err(LogError::Unusable { .. })));
        memory.set_full(false);
        writer.commit().unwrap();
        assert_eq!(store.read(&id).unwrap().read(0, 9).unwrap(), [first]);
    }
}
