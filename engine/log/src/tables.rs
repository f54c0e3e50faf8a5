//! The tables of one session's database, and what is checked as they are read.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use praisonai_state::{Event, RunId, SessionId, State, Summary};
use redb::{
    Database, ReadTransaction, ReadableTable, TableDefinition, TransactionError, TypeName, Value,
    WriteTransaction,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::FORMAT_VERSION;
use crate::error::{Damage, Fault};
use crate::format1;
use crate::record::{self, Encoded, Outline, Stored};
use crate::seal::{self, Content, Sealed, fingerprint};

const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("events");
const PAYLOADS: TableDefinition<&str, UncheckedText> = TableDefinition::new("payloads");
const RUNS: TableDefinition<&str, u64> = TableDefinition::new("runs");

/// How long a write waits for another process's transaction.
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

/// What one commit writes.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) events: &'a [Event],
    pub(crate) summary: &'a Summary,
    /// The state after one of the events, so that later readers need not fold up to it.
    pub(crate) state: Option<&'a State>,
}

/// Stored as redb's `&str`, which panics on bytes that are not UTF-8, but read as bytes.
#[derive(Debug)]
struct UncheckedText;

impl Value for UncheckedText {
    type SelfType<'a> = &'a [u8];
    type AsBytes<'a> = &'a [u8];

    fn fixed_width() -> Option<usize> {
        None
    }

    fn from_bytes<'a>(data: &'a [u8]) -> &'a [u8]
    where
        Self: 'a,
    {
        data
    }

    fn as_bytes<'a, 'b: 'a>(value: &'a &'b [u8]) -> &'a [u8]
    where
        Self: 'b,
    {
        value
    }

    fn type_name() -> TypeName {
        <&str>::type_name()
    }
}

/// Up to `limit` events that follow the one numbered `after`, with none missing between them.
pub(crate) fn events(
    transaction: &ReadTransaction,
    id: &SessionId,
    after: u64,
    limit: usize,
) -> Result<Vec<Stored>, Fault> {
    let payloads = transaction.open_table(PAYLOADS)?;
    let payload = |hash: &str| {
        if let Some(text) =
            payloads.get(hash)?.and_then(|stored| record::decompress(stored.value()))
            && record::payload_hash(&text) == hash
            && let Ok(text) = String::from_utf8(text)
        {
            return Ok(text);
        }
        Err(Fault::Damaged(Damage::BadPayload(hash.to_owned())))
    };
    read_records(transaction, after, limit, |seq, record| Stored::decode(id, seq, record, &payload))
}

/// The same as they are stored. One of format 1 is `None`.
pub(crate) fn encoded_events(
    transaction: &ReadTransaction,
    after: u64,
    limit: usize,
) -> Result<Vec<Option<Encoded>>, Fault> {
    let stored = transaction.open_table(PAYLOADS)?;
    read_outlines(transaction, after, limit, |seq, body, Outline { event_type, run_id, places }| {
        let mut payloads = BTreeMap::new();
        for (_, hash) in places {
            let Some(payload) = stored.get(hash.as_str())? else {
                return Err(Fault::Damaged(Damage::BadPayload(hash)));
            };
            payloads.insert(hash, payload.value().to_vec());
        }
        Ok(Encoded {
            seq,
            body: body.to_vec(),
            payloads,
            queues: run_id.filter(|_| event_type == "run_queued"),
        })
    })
}

