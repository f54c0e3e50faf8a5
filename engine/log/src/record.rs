//! An event as bytes. Long strings are taken out as payloads, and each is stored once, by its hash.

use std::collections::BTreeMap;

use praisonai_state::{Event, EventKind, RunId, SessionId, Timestamp, TraceId};
use serde_json::Value;

use crate::error::{Damage, Fault};

/// A string of this many bytes or more is a payload.
const PAYLOAD_BYTES: usize = 4096;

/// Time, launch, run, agent, the JSON pointer and hash of each payload, and the event itself. It
/// does not name its session, so a fork can copy it unchanged.
type Record<Kind> =
    (Timestamp, TraceId, Option<RunId>, Option<String>, Vec<(String, String)>, Kind);

/// The record, and its payloads by hash.
pub(crate) fn encode(event: &Event) -> Result<(Vec<u8>, BTreeMap<String, String>), Fault> {
    let Event { timestamp, trace_id, run_id, agent_name, kind, .. } = event;
    let mut places = Vec::new();
    let mut payloads = BTreeMap::new();
    let whole = (timestamp, trace_id, run_id, agent_name, &places, kind);
    let mut bytes = serde_json::to_vec(&whole).map_err(Fault::json)?;
    if bytes.len() > PAYLOAD_BYTES {
        let mut kind = serde_json::to_value(kind).map_err(Fault::json)?;
        extract_payloads(&mut kind, String::new(), &mut |pointer, text| {
            let hash = blake3::hash(text.as_bytes()).to_hex().to_string();
            places.push((pointer, hash.clone()));
            payloads.insert(hash, text);
        });
        let slim = (timestamp, trace_id, run_id, agent_name, &places, kind);
        bytes = serde_json::to_vec(&slim).map_err(Fault::json)?;
    }
    Ok((bytes, payloads))
}

/// The event in a record. `payload` looks up the string that has a hash.
pub(crate) fn decode(
    session_id: &SessionId,
    seq: u64,
    bytes: &[u8],
    payload: impl Fn(&str) -> Result<String, Fault>,
) -> Result<Event, Fault> {
    let unreadable = |source| Fault::Damaged(Damage::BadEvent { seq, source });
    let (timestamp, trace_id, run_id, agent_name, places, mut kind): Record<EventKind> =
        serde_json::from_slice(bytes).map_err(unreadable)?;
    if !places.is_empty() {
        let mut whole = serde_json::to_value(&kind).map_err(unreadable)?;
        for (pointer, hash) in places {
            let Some(field) = whole.pointer_mut(&pointer) else {
                return Err(Fault::Damaged(Damage::MissingField { seq, pointer }));
            };
            *field = payload(&hash)?.into();
        }
        kind = serde_json::from_value(whole).map_err(unreadable)?;
    }
    Ok(Event { seq, timestamp, trace_id, session_id: session_id.clone(), run_id, agent_name, kind })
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
