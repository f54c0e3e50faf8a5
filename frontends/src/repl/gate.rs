//! Decides whether a line is a deliberate answer to the question on screen.
//!
//! It is only if all of it was typed after the question could be read. Anything begun earlier,
//! pasted or recalled from history stays a message.

use std::time::Instant;

use praisonai_state::CallId;

use crate::view::approval::REACTION_TIME;

#[derive(Default)]
pub(super) struct Gate {
    /// The question on screen, and the time from which the user is taken to be reading it.
    question: Option<(CallId, Instant)>,
    /// The question that the draft was begun in answer to.
    draft_answers: Option<CallId>,
}

impl Gate {
    pub(super) fn show(&mut self, call: Option<&CallId>) {
        if self.question.as_ref().map(|(shown, _)| shown) != call {
            self.question = call.map(|call| (call.clone(), Instant::now()));
        }
    }

    /// Notes the key that begins a draft, and whether it typed a character.
    pub(super) fn begin_draft(&mut self, typed: bool) {
        let read =
            self.question.as_ref().filter(|(_, since)| typed && since.elapsed() >= REACTION_TIME);
        self.draft_answers = read.map(|(call, _)| call.clone());
    }

    /// Ends the draft, and gives the call that it may answer. The wait then starts again, so that
    /// a steady stream of lines answers nothing.
    pub(super) fn end_draft(&mut self) -> Option<CallId> {
        let answers = self.draft_answers.take();
        let (call, since) = self.question.as_mut()?;
        *since = Instant::now();
        answers.filter(|answers| answers == call)
    }
}
