//! Upgrades the events of format 1 as they are read. Nothing else in the program knows that format,
//! and its records are never rewritten.
//!
//! Format 1 differs in three ways. It kept some facts only in words, which `facts` reads back out of
//! each event. It tied some events together only by their order, which `links` works out in one pass
//! over the log. And its `paths` were absolute. It also recorded less of `commands`.
//! A log that was resumed holds records of both formats.

mod commands;
mod facts;
mod links;
mod paths;
#[cfg(test)]
mod tests;

use praisonai_state::{Event, EventKind, RunId, SessionId, Timestamp, TraceId};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::links::{Linker, Links};
use crate::error::Fault;
use crate::record::{Payloads, Places, bad_event, insert_payloads};

/// Time, launch, run, agent, payloads, and the event itself.
#[derive(Deserialize)]
struct Record(Timestamp, TraceId, Option<RunId>, Option<String>, Places, Value);

/// An event as format 1 stored it.
pub(crate) struct OldEvent {
    pub(crate) seq: u64,
    timestamp: Timestamp,
    trace_id: TraceId,
    run_id: Option<RunId>,
    agent_name: Option<String>,
    /// Its `event_type` and `data`.
    kind: Value,
}

/// Whether a record is of format 1. Those are plain JSON, and later ones are sealed.
pub(crate) fn is_old(record: &[u8]) -> bool {
    record.starts_with(b"[")
}

impl OldEvent {
    pub(crate) fn decode(seq: u64, bytes: &[u8], payloads: Payloads<'_>) -> Result<Self, Fault> {
        let Record(timestamp, trace_id, run_id, agent_name, places, mut kind) =
            serde_json::from_slice(bytes).map_err(bad_event(seq))?;
        insert_payloads(seq, &mut kind, &places, payloads)?;
        Ok(Self { seq, timestamp, trace_id, run_id, agent_name, kind })
    }

    fn event_type(&self) -> &str {
        self.kind["event_type"].as_str().unwrap_or_default()
    }

    /// The event in today's format. `links` must reach it, if it [needs them](Self::needs_links).
    pub(crate) fn upgrade(mut self, session_id: &SessionId, links: &Links) -> Result<Event, Fault> {
        facts::upgrade(&mut self);
        let command_seq = links.apply(&mut self);
        let Self { seq, timestamp, trace_id, run_id, agent_name, kind } = self;
        let mut kind = EventKind::from_json(&kind).map_err(bad_event(seq))?;
        paths::make_relative(&mut kind);
        let session_id = session_id.clone();
        Ok(Event { seq, timestamp, trace_id, session_id, run_id, agent_name, command_seq, kind })
    }
}
