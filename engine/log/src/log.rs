//! The tables of one session's database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_state::{Event, EventKind, RunId, SessionId, State, Summary};
use redb::{
    Database, ReadOnlyDatabase, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition,
    TransactionError, WriteTransaction,
};
use tracing::debug;

use crate::error::{Damage, Fault, LogError};
use crate::format1::{self, Linker, Links, OldEvent};
use crate::record;

/// The version of the format that this program writes.
pub const FORMAT_VERSION: u64 = 2;

const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("events");
const PAYLOADS: TableDefinition<&str, &str> = TableDefinition::new("payloads");
const RUNS: TableDefinition<&str, u64> = TableDefinition::new("runs");

/// How long a write waits for another process's transaction.
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
/// How many events one read transaction takes. A long one would make the file grow.
const PAGE_EVENTS: usize = 2048;

/// What one commit writes.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) events: &'a [Event],
    pub(crate) summary: &'a Summary,
    /// The state after one of the events, so that later readers need not fold up to it.
    pub(crate) state: Option<&'a State>,
}

/// An event as it is stored.
#[expect(clippy::large_enum_variant, reason = "nearly all are current, and a box would cost each")]
enum Stored {
    Current(Event),
    Format1(OldEvent),
}

/// An open database.
pub(crate) enum Handle {
    Writable(Arc<Database>),
    ReadOnly(ReadOnlyDatabase),
}

/// An open session. Every read sees what any process has committed by then.
pub struct Log {
    id: SessionId,
    /// How errors name this log.
    place: String,
    handle: Handle,
    /// What the events of format 1 lack. It is worked out when the first of them needs it.
    links: Mutex<Links>,
}

impl Log {
    pub(crate) fn new(id: SessionId, place: String, handle: Handle) -> Self {
        Self { id, place, handle, links: Mutex::default() }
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
            let events = transaction.open_table(EVENTS)?;
            let payloads = transaction.open_table(PAYLOADS)?;
            let payload = |hash: &str| match payloads.get(hash)? {
                Some(text) => Ok(text.value().to_owned()),
                None => Err(Fault::Damaged(Damage::MissingPayload(hash.to_owned()))),
            };
            let mut page = Vec::new();
            for row in events.range(after.saturating_add(1)..)?.take(limit) {
                let (seq, bytes) = row?;
                page.push(if format1::is_old(bytes.value()) {
                    Stored::Format1(OldEvent::decode(seq.value(), bytes.value(), &payload)?)
                } else {
                    Stored::Current(record::decode(&self.id, seq.value(), bytes.value(), &payload)?)
                });
            }
            Ok(page)
        })
    }

    fn upgrade(&self, old: OldEvent) -> Result<Event, LogError> {
        let mut links = self.links.lock();
        if old.needs_links() && links.through < old.seq {
            *links = self.find_links(old.seq)?;
        }
        old.upgrade(&self.id, &links).map_err(|fault| fault.at(self.place.clone()))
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
                        linker
                            .add_old(old, &self.id)
                            .map_err(|fault| fault.at(self.place.clone()))?;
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

    /// The state after the last event. It starts from the saved one, if there is one that can be used.
    pub fn state(&self) -> Result<State, LogError> {
        Ok(self.fold()?.0)
    }

    /// The state, and how many events had to be folded to get it.
    pub(crate) fn fold(&self) -> Result<(State, u64), LogError> {
        let mut state = self.saved_state().unwrap_or_default();
        let mut folded = 0;
        for event in self.events(state.ui.seq) {
            state.apply(&event?);
            folded += 1;
        }
        Ok((state, folded))
    }

    /// The saved state is only a cache, so one that cannot be used is no error.
    fn saved_state(&self) -> Option<State> {
        match self.in_read_transaction(|transaction| meta::<State>(transaction, &saved_state_key()))
        {
            Ok(state) if state.ui.session_id == self.id => return Some(state),
            Ok(_) => debug!("the saved state in {} is another session's", self.place),
            Err(LogError::Damaged { source: Damage::MissingMeta(_), .. }) => {}
            Err(error) => debug!("the saved state is passed over: {error}"),
        }
        None
    }

    pub(crate) fn is_writable(&self) -> bool {
        matches!(self.handle, Handle::Writable(_))
    }

    /// The number of the last event, or 0 if there is none.
    pub fn last_seq(&self) -> Result<u64, LogError> {
        self.in_read_transaction(|transaction| last_seq(&transaction.open_table(EVENTS)?))
    }

    /// The summary that was stored with the last commit.
    pub fn summary(&self) -> Result<Summary, LogError> {
        self.in_read_transaction(|transaction| meta(transaction, "summary"))
    }

    /// The runs whose id starts with `prefix`, each with the number of the event that queued it.
    pub fn runs(&self, prefix: &str) -> Result<Vec<(RunId, u64)>, LogError> {
        self.in_read_transaction(|transaction| {
            let mut found = Vec::new();
            for row in transaction.open_table(RUNS)?.range(prefix..)? {
                let (id, seq) = row?;
                if !id.value().starts_with(prefix) {
                    break;
                }
                found.push((RunId::new(id.value()), seq.value()));
            }
            Ok(found)
        })
    }

    pub(crate) fn check_version(&self) -> Result<(), LogError> {
        self.in_read_transaction(|transaction| match meta(transaction, "format")? {
            ..=FORMAT_VERSION => Ok(()),
            newer => Err(Fault::Newer(newer)),
        })
    }

    pub(crate) fn append(&self, batch: Batch<'_>) -> Result<(), LogError> {
        let appended = match &self.handle {
            Handle::Writable(database) => append(database, batch),
            Handle::ReadOnly(_) => Err(std::io::Error::other("it is open only for reading").into()),
        };
        appended.map_err(|fault| fault.at(self.place.clone()))
    }

    fn in_read_transaction<T>(
        &self,
        read: impl FnOnce(&ReadTransaction) -> Result<T, Fault>,
    ) -> Result<T, LogError> {
        let transaction = match &self.handle {
            Handle::Writable(database) => database.begin_read(),
            Handle::ReadOnly(database) => database.begin_read(),
        };
        let result = transaction.map_err(Fault::from).and_then(|transaction| read(&transaction));
        result.map_err(|fault| fault.at(self.place.clone()))
    }
}

