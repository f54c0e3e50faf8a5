//! A case's conversation, read from its events.

use std::collections::HashMap;

use praisonai_state::event::Outcome;
use praisonai_state::words::head;
use praisonai_state::{Event, EventKind};
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Exchange {
    pub(super) responses: Vec<String>,
    pub(super) trace: Vec<Value>,
    pub(super) transcript: String,
    /// The first error that ended a turn or kept one from starting.
    pub(super) error: Option<String>,
}

impl Exchange {
    pub(super) fn of(events: &[Event]) -> Self {
        let (mut exchange, mut calls) = (Self::default(), HashMap::new());
        for event in events {
            match &event.kind {
                EventKind::MessageSubmitted(input) => {
                    exchange.transcript += &format!("[USER]\n{}\n\n", input.text);
                }
                EventKind::ReplyReceived(reply) => calls.extend(
                    reply.calls().map(|call| (&call.id, (&call.arguments, event.timestamp))),
                ),
                EventKind::ToolCallCompleted(done) => {
                    let Some((arguments, asked)) = calls.get(&done.call_id) else { continue };
                    let result = head(&done.result.content, 500);
                    let success = done.result.outcome == Outcome::Ok;
                    exchange.transcript +=
                        &format!("[TOOL] {} {}\n{result}\n\n", done.tool, json!(arguments));
                    exchange.trace.push(json!({
                        "tool_name": done.tool,
                        "args": [],
                        "kwargs": arguments,
                        "result": result,
                        "success": success,
                        "error": (!success).then_some(result),
                        "duration": event.timestamp.since(*asked).as_secs_f64(),
                        "timestamp": event.timestamp,
                    }));
                }
                EventKind::RunCompleted { output }
                    if event.agent_name.as_deref() != Some("Summariser") =>
                {
                    exchange.transcript += &format!("[ASSISTANT]\n{output}\n\n");
                    exchange.responses.push(output.clone());
                }
                EventKind::RunFailed(failed) => {
                    _ = exchange.error.get_or_insert(failed.error.clone());
                }
                EventKind::ErrorOccurred { message } => {
                    _ = exchange.error.get_or_insert(message.clone());
                }
                _ => {}
            }
        }
        exchange
    }

    pub(super) fn tools(&self) -> Vec<String> {
        self.trace.iter().filter_map(|call| call["tool_name"].as_str().map(str::to_owned)).collect()
    }

    /// The steps of a run on GitHub, as Markdown.
    pub(super) fn runbook(&self, title: &str) -> String {
        let indented = |value: &Value| {
            value.as_str().map_or_else(|| value.to_string(), str::to_owned).replace('\n', "\n    ")
        };
        let step = |(index, call): (usize, &Value)| {
            let what = call["kwargs"].get("command").unwrap_or(&call["kwargs"]);
            let mark = if call["success"] == true { "ok" } else { "failed" };
            format!(
                "\n## Step {}: {mark}\n\n    {} {}\n    {}\n",
                index + 1,
                indented(&call["tool_name"]),
                indented(what),
                indented(&call["result"])
            )
        };
        format!("# {title}\n{}", self.trace.iter().enumerate().map(step).collect::<String>())
    }
}
