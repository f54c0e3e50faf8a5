//! An open session: its events, its state and its summary.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::{Event, RunId, SessionId, State, Summary};
use redb::{Database, ReadOnlyDatabase, ReadTransaction, ReadableDatabase};
use tracing::debug;

use crate::backend::{ClosingSignal, OpenMode, StoreBackend};
use crate::error::{Damage, Fault, LogError};
use crate::format1::{Linker, Links, OldEvent};
use crate::record::{self, Encoded, Outline, Stored};
use crate::tables::{self, Batch};

/// The version of the format that this program writes.
pub const FORMAT_VERSION: u64 = 2;

/// How many events one read transaction takes. A long one would make the file grow.
const PAGE_EVENTS: usize = 512;

/// An open database.
pub(crate) enum Handle {
    Writable {
        /// It comes first, so that it is dropped before the database.
        _closing: Option<ClosingSignal>,
        database: Arc<Database>,
    },
    ReadOnly(ReadOnlyDatabase),
}

/// An open session. Every read sees what any process has committed by then.
pub struct Log {
    id: SessionId,
    backend: Arc<dyn StoreBackend>,
    /// `None` after the file has failed. redb then refuses every read, so the next one opens it again.
    handle: Mutex<Option<Handle>>,
    /// How many events the summary counted when the log was opened.
    known_events: u64,
    /// What the events of format 1 lack. It is worked out when the first of them needs it.
    links: Mutex<Links>,
}

impl Log {
    pub(crate) fn new(id: SessionId, backend: Arc<dyn StoreBackend>, handle: Handle) -> Self {
        let handle = Mutex::new(Some(handle));
        Self { id, backend, handle, known_events: 0, links: Mutex::default() }
    }

