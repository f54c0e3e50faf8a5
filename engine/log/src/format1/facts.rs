//! Reads back the facts that format 1 kept only in words. The wording here is that of release 0.1.0,
//! and never changes.

use praisonai_state::diff::{ChangeKind, DiffLine, FileDiff, Hunk, Omitted};
use praisonai_state::event::{Denial, Limit, Purpose};
use serde_json::{Map, Value, json};

use super::OldEvent;

type Data = Map<String, Value>;

pub(super) fn upgrade(event: &mut OldEvent) {
    let event_type = event.event_type().to_owned();
    let Some(data) = event.kind.get_mut("data").and_then(Value::as_object_mut) else { return };
    match event_type.as_str() {
        "tool_call_completed" => upgrade_result(data),
        "tool_approval_required" => {
            if let Some(diff) = data.get("preview").and_then(|preview| preview["diff"].as_str()) {
                let preview = parse_diff(text(data, "target"), diff);
                data.insert("preview".to_owned(), json!(preview));
            }
        }
        "run_queued" => {
            let purpose = purpose(data, event.agent_name.as_deref().unwrap_or_default());
            data.insert("purpose".to_owned(), json!(purpose));
        }
        "run_failed" if text(data, "cause") == "limit" => {
            data.insert("limit".to_owned(), json!(limit(text(data, "error"))));
        }
        "run_failed" if event.agent_name.as_deref() == Some("Shell") => {
            if let Value::Object(facts) = command_ending(text(data, "error")) {
                data.extend(facts);
            }
        }
        _ => {}
    }
}

/// The facts in the words for how a command ended.
fn command_ending(ending: &str) -> Value {
    let number_after = |lead| ending.strip_prefix(lead)?.parse::<i32>().ok();
    json!({
        "exit_code": number_after("exit "),
        "signal": number_after("killed by signal "),
        "timed_out": ending.starts_with("timed out after "),
    })
}

fn text<'a>(data: &'a Data, field: &str) -> &'a str {
    data.get(field).and_then(Value::as_str).unwrap_or_default()
}

fn upgrade_result(data: &mut Data) {
    let summary = text(data, "summary");
    let mut facts = json!({});
    match text(data, "tool") {
        "execute_command" | "acp_execute_command" => {
            // A remark on the sandbox may follow the ending.
            facts = command_ending(summary.split(';').next().unwrap_or_default());
        }
        "run_in_background" | "delegate" if text(data, "outcome") == "ok" => {
            facts["task_id"] = json!(summary.strip_prefix("task "));
        }
        _ => {}
    }
    if text(data, "outcome") == "denied" {
        facts["denial"] = json!(denial(text(data, "content")));
    }
    if let Some(diff) = data.get("diff").and_then(Value::as_str) {
        let file = parse_diff(text(data, "target"), diff);
        facts["change"] = json!(file.change);
        facts["diff"] = json!(file.hunks);
    }
    if let Value::Object(facts) = facts {
        data.extend(facts);
    }
}

fn denial(content: &str) -> Option<Denial> {
    if let Some(rest) = content.strip_prefix("Denied: the user's rule `") {
        return Some(Denial::Rule { pattern: rest.strip_suffix("` denies it.")?.to_owned() });
    }
    if let Some(rest) = content.strip_prefix("User denied") {
        return Some(Denial::User { reason: rest.strip_prefix(": ").map(str::to_owned) });
    }
    let endings = [
        ("nobody can be asked in this run.", Denial::Unattended),
        ("the approval mode is `reject`.", Denial::RejectMode),
        ("Nothing may be changed or run.", Denial::ReadOnly),
        ("plan mode is on.", Denial::ReadOnly),
    ];
    endings.into_iter().find(|(ending, _)| content.ends_with(ending)).map(|(_, denial)| denial)
}

fn purpose(queued: &Data, agent: &str) -> Option<Purpose> {
    match (text(queued, "kind"), agent) {
        ("side", "Summariser") => Some(Purpose::Summary),
        ("side", "Committer") => Some(Purpose::CommitMessage),
        ("side", "Aside") => Some(Purpose::SideQuestion),
        ("task", "Shell") => Some(Purpose::Shell),
        ("side" | "task", _) => Some(Purpose::Delegation),
        ("job", _) if text(queued, "task") == "(recovery)" => Some(Purpose::Recovery),
        _ => None,
    }
}

fn limit(error: &str) -> Limit {
    if error.starts_with("Stopped at the step limit") {
        Limit::Steps
    } else if error.starts_with("Stopped: the model repeated") {
        Limit::Repeats
    } else if error.starts_with("The reply was cut off") {
        Limit::Output
    } else {
        Limit::Cost
    }
}

/// One file's unified diff.
pub(super) fn parse_diff(path: &str, diff: &str) -> FileDiff {
    let mut file = FileDiff { path: path.to_owned(), ..FileDiff::default() };
    for line in diff.split_terminator('\n') {
        if let Some(hunk) = parse_hunk_header(line) {
            file.hunks.push(hunk);
        } else if let Some(hunk) = file.hunks.last_mut() {
            hunk.lines.extend(DiffLine::try_from(line.to_owned()));
        } else if line == "--- /dev/null" {
            file.change = ChangeKind::Created;
        } else if line == "+++ /dev/null" {
            file.change = ChangeKind::Deleted;
        } else {
            file.omitted = parse_binary_sizes(line);
        }
    }
    file
}

/// `@@ -3,2 +3 @@`, where a missing length is 1.
fn parse_hunk_header(line: &str) -> Option<Hunk> {
    let (old, new) = line.strip_prefix("@@ -")?.strip_suffix(" @@")?.split_once(" +")?;
    let (old_start, old_lines) = old.split_once(',').unwrap_or((old, "1"));
    let (new_start, new_lines) = new.split_once(',').unwrap_or((new, "1"));
    Some(Hunk {
        old_start: old_start.parse().ok()?,
        old_lines: old_lines.parse().ok()?,
        new_start: new_start.parse().ok()?,
        new_lines: new_lines.parse().ok()?,
        lines: Vec::new(),
    })
}

fn parse_binary_sizes(line: &str) -> Option<Omitted> {
    let (before, after) = line.strip_prefix("Binary content: ")?.split_once(" bytes, then ")?;
    Some(Omitted::Binary { bytes_before: before.parse().ok()?, bytes_after: after.parse().ok()? })
}
