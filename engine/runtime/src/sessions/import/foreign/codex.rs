//! Codex's session files, which it calls rollouts.

use serde_json::{Map, Value, json};

use super::{Item, Mark, Transcript, string, text_of};

pub(super) fn read(rows: impl Iterator<Item = Value>) -> Transcript {
    let mut transcript = Transcript::default();
    for row in rows {
        let payload = &row["payload"];
        let call = |arguments| Item::Call {
            id: string(&payload["call_id"]),
            name: string(&payload["name"]),
            arguments,
        };
        let item = match (row["type"].as_str(), payload["type"].as_str()) {
            (Some("event_msg"), Some("thread_rolled_back")) => {
                for _ in 0..payload["num_turns"].as_u64().unwrap_or(0) {
                    let Some(start) =
                        transcript.items.iter().rposition(|item| matches!(item, Item::Prompt(_)))
                    else {
                        break;
                    };
                    transcript.items.truncate(start);
                }
                continue;
            }
            (Some("event_msg"), _) => match typed(&row) {
                Some(text) => Item::Prompt(vec![json!({"text": text})]),
                None => continue,
            },
            // A compaction that the provider made has no summary that we could read.
            (Some("compacted"), _) if !string(&payload["message"]).is_empty() => {
                Item::Mark(Mark::Summary(string(&payload["message"])))
            }
            (Some("response_item"), Some("message")) if payload["role"] == "assistant" => {
                Item::Text(text_of(&payload["content"]))
            }
            (Some("response_item"), Some("function_call")) => {
                let written = string(&payload["arguments"]);
                call(
                    serde_json::from_str::<Map<_, _>>(&written)
                        .map_or_else(|_| json!({"input": written}), Value::Object),
                )
            }
            (Some("response_item"), Some("custom_tool_call")) => {
                call(json!({"input": payload["input"]}))
            }
            (Some("response_item"), Some("function_call_output" | "custom_tool_call_output")) => {
                transcript.add_result(&payload["call_id"], &payload["output"], false);
                Item::EndOfStep
            }
            _ => continue,
        };
        transcript.items.push(item);
    }
    transcript
}

/// What the user has typed, if the row is that. The messages in the user's role also hold what the
/// program has injected.
pub(super) fn typed(row: &Value) -> Option<String> {
    let payload = &row["payload"];
    match payload["type"].as_str()? {
        "item_completed" if payload["item"]["type"] == "UserMessage" => {
            Some(text_of(&payload["item"]["content"]))
        }
        "user_message" => Some(string(&payload["message"])),
        _ => None,
    }
}
