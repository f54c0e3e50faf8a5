//! A case's conversation, read from its events.

use std::collections::HashMap;

use praisonai_state::event::{Outcome, RunKind, ToolCompleted};
use praisonai_state::words::head;
use praisonai_state::{Call, Event, EventKind, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

/// How much of a call's result the transcript and the trace hold.
const RESULT_CHARS: usize = 500;

#[derive(Default)]
pub(super) struct Conversation {
    /// The answer to each prompt.
    pub(super) responses: Vec<String>,
    pub(super) calls: Vec<TracedCall>,
    pub(super) transcript: String,
    /// The first error that ended a turn or kept one from starting.
    pub(super) error: Option<String>,
}

/// One line of `tool_trace.jsonl`, with the fields that the Python original writes.
#[derive(Serialize)]
pub(super) struct TracedCall {
    pub(super) tool_name: String,
    /// This is always empty, because every argument has a name.
    args: [Value; 0],
    kwargs: Value,
    result: String,
    success: bool,
    error: Option<String>,
    /// The seconds from the model's reply to the result.
    duration: f64,
    timestamp: Timestamp,
}

/// A call that the model has asked for.
struct Requested<'a> {
    call: &'a Call,
    at: Timestamp,
}

impl Conversation {
    pub(super) fn from_events(events: &[Event]) -> Self {
        let mut conversation = Self::default();
        let mut requested = HashMap::new();
        let mut kinds = HashMap::new();
        for event in events {
            let kind = kinds.get(&event.run_id).copied();
            // Sub-agents and background tasks report to the model, which decides what a failure
            // means.
            let reports_to_model = matches!(kind, Some(RunKind::Side | RunKind::Task));
            match &event.kind {
                EventKind::RunQueued(run) => {
                    kinds.insert(&event.run_id, run.kind);
                }
                EventKind::MessageSubmitted(input) => {
                    conversation.transcript += &format!("[USER]\n{}\n\n", input.text);
                }
                EventKind::ReplyReceived(reply) => {
                    for call in reply.calls() {
                        let key = (&event.run_id, &call.id);
                        requested.insert(key, Requested { call, at: event.timestamp });
                    }
                }
                EventKind::ToolCallCompleted(done) => {
                    if let Some(request) = requested.get(&(&event.run_id, &done.call_id)) {
                        conversation.add_call(request, done, event.timestamp);
                    }
                }
                EventKind::RunCompleted { output } if kind == Some(RunKind::Turn) => {
                    conversation.transcript += &format!("[ASSISTANT]\n{output}\n\n");
                    conversation.responses.push(output.clone());
                }
                EventKind::RunFailed(failed) if !reports_to_model => {
                    conversation.error.get_or_insert(failed.error.clone());
                }
                EventKind::ErrorOccurred { message } if !reports_to_model => {
                    conversation.error.get_or_insert(message.clone());
                }
                _ => {}
            }
        }
        conversation
    }

    fn add_call(&mut self, request: &Requested<'_>, done: &ToolCompleted, timestamp: Timestamp) {
        let arguments = json!(request.call.arguments);
        let result = head(&done.result.content, RESULT_CHARS).to_owned();
        let success = done.result.outcome == Outcome::Ok;
        self.transcript += &format!("[TOOL] {} {arguments}\n{result}\n\n", done.tool);
        self.calls.push(TracedCall {
            tool_name: done.tool.clone(),
            args: [],
            kwargs: arguments,
            error: if success { None } else { Some(result.clone()) },
            result,
            success,
            duration: timestamp.since(request.at).as_secs_f64(),
            timestamp,
        });
    }

    /// Lists the calls as numbered steps, in Markdown.
    pub(super) fn runbook(&self, title: &str) -> String {
        let mut runbook = format!("# {title}\n");
        for (index, call) in self.calls.iter().enumerate() {
            let arguments = match &call.kwargs["command"] {
                Value::String(command) => command.clone(),
                _ => call.kwargs.to_string(),
            };
            let status = if call.success { "ok" } else { "failed" };
            let block = format!("{} {arguments}\n{}", call.tool_name, call.result);
            let block = block.replace('\n', "\n    ");
            runbook += &format!("\n## Step {}: {status}\n\n    {block}\n", index + 1);
        }
        runbook
    }
}
