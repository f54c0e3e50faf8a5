//! A question with its answers, of which one is highlighted.
//!
//! It may appear while the user is writing something else. So it takes keys only after a pause, it
//! highlights nothing over a draft, and it gives letters back as soon as they turn out to be words.

use std::mem;
use std::time::Duration;

use praisonai_state::{Answer, Timestamp};

use crate::keymap::Key;
use crate::view::approval::{REACTION_TIME, read_answer};
use crate::view::blocks;
use crate::view::line::{Line, Tone};
use crate::view::question::{Sheet, Words};

/// Whoever has typed more recently than this is still writing.
const PAUSE: Duration = Duration::from_millis(500);
/// One row of the subject, and one to say that there is more.
const LEAST_BODY_ROWS: usize = 2;
const MAX_BODY_ROWS: usize = 14;
const FULL_HINT_COLUMNS: usize = 48;
pub(super) const CURSOR: &str = "▏";

pub(crate) struct Dialog {
    pub(super) sheet: Sheet,
    shown_at: Timestamp,
    /// The choice that the user has highlighted.
    chosen: Option<usize>,
    /// Whether they did so with the arrows, which nobody presses in mid-word.
    has_moved: bool,
    /// What they have typed into it.
    pub(super) typed: String,
    typed_at: Timestamp,
    /// Whether they have had a draft since it appeared.
    pub(super) is_over_draft: bool,
    /// Whether they have gone back to their draft while it was taking keys.
    has_gone_back: bool,
}

/// What becomes of a key.
#[derive(Debug, PartialEq)]
pub(crate) enum Response {
    /// The dialog has used it.
    Taken,
    /// It is for the draft or the frontend.
    Passed,
    /// This text was not meant for the dialog, and belongs in the draft.
    Typing(String),
    /// This line is a command, and no answer.
    Line(String),
    Answer(Answer),
}

impl Dialog {
    pub(crate) fn new(sheet: Sheet, now: Timestamp) -> Self {
        Self {
            sheet,
            shown_at: now,
            chosen: None,
            has_moved: false,
            typed: String::new(),
            typed_at: now,
            is_over_draft: false,
            has_gone_back: false,
        }
    }

    /// The time from which it takes keys, given when the user last changed their draft.
    pub(super) fn ready_at(&self, draft_changed_at: Timestamp) -> Timestamp {
        self.shown_at.after(REACTION_TIME).max(draft_changed_at.after(PAUSE))
    }

    pub(crate) fn press(&mut self, key: Key, has_draft: bool, now: Timestamp) -> Response {
        let count = self.sheet.choices.len();
        match key {
            Key::Up | Key::BackTab | Key::Ctrl('p') => self
                .move_to(self.highlighted().map_or(count - 1, |index| (index + count - 1) % count)),
            Key::Down | Key::Tab | Key::Ctrl('n') => {
                self.move_to(self.highlighted().map_or(0, |index| (index + 1) % count));
            }
            Key::Esc => return Response::Answer(Answer::Deny { reason: None }),
            Key::Enter => return self.confirm(),
            Key::Char(letter) => return self.type_letter(letter, has_draft, now),
            Key::Backspace if !self.typed.is_empty() => {
                self.typed.pop();
                self.follow_typed();
            }
            Key::Ctrl('u' | 'w') if !self.typed.is_empty() => {
                let last_word = self.typed.trim_end().rfind(' ').filter(|_| key == Key::Ctrl('w'));
                self.typed.truncate(last_word.map_or(0, |space| space + 1));
                self.follow_typed();
            }
            // Another screen would hide the question, and the Esc that leaves it would answer.
            Key::F(_) => {}
            Key::Ctrl('c' | 'd' | 'l' | 'o' | 'q' | 'z') | Key::PageUp | Key::PageDown => {
                return Response::Passed;
            }
            _ if self.typed.is_empty() => {
                self.go_back();
                return Response::Passed;
            }
            _ => {}
        }
        Response::Taken
    }

    /// A paste may be part of the user's own words, and otherwise belongs in the draft.
    pub(super) fn paste(&mut self, text: &str, has_draft: bool) -> Response {
        if self.takes_words(has_draft) || self.typed.contains(' ') {
            self.typed += text;
            self.follow_typed();
            return Response::Taken;
        }
        self.go_back();
        Response::Typing(mem::take(&mut self.typed))
    }

