//! The full screen's line editor.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::keymap::{Draft, Key};
use crate::view::line::{Line, Tone};

/// Holds the draft as the text before the cursor and the text after it. Offsets are in bytes.
#[derive(Default)]
pub(super) struct Composer {
    before: String,
    after: String,
}

/// The bytes of each row of a draft. Rows break between words, and keep their spaces, on which the
/// cursor may stand.
pub(super) fn draft_rows(text: &str, columns: usize) -> Vec<Range<usize>> {
    let width = |part: &str| Line::new(Tone::Plain, part).width();
    let mut rows = Vec::new();
    let mut row = 0..0;
    for word in text.split_inclusive([' ', '\n']) {
        let shown = word.trim_end_matches('\n');
        let pieces =
            if width(shown) > columns { shown.graphemes(true).collect() } else { vec![shown] };
        for piece in pieces {
            if !row.is_empty() && width(&text[row.start..row.end + piece.len()]) > columns {
                rows.push(row.clone());
                row.start = row.end;
            }
            row.end += piece.len();
        }
        if shown.len() < word.len() {
            rows.push(row.clone());
            row = row.end + 1..row.end + 1;
        }
    }
    rows.push(row);
    rows
}

impl Composer {
    pub(super) fn draft(&self) -> Draft<'_> {
        Draft { before: &self.before, after: &self.after }
    }

    /// Replaces the whole draft, with the cursor between `before` and `after`.
    pub(super) fn replace(&mut self, before: String, after: String) {
        *self = Self { before, after };
    }

    pub(super) fn insert(&mut self, text: &str) {
        self.before.push_str(text);
    }

    /// Edits as rustyline's Emacs mode does in the REPL, for the most common of its keys.
    pub(super) fn edit(&mut self, key: Key) {
        match key {
            Key::CtrlLeft | Key::Alt('b') => self.move_to(self.word_start()),
            Key::CtrlRight | Key::Alt('f') => self.move_to(self.word_end()),
            // A letter that is typed straight after Esc arrives as Alt and the letter.
            Key::Char(letter) | Key::Alt(letter) => self.before.push(letter),
            Key::Backspace | Key::Ctrl('h') => self.delete_to(self.previous_grapheme()),
            Key::Delete | Key::Ctrl('d') => self.delete_to(self.next_grapheme()),
            Key::Ctrl('w') => self.delete_to(self.word_start()),
            Key::Ctrl('u') => self.delete_to(self.line_start()),
            Key::Ctrl('k') => self.delete_to(self.line_end()),
            Key::Left => self.move_to(self.previous_grapheme()),
            Key::Right => self.move_to(self.next_grapheme()),
            Key::Home | Key::Ctrl('a') => self.move_to(self.line_start()),
            Key::End | Key::Ctrl('e') => self.move_to(self.line_end()),
            Key::Up | Key::Ctrl('p') => self.move_to(self.previous_line_end()),
            Key::Down | Key::Ctrl('n') => self.move_to(self.next_line_start()),
            _ => {}
        }
    }

    fn move_to(&mut self, offset: usize) {
        self.before.push_str(&self.after);
        self.after = self.before.split_off(offset);
    }

    /// Deletes the text between the cursor and `offset`, on whichever side that lies.
    fn delete_to(&mut self, offset: usize) {
        if offset <= self.cursor() {
            self.before.truncate(offset);
        } else {
            self.after.drain(..offset - self.cursor());
        }
    }

    fn cursor(&self) -> usize {
        self.before.len()
    }

    fn previous_grapheme(&self) -> usize {
        self.cursor() - self.before.graphemes(true).next_back().map_or(0, str::len)
    }

    fn next_grapheme(&self) -> usize {
        self.cursor() + self.after.graphemes(true).next().map_or(0, str::len)
    }

    fn word_start(&self) -> usize {
        self.before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()
    }

    fn word_end(&self) -> usize {
        let rest = self.after.trim_start().trim_start_matches(|c: char| !c.is_whitespace());
        self.cursor() + self.after.len() - rest.len()
    }

    fn line_start(&self) -> usize {
        self.before.rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn line_end(&self) -> usize {
        self.cursor() + self.after.find('\n').unwrap_or(self.after.len())
    }

    fn previous_line_end(&self) -> usize {
        self.before.rfind('\n').unwrap_or(0)
    }

    fn next_line_start(&self) -> usize {
        self.cursor() + self.after.find('\n').map_or(self.after.len(), |newline| newline + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_break_between_words_and_inside_only_one_that_is_too_long() {
        let text = "one two three\n\n日本語日本語 x";
        let rows: Vec<_> = draft_rows(text, 8).into_iter().map(|row| &text[row]).collect();
        assert_eq!(rows, ["one two ", "three", "", "日本語日", "本語 x"]);
    }

    #[test]
    fn keys_edit_by_grapheme_word_and_line() {
        // `|` marks the cursor.
        let cases = [
            ("a|c", Key::Char('b'), "ab|c"),
            ("a👩‍👩‍👧|", Key::Backspace, "a|"),
            ("|", Key::Backspace, "|"),
            ("|e\u{301}x", Key::Delete, "|x"),
            ("one two  |x", Key::Ctrl('w'), "one |x"),
            ("a\nb|c\nd", Key::Ctrl('u'), "a\n|c\nd"),
            ("a\nb|c\nd", Key::Ctrl('k'), "a\nb|\nd"),
            ("日本|", Key::Left, "日|本"),
            ("a|", Key::Right, "a|"),
            ("one two|", Key::CtrlLeft, "one |two"),
            ("a\nb|c\nd", Key::Home, "a\n|bc\nd"),
            ("a\nb|c\nd", Key::End, "a\nbc|\nd"),
            ("a\nb|c\nd", Key::Up, "a|\nbc\nd"),
            ("a\nb|c\nd", Key::Down, "a\nbc\n|d"),
            ("a|", Key::F(9), "a|"),
        ];
        for (start, key, expected) in cases {
            let (before, after) = start.split_once('|').unwrap();
            let mut composer = Composer { before: before.to_owned(), after: after.to_owned() };
            composer.edit(key);
            assert_eq!(format!("{}|{}", composer.before, composer.after), expected, "{key:?}");
        }
    }
}
