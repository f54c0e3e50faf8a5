//! An event as bytes. Long strings are lifted out, so that each is stored once, by its hash.

use std::collections::BTreeMap;

use praisonai_state::{Event, EventKind, RunId, SessionId, Timestamp, TraceId};
use serde_json::Value;

use crate::error::Fault;

/// A string of this many bytes or more is a payload.
const PAYLOAD_BYTES: usize = 4096;

/// Time, launch, run, agent, the JSON pointer and hash of each payload, and the event itself. It
/// does not name its session, so a fork can copy it unchanged.
type Record<Kind> =
    (Timestamp, TraceId, Option<RunId>, Option<String>, Vec<(String, String)>, Kind);

/// The record, and its payloads by hash.
pub(crate) fn encode(event: &Event) -> Result<(Vec<u8>, BTreeMap<String, String>), Fault> {
    let Event { timestamp, trace_id, run_id, agent_name, kind, .. } = event;
    let (mut places, mut payloads) = (Vec::new(), BTreeMap::new());
    let whole = (timestamp, trace_id, run_id, agent_name, &places, kind);
    let mut bytes = serde_json::to_vec(&whole).map_err(Fault::damaged)?;
    if bytes.len() > PAYLOAD_BYTES {
        let mut kind = serde_json::to_value(kind).map_err(Fault::damaged)?;
        lift(&mut kind, String::new(), &mut |pointer, text| {
            let hash = blake3::hash(text.as_bytes()).to_hex().to_string();
            places.push((pointer, hash.clone()));
            payloads.insert(hash, text);
        });
        let slim = (timestamp, trace_id, run_id, agent_name, &places, kind);
        bytes = serde_json::to_vec(&slim).map_err(Fault::damaged)?;
    }
    Ok((bytes, payloads))
}

pub(crate) fn decode(
    session_id: &SessionId,
    seq: u64,
    bytes: &[u8],
    payload: impl Fn(&str) -> Result<String, Fault>,
) -> Result<Event, Fault> {
    let unreadable = |error: serde_json::Error| Fault::Damaged(format!("event {seq}: {error}"));
    let (timestamp, trace_id, run_id, agent_name, places, mut kind): Record<EventKind> =
        serde_json::from_slice(bytes).map_err(unreadable)?;
    if !places.is_empty() {
        let mut whole = serde_json::to_value(&kind).map_err(unreadable)?;
        for (pointer, hash) in places {
            let missing = || Fault::Damaged(format!("event {seq} has no {pointer}"));
            *whole.pointer_mut(&pointer).ok_or_else(missing)? = payload(&hash)?.into();
        }
        kind = serde_json::from_value(whole).map_err(unreadable)?;
    }
    Ok(Event { seq, timestamp, trace_id, session_id: session_id.clone(), run_id, agent_name, kind })
}

fn lift(value: &mut Value, pointer: String, found: &mut impl FnMut(String, String)) {
    match value {
        Value::String(text) if text.len() >= PAYLOAD_BYTES => found(pointer, std::mem::take(text)),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                lift(item, format!("{pointer}/{index}"), found);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let key = key.replace('~', "~0").replace('/', "~1");
                lift(field, format!("{pointer}/{key}"), found);
            }
        }
        _ => {}
    }
}
