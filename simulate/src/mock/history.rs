//! What real providers demand of a request's history.

use std::collections::HashSet;

use praisonai_state::{CallProgress, Message};

pub(super) fn check(messages: &[Message]) -> Result<(), String> {
    let (mut ids, mut model_may_speak, mut user_may_speak) = (HashSet::new(), false, true);
    for (index, message) in messages.iter().enumerate() {
        let fault = |what: &str| Err(format!("message {index} {what}"));
        match message {
            Message::User(_) if !user_may_speak => return fault("is the user's second in a row"),
            Message::User(user) if user.text.trim().is_empty() => return fault("is blank"),
            Message::User(_) => (model_may_speak, user_may_speak) = (true, false),
            Message::Assistant(_) if !model_may_speak => return fault("answers nothing"),
            Message::Assistant(step) => {
                (model_may_speak, user_may_speak) = (step.calls().next().is_some(), true);
                if !model_may_speak && step.text().trim().is_empty() {
                    return fault("is blank");
                }
                for (call, progress) in step.calls() {
                    if call.id.as_str().is_empty() || !ids.insert(&call.id) {
                        return fault("has a call without an id of its own");
                    } else if !matches!(progress, CallProgress::Done { .. }) {
                        return fault("has a call without a result");
                    }
                }
            }
        }
    }
    if model_may_speak { Ok(()) } else { Err("it leaves nothing to answer".to_owned()) }
}