    fn highlighted(&self) -> Option<usize> {
        if self.is_over_draft { self.chosen } else { self.chosen.or(Some(self.sheet.default)) }
    }

    fn move_to(&mut self, index: usize) {
        if !self.has_words() {
            self.typed.clear();
            self.chosen = Some(index);
            self.has_moved = true;
        }
    }

    fn go_back(&mut self) {
        self.chosen = None;
        self.has_moved = false;
        self.has_gone_back = true;
    }

    fn type_letter(&mut self, letter: char, has_draft: bool, now: Timestamp) -> Response {
        let is_after_pause = now.since(mem::replace(&mut self.typed_at, now)) >= PAUSE;
        let longer = format!("{}{letter}", self.typed);
        let is_on_no = self.has_moved && self.chosen == Some(self.sheet.choices.len() - 1);
        // Whoever has moved to "No" and types is giving a reason, whichever letter that begins with.
        if is_on_no && self.sheet.words == Words::Reason && self.typed.is_empty() {
            self.typed = format!("n {letter}");
            return Response::Taken;
        }
        let changes_choice = self.typed.chars().count() == 1
            && self.may_be_answer(&letter.to_string(), has_draft)
            && (is_after_pause || letter == 'n');
        self.typed = if self.takes_words(has_draft) || self.may_be_answer(&longer, has_draft) {
            longer
        } else if changes_choice {
            letter.to_string()
        } else {
            self.typed.clear();
            self.go_back();
            return Response::Typing(longer);
        };
        self.follow_typed();
        Response::Taken
    }

    /// Whether whatever is typed is an answer in the user's own words. Over a draft it may be the rest
    /// of their sentence, unless they have moved into the dialog.
    fn takes_words(&self, has_draft: bool) -> bool {
        self.sheet.words == Words::Reply && (!has_draft || self.has_moved)
    }

    /// Whole words count only without a draft, whose sentence they might otherwise go on with. So do
    /// the letters that allow more than this call, any of which might end a word.
    fn may_be_answer(&self, typed: &str, has_draft: bool) -> bool {
        let typed = typed.to_lowercase();
        let begins_reason = |starts: &[&str]| {
            self.sheet.words == Words::Reason && starts.iter().any(|start| typed.starts_with(start))
        };
        let is_word = ["yes", "no", "always"].iter().any(|word| word.starts_with(&typed))
            || begins_reason(&["n,", "n:", "no ", "no,", "no:"]);
        let is_offered = typed.get(..1).is_some_and(|first| self.choice_for(first).is_some());
        if has_draft
            && typed.starts_with(|first: char| first.is_alphabetic() && !"yn".contains(first))
        {
            return false;
        }
        is_offered && (typed.len() == 1 || begins_reason(&["n "]) || (is_word && !has_draft))
    }

    fn choice_for(&self, typed: &str) -> Option<usize> {
        self.sheet
            .choices
            .iter()
            .position(|choice| choice.key.to_string().eq_ignore_ascii_case(typed))
    }

    /// Highlights the choice that the typed text stands for.
    fn follow_typed(&mut self) {
        self.chosen = match self.typed.get(..1) {
            _ if self.typed.is_empty() => None,
            _ if self.sheet.words == Words::Reply => {
                self.choice_for(&self.typed).or(Some(self.sheet.choices.len() - 1))
            }
            first => first.and_then(|first| self.choice_for(first)),
        };
    }

    /// Whether the user is writing a reason or an answer of their own.
    pub(super) fn has_words(&self) -> bool {
        match self.sheet.words {
            Words::Reply => {
                !self.typed.is_empty() && self.chosen == Some(self.sheet.choices.len() - 1)
            }
            Words::Reason | Words::None => self.typed.contains([' ', ',', ':']),
        }
    }

