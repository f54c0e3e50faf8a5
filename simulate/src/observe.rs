//! Fetches the value that an expectation is about from a running simulation.

use std::fs;

use praisonai_frontends::view::{event_value, notice_text};
use praisonai_state::event::{RunKind, ToolCompleted};
use praisonai_state::words::head;
use praisonai_state::{Event, EventKind};
use serde_json::{Map, Value, json};

use crate::expect::{Expectation, Subject, VERSION_CHARS};
use crate::harness::Harness;

/// `events` are those since the latest line was sent. They are seen as `--jsonl` prints them.
pub(crate) fn observe(expectation: &Expectation, harness: &Harness, events: &[Event]) -> Value {
    match &expectation.subject {
        Subject::Events => events.iter().flat_map(event_value).collect(),
        Subject::Tools => tool_calls(events),
        Subject::Output => output(events).into(),
        Subject::Reply => {
            let mut runs = harness.ui.runs();
            let latest = runs.find(|run| run.kind == RunKind::Turn && run.started_at.is_some());
            json!(latest.map(|run| run.output()))
        }
        Subject::Request => match harness.last_request() {
            Some(request) => request.body(None),
            None => Value::Null,
        },
        Subject::Files(paths) => files(harness, paths),
        Subject::Screen => json!(harness.screen.as_ref().map(|screen| screen.text(harness.now()))),
        Subject::Snapshot => json!(harness.ui.report())[&expectation.key].take(),
    }
}

fn tool_calls(events: &[Event]) -> Value {
    let mut calls = Vec::new();
    for event in events {
        if let EventKind::ToolCallCompleted(call) = &event.kind {
            calls.push(tool_call(call));
        }
    }
    calls.into()
}

fn tool_call(call: &ToolCompleted) -> Value {
    let hash = call.result.seen.as_ref().and_then(|seen| seen.hash.as_deref());
    json!({
        "tool": call.tool,
        "target": call.target,
        "outcome": call.result.outcome,
        "content": call.result.content,
        "exit_code": call.result.exit_code,
        "denial": call.result.denial,
        "version": hash.map(|hash| head(hash, VERSION_CHARS)),
    })
}

fn output(events: &[Event]) -> String {
    let mut texts = Vec::new();
    for event in events {
        match &event.kind {
            EventKind::NoticeShown(notice) => {
                texts.push(notice_text(notice).into_owned());
            }
            EventKind::ErrorOccurred { message } => texts.push(message.clone()),
            EventKind::RunFailed(failed) => texts.push(failed.error.clone()),
            _ => {}
        }
    }
    texts.join("\n")
}

/// A file that does not exist is `null`.
fn files(harness: &Harness, paths: &[String]) -> Value {
    let mut files = Map::new();
    for path in paths {
        let content = match fs::read(harness.root().join(path)) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into(),
            Err(_) => Value::Null,
        };
        files.insert(path.clone(), content);
    }
    files.into()
}
