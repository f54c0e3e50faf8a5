//! Finds all that is sound in the bytes of a damaged log, without redb.
//!
//! The file is searched from end to end, so neither its header nor its trees need be whole. That also
//! finds the copies of records in pages that redb has freed and not yet used again. Nothing is taken
//! on trust: a record of format 2 must pass its own checksum, one of format 1 must lie in a page whose
//! checksum another page holds, and a payload must have its hash.

use std::collections::{BTreeMap, HashMap, HashSet};

use praisonai_state::{Event, EventKind, SessionId, Summary};
use tracing::debug;

use crate::error::{Damage, Fault};
use crate::format1::{self, Linker, Links};
use crate::pages::{BLOCK_BYTES, Header, Leaf, Pointer, Shape, Table};
use crate::record::{self, Stored};
use crate::seal::{Content, Sealed, fingerprint};

/// What is left of a log.
#[derive(Debug, Default)]
pub struct Salvage {
    /// The sound events in order, with their own `seq`.
    pub events: Vec<Event>,
    /// The number of the last event that the log is known to have had.
    pub last_seq: u64,
    /// Whether it is certain that the log had no later event.
    pub end_is_known: bool,
    /// The latest sound summary.
    pub summary: Option<Summary>,
}

/// The different records that were found for each `seq`.
type Candidates<'a> = BTreeMap<u64, HashSet<&'a [u8]>>;

/// The last commit's events, as far as its tree still reaches them.
#[derive(Default)]
struct Committed<'a> {
    count: Option<u64>,
    records: HashMap<u64, &'a [u8]>,
}

impl Salvage {
    pub(crate) fn of(id: &SessionId, file: &[u8]) -> Self {
        let vouched = checksums_in(file);
        let committed = Committed::find(file).unwrap_or_default();
        let summary = latest_summary(file, &vouched);
        let candidates = candidates(file, &vouched);
        let last_found = candidates.last_key_value().map_or(0, |(seq, _)| *seq);
        let last_summarised = summary.as_ref().map_or(0, |summary| summary.event_count);
        let last_seq = committed.count.unwrap_or(last_found.max(last_summarised));
        let records = choose(&candidates, &committed, last_seq);
        let events = decode(id, &records, &payloads(file));
        Self { events, last_seq, end_is_known: committed.count.is_some(), summary }
    }
}

impl<'a> Committed<'a> {
    fn find(file: &'a [u8]) -> Option<Self> {
        let tables = reachable(file, Header::unchecked(file)?.latest_tables()?);
        let (_, events) = tables.into_iter().find(|(name, _)| *name == b"events")?;
        let events = Table::parse(events)?;
        let mut records = HashMap::new();
        for (key, record) in reachable(file, events.root?) {
            records.insert(u64::from_le_bytes(key.try_into().ok()?), record);
        }
        Some(Self { count: Some(events.rows), records })
    }
}

/// The keys and values of one tree that can be reached through sound pages.
fn reachable(file: &[u8], root: Pointer) -> Vec<(&[u8], &[u8])> {
    let mut entries = Vec::new();
    let mut pending = vec![root];
    while let Some(pointer) = pending.pop() {
        let page = file.get(pointer.offset as usize..).unwrap_or_default();
        let Some(children) = pointer.follow(page) else { continue };
        match Leaf::new(page, pointer.shape) {
            Some(leaf) => entries.extend(leaf.entries()),
            None => pending.extend(children),
        }
    }
    entries
}

/// Everything in the file that can be a leaf of this shape.
fn leaves(file: &[u8], shape: Shape) -> impl Iterator<Item = Leaf<'_>> {
    (0..file.len()).step_by(BLOCK_BYTES).filter_map(move |start| Leaf::new(&file[start..], shape))
}

/// The leaves whose checksum some page holds. That page need not be sound itself.
fn vouched_leaves<'a>(file: &'a [u8], shape: Shape, vouched: &HashSet<u128>) -> Vec<Leaf<'a>> {
    leaves(file, shape).filter(|leaf| vouched.contains(&leaf.checksum())).collect()
}

/// The checksums of leaves that are found in a branch or in a list of tables.
fn checksums_in(file: &[u8]) -> HashSet<u128> {
    let all_leaves = leaves(file, Shape::BY_NUMBER).chain(leaves(file, Shape::BY_NAME));
    let mut wanted: Vec<_> = all_leaves.map(|leaf| leaf.checksum()).collect();
    wanted.sort_unstable();
    let in_branches = file.chunks(BLOCK_BYTES).flat_map(Pointer::possible_checksums);
    let mut found: HashSet<_> =
        in_branches.filter(|checksum| wanted.binary_search(checksum).is_ok()).collect();
    for leaf in leaves(file, Shape::TABLES) {
        let roots = leaf.entries().filter_map(|(_, table)| Table::parse(table)?.root);
        found.extend(roots.map(|root| root.checksum));
    }
    found
}

