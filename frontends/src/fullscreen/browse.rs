//! Moving about in the transcript: scrolling, paging to old turns, searching, and the mouse.

use std::ops::Range;

use praisonai_state::Timestamp;
use praisonai_state::ui::{Body, Screen};
use praisonai_state::words::counted;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::App;
use super::chat::Row;
use crate::controls::Action;
use crate::keymap::{Key, Scroll};
use crate::terminal::input::{Mouse, MouseAction};
use crate::view::line::{Line, Tone};

/// How many earlier turns are added at a time.
const TURNS_PER_PAGE: usize = 20;
const ROWS_PER_NOTCH: usize = 3;
/// The chat begins under the header.
const CHAT_TOP: usize = 1;

/// A search of the transcript.
#[derive(Default)]
pub(super) struct Find {
    query: String,
    /// The entry that was found, counted from the bottom.
    found: Option<usize>,
}

/// A drag of the mouse, as rows of the chat and columns.
pub(super) struct Selection {
    /// The rows as they were when it began. They stand still until it ends.
    rows: Vec<Row>,
    from: (usize, usize),
    to: (usize, usize),
}

impl Find {
    pub(super) fn bar(&self) -> Line {
        let note = if self.found.is_some() || self.query.is_empty() { "" } else { "no match · " };
        Line::new(Tone::Heading, "Find: ")
            .and(Tone::Strong, &self.query)
            .and(Tone::Accent, "▏")
            .and(Tone::Dim, &format!("  {note}↑ or Enter earlier · ↓ later · Esc closes"))
    }

    /// The line with every match marked.
    pub(super) fn mark(&self, line: Line) -> Line {
        let (text, wanted) = (line.text().to_lowercase(), self.query.to_lowercase());
        if wanted.is_empty() {
            return line;
        }
        text.match_indices(&wanted)
            .fold(line, |line, (start, _)| line.marked(start..start + wanted.len()))
    }
}

impl Selection {
    /// The bytes of a row's text that are selected.
    fn range_in(&self, index: usize, text: &str) -> Range<usize> {
        let (first, last) = (self.from.min(self.to), self.from.max(self.to));
        let byte_at = |column: usize| {
            let mut width = 0;
            let is_past = |(_, grapheme): &(usize, &str)| {
                width += grapheme.width();
                width > column
            };
            text.grapheme_indices(true).find(is_past).map_or(text.len(), |(byte, _)| byte)
        };
        if index < first.0 || index > last.0 || first == last {
            return 0..0;
        }
        let start = if index == first.0 { byte_at(first.1) } else { 0 };
        start..if index == last.0 { byte_at(last.1 + 1) } else { text.len() }
    }

    pub(super) fn lines(&self) -> Vec<Line> {
        let rows = self.rows.iter().enumerate();
        rows.map(|(index, row)| row.line.marked(self.range_in(index, &row.line.text()))).collect()
    }

    fn text(&self) -> String {
        let (first, last) = (self.from.0.min(self.to.0), self.from.0.max(self.to.0));
        let mut selected = String::new();
        for (index, row) in self.rows.iter().enumerate().take(last + 1).skip(first) {
            if index > first && !row.is_continuation {
                selected.push('\n');
            }
            let text = row.line.text();
            selected += &text[self.range_in(index, &text)];
        }
        selected
    }
}

impl App {
    pub(super) fn scroll(&mut self, scroll: Scroll) {
        let (below, height) = (self.chat.rows_below_view(), self.chat_height.get());
        let page = height.saturating_sub(2).max(1);
        self.scroll_to(match scroll {
            Scroll::RowUp => below + 1,
            Scroll::RowDown => below.saturating_sub(1),
            Scroll::PageUp => below + page,
            Scroll::PageDown => below.saturating_sub(page),
            Scroll::Top => usize::MAX,
            Scroll::Bottom => 0,
        });
    }

    fn scroll_to(&mut self, rows_below: usize) {
        while self.chat.scroll_to(rows_below, self.chat_height.get()) && self.page_back() {}
    }

