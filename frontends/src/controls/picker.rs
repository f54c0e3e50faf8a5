//! A list to choose from: type to filter, arrows to move, Enter to take, with a preview.

use std::cmp::Reverse;
use std::mem;
use std::sync::mpsc::{Receiver, TryRecvError};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use praisonai_state::words::thousands;

use super::dialog::CURSOR;
use crate::keymap::Key;
use crate::view::line::{BAR, Line, Tone};

const LIST_ROWS: usize = 8;
/// A label is given at least this many columns before its details get any.
const LEAST_LABEL_COLUMNS: usize = 20;

pub(super) struct Item {
    label: String,
    details: Line,
    /// What the filter looks at, in lower case.
    words: String,
    /// It is made only for the item that is selected.
    preview: Box<dyn Fn() -> Vec<Line> + Send>,
    pick: Pick,
}

/// What Enter does with an item.
pub(super) enum Pick {
    /// Closes the picker, and sends this line.
    Send(String),
    /// Goes on to another picker, from which Esc comes back.
    Open(Box<dyn Fn() -> Picker + Send>),
    /// Goes on to the next item.
    Next,
}

/// What becomes of a key.
pub(super) enum Picked {
    Taken,
    Passed,
    Closed,
    Line(String),
}

pub(super) struct Picker {
    title: String,
    /// What Enter does, for the hint.
    verb: &'static str,
    items: Vec<Item>,
    /// The items that are still being read.
    more: Option<Receiver<Item>>,
    filter: String,
    /// The indexes of the items that the filter lets through, the best first.
    matches: Vec<usize>,
    selected: usize,
    /// The preview, and the index of the item that it is of.
    preview: Option<(usize, Vec<Line>)>,
    /// How many of its first lines have been scrolled past.
    scrolled: usize,
    list_rows: usize,
    preview_rows: usize,
    parent: Option<Box<Self>>,
}

impl Item {
    pub(super) fn new(
        label: &str,
        details: Line,
        pick: Pick,
        preview: impl Fn() -> Vec<Line> + Send + 'static,
    ) -> Self {
        let words = format!("{label} {}", details.text()).to_lowercase();
        Self { label: label.to_owned(), details, words, preview: Box::new(preview), pick }
    }

    /// Lets the filter find it by a text that is not shown.
    pub(super) fn also_found_by(mut self, text: &str) -> Self {
        self.words += &format!(" {}", text.to_lowercase());
        self
    }
}

impl Picker {
    pub(super) fn new(
        title: &str,
        verb: &'static str,
        items: Vec<Item>,
        preview_rows: usize,
    ) -> Self {
        Self {
            title: title.to_owned(),
            verb,
            matches: (0..items.len()).collect(),
            items,
            more: None,
            filter: String::new(),
            selected: 0,
            preview: None,
            scrolled: 0,
            list_rows: LIST_ROWS,
            preview_rows,
            parent: None,
        }
    }

    pub(super) fn with_more(self, more: Receiver<Item>) -> Self {
        Self { more: Some(more), ..self }
    }

    /// Makes it one for reading: it begins at this item, and the preview gets nearly all the room.
    pub(super) fn reading_from(self, selected: usize) -> Self {
        Self { selected, list_rows: 1, ..self }
    }

    pub(super) fn is_loading(&self) -> bool {
        self.more.is_some()
    }

    pub(super) fn has_filter(&self) -> bool {
        !self.filter.is_empty()
    }

