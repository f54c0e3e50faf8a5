//! A whole reply in each format, signed as the real ones are.

use serde_json::{Value, json};

use super::Format;
use crate::support::Response;

impl Format {
    /// Some thought, the text, and the call if there is one. `number` makes its ids.
    pub fn reply(self, number: usize, text: &str, call: Option<(&str, Value)>) -> Response {
        let id = format!("call_{number}");
        let with_call = |mut parts: Vec<Value>, write: &dyn Fn(&str, &Value) -> Value| {
            parts.extend(call.as_ref().map(|(name, arguments)| write(name, arguments)));
            parts
        };
        let body = match self {
            Self::Chat => {
                let calls = with_call(
                    vec![],
                    &|name, arguments| json!({"id": id, "function": {"name": name, "arguments": arguments.to_string()}}),
                );
                json!({"choices": [{"message": {"content": text, "reasoning_content": "hm", "tool_calls": calls}}]})
            }
            Self::Responses => {
                let thought = json!({"type": "reasoning", "id": format!("rs_{number}"), "summary": [], "encrypted_content": "x"});
                let words = json!({"type": "message", "id": format!("msg_{number}"), "content": [{"type": "output_text", "text": text}]});
                let output = with_call(
                    vec![thought, words],
                    &|name, arguments| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
                );
                json!({"object": "response", "output": output})
            }
            Self::Anthropic => {
                let blocks = vec![
                    json!({"type": "thinking", "thinking": "hm", "signature": "x"}),
                    json!({"type": "text", "text": text}),
                ];
                let content = with_call(
                    blocks,
                    &|name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input}),
                );
                json!({"type": "message", "content": content, "stop_reason": "end_turn"})
            }
            Self::Gemini => {
                let parts = with_call(
                    vec![json!({"text": text})],
                    &|name, arguments| json!({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "x"}),
                );
                json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})
            }
            Self::Ollama => {
                let calls = with_call(
                    vec![],
                    &|name, arguments| json!({"function": {"name": name, "arguments": arguments}}),
                );
                json!({"message": {"content": text, "thinking": "hm", "tool_calls": calls}, "done": true})
            }
        };
        Response::status(200, body.to_string())
    }
}
