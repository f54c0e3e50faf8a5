//! The lines that Claude Code prints when it runs headless, made from our events.

use praisonai_state::event::{Limit, Outcome};
use praisonai_state::{
    ApprovalMode, Catalog, Event, EventKind, Failure, Finish, Part, Reply, Tally, UIStateModel,
    Usage,
};
use serde_json::{Map, Value, json};

/// A line with the ids that each has.
pub(super) fn stamped(mut line: Value, ui: &UIStateModel) -> Value {
    line["session_id"] = ui.session_id.as_str().into();
    line["uuid"] = uuid::Uuid::new_v4().to_string().into();
    line
}

pub(super) fn introduction(ui: &UIStateModel, catalog: &dyn Catalog) -> Value {
    let server = |(name, is_ready)| json!({"name": name, "status": if is_ready { "connected" } else { "failed" }});
    let commands = catalog.suggest("/");
    let mode = match ui.effective_mode() {
        ApprovalMode::Prompt => "default",
        ApprovalMode::AcceptEdits => "acceptEdits",
        ApprovalMode::Auto => "auto",
        ApprovalMode::Bypass => "bypassPermissions",
        ApprovalMode::Plan => "plan",
        ApprovalMode::Reject => "dontAsk",
    };
    json!({
        "type": "system",
        "subtype": "init",
        "cwd": ui.workspace,
        "model": ui.model,
        "tools": catalog.tools(ui),
        "mcp_servers": catalog.servers().into_iter().map(server).collect::<Vec<_>>(),
        "permissionMode": mode,
        "slash_commands": commands.iter().map(|command| command.text.trim_start_matches('/')).collect::<Vec<_>>(),
    })
}

/// The lines for an event of the turn itself, if it has any.
pub(super) fn of_event(event: &Event, ui: &UIStateModel) -> Option<Vec<Value>> {
    match &event.kind {
        EventKind::ReplyReceived(reply) => {
            let model = ui
                .run(event.run_id.as_ref()?)
                .map(|run| &run.model)
                .filter(|model| !model.is_empty());
            let id = format!("msg_{}_{}", event.session_id, event.seq);
            Some(of_reply(reply, &id, model.unwrap_or(&ui.model)))
        }
        EventKind::ToolCallCompleted(done) => {
            let result = json!({
                "type": "tool_result",
                "tool_use_id": done.call_id.as_str(),
                "content": done.result.content,
                "is_error": done.result.outcome != Outcome::Ok,
            });
            Some(vec![
                json!({"type": "user", "message": {"role": "user", "content": [result]}, "parent_tool_use_id": null}),
            ])
        }
        EventKind::RetryScheduled(retry) => Some(vec![json!({
            "type": "system",
            "subtype": "api_retry",
            "attempt": retry.number,
            "max_retries": retry.limit,
            "retry_delay_ms": retry.at.since(event.timestamp).as_millis() as u64,
            "error": retry.reason,
        })]),
        EventKind::Compacted(_) => {
            Some(vec![json!({"type": "system", "subtype": "compact_boundary"})])
        }
        _ => None,
    }
}

/// Each block of a reply is a line of its own.
fn of_reply(reply: &Reply, id: &str, model: &str) -> Vec<Value> {
    let mut lines = Vec::new();
    for part in &reply.parts {
        let block = match part {
            Part::Text { text, .. } | Part::Reasoning { text, .. } if text.is_empty() => continue,
            Part::Text { text, .. } => json!({"type": "text", "text": text}),
            Part::Reasoning { text, .. } => {
                json!({"type": "thinking", "thinking": text, "signature": ""})
            }
            Part::Call(call) => {
                json!({"type": "tool_use", "id": call.id.as_str(), "name": call.name, "input": call.arguments})
            }
        };
        let message = json!({"id": id, "type": "message", "role": "assistant", "model": model, "content": [block], "usage": usage(reply.usage)});
        lines.push(json!({"type": "assistant", "message": message, "parent_tool_use_id": null}));
    }
    lines
}

/// There, the input leaves out what came from the cache or went into it.
fn uncached(usage: Usage) -> u64 {
    usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write)
}

fn usage(usage: Usage) -> Value {
    json!({
        "input_tokens": uncached(usage),
        "output_tokens": usage.output,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
    })
}

/// `printed` stands in for the answer of a slash command that sends no message.
pub(super) fn result(
    tally: &Tally,
    printed: &str,
    failure: Option<&Failure>,
    milliseconds: u64,
    ui: &UIStateModel,
) -> Value {
    let subtype = match failure.map(|failure| failure.limit) {
        None => "success",
        Some(Some(Limit::Steps)) => "error_max_turns",
        Some(Some(Limit::Cost)) => "error_max_budget_usd",
        Some(Some(Limit::Schema)) => "error_max_structured_output_retries",
        Some(_) => "error_during_execution",
    };
    let mut line = json!({"type": "result", "subtype": subtype, "is_error": failure.is_some()});
    match (failure, &tally.value) {
        (Some(failure), _) => line["errors"] = json!([failure.message]),
        (None, Some(value)) => {
            line["result"] = value.as_str().into();
            line["structured_output"] = serde_json::from_str(value).unwrap_or_default();
        }
        (None, None) if tally.steps == 0 => line["result"] = printed.trim_end().into(),
        (None, None) => line["result"] = tally.answer.as_str().into(),
    }
    let denials = tally.denied.iter().map(|call| json!({"tool_name": call.name, "tool_use_id": call.id.as_str(), "tool_input": call.arguments}));
    let files = tally
        .changed_files()
        .into_iter()
        .map(|(path, change)| json!({"path": path, "change": change}));
    let stop_reason = match tally.finish {
        Finish::Filtered => Some("refusal"),
        Finish::Length => Some("max_tokens"),
        _ if failure.is_some() => None,
        _ => Some("end_turn"),
    };
    line["stop_reason"] = stop_reason.into();
    line["num_turns"] = tally.steps.into();
    line["duration_ms"] = milliseconds.into();
    line["duration_api_ms"] = (tally.model_time.as_millis() as u64).into();
    line["total_cost_usd"] = tally.total().known_cost().into();
    line["usage"] = usage(tally.total().usage);
    line["modelUsage"] = usage_by_model(tally, ui).into();
    line["permission_denials"] = denials.collect();
    line["files_changed"] = files.collect();
    line
}

fn usage_by_model(tally: &Tally, ui: &UIStateModel) -> Map<String, Value> {
    let mut models = Map::new();
    for (model, spend) in &tally.spend {
        let used = json!({
            "inputTokens": uncached(spend.usage),
            "outputTokens": spend.usage.output,
            "cacheReadInputTokens": spend.usage.cache_read,
            "cacheCreationInputTokens": spend.usage.cache_write,
            "costUSD": spend.known_cost(),
            "contextWindow": ui.window.filter(|_| *model == ui.model).map(|window| window.tokens),
        });
        models.insert(model.clone(), used);
    }
    models
}

pub(super) fn control_response(id: &Value, error: Option<String>) -> Value {
    let response = match error {
        None => json!({"subtype": "success", "request_id": id, "response": {}}),
        Some(error) => json!({"subtype": "error", "request_id": id, "error": error}),
    };
    json!({"type": "control_response", "response": response})
}