    /// Refuses a log of a later format, and notes how many events there must be. The events can be
    /// read without either, so damage here is left for whoever checks the whole log.
    pub(crate) fn read_meta(&mut self) -> Result<(), LogError> {
        let summary = self.in_read_transaction(|transaction| {
            tables::check_format(transaction)?;
            tables::summary(transaction)
        });
        match summary {
            Ok(summary) => self.known_events = summary.event_count,
            Err(error @ LogError::Damaged { .. }) => debug!("{error}"),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The session that this is the log of.
    pub fn id(&self) -> &SessionId {
        &self.id
    }

    /// Up to `limit` events that follow the one numbered `after`.
    pub fn read(&self, after: u64, limit: usize) -> Result<Vec<Event>, LogError> {
        let upgrade = |stored| match stored {
            Stored::Current(event) => Ok(event),
            Stored::Format1(old) => self.upgrade(old),
        };
        self.read_stored(after, limit)?.into_iter().map(upgrade).collect()
    }

    fn read_stored(&self, after: u64, limit: usize) -> Result<Vec<Stored>, LogError> {
        self.in_read_transaction(|transaction| {
            let page = tables::events(transaction, &self.id, after, limit)?;
            let last_read = after.saturating_add(page.len() as u64);
            if page.len() < limit && last_read < self.known_events {
                return Err(Fault::Damaged(Damage::MissingEvent(last_read + 1)));
            }
            Ok(page)
        })
    }

    fn upgrade(&self, old: OldEvent) -> Result<Event, LogError> {
        let mut links = self.links.lock();
        if old.needs_links() && links.through < old.seq {
            *links = self.find_links(old.seq)?;
        }
        old.upgrade(&self.id, &links).map_err(|fault| self.error(fault))
    }

    /// Reads from the start, through `seq` and on to the last of the old events that follow it.
    fn find_links(&self, seq: u64) -> Result<Links, LogError> {
        let mut linker = Linker::default();
        for after in (0..self.last_seq()?).step_by(PAGE_EVENTS) {
            let page = match self.read_stored(after, PAGE_EVENTS) {
                Ok(page) => page,
                // Damage further on is reported to whoever reads that far.
                Err(_) if after >= seq => break,
                Err(error) => return Err(error),
            };
            for stored in page {
                match stored {
                    Stored::Current(event) if event.seq > seq => return Ok(linker.finish()),
                    Stored::Current(event) => linker.add(&event),
                    Stored::Format1(old) => {
                        linker.add_old(old, &self.id).map_err(|fault| self.error(fault))?;
                    }
                }
            }
        }
        Ok(linker.finish())
    }

    /// Every event after `after`. No transaction is open between two items.
    pub fn events(&self, mut after: u64) -> impl Iterator<Item = Result<Event, LogError>> {
        let mut ended = false;
        let pages = std::iter::from_fn(move || {
            if ended {
                return None;
            }
            match self.read(after, PAGE_EVENTS) {
                Ok(events) => {
                    ended = events.len() < PAGE_EVENTS;
                    after = events.last().map_or(after, |event| event.seq);
                    Some(events.into_iter().map(Ok).collect())
                }
                Err(error) => {
                    ended = true;
                    Some(vec![Err(error)])
                }
            }
        });
        pages.flatten()
    }

    /// The events of these types, in order. The others are hardly looked at, so it is much the quicker.
    pub fn events_of(
        &self,
        types: &[&str],
    ) -> Result<impl Iterator<Item = Result<Event, LogError>>, LogError> {
        let mut wanted = Vec::new();
        for after in (0..self.last_seq()?).step_by(PAGE_EVENTS) {
            let is_wanted =
                |_, _: &[u8], outline: Outline<'_>| Ok(types.contains(&outline.event_type));
            let page = self.in_read_transaction(|transaction| {
                tables::read_outlines(transaction, after, PAGE_EVENTS, is_wanted)
            })?;
            wanted.extend(
                (after..)
                    .zip(page)
                    .filter(|(_, is_wanted)| *is_wanted != Some(false))
                    .map(|(before, _)| before),
            );
        }
        let events = wanted
            .into_iter()
            .filter_map(|before| self.read(before, 1).map(|mut one| one.pop()).transpose());
        Ok(events.filter(|event| {
            event.as_ref().map_or(true, |event| types.contains(&event.kind.name()))
        }))
    }

    /// The events up to the one numbered `last`, a page at a time, as another log can store them.
    pub(crate) fn copies(&self, last: u64) -> impl Iterator<Item = Result<Vec<Encoded>, LogError>> {
        (0..last).step_by(PAGE_EVENTS).map(move |after| {
            let limit = PAGE_EVENTS.min((last - after) as usize);
            let page = self.in_read_transaction(|transaction| {
                tables::encoded_events(transaction, after, limit)
            })?;
            match page.into_iter().collect() {
                Some(page) => Ok(page),
                None => self
                    .read(after, limit)?
                    .iter()
                    .map(|event| record::encode(event).map_err(|fault| self.error(fault)))
                    .collect(),
            }
        })
    }

    /// Reads every event, only to see that all can be read.
    pub(crate) fn verify_events(&self) -> Result<(), LogError> {
        self.events(0).try_for_each(|event| event.map(drop))
    }

    /// The state after the last event. It starts from the saved one, if there is one that can be used.
    pub fn state(&self) -> Result<State, LogError> {
        Ok(self.fold()?.0)
    }

    /// The state, and how many events had to be folded to get it.
    pub(crate) fn fold(&self) -> Result<(State, u64), LogError> {
        let mut state = self.saved_state().unwrap_or_default();
        let mut folded = 0;
        for event in self.events(state.ui.seq) {
            let event = event?;
            if !state.can_apply(&event) {
                state = self.fold_from_start(state.ui.seq)?;
                folded = state.ui.seq;
            }
            state.apply(&event);
            folded += 1;
        }
        Ok((state, folded))
    }

    /// The state after the event numbered `last`, with all that a saved state leaves out.
    pub fn fold_from_start(&self, last: u64) -> Result<State, LogError> {
        let mut state = State::default();
        for event in self.events(0).take(last as usize) {
            state.apply(&event?);
        }
        Ok(state)
    }

    /// The saved state is only a cache, so one that cannot be used is no error.
    fn saved_state(&self) -> Option<State> {
        match self.in_read_transaction(tables::saved_state) {
            Ok(state) if state.ui.session_id == self.id => return Some(state),
            Ok(_) => debug!("the saved state of session {} is another session's", self.id),
            Err(LogError::Damaged { source: Damage::MissingMeta(_), .. }) => {}
            Err(error) => debug!("the saved state is passed over: {error}"),
        }
        None
    }

    pub(crate) fn is_writable(&self) -> bool {
        matches!(*self.handle.lock(), Some(Handle::Writable { .. }))
    }

    /// The number of the last event, or 0 if there is none.
    pub fn last_seq(&self) -> Result<u64, LogError> {
        let last = self.in_read_transaction(tables::last_seq)?;
        if last < self.known_events {
            return Err(self.error(Fault::Damaged(Damage::MissingEvent(last + 1))));
        }
        Ok(last)
    }

    /// The summary of the last commit. If the stored one is damaged, the events are folded.
    pub fn summary(&self) -> Result<Summary, LogError> {
        match self.in_read_transaction(tables::summary) {
            Err(LogError::Damaged { .. }) => Ok(Summary::of(&self.state()?.ui)),
            stored => stored,
        }
    }

    /// The runs whose id starts with `prefix`, each with the number of the event that queued it.
    pub fn runs(&self, prefix: &str) -> Result<Vec<(RunId, u64)>, LogError> {
        self.in_read_transaction(|transaction| tables::runs(transaction, prefix))
    }

    pub(crate) fn append(&self, batch: Batch<'_>) -> Result<(), LogError> {
        let appended = match &*self.handle.lock() {
            Some(Handle::Writable { database, .. }) => tables::append(database, batch),
            _ => Err(std::io::Error::other("it is open only for reading").into()),
        };
        appended.map_err(|fault| self.error(fault))
    }

    fn in_read_transaction<T>(
        &self,
        read: impl FnOnce(&ReadTransaction) -> Result<T, Fault>,
    ) -> Result<T, LogError> {
        let mut kept = self.handle.lock();
        let handle = match kept.take() {
            Some(handle) => handle,
            None => {
                self.backend.open(&self.id, OpenMode::Read).map_err(|fault| self.error(fault))?
            }
        };
        let transaction = match &handle {
            Handle::Writable { database, .. } => database.begin_read(),
            Handle::ReadOnly(database) => database.begin_read(),
        };
        let result = transaction.map_err(Fault::from).and_then(|transaction| read(&transaction));
        if !matches!(result, Err(Fault::Database(_))) {
            *kept = Some(handle);
        }
        result.map_err(|fault| self.error(fault))
    }

    fn error(&self, fault: Fault) -> LogError {
        fault.at(&self.id, self.backend.log_name(&self.id))
    }
}
