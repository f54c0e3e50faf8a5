//! An event as bytes. Long strings are taken out as payloads, and each is stored once, by its hash.

use std::collections::BTreeMap;
use std::io;

use praisonai_state::{Event, EventKind, RunId, SessionId, Timestamp, TraceId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::FORMAT_VERSION;
use crate::error::{Damage, Fault};
use crate::format1::{self, OldEvent};
use crate::seal::{Content, Sealed};

/// A string of this many bytes or more is a payload.
const PAYLOAD_BYTES: usize = 4096;

/// The JSON pointer and the hash of each payload of an event.
pub(crate) type Places = Vec<(String, String)>;

/// Looks up the string that has a hash.
pub(crate) type Payloads<'a> = &'a dyn Fn(&str) -> Result<String, Fault>;

/// Format, time, launch, run, agent, command, payloads, and the event itself. It does not name its
/// session, so a fork can copy it unchanged.
#[derive(Serialize, Deserialize)]
struct Record<Kind>(
    u64,
    Timestamp,
    TraceId,
    Option<RunId>,
    Option<String>,
    Option<u64>,
    Places,
    Kind,
);

impl<Kind> Record<Kind> {
    fn has_payloads(&self) -> bool {
        let Self(.., places, _) = self;
        !places.is_empty()
    }

    fn of(event: &Event, places: Places, kind: Kind) -> Self {
        Self(
            FORMAT_VERSION,
            event.timestamp,
            event.trace_id.clone(),
            event.run_id.clone(),
            event.agent_name.clone(),
            event.command_seq,
            places,
            kind,
        )
    }
}

/// An event as it is stored.
#[expect(clippy::large_enum_variant, reason = "nearly all are current, and a box would cost each")]
pub(crate) enum Stored {
    Current(Event),
    Format1(OldEvent),
}

impl Stored {
    /// The event in a stored record of any format, which must be the one numbered `seq`.
    pub(crate) fn decode(
        session_id: &SessionId,
        seq: u64,
        record: &[u8],
        payloads: Payloads<'_>,
    ) -> Result<Self, Fault> {
        if format1::is_old(record) {
            return Ok(Self::Format1(OldEvent::decode(seq, record, payloads)?));
        }
        match Sealed::open(record, Content::Event) {
            Some(sealed) if sealed.seq == seq => {
                Ok(Self::Current(decode(session_id, seq, sealed.body, payloads)?))
            }
            _ => Err(Fault::Damaged(Damage::BadRecord(seq))),
        }
    }
}

/// The name that a payload is stored under.
pub(crate) fn payload_hash(text: &[u8]) -> String {
    blake3::hash(text).to_hex().to_string()
}

/// A long text as it is stored.
pub(crate) fn compress(text: &[u8]) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(text, 1)
}

/// The text in a stored value. Format 1 did not compress, and no UTF-8 begins as a frame of zstd does.
pub(crate) fn decompress(stored: &[u8]) -> Option<Vec<u8>> {
    if stored.starts_with(&zstd::zstd_safe::MAGICNUMBER.to_le_bytes()) {
        zstd::decode_all(stored).ok()
    } else {
        Some(stored.to_vec())
    }
}

/// An event that is ready to be sealed and stored.
pub(crate) struct Encoded {
    pub(crate) seq: u64,
    pub(crate) body: Vec<u8>,
    /// As they are stored, by hash.
    pub(crate) payloads: BTreeMap<String, Vec<u8>>,
    /// The run that it queues, if it does.
    pub(crate) queues: Option<RunId>,
}

/// What can be told of a record without decoding its event.
pub(crate) struct Outline<'a> {
    pub(crate) event_type: &'a str,
    pub(crate) run_id: Option<RunId>,
    pub(crate) places: Places,
}

impl<'a> Outline<'a> {
    /// `body` is that of a sealed record.
    pub(crate) fn of(seq: u64, body: &'a [u8]) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Tag<'a> {
            event_type: &'a str,
        }
        let Record(_, _, _, run_id, _, _, places, Tag { event_type }) =
            serde_json::from_slice(body).map_err(bad_event(seq))?;
        Ok(Self { event_type, run_id, places })
    }
}

pub(crate) fn encode(event: &Event) -> Result<Encoded, Fault> {
    let (body, texts) = split(event)?;
    let mut payloads = BTreeMap::new();
    for (hash, text) in texts {
        payloads.insert(hash, compress(text.as_bytes())?);
    }
    let queues = event.run_id.clone().filter(|_| matches!(event.kind, EventKind::RunQueued(_)));
    Ok(Encoded { seq: event.seq, body, payloads, queues })
}

/// The record before it is sealed, and its payloads by hash.
fn split(event: &Event) -> Result<(Vec<u8>, BTreeMap<String, String>), Fault> {
    let mut payloads = BTreeMap::new();
    let whole = Record::of(event, Places::new(), &event.kind);
    let bytes = serde_json::to_vec(&whole).map_err(Fault::json)?;
    if !may_hold_payload(&bytes) {
        return Ok((bytes, payloads));
    }
    let mut places = Places::new();
    let mut kind = event.kind.to_json().map_err(Fault::json)?;
    extract_payloads(&mut kind, String::new(), &mut |pointer, text| {
        let hash = payload_hash(text.as_bytes());
        places.push((pointer, hash.clone()));
        payloads.insert(hash, text);
    });
    let bytes = serde_json::to_vec(&Record::of(event, places, kind)).map_err(Fault::json)?;
    Ok((bytes, payloads))
}

