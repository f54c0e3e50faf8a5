//! Decides whether a line is a deliberate answer to the question on screen.
//!
//! It is only if all of it was typed after the question could be read. Anything begun earlier,
//! pasted or recalled from history stays a message.

use praisonai_state::{CallId, Command, Timestamp};

use crate::view::approval::{REACTION_TIME, read_answer};

#[derive(Default)]
pub(crate) struct Gate {
    /// The question on screen, and the time from which the user is taken to be reading it.
    question: Option<(CallId, Timestamp)>,
    /// The question that the draft was begun in answer to.
    draft_answers: Option<CallId>,
}

impl Gate {
    pub(crate) fn show(&mut self, call: Option<&CallId>, now: Timestamp) {
        if self.question.as_ref().map(|(shown, _)| shown) != call {
            self.question = call.map(|call| (call.clone(), now));
        }
    }

    /// Notes the key that begins a draft, and whether it typed a character.
    pub(crate) fn begin_draft(&mut self, typed: bool, now: Timestamp) {
        let read =
            self.question.as_ref().filter(|(_, since)| typed && now.since(*since) >= REACTION_TIME);
        self.draft_answers = read.map(|(call, _)| call.clone());
    }

    /// Ends the draft, and gives the answer if it is one. The wait then starts again, so that a
    /// steady stream of lines answers nothing.
    pub(crate) fn end_draft(&mut self, text: &str, now: Timestamp) -> Option<Command> {
        let answers = self.draft_answers.take();
        let (call, since) = self.question.as_mut()?;
        *since = now;
        let call_id = answers.filter(|answers| answers == call)?;
        Some(Command::Answer { call_id, answer: read_answer(text)? })
    }
}
