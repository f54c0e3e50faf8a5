//! Streamed replies in the wire format of each agent, with one HTTP chunk for each frame.

use serde_json::{Value, json};

use crate::support::Response;

pub const LAST_WORD: &str = "finis";

/// Lines of ten words. No word repeats, since some agents stop a reply that does.
fn chunks(words: usize) -> impl Iterator<Item = String> {
    let chunk = |index| format!("w{index}{}", if index % 10 == 0 { '\n' } else { ' ' });
    (1..=words).map(chunk).chain([LAST_WORD.to_owned()])
}

pub fn chat_reply(words: usize) -> Response {
    let frame = |chunk| {
        let choice = json!({"index": 0, "delta": {"content": chunk}, "finish_reason": null});
        json!({"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]})
    };
    chunks(words).map(frame).fold(Response::stream(), Response::frame).end("stop").chunked()
}

pub fn responses_reply(words: usize) -> Response {
    let message = |text: String| {
        let content = json!([{"type": "output_text", "text": text}]);
        json!({"type": "message", "id": "m", "role": "assistant", "content": content})
    };
    let delta = |chunk| json!({"type": "response.output_text.delta", "delta": chunk});
    let first = json!({"type": "response.output_item.added", "item": message(String::new())});
    let last = [
        json!({"type": "response.output_item.done", "item": message(chunks(words).collect())}),
        json!({"type": "response.completed", "response": {"id": "r"}}),
    ];
    let frames = [first].into_iter().chain(chunks(words).map(delta)).chain(last);
    frames.fold(Response::stream(), Response::frame).chunked()
}

pub fn anthropic_reply(words: usize) -> Response {
    let deltas = chunks(words).map(|chunk| json!({"type": "text_delta", "text": chunk}));
    anthropic_block(json!({"type": "text", "text": ""}), deltas, "end_turn")
}

/// The call that adds line `number` to a file.
pub fn command(number: usize, tool: &str, is_anthropic: bool) -> Response {
    let id = format!("call_{number}");
    let arguments = json!({"command": format!("echo {number} >> notes.txt")}).to_string();
    if is_anthropic {
        let block = json!({"type": "tool_use", "id": id, "name": tool, "input": {}});
        let delta = json!({"type": "input_json_delta", "partial_json": arguments});
        return anthropic_block(block, [delta].into_iter(), "tool_use");
    }
    let call = json!({"index": 0, "id": id, "type": "function", "function": {"name": tool, "arguments": arguments}});
    let frame = json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]});
    Response::stream().frame(frame).end("tool_calls").chunked()
}

fn anthropic_block(block: Value, deltas: impl Iterator<Item = Value>, reason: &str) -> Response {
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    // Claude Code joins the replies that share an id.
    let id = format!("msg_{}", block["id"].as_str().unwrap_or("text"));
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage});
    let first = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
    ];
    let deltas =
        deltas.map(|delta| json!({"type": "content_block_delta", "index": 0, "delta": delta}));
    let last = [
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let named = |reply: Response, frame: Value| {
        reply.raw(format!("event: {}\ndata: {frame}\n\n", frame["type"].as_str().unwrap()))
    };
    first.into_iter().chain(deltas).chain(last).fold(Response::stream(), named).chunked()
}