/// Whether a string is long enough as JSON writes it, which is never shorter than the string itself.
fn may_hold_payload(json: &[u8]) -> bool {
    let mut since_quote = 0;
    let mut is_escaped = false;
    json.len() > PAYLOAD_BYTES
        && json.iter().any(|byte| {
            since_quote = if *byte == b'"' && !is_escaped { 0 } else { since_quote + 1 };
            is_escaped = *byte == b'\\' && !is_escaped;
            since_quote >= PAYLOAD_BYTES
        })
}

/// The event in the body of a sealed record.
fn decode(
    session_id: &SessionId,
    seq: u64,
    bytes: &[u8],
    payloads: Payloads<'_>,
) -> Result<Event, Fault> {
    let record = match serde_json::from_slice(bytes) {
        Ok(record) if !Record::has_payloads(&record) => record,
        // An event may make sense only once its payloads are back in it.
        _ => decode_with_payloads(seq, bytes, payloads)?,
    };
    let Record(_, timestamp, trace_id, run_id, agent_name, command_seq, _, kind) = record;
    let session_id = session_id.clone();
    Ok(Event { seq, timestamp, trace_id, session_id, run_id, agent_name, command_seq, kind })
}

fn decode_with_payloads(
    seq: u64,
    bytes: &[u8],
    payloads: Payloads<'_>,
) -> Result<Record<EventKind>, Fault> {
    let Record(format, timestamp, launch, run, agent, command, places, mut kind) =
        serde_json::from_slice(bytes).map_err(bad_event(seq))?;
    insert_payloads(seq, &mut kind, &places, payloads)?;
    let kind = EventKind::from_json(&kind).map_err(bad_event(seq))?;
    Ok(Record(format, timestamp, launch, run, agent, command, places, kind))
}

/// Makes the fault for a record that cannot be parsed.
pub(crate) fn bad_event(seq: u64) -> impl Fn(serde_json::Error) -> Fault {
    move |source| Fault::Damaged(Damage::BadEvent { seq, source })
}

/// Puts each payload back where it was taken from.
pub(crate) fn insert_payloads(
    seq: u64,
    kind: &mut Value,
    places: &Places,
    payloads: Payloads<'_>,
) -> Result<(), Fault> {
    for (pointer, hash) in places {
        let Some(field) = kind.pointer_mut(pointer) else {
            return Err(Fault::Damaged(Damage::MissingField { seq, pointer: pointer.clone() }));
        };
        *field = payloads(hash)?.into();
    }
    Ok(())
}

/// Empties every long string in `value`, and gives `found` its JSON pointer and its text.
fn extract_payloads(value: &mut Value, pointer: String, found: &mut impl FnMut(String, String)) {
    match value {
        Value::String(text) if text.len() >= PAYLOAD_BYTES => found(pointer, std::mem::take(text)),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                extract_payloads(item, format!("{pointer}/{index}"), found);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let key = key.replace('~', "~0").replace('/', "~1");
                extract_payloads(field, format!("{pointer}/{key}"), found);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(event_type: &str, data: Value) -> Event {
        let event = json!({
            "seq": 7, "timestamp": 1.5, "trace_id": "t", "session_id": "s", "run_id": "r",
            "agent_name": "A", "command_seq": 3, "event_type": event_type, "data": data,
        });
        serde_json::from_value(event).unwrap()
    }

    #[test]
    fn a_record_names_its_format_and_not_its_session() {
        let (bytes, _) = split(&event("run_started", json!({}))).unwrap();
        assert_eq!(
            String::from_utf8(bytes).unwrap(),
            r#"[2,1.5,"t","r","A",3,[],{"event_type":"run_started","data":{}}]"#
        );
    }

    #[test]
    fn a_long_string_is_a_payload_whatever_is_escaped_in_it() {
        for piece in ["x", "\"", "\\", "\\\"", "a\", \"b", "\n"] {
            let content = piece.repeat(PAYLOAD_BYTES);
            let chunk = event("output_chunk", json!({"content": content, "attempt": 1}));
            assert_eq!(split(&chunk).unwrap().1.into_values().collect::<Vec<_>>(), [content]);
        }
        assert!(!may_hold_payload(json!(vec!["a\\"; PAYLOAD_BYTES]).to_string().as_bytes()));
    }

    #[test]
    fn long_strings_are_stored_once_and_come_back_wherever_they_stood() {
        let long = format!("+{}", "x".repeat(PAYLOAD_BYTES));
        let hunk = json!({"old_start": 0, "old_lines": 0, "new_start": 1, "new_lines": 1, "lines": [long]});
        let result = json!({
            "call_id": "c", "tool": "write_file", "target": "a", "outcome": "ok",
            "content": long, "summary": "", "diff": [hunk],
        });
        let written = event("tool_call_completed", result);
        let (bytes, payloads) = split(&written).unwrap();
        assert!(bytes.len() < 1000);
        assert_eq!(payloads.len(), 1);
        let read = decode(&written.session_id, 7, &bytes, &|hash| Ok(payloads[hash].clone()));
        assert_eq!(read.unwrap(), written);
    }
}