    pub(super) fn press(&mut self, key: Key) -> Picked {
        let last = self.matches.len().saturating_sub(1);
        let preview_lines = self.preview.as_ref().map_or(0, |(_, lines)| lines.len());
        let scrolls = preview_lines > self.preview_rows.min(LIST_ROWS);
        match key {
            Key::Up | Key::BackTab | Key::Ctrl('p') => {
                self.selected = self.selected.checked_sub(1).unwrap_or(last);
            }
            Key::Down | Key::Tab | Key::Ctrl('n') => {
                self.selected = if self.selected < last { self.selected + 1 } else { 0 }
            }
            Key::PageUp if scrolls => self.scrolled = self.scrolled.saturating_sub(LIST_ROWS),
            Key::PageDown if scrolls => {
                self.scrolled = (self.scrolled + LIST_ROWS).min(preview_lines - 1);
            }
            Key::PageUp => self.selected = self.selected.saturating_sub(LIST_ROWS),
            Key::PageDown => self.selected = (self.selected + LIST_ROWS).min(last),
            Key::Home => self.selected = 0,
            Key::End => self.selected = last,
            Key::Char(letter) => self.type_text(&letter.to_string()),
            Key::Backspace => self.change_filter(|filter| _ = filter.pop()),
            Key::Ctrl('u' | 'w') => self.change_filter(String::clear),
            Key::Enter => return self.take(),
            Key::Esc => return self.go_back(),
            Key::Ctrl('c') => return Picked::Closed,
            Key::Ctrl('d' | 'l' | 'q' | 'z') => return Picked::Passed,
            _ => {}
        }
        Picked::Taken
    }

    pub(super) fn type_text(&mut self, text: &str) {
        self.change_filter(|filter| filter.push_str(praisonai_state::words::head(text, 200)));
    }

    /// Takes in the items that have been read since, and makes the selected one's preview.
    pub(super) fn refresh(&mut self) {
        let known = self.items.len();
        while let Some(more) = &self.more {
            match more.try_recv() {
                Ok(item) => self.items.push(item),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => self.more = None,
            }
        }
        if self.items.len() > known {
            let selected = self.matches.get(self.selected).copied().filter(|_| self.selected > 0);
            self.find_matches();
            self.selected =
                self.matches.iter().position(|index| Some(*index) == selected).unwrap_or(0);
        }
        let selected = self.matches.get(self.selected).copied();
        if self.preview.as_ref().map(|(index, _)| *index) != selected {
            self.preview = selected.map(|index| (index, (self.items[index].preview)()));
            self.scrolled = 0;
        }
    }