/// What `read` makes of each record's body and outline. A record of format 1 has neither, and gives `None`.
pub(crate) fn read_outlines<T>(
    transaction: &ReadTransaction,
    after: u64,
    limit: usize,
    read: impl Fn(u64, &[u8], Outline<'_>) -> Result<T, Fault>,
) -> Result<Vec<Option<T>>, Fault> {
    read_records(transaction, after, limit, |seq, record| {
        match Sealed::open(record, Content::Event) {
            _ if format1::is_old(record) => Ok(None),
            Some(sealed) if sealed.seq == seq => {
                read(seq, sealed.body, Outline::of(seq, sealed.body)?).map(Some)
            }
            _ => Err(Fault::Damaged(Damage::BadRecord(seq))),
        }
    })
}

fn read_records<T>(
    transaction: &ReadTransaction,
    after: u64,
    limit: usize,
    read: impl Fn(u64, &[u8]) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    let events = transaction.open_table(EVENTS)?;
    let mut page = Vec::new();
    let mut previous = None;
    for row in events.range(after.saturating_add(1)..)?.take(limit) {
        let (seq, record) = row?;
        let expected = after + 1 + page.len() as u64;
        if seq.value() != expected {
            return Err(Fault::Damaged(Damage::MissingEvent(expected)));
        }
        page.push(read(expected, record.value())?);
        if previous.is_some_and(|previous| !seal::follows(record.value(), previous)) {
            return Err(Fault::Damaged(Damage::BadRecord(expected - 1)));
        }
        previous = Some(fingerprint(record.value()));
    }
    Ok(page)
}

pub(crate) fn last_seq(transaction: &ReadTransaction) -> Result<u64, Fault> {
    Ok(transaction.open_table(EVENTS)?.last()?.map_or(0, |(seq, _)| seq.value()))
}

pub(crate) fn runs(
    transaction: &ReadTransaction,
    prefix: &str,
) -> Result<Vec<(RunId, u64)>, Fault> {
    let mut found = Vec::new();
    for row in transaction.open_table(RUNS)?.range(prefix..)? {
        let (id, seq) = row?;
        if !id.value().starts_with(prefix) {
            break;
        }
        found.push((RunId::new(id.value()), seq.value()));
    }
    Ok(found)
}

/// The format is never sealed, since every release must be able to read it.
pub(crate) fn check_format(transaction: &ReadTransaction) -> Result<(), Fault> {
    match meta(transaction, "format", |json| Some(json.to_vec()))? {
        ..=FORMAT_VERSION => Ok(()),
        newer => Err(Fault::Newer(newer)),
    }
}

pub(crate) fn summary(transaction: &ReadTransaction) -> Result<Summary, Fault> {
    meta(transaction, "summary", |stored| match stored {
        // Format 1 stored plain JSON.
        [b'{', ..] => Some(stored.to_vec()),
        _ => Some(Sealed::open(stored, Content::Summary)?.body.to_vec()),
    })
}

pub(crate) fn saved_state(transaction: &ReadTransaction) -> Result<State, Fault> {
    meta(transaction, &saved_state_key(), |stored| {
        record::decompress(Sealed::open(stored, Content::State)?.body)
    })
}

/// `unseal` gives the JSON in the stored value, if that is sound.
fn meta<T: DeserializeOwned>(
    transaction: &ReadTransaction,
    key: &str,
    unseal: fn(&[u8]) -> Option<Vec<u8>>,
) -> Result<T, Fault> {
    let table = transaction.open_table(META)?;
    let Some(stored) = table.get(key)? else {
        return Err(Fault::Damaged(Damage::MissingMeta(key.to_owned())));
    };
    let Some(json) = unseal(stored.value()) else {
        return Err(Fault::Damaged(Damage::BadMeta(key.to_owned())));
    };
    serde_json::from_slice(&json).map_err(Fault::json)
}

/// Commits `events` as one transaction. One that is already there, because an earlier commit
/// succeeded but reported failure, is passed over.
pub(crate) fn append(database: &Database, batch: Batch<'_>) -> Result<(), Fault> {
    let Batch { events, summary, state } = batch;
    let transaction = begin_write(database)?;
    let last = insert_events(&transaction, &mut events.iter().map(record::encode))?;
    {
        let mut meta = transaction.open_table(META)?;
        // An older release must refuse the log from now on, and not take the new records for damage.
        meta.insert("format", FORMAT_VERSION.to_string().as_bytes())?;
        if let Some(state) = state {
            meta.retain(|key, _| !key.starts_with("state-"))?;
            let sealed = seal_json(state, state.ui.seq, Content::State)?;
            meta.insert(saved_state_key().as_str(), sealed.as_slice())?;
        }
        let summary = Summary { event_count: last, ..summary.clone() };
        meta.insert("summary", seal_json(&summary, last, Content::Summary)?.as_slice())?;
    }
    Ok(transaction.commit()?)
}

/// Commits events of another log to one that is being made.
pub(crate) fn append_copies(database: &Database, events: Vec<Encoded>) -> Result<(), Fault> {
    let transaction = begin_write(database)?;
    insert_events(&transaction, &mut events.into_iter().map(Ok))?;
    Ok(transaction.commit()?)
}

/// Gives the `seq` of the log's last event.
fn insert_events(
    transaction: &WriteTransaction,
    events: &mut dyn Iterator<Item = Result<Encoded, Fault>>,
) -> Result<u64, Fault> {
    let mut table = transaction.open_table(EVENTS)?;
    let mut payloads = transaction.open_table(PAYLOADS)?;
    let mut runs = transaction.open_table(RUNS)?;
    let (mut last, mut previous) = match table.last()? {
        Some((seq, record)) => (seq.value(), fingerprint(record.value())),
        None => (0, 0),
    };
    for event in events {
        let event = event?;
        if event.seq <= last
            && let Some(stored) = table.get(event.seq)?
            && Sealed::open(stored.value(), Content::Event)
                .is_some_and(|old| old.body == event.body)
        {
            continue;
        }
        if event.seq != last + 1 {
            return Err(std::io::Error::other("another process wrote to it out of turn").into());
        }
        let record =
            Sealed { seq: event.seq, previous, body: &event.body }.to_bytes(Content::Event);
        table.insert(event.seq, record.as_slice())?;
        last = event.seq;
        previous = fingerprint(&record);
        for (hash, stored) in &event.payloads {
            if payloads.get(hash.as_str())?.is_none() {
                payloads.insert(hash.as_str(), stored.as_slice())?;
            }
        }
        if let Some(run) = &event.queues {
            runs.insert(run.as_str(), event.seq)?;
        }
    }
    Ok(last)
}

fn seal_json(value: &impl Serialize, seq: u64, content: Content) -> Result<Vec<u8>, Fault> {
    let mut body = serde_json::to_vec(value).map_err(Fault::json)?;
    if matches!(content, Content::State) {
        body = record::compress(&body)?;
    }
    Ok(Sealed { seq, previous: 0, body: &body }.to_bytes(content))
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
