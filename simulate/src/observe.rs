//! Fetches the value that an expectation is about from a running simulation.

use std::fs;

use praisonai_frontends::view::trace::tree_of;
use praisonai_frontends::view::{event_value, notice_text};
use praisonai_state::event::{RunKind, ToolCompleted};
use praisonai_state::words::head;
use praisonai_state::{Event, EventKind};
use serde_json::{Map, Value, json};

use crate::expect::{Expectation, Subject, VERSION_CHARS};
use crate::harness::Harness;
use crate::script::Script;
use crate::values::rewrite_texts;

/// These events hold the modes of files, which follow the user's umask.
const BOOKKEEPING: &[&str] = &[
    "baseline_taken",
    "checkpoint_taken",
    "files_changed",
    "turns_undone",
    "turns_redone",
    "undo_completed",
];
/// These fields of an event change whenever a step is added before it.
const NUMBERING: &[&str] = &["seq", "timestamp", "trace_id", "session_id", "command_seq"];

/// `events` are those since the latest line was sent. They are seen as `--jsonl` prints them.
pub(crate) fn observe(expectation: &Expectation, harness: &Harness, events: &[Event]) -> Value {
    match &expectation.subject {
        Subject::Events => events.iter().flat_map(event_value).collect(),
        Subject::Tools => tool_calls(events),
        Subject::Hooks => events.iter().filter_map(hook_run).collect(),
        Subject::Trace => tree_of(events).into(),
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
        Subject::Files => files(harness, expectation.fields()),
        Subject::Screen => json!(harness.screen.as_ref().map(|screen| screen.text(harness.now()))),
        // The checker has these.
        Subject::Setup | Subject::Warnings => Value::Null,
        Subject::State => json!(harness.ui.report())[&expectation.key].take(),
    }
}

/// A value as a snapshot holds it: without what depends on the machine, our version or the script's text,
/// and with a mark where a file ends otherwise than in one line break, which insta would not keep.
pub(crate) fn steady(subject: &Subject, value: &Value, script: &Script) -> Value {
    let mut value = value.clone();
    match (subject, &mut value) {
        (Subject::Events, Value::Array(events)) => {
            events.retain(|event| !BOOKKEEPING.iter().any(|name| event["event_type"] == *name));
            for event in events.iter_mut().filter_map(Value::as_object_mut) {
                event.retain(|key, field| !NUMBERING.contains(&key.as_str()) && !field.is_null());
            }
        }
        (Subject::Screen, Value::String(text)) => {
            *text = text.replace(concat!("PraisonAI ", env!("CARGO_PKG_VERSION")), "PraisonAI");
        }
        (Subject::Files, Value::Null) => value = "[no such file]".into(),
        (Subject::Files, Value::String(text)) if *text != text.trim_end().to_owned() + "\n" => {
            text.push_str("[end of file]");
        }
        _ => {}
    }
    if script.is_named_by_hash {
        rewrite_texts(&mut value, &|text| text.replace(script.session_id.as_str(), "<script>"));
    }
    value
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

fn hook_run(event: &Event) -> Option<Value> {
    let EventKind::HookRan(ran) = &event.kind else { return None };
    let output = ran.output.clone().unwrap_or_default();
    Some(json!({
        "event": ran.event,
        "command": ran.command,
        "subject": ran.subject,
        "decision": ran.decision,
        "reason": ran.reason,
        "exit_code": output.exit_code,
        "stdout": output.stdout,
        "stderr": output.stderr,
    }))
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
fn files<'a>(harness: &Harness, paths: impl Iterator<Item = &'a str>) -> Value {
    let mut files = Map::new();
    for path in paths {
        let file = harness.agent.effects.workspace.locate(path).ok();
        let content = file.and_then(|file| fs::read(file.real).ok());
        files.insert(path.to_owned(), json!(content.as_deref().map(String::from_utf8_lossy)));
    }
    files.into()
}
