//! Reshapes a conversation for a model that lacks a kind of message.

use std::borrow::Cow;
use std::sync::Arc;

use praisonai_state::{Message, Part, Step, UserMessage};
use serde_json::json;

use super::{CallResult, Outgoing};
use crate::Request;

const NO_TOOLS: &str =
    "You have no tools now. Answer in words, and say what the user should run or change.";

pub(crate) fn reshaped(outgoing: Outgoing<'_>) -> Cow<'_, Request> {
    let quirks = outgoing.quirks;
    let mut request = Cow::Borrowed(outgoing.request);
    let lacks_tools = quirks.no_tools && !request.tools.is_empty();
    if lacks_tools {
        request.to_mut().system += &format!("\n\n{NO_TOOLS}");
    }
    if lacks_tools || quirks.calls_in_words {
        request.to_mut().messages = without_calls(outgoing);
    }
    if quirks.no_system {
        let request = request.to_mut();
        if let Some(Message::User(first)) = request.messages.first_mut() {
            first.text = format!("{}\n\n{}", request.system, first.text);
        }
    }
    request
}

/// The messages, with the calls and their results as words.
fn without_calls(outgoing: Outgoing<'_>) -> Vec<Message> {
    let mut plain: Vec<Message> = Vec::new();
    for message in &outgoing.request.messages {
        match (message, plain.last_mut()) {
            (Message::User(user), Some(Message::User(results))) => {
                *results = UserMessage {
                    text: format!("{}\n\n{}", results.text, user.text),
                    ..user.clone()
                };
            }
            (Message::Assistant(step), _) if step.calls().next().is_some() => {
                let (mut said, mut results) = (step.text(), String::new());
                for CallResult { call, content, .. } in outgoing.results(step) {
                    said += &format!("\n[Called {} with {}]", call.name, json!(call.arguments));
                    results += &format!("[The result of {}]\n{content}\n", call.name);
                }
                plain.push(Message::Assistant(Arc::new(Step::new(
                    String::new(),
                    vec![Part::text(said.trim())],
                ))));
                plain.push(Message::User(UserMessage { text: results, input: None }));
            }
            _ => plain.push(message.clone()),
        }
    }
    plain
}
