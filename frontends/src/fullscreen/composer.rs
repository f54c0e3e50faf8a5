//! The draft, as the text before the cursor and the text after it.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use crate::draft::Draft;

#[derive(Default)]
pub(super) struct Composer {
    pub(super) before: String,
    pub(super) after: String,
}

impl Composer {
    pub(super) fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub(super) fn draft(&self) -> Draft<'_> {
        Draft { before: &self.before, after: &self.after, command_marks: &['/', '!', ':'] }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    pub(super) fn set(&mut self, text: String) {
        *self = Self { before: text, after: String::new() };
    }

    fn move_to(&mut self, offset: usize) {
        self.before = self.text();
        self.after = self.before.split_off(offset);
    }

    pub(super) fn edit(&mut self, key: KeyEvent) {
        let (at, control) = (self.before.len(), key.modifiers.contains(KeyModifiers::CONTROL));
        let left = at - self.before.graphemes(true).next_back().map_or(0, str::len);
        let right = self.after.graphemes(true).next().map_or(0, str::len);
        let line_start = self.before.rfind('\n').map_or(0, |end| end + 1);
        let line_rest = self.after.find('\n').unwrap_or(self.after.len());
        let word_start =
            self.before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        match (key.code, control) {
            (KeyCode::Char(letter), false) => self.before.push(letter),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.before.truncate(left),
            (KeyCode::Delete, _) | (KeyCode::Char('d'), true) => drop(self.after.drain(..right)),
            (KeyCode::Char('w'), true) => self.before.truncate(word_start),
            (KeyCode::Char('u'), true) => self.before.truncate(line_start),
            (KeyCode::Char('k'), true) => drop(self.after.drain(..line_rest)),
            (KeyCode::Left, _) => self.move_to(if control { word_start } else { left }),
            (KeyCode::Right, _) => self.move_to(at + right),
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => self.move_to(line_start),
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.move_to(at + line_rest),
            (KeyCode::Up, _) => self.move_to(line_start.saturating_sub(1)),
            (KeyCode::Down, _) => self.move_to(at + self.after.len().min(line_rest + 1)),
            _ => {}
        }
    }
}
