//! Checks the history in a request as strictly as real providers do.

use std::collections::HashSet;

use praisonai_state::{CallProgress, Message};

/// Why a real provider would refuse a history. The number is the index of the message at fault.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum HistoryError {
    #[error("message {0} is the user's second in a row")]
    UserTwice(usize),
    #[error("message {0} is blank")]
    Blank(usize),
    #[error("message {0} answers nothing")]
    Unprompted(usize),
    #[error("message {0} has a call without an id of its own")]
    CallWithoutId(usize),
    #[error("message {0} has a call without a result")]
    CallWithoutResult(usize),
    #[error("it leaves nothing to answer")]
    NothingToAnswer,
}

/// What the history so far ends with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    Nothing,
    UserMessage,
    ToolResults,
    Answer,
}

impl Last {
    fn awaits_model(self) -> bool {
        matches!(self, Self::UserMessage | Self::ToolResults)
    }
}

pub(super) fn check(messages: &[Message]) -> Result<(), HistoryError> {
    let mut call_ids = HashSet::new();
    let mut last = Last::Nothing;
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::User(user) => {
                if last == Last::UserMessage {
                    return Err(HistoryError::UserTwice(index));
                }
                if user.text.trim().is_empty() {
                    return Err(HistoryError::Blank(index));
                }
                last = Last::UserMessage;
            }
            Message::Assistant(step) => {
                if !last.awaits_model() {
                    return Err(HistoryError::Unprompted(index));
                }
                last = Last::Answer;
                for (call, progress) in step.calls() {
                    if call.id.as_str().is_empty() || !call_ids.insert(&call.id) {
                        return Err(HistoryError::CallWithoutId(index));
                    }
                    if !matches!(progress, CallProgress::Done { .. }) {
                        return Err(HistoryError::CallWithoutResult(index));
                    }
                    last = Last::ToolResults;
                }
                if last == Last::Answer && step.text().trim().is_empty() {
                    return Err(HistoryError::Blank(index));
                }
            }
        }
    }
    if !last.awaits_model() {
        return Err(HistoryError::NothingToAnswer);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use praisonai_state::UserMessage;

    use super::*;

    #[test]
    fn a_history_must_end_with_one_message_that_is_not_blank() {
        let cases: [(&[&str], _); 4] = [
            (&["hi"], Ok(())),
            (&[], Err(HistoryError::NothingToAnswer)),
            (&[" \n"], Err(HistoryError::Blank(0))),
            (&["hi", "again"], Err(HistoryError::UserTwice(1))),
        ];
        for (texts, expected) in cases {
            let user =
                |text: &&str| Message::User(UserMessage { text: (*text).into(), input: None });
            assert_eq!(check(&texts.iter().map(user).collect::<Vec<_>>()), expected);
        }
    }
}
