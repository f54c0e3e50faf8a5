//! Writes a Responses request.

use praisonai_state::{Message, Opaque, Part, Step, ToolSpec};
use serde_json::{Value, json};

use super::{ITEM, KEPT};
use crate::wire::Outgoing;

pub(in crate::wire) fn encode(outgoing: Outgoing<'_>) -> Value {
    let Outgoing { request, model, quirks, .. } = outgoing;
    let mut input = Vec::new();
    for message in &request.messages {
        match message {
            Message::User(user) => {
                let image = |(kind, data)| json!({"type": "input_image", "detail": "auto", "image_url": format!("data:{kind};base64,{data}")});
                let content = [json!({"type": "input_text", "text": user.text})]
                    .into_iter()
                    .chain(outgoing.images(user).into_iter().map(image));
                input.push(json!({"type": "message", "role": "user", "content": content.collect::<Value>()}));
            }
            Message::Assistant(step) => {
                input.extend(items(outgoing, step));
                let result = |(call, _, output)| json!({"type": "function_call_output", "call_id": outgoing.id(step, call), "output": output});
                input.extend(step.results().map(result));
            }
        }
    }
    let tool = |tool: &ToolSpec| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false});
    let mut body = json!({
        "model": model,
        "stream": !quirks.no_stream,
        "store": false,
        "include": (!quirks.no_encrypted_reasoning).then_some(["reasoning.encrypted_content"]),
        "prompt_cache_key": request.session_id,
        "max_output_tokens": outgoing.cap(),
        "temperature": outgoing.temperature(),
        "reasoning": {"effort": outgoing.effort(), "summary": outgoing.effort().filter(|_| !quirks.no_reasoning_summary).map(|_| "auto")},
        "instructions": request.system,
        "tools": outgoing.tools(tool),
    });
    body["input"] = input.into();
    body
}

/// An id without its encrypted content points into a store that holds nothing. Such reasoning is
/// left out, and with it the ids of the items that the server would expect it beside.
fn items<'a>(outgoing: Outgoing<'a>, step: &'a Step) -> impl Iterator<Item = Value> {
    let whole = |part: &Part| match part {
        Part::Reasoning { opaque, .. } => opaque.get(ITEM).is_some_and(|item| {
            item["encrypted_content"].as_str().is_some_and(|data| !data.is_empty())
        }),
        _ => true,
    };
    let intact = outgoing.wrote(step) && step.parts.iter().all(whole);
    let with = move |mut item: Value, opaque: &Opaque| {
        for field in
            KEPT.into_iter().filter(|field| outgoing.wrote(step) && (intact || *field != "id"))
        {
            if let Some(value) = opaque.get(field) {
                item[field] = value.clone();
            }
        }
        item
    };
    step.parts.iter().filter_map(move |part| match part {
        Part::Reasoning { opaque, .. } => opaque.get(ITEM).filter(|_| intact).cloned(),
        Part::Text { text, .. } if text.trim().is_empty() => None,
        Part::Text { text, opaque } => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            Some(with(json!({"type": "message", "role": "assistant", "status": "completed", "content": content}), opaque))
        }
        Part::Call(call) => {
            let arguments = json!(call.arguments).to_string();
            Some(with(json!({"type": "function_call", "call_id": outgoing.id(step, call), "name": call.name, "arguments": arguments}), &call.opaque))
        }
    })
}