    fn change_filter(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.filter);
        self.find_matches();
        self.selected = 0;
    }

    /// The items that hold every word keep their order. Only if there are none is the filter fuzzy.
    fn find_matches(&mut self) {
        let filter = self.filter.to_lowercase();
        let words: Vec<_> = filter.split_whitespace().collect();
        let holds_all =
            |index: &usize| words.iter().all(|word| self.items[*index].words.contains(word));
        self.matches = (0..self.items.len()).filter(holds_all).collect();
        if !self.matches.is_empty() {
            return;
        }
        let pattern =
            Pattern::new(&filter, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let mut matcher = Matcher::new(Config::DEFAULT);
        let mut characters = Vec::new();
        let mut scored = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            let score = pattern.score(Utf32Str::new(&item.label, &mut characters), &mut matcher);
            scored.extend(score.map(|score| (Reverse(score), index)));
        }
        scored.sort_unstable();
        self.matches = scored.into_iter().map(|(_, index)| index).collect();
    }

    fn take(&mut self) -> Picked {
        let Some(index) = self.matches.get(self.selected) else { return Picked::Taken };
        match &self.items[*index].pick {
            Pick::Send(line) => return Picked::Line(line.clone()),
            Pick::Open(next) => {
                let parent = mem::replace(self, next());
                self.parent = Some(Box::new(parent));
            }
            Pick::Next if self.selected + 1 < self.matches.len() => self.selected += 1,
            Pick::Next => return Picked::Closed,
        }
        Picked::Taken
    }

    fn go_back(&mut self) -> Picked {
        let Some(parent) = self.parent.take() else { return Picked::Closed };
        *self = *parent;
        Picked::Taken
    }

    pub(super) fn rows(&self, columns: usize, room: usize) -> Vec<Line> {
        let list_rows = self.list_rows.min(room.saturating_sub(2).div_ceil(2)).max(1);
        let mut rows = vec![self.heading()];
        rows.extend(self.list(columns, list_rows));
        let preview_rows = self.preview_rows.min(room.saturating_sub(rows.len() + 1));
        rows.extend(self.preview(columns, preview_rows));
        let back = if self.parent.is_some() { "goes back" } else { "closes" };
        rows.push(Line::new(Tone::Dim, &format!("  ↑↓ · Enter {} · Esc {back}", self.verb)));
        rows.iter().map(|row| row.truncate(columns)).collect()
    }

    fn heading(&self) -> Line {
        let place = thousands(self.matches.len().min(self.selected + 1) as u64);
        let more = if self.is_loading() { "…" } else { "" };
        let count = format!("  {place} of {}{more}  ", thousands(self.matches.len() as u64));
        let line = Line::new(Tone::Heading, &self.title)
            .and(Tone::Dim, &count)
            .and(Tone::Strong, &self.filter)
            .and(Tone::Accent, CURSOR);
        if self.has_filter() { line } else { line.and(Tone::Dim, "type to filter") }
    }

    fn list(&self, columns: usize, height: usize) -> Vec<Line> {
        if self.matches.is_empty() {
            return vec![Line::new(Tone::Dim, "  Nothing matches")];
        }
        let first = (self.selected + 1).saturating_sub(height);
        let shown = || {
            self.matches
                .iter()
                .map(|index| &self.items[*index])
                .enumerate()
                .skip(first)
                .take(height)
        };
        let label = |(position, item): (usize, &Item)| {
            Line::list_item(&item.label, position == self.selected)
        };
        let widest_label = shown().map(|entry| label(entry).width()).max().unwrap_or(0);
        let widest_details = shown().map(|(_, item)| item.details.width()).max().unwrap_or(0);
        let width =
            widest_label.min(columns.saturating_sub(widest_details + 2).max(LEAST_LABEL_COLUMNS));
        let mut rows = Vec::new();
        for (position, item) in shown() {
            let row = label((position, item)).truncate(width);
            let padding = " ".repeat(width + 2 - row.width().min(width));
            rows.push(row.and(Tone::Plain, &padding).append(&item.details));
        }
        rows
    }

    fn preview(&self, columns: usize, height: usize) -> Vec<Line> {
        let Some((_, lines)) = &self.preview else { return Vec::new() };
        let bar = Line::new(Tone::Dim, &format!("  {BAR} "));
        let width = columns.saturating_sub(bar.width()).max(2);
        let wrapped = lines[self.scrolled..].iter().flat_map(|line| line.wrap(width));
        let mut rows: Vec<_> = wrapped
            .take(height + 1)
            .map(|row| Line { band: row.band, ..bar.clone().append(&row) })
            .collect();
        if rows.len() > height {
            rows.truncate(height.saturating_sub(1));
            rows.push(bar.and(Tone::Dim, "… PgDn shows more"));
        }
        rows.truncate(height);
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::plain_text;

    fn item(label: &'static str) -> Item {
        let preview = move || vec![Line::new(Tone::Plain, &label.to_uppercase())];
        Item::new(label, Line::new(Tone::Dim, "x"), Pick::Send(label.to_owned()), preview)
    }

    fn shown(picker: &mut Picker) -> Vec<String> {
        picker.refresh();
        plain_text(&picker.rows(40, 20))
    }

    #[test]
    fn words_filter_in_order_and_letters_fuzzily_and_late_items_join_in() {
        let (sender, more) = std::sync::mpsc::channel();
        let mut picker = Picker::new("Pick", "takes", vec![item("fix tests"), item("add docs")], 2)
            .with_more(more);
        picker.type_text("Docs");
        sender.send(item("docs again")).unwrap();
        drop(sender);
        let expected = [
            "Pick  1 of 2  Docs▏",
            "› add docs    x",
            "  docs again  x",
            "  │ ADD DOCS",
            "  ↑↓ · Enter takes · Esc closes",
        ];
        assert_eq!(shown(&mut picker), expected);
        picker.press(Key::Ctrl('u'));
        picker.type_text("fxt");
        assert!(matches!(picker.press(Key::Enter), Picked::Line(line) if line == "fix tests"));
        picker.type_text("zz");
        assert_eq!(shown(&mut picker)[1], "  Nothing matches");
        assert!(matches!(picker.press(Key::Enter), Picked::Taken));
    }
}