    fn confirm(&mut self) -> Response {
        if !self.typed.is_empty() {
            let typed = mem::take(&mut self.typed);
            self.chosen = None;
            return read_answer(&typed, self.sheet.words == Words::Reply)
                .map_or(Response::Line(typed), Response::Answer);
        }
        match self.highlighted() {
            Some(index) => {
                self.sheet.choices[index].answer.clone().map_or(Response::Taken, Response::Answer)
            }
            None if self.has_gone_back => Response::Passed,
            None => Response::Taken,
        }
    }

    /// Its rows, no more than `room` unless that is under four.
    pub(crate) fn rows(&self, is_ready: bool, columns: usize, room: usize) -> Vec<Line> {
        let mut rows: Vec<_> =
            self.sheet.title.iter().flat_map(|line| line.wrap(columns)).collect();
        let choices = self.choice_lines(is_ready);
        let mut answers: Vec<_> = choices.iter().flat_map(|line| line.wrap(columns)).collect();
        answers.push(Line::new(Tone::Dim, self.hint(is_ready, columns)).truncate(columns));
        let least_body = self.body_rows(columns, LEAST_BODY_ROWS).len();
        // In a short pane, the question, its subject and the highlighted answer come before all else.
        if rows.len() + least_body + answers.len() > room {
            rows.truncate(room.saturating_sub(least_body + 2).max(1));
            let height = room.saturating_sub(rows.len() + least_body).max(1);
            let first = (self.highlighted().unwrap_or(0) + 1).saturating_sub(height);
            let in_view = choices.iter().skip(first).take(height);
            answers = in_view.map(|line| line.truncate(columns)).collect();
        }
        let body_room = room.saturating_sub(rows.len() + answers.len());
        rows.extend(self.body_rows(columns, body_room.clamp(LEAST_BODY_ROWS, MAX_BODY_ROWS)));
        rows.extend(answers);
        rows
    }

    fn body_rows(&self, columns: usize, room: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for (index, line) in self.sheet.body.iter().enumerate() {
            let wrapped = line.wrap(columns);
            let left = self.sheet.body.len() - index;
            // One row is kept for the note, unless this is the last line.
            if rows.len() + wrapped.len() + usize::from(left > 1) > room {
                rows.extend(wrapped.into_iter().take(room - 1 - rows.len()));
                rows.push(blocks::more_lines(left).in_tone(Tone::Warning).truncate(columns));
                break;
            }
            rows.extend(wrapped);
        }
        rows
    }

    fn choice_lines(&self, is_ready: bool) -> Vec<Line> {
        let highlighted = if is_ready || !self.is_over_draft { self.highlighted() } else { None };
        let mut lines = Vec::new();
        for (index, choice) in self.sheet.choices.iter().enumerate() {
            let is_highlighted = highlighted == Some(index);
            let label = match is_highlighted {
                true if self.has_words() => self.words(),
                true => choice.label.in_tone(Tone::Heading),
                false => choice.label.clone(),
            };
            let mark = Line::new(Tone::Heading, if is_highlighted { "› " } else { "  " });
            lines.push(
                mark.and(Tone::Strong, &format!("{}  ", choice.key))
                    .append(&label)
                    .wrapped_at_words(5),
            );
        }
        lines
    }

    fn words(&self) -> Line {
        let typed = praisonai_state::words::tail(&self.typed, 400);
        let shown = match self.typed.split_once([' ', ',', ':']) {
            Some((_, reason)) if self.sheet.words == Words::Reason => {
                format!("No: {}", praisonai_state::words::tail(reason.trim_start(), 400))
            }
            _ => typed.to_owned(),
        };
        Line::new(Tone::Strong, &shown).and(Tone::Accent, CURSOR)
    }

    fn hint(&self, is_ready: bool, columns: usize) -> &'static str {
        match self.sheet.words {
            _ if !is_ready && self.is_over_draft => "  Your keys go to the draft until you pause",
            _ if columns < FULL_HINT_COLUMNS => "  ↑↓, then Enter · Esc says no",
            Words::Reply if self.is_over_draft => "  ↑↓ or a number, then Enter · Esc skips",
            _ if self.is_over_draft => "  ↑↓, y or n, then Enter · Esc says no",
            Words::Reply => "  ↑↓, a number or words, then Enter · Esc skips",
            _ => "  ↑↓ or a letter, then Enter · Esc says no",
        }
    }
}
