//! Ollama's own API. Unlike its OpenAI-style one, it lets a request set the window, and refuse to
//! have the prompt cut.

use praisonai_state::{Finish, Message, Part};
use serde_json::{Value, json};

use super::{Decoder, Outgoing, check, count, list, text};
use crate::ProviderError;
use crate::assembly::{Assembly, Kind};
use crate::decode::parse;

pub(super) fn encode(outgoing: Outgoing<'_>) -> Value {
    let mut messages = vec![json!({"role": "system", "content": outgoing.request.system})];
    for message in &outgoing.request.messages {
        match message {
            Message::User(user) => {
                let images: Vec<_> =
                    outgoing.images(user).into_iter().map(|(_, data)| data).collect();
                messages.push(json!({"role": "user", "content": user.text, "images": images}));
            }
            Message::Assistant(step) => {
                let thoughts = step.parts.iter().filter(|_| outgoing.wrote(step)).filter_map(
                    |part| match part {
                        Part::Reasoning { text, .. } => Some(text.as_str()),
                        _ => None,
                    },
                );
                let calls = step.calls().map(|(call, _)| json!({"function": {"name": call.name, "arguments": call.arguments}}));
                let (thinking, calls): (String, Value) = (thoughts.collect(), calls.collect());
                messages.push(json!({"role": "assistant", "content": step.text(), "thinking": thinking, "tool_calls": calls}));
                messages.extend(step.results().map(|(call, _, content)| json!({"role": "tool", "tool_name": call.name, "content": content})));
            }
        }
    }
    let mut body = json!({
        "model": outgoing.model,
        "stream": !outgoing.quirks.no_stream,
        "truncate": false,
        "shift": false,
        "think": outgoing.effort(),
        "options": {"num_ctx": outgoing.window, "num_predict": outgoing.cap(), "temperature": outgoing.temperature()},
        "tools": outgoing.tools(|tool| json!({"type": "function", "function": tool})),
    });
    body["messages"] = messages.into();
    body
}

pub(super) struct OllamaDecoder;

impl Decoder for OllamaDecoder {
    fn frame(&mut self, json: &str, reply: &mut Assembly) -> Result<(), ProviderError> {
        let frame: Value = parse(json)?;
        check(&frame)?;
        let message = &frame["message"];
        reply.write(Kind::Reasoning, text(message, "thinking"));
        reply.write(Kind::Text, text(message, "content"));
        for call in list(message, "tool_calls") {
            reply.whole_call(
                text(call, "id"),
                text(&call["function"], "name"),
                &call["function"]["arguments"],
            );
        }
        if frame["done"] == true {
            (reply.usage.input, reply.usage.output) =
                (count(&frame, "/prompt_eval_count"), count(&frame, "/eval_count"));
            reply.finish = Some(if frame["done_reason"] == "length" {
                Finish::Length
            } else {
                Finish::Complete
            });
            reply.ended = true;
        }
        Ok(())
    }
}