    /// Adds some turns from the log above those in the chat, and says whether there were any.
    fn page_back(&mut self) -> bool {
        let Some(first) = self.chat.first_block().filter(|_| self.chat.has_earlier) else {
            return false;
        };
        // The log is folded once, and what is left of it serves the next pages.
        if self.earlier_blocks.as_ref().is_none_or(|(next, _)| *next != first) {
            let mut blocks = self.catalog.whole_transcript(&self.ui().session_id);
            blocks.retain(|block| block.id < first);
            self.earlier_blocks = Some((first, blocks));
        }
        let Some((next, blocks)) = &mut self.earlier_blocks else { return false };
        let mut turn_starts =
            (0..blocks.len()).rev().filter(|index| matches!(blocks[*index].body, Body::User(_)));
        let page = blocks.split_off(turn_starts.nth(TURNS_PER_PAGE - 1).unwrap_or(0));
        *next = page.first().map_or(first, |block| block.id);
        self.chat.has_earlier = !blocks.is_empty();
        self.chat.prepend(self.printer.entries_of(&page));
        true
    }

    /// Takes a key while the search is open, and says whether it was one of its own.
    pub(super) fn press_in_find(&mut self, key: Key) -> bool {
        let Some(mut find) = self.find.take() else { return false };
        let last = find.found;
        match key {
            Key::Char(letter) => {
                find.query.push(letter);
                find.found = self.search(&find.query, last.unwrap_or(0), true);
            }
            Key::Backspace => {
                find.query.pop();
                find.found = self.search(&find.query, 0, true);
            }
            Key::Enter | Key::Up | Key::Ctrl('f') => {
                find.found =
                    self.search(&find.query, last.map_or(0, |place| place + 1), true).or(last);
            }
            Key::Down => {
                find.found =
                    self.search(&find.query, last.unwrap_or(0).saturating_sub(1), false).or(last);
            }
            Key::Esc | Key::Ctrl('c') => return true,
            _ => {
                self.find = Some(find);
                return !matches!(key, Key::PageUp | Key::PageDown | Key::Ctrl('o' | 'q' | 'z'));
            }
        }
        self.find = Some(find);
        true
    }

    fn search(&mut self, query: &str, mut from: usize, goes_up: bool) -> Option<usize> {
        let wanted = query.to_lowercase();
        while !wanted.is_empty() {
            let found = self.chat.find(&wanted, from, goes_up, self.chat_height.get());
            // What has been searched is not searched again, apart from the few lines that paging replaces.
            from = from.max(self.chat.len().saturating_sub(4));
            if found.is_some() || !goes_up || !self.page_back() {
                return found;
            }
        }
        None
    }

    /// The wheel scrolls, a click opens or closes a fold, and a drag copies.
    pub(super) fn use_mouse(&mut self, mouse: Mouse, now: Timestamp) -> Vec<Action> {
        let height = self.chat_height.get();
        let place = (mouse.row.saturating_sub(CHAT_TOP), mouse.column);
        let is_on_chat =
            self.screen() == Screen::Main && (CHAT_TOP..CHAT_TOP + height).contains(&mouse.row);
        let below = self.chat.rows_below_view();
        match mouse.action {
            MouseAction::WheelUp if self.screen() != Screen::Main => {
                return self.interpret(Key::Up, now);
            }
            MouseAction::WheelDown if self.screen() != Screen::Main => {
                return self.interpret(Key::Down, now);
            }
            MouseAction::WheelUp => self.scroll_to(below + ROWS_PER_NOTCH),
            MouseAction::WheelDown => self.scroll_to(below.saturating_sub(ROWS_PER_NOTCH)),
            MouseAction::Press if is_on_chat && mouse.column < self.chat_columns() => {
                self.selection =
                    Some(Selection { rows: self.chat_rows(height), from: place, to: place });
            }
            MouseAction::Press => {}
            MouseAction::Drag => {
                self.selection.iter_mut().for_each(|selection| selection.to = place);
            }
            MouseAction::Release => return Vec::from_iter(self.release(place)),
        }
        Vec::new()
    }

    fn release(&mut self, place: (usize, usize)) -> Option<Action> {
        let selection = Selection { to: place, ..self.selection.take()? };
        if selection.from == selection.to {
            self.chat.toggle(selection.rows.get(place.0)?.entry?, self.chat_height.get());
            return None;
        }
        let text = selection.text();
        if text.trim().is_empty() {
            return None;
        }
        self.flash = Some(format!("Copied {}", counted(text.chars().count(), "character")));
        Some(Action::Copy(text))
    }
}