/// Commits `events` as one transaction. One that is already there, because an earlier commit
/// succeeded but reported failure, is passed over.
pub(crate) fn append(database: &Database, batch: Batch<'_>) -> Result<(), Fault> {
    let Batch { events, summary, state } = batch;
    let transaction = begin_write(database)?;
    {
        let mut table = transaction.open_table(EVENTS)?;
        let mut payloads = transaction.open_table(PAYLOADS)?;
        let mut runs = transaction.open_table(RUNS)?;
        let mut meta = transaction.open_table(META)?;
        let mut last = last_seq(&table)?;
        // An older release must refuse the log from now on, and not take the new records for damage.
        meta.insert("format", FORMAT_VERSION.to_string().as_bytes())?;
        for event in events {
            let (bytes, event_payloads) = record::encode(event)?;
            let is_stored =
                event.seq <= last && table.get(event.seq)?.is_some_and(|old| old.value() == bytes);
            if is_stored {
                continue;
            }
            if event.seq != last + 1 {
                return Err(std::io::Error::other("another process wrote to it out of turn").into());
            }
            table.insert(event.seq, bytes.as_slice())?;
            last = event.seq;
            for (hash, text) in &event_payloads {
                if payloads.get(hash.as_str())?.is_none() {
                    payloads.insert(hash.as_str(), text.as_str())?;
                }
            }
            if let (EventKind::RunQueued(_), Some(run)) = (&event.kind, &event.run_id) {
                runs.insert(run.as_str(), event.seq)?;
            }
        }
        if let Some(state) = state {
            meta.retain(|key, _| !key.starts_with("state-"))?;
            let state = serde_json::to_vec(state).map_err(Fault::json)?;
            meta.insert(saved_state_key().as_str(), state.as_slice())?;
        }
        let summary = Summary { event_count: last, ..summary.clone() };
        meta.insert("summary", serde_json::to_vec(&summary).map_err(Fault::json)?.as_slice())?;
    }
    Ok(transaction.commit()?)
}

/// A saved state serves only the build that saved it, since another may fold the same events differently.
fn saved_state_key() -> String {
    format!("state-{}-{}", env!("CARGO_PKG_VERSION"), State::VERSION)
}

fn begin_write(database: &Database) -> Result<WriteTransaction, Fault> {
    let deadline = Instant::now() + WRITE_TIMEOUT;
    loop {
        match database.try_begin_write() {
            Err(TransactionError::WouldBlock) if Instant::now() > deadline => {
                return Err(Fault::Stalled);
            }
            Err(TransactionError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            result => return Ok(result?),
        }
    }
}

fn last_seq(events: &impl ReadableTable<u64, &'static [u8]>) -> Result<u64, Fault> {
    Ok(events.last()?.map_or(0, |(seq, _)| seq.value()))
}

fn meta<T: serde::de::DeserializeOwned>(
    transaction: &ReadTransaction,
    key: &str,
) -> Result<T, Fault> {
    let table = transaction.open_table(META)?;
    let value =
        table.get(key)?.ok_or_else(|| Fault::Damaged(Damage::MissingMeta(key.to_owned())))?;
    serde_json::from_slice(value.value()).map_err(Fault::json)
}