fn candidates<'a>(file: &'a [u8], vouched: &HashSet<u128>) -> Candidates<'a> {
    let mut candidates = Candidates::new();
    for (sealed, record) in Sealed::find_all(file, Content::Event) {
        candidates.entry(sealed.seq).or_default().insert(record);
    }
    for leaf in vouched_leaves(file, Shape::BY_NUMBER, vouched) {
        for (key, record) in leaf.entries() {
            if let Ok(seq) = key.try_into().map(u64::from_le_bytes)
                && format1::is_old(record)
            {
                candidates.entry(seq).or_default().insert(record);
            }
        }
    }
    candidates
}

/// Picks the record that was committed for each `seq`. A commit that a crash cut short can have left
/// another, and where nothing tells which is which, neither is taken.
fn choose<'a>(
    candidates: &Candidates<'a>,
    committed: &Committed<'a>,
    last_seq: u64,
) -> BTreeMap<u64, &'a [u8]> {
    let mut chosen = BTreeMap::<u64, &[u8]>::new();
    for (seq, records) in candidates.range(..=last_seq).rev() {
        let next = chosen.get(&(seq + 1)).and_then(|next| Sealed::open(next, Content::Event));
        let record = match (committed.records.get(seq), next) {
            (Some(record), _) => Some(record),
            (None, Some(next)) => records.iter().find(|found| fingerprint(found) == next.previous),
            (None, None) if records.len() == 1 => records.iter().next(),
            (None, None) => None,
        };
        if let Some(record) = record {
            chosen.insert(*seq, *record);
        }
    }
    chosen
}

/// Every value that can be a payload, by the hash that it really has.
fn payloads(file: &[u8]) -> HashMap<String, Vec<u8>> {
    let mut payloads = HashMap::new();
    for leaf in leaves(file, Shape::BY_NAME) {
        for (key, stored) in leaf.entries() {
            if key.len() == 2 * blake3::OUT_LEN
                && let Some(text) = record::decompress(stored)
            {
                payloads.insert(record::payload_hash(&text), text);
            }
        }
    }
    payloads
}

fn latest_summary(file: &[u8], vouched: &HashSet<u128>) -> Option<Summary> {
    let sealed = Sealed::find_all(file, Content::Summary);
    let mut found: Vec<_> = sealed.iter().map(|(sealed, _)| sealed.body).collect();
    for leaf in vouched_leaves(file, Shape::BY_NAME, vouched) {
        found.extend(leaf.entries().filter(|(key, _)| *key == b"summary").map(|(_, value)| value));
    }
    let summaries = found.into_iter().filter_map(|json| serde_json::from_slice(json).ok());
    summaries.max_by_key(|summary: &Summary| summary.event_count)
}

fn decode(
    id: &SessionId,
    records: &BTreeMap<u64, &[u8]>,
    payloads: &HashMap<String, Vec<u8>>,
) -> Vec<Event> {
    let payload = |hash: &str| match payloads.get(hash).map(|text| str::from_utf8(text)) {
        Some(Ok(text)) => Ok(text.to_owned()),
        _ => Err(Fault::Damaged(Damage::BadPayload(hash.to_owned()))),
    };
    let stored = || {
        records.iter().filter_map(|(seq, bytes)| {
            let stored = Stored::decode(id, *seq, bytes, &payload);
            stored.inspect_err(|fault| debug!("event {seq} is lost: {fault:?}")).ok()
        })
    };
    let has_old = records.values().any(|record| format1::is_old(record));
    let links = if has_old { find_links(id, stored()) } else { Links::default() };

    let mut events = Vec::<Event>::new();
    let mut old_seqs = HashSet::new();
    for stored in stored() {
        match stored {
            Stored::Current(event) => events.push(event),
            Stored::Format1(old) => {
                old_seqs.insert(old.seq);
                events.extend(old.upgrade(id, &links).ok());
            }
        }
    }
    unlink_across_gaps(&mut events, &old_seqs);
    events
}

fn find_links(id: &SessionId, stored: impl Iterator<Item = Stored>) -> Links {
    let mut linker = Linker::default();
    for stored in stored {
        match stored {
            Stored::Current(event) => linker.add(&event),
            Stored::Format1(old) => {
                if let Err(fault) = linker.add_old(old, id) {
                    debug!("an event of format 1 is lost: {fault:?}");
                }
            }
        }
    }
    linker.finish()
}

/// Format 1 tied events together by their order, which says nothing across a gap. A message before a
/// gap is left without its run, and an undo after one with only the count of its turns.
fn unlink_across_gaps(events: &mut [Event], old_seqs: &HashSet<u64>) {
    let seqs: HashSet<_> = events.iter().map(|event| event.seq).collect();
    for (event, position) in events.iter_mut().zip(1..) {
        if !old_seqs.contains(&event.seq) {
            continue;
        }
        match &mut event.kind {
            EventKind::MessageSubmitted(_) if !seqs.contains(&(event.seq + 1)) => {
                event.run_id = None;
            }
            EventKind::TurnsUndone(undo) if event.seq != position => undo.turns.clear(),
            _ => {}
        }
    }
}
