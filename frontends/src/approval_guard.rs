//! Keeps the user from answering an approval question by accident.
//!
//! A question can appear while the user is typing something else. A line therefore counts as an
//! answer only if all of it was typed after the question could be read. A line that was begun
//! earlier, pasted or recalled from the history stays an ordinary message.

use praisonai_state::{CallId, Command, Timestamp};

use crate::keymap::{Draft, Intent, Key};
use crate::view::approval::{REACTION_TIME, read_answer};

/// Watches the questions that are shown and the keys that are pressed.
#[derive(Default)]
pub(crate) struct ApprovalGuard {
    shown: Option<ShownQuestion>,
    /// The call whose question the current draft is allowed to answer.
    draft_may_answer: Option<CallId>,
}

struct ShownQuestion {
    call_id: CallId,
    takes_reply: bool,
    /// The time from which the user is assumed to be reading the question.
    since: Timestamp,
}

impl ApprovalGuard {
    /// Records which call's question is on screen, if any, and whether it takes a reply in words.
    pub(crate) fn note_question(&mut self, asked: Option<(&CallId, bool)>, now: Timestamp) {
        let shown_id = self.shown.as_ref().map(|shown| &shown.call_id);
        if shown_id != asked.map(|(id, _)| id) {
            self.shown = asked.map(|(id, takes_reply)| ShownQuestion {
                call_id: id.clone(),
                takes_reply,
                since: now,
            });
        }
    }

    /// Records a key and its meaning. `draft` is the draft as it was before the key.
    pub(crate) fn note_key(&mut self, key: Key, intent: &Intent, draft: Draft<'_>, now: Timestamp) {
        let is_recall =
            matches!(intent, Intent::Recall(_) | Intent::StartSearch | Intent::Search(_));
        // A reply in words grants nothing, so it may hold a paste.
        let takes_reply = self.shown.as_ref().is_some_and(|shown| shown.takes_reply);
        if key == Key::Paste && takes_reply {
            if draft.is_empty() {
                self.draft_may_answer = self.question_read_by(now);
            }
        } else if is_recall || key == Key::Paste {
            self.note_untyped_text();
        } else if draft.is_empty() {
            self.draft_may_answer = match key {
                Key::Char(_) => self.question_read_by(now),
                _ => None,
            };
        }
    }

    /// Records that the draft holds text that the user did not type, so it cannot be an answer.
    pub(crate) fn note_untyped_text(&mut self) {
        self.draft_may_answer = None;
    }

    /// Ends the draft, and returns the command that answers the question if `text` is an answer.
    pub(crate) fn take_answer(&mut self, text: &str, now: Timestamp) -> Option<Command> {
        let may_answer = self.draft_may_answer.take();
        let shown = self.shown.as_mut()?;
        // The wait starts again after every line, so that a steady stream of lines answers nothing.
        shown.since = now;
        let call_id = may_answer?;
        if call_id != shown.call_id {
            return None;
        }
        Some(Command::Answer { call_id, answer: read_answer(text, shown.takes_reply)? })
    }

    /// The call whose question has been on screen long enough for a person to react to it.
    fn question_read_by(&self, now: Timestamp) -> Option<CallId> {
        let shown = self.shown.as_ref()?;
        if now.since(shown.since) < REACTION_TIME {
            return None;
        }
        Some(shown.call_id.clone())
    }
}

#[cfg(test)]
mod tests {
    use praisonai_state::Answer;

    use super::*;
    use crate::history::Direction;

    /// A guard that has shown the question about `call-1` since the time 1000.
    fn asking() -> ApprovalGuard {
        let mut guard = ApprovalGuard::default();
        guard.note_question(Some((&CallId::new("call-1"), false)), Timestamp(1000));
        guard
    }

    fn press(guard: &mut ApprovalGuard, before: &str, key: Key, at: u64) {
        guard.note_key(key, &Intent::Edit(key), Draft { before, after: "" }, Timestamp(at));
    }

    #[test]
    fn only_a_line_begun_after_the_reaction_time_is_an_answer() {
        let yes = Command::Answer { call_id: CallId::new("call-1"), answer: Answer::Once };
        for (begun_at, expected) in [(900, None), (1249, None), (1250, Some(yes))] {
            let mut guard = asking();
            press(&mut guard, "", Key::Char('y'), begun_at);
            assert_eq!(guard.take_answer("y", Timestamp(5000)), expected, "begun at {begun_at}");
        }
    }

    #[test]
    fn pasted_or_recalled_text_is_no_answer_even_in_a_line_that_was_begun_in_time() {
        let cases = [
            (Key::Paste, Intent::Edit(Key::Paste)),
            (Key::Up, Intent::Recall(Direction::Older)),
            (Key::Char('k'), Intent::Recall(Direction::Older)),
            (Key::Char('/'), Intent::StartSearch),
        ];
        for (key, intent) in cases {
            for before in ["", " "] {
                let mut guard = asking();
                press(&mut guard, "", Key::Char(' '), 2000);
                guard.note_key(key, &intent, Draft { before, after: "" }, Timestamp(2100));
                assert_eq!(guard.take_answer("y", Timestamp(5000)), None, "{key:?}, {before:?}");
            }
        }
    }

    #[test]
    fn a_line_begun_for_one_question_does_not_answer_the_next() {
        let mut guard = asking();
        press(&mut guard, "", Key::Char('y'), 2000);
        guard.note_question(Some((&CallId::new("call-2"), false)), Timestamp(2100));
        press(&mut guard, "y", Key::Enter, 5000);
        assert_eq!(guard.take_answer("y", Timestamp(5000)), None);
    }

    #[test]
    fn a_steady_stream_of_lines_answers_nothing() {
        let mut guard = asking();
        for at in (1100..3000).step_by(100) {
            press(&mut guard, "", Key::Char('y'), at);
            assert_eq!(guard.take_answer("y", Timestamp(at)), None, "at {at}");
        }
    }
}
