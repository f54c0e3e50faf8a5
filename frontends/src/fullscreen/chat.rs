//! The conversation's finished entries, which of them are open, and how far the user has scrolled.

use std::cell::OnceCell;
use std::collections::VecDeque;

use crate::view::entry::Entry;
use crate::view::line::Line;

/// Beyond this many entries the oldest turns go. They are read from the log again when they are wanted.
const MAX_ENTRIES: usize = 10_000;

/// One row of the screen.
#[derive(Clone)]
pub(super) struct Row {
    pub(super) line: Line,
    /// Whether it goes on with the row above, in the middle of a word or of code.
    pub(super) is_continuation: bool,
    /// The index of its entry, unless it is live.
    pub(super) entry: Option<usize>,
}

struct Item {
    entry: Entry,
    is_open: bool,
    /// Its rows at the chat's width, once they have been needed.
    rows: OnceCell<Vec<Row>>,
}

/// Entries are laid out only when they come into view, and again after a resize.
#[derive(Default)]
pub(super) struct Chat {
    items: VecDeque<Item>,
    columns: usize,
    rows_below_view: usize,
    /// Whether Ctrl-O has opened every fold.
    is_unfolded: bool,
    /// Whether the log has turns from before the first entry.
    pub(super) has_earlier: bool,
}

impl Item {
    fn lines(&self, is_open: bool, columns: usize) -> Vec<Line> {
        match &self.entry {
            Entry::Fold(fold) if is_open => {
                fold.opened().iter().flat_map(|entry| entry.lines(columns)).collect()
            }
            entry => entry.lines(columns),
        }
    }

    fn rows(&self, columns: usize) -> &[Row] {
        self.rows.get_or_init(|| {
            let mut rows = Vec::new();
            for whole in self.lines(self.is_open, columns) {
                let is_code = whole.hanging_indent.is_none();
                let wrapped = whole.wrap(columns).into_iter().enumerate();
                rows.extend(wrapped.map(|(index, line)| Row {
                    line,
                    is_continuation: is_code && index > 0,
                    entry: None,
                }));
            }
            rows
        })
    }

    fn set_open(&mut self, is_open: bool) {
        if matches!(self.entry, Entry::Fold(_)) && self.is_open != is_open {
            self.is_open = is_open;
            self.rows.take();
        }
    }

    /// Whether it holds a text, which is in lower case, as it is shown or when it is opened.
    fn holds(&self, wanted: &str, is_open: bool, columns: usize) -> bool {
        let lines = match &self.entry {
            Entry::Fold(fold) if is_open => fold
                .without_colours()
                .opened()
                .iter()
                .flat_map(|entry| entry.lines(columns))
                .collect(),
            entry => entry.lines(columns),
        };
        lines.iter().any(|line| line.text().to_lowercase().contains(wanted))
    }
}

impl Chat {
    pub(super) fn rows_below_view(&self) -> usize {
        self.rows_below_view
    }

    /// How many entries it has.
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn clear(&mut self) {
        *self = Self { columns: self.columns, ..Self::default() };
    }

    /// Lays everything out anew for another width, and keeps the same entry at the bottom of the view.
    pub(super) fn set_columns(&mut self, columns: usize) {
        if columns != self.columns {
            self.keeping_place(|chat| {
                chat.columns = columns;
                for item in &mut chat.items {
                    item.rows.take();
                }
            });
        }
    }

    /// Adds entries at the bottom. A reader who has scrolled up stays where they are.
    pub(super) fn append(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            let item = self.item(entry);
            if self.rows_below_view > 0 {
                self.rows_below_view += item.rows(self.columns).len();
            }
            let starts_turn = matches!(item.entry, Entry::TurnStart(_));
            self.items.push_back(item);
            if starts_turn && self.rows_below_view == 0 && self.items.len() > MAX_ENTRIES {
                self.items.drain(..self.items.len() - MAX_ENTRIES / 2);
                self.drop_until_turn();
                self.has_earlier = true;
            }
        }
    }

    /// The id of the block that the first whole turn begins with.
    pub(super) fn first_block(&self) -> Option<u64> {
        self.items
            .iter()
            .find_map(|item| if let Entry::TurnStart(id) = item.entry { Some(id) } else { None })
    }

    /// Puts earlier entries before the first whole turn.
    pub(super) fn prepend(&mut self, entries: Vec<Entry>) {
        self.drop_until_turn();
        for entry in entries.into_iter().rev() {
            self.items.push_front(self.item(entry));
        }
    }

    fn drop_until_turn(&mut self) {
        while self.items.pop_front_if(|item| !matches!(item.entry, Entry::TurnStart(_))).is_some() {
        }
    }

    fn item(&self, entry: Entry) -> Item {
        Item { entry, is_open: self.is_unfolded, rows: OnceCell::new() }
    }

    /// Opens every fold, or closes them all again.
    pub(super) fn toggle_all(&mut self) {
        self.is_unfolded = !self.is_unfolded;
        self.keeping_place(|chat| {
            for item in &mut chat.items {
                item.set_open(chat.is_unfolded);
            }
        });
    }

    /// Opens or closes one fold, whose first row stays where it is if it can.
    pub(super) fn toggle(&mut self, index: usize, height: usize) {
        let is_full = self.count_rows(height) == height;
        let Some(item) = self.items.get_mut(index) else { return };
        let before = item.rows(self.columns).len();
        if let Entry::Fold(fold) = &mut item.entry {
            fold.is_latest = true;
        }
        item.set_open(!item.is_open);
        let wanted = (self.rows_below_view + item.rows(self.columns).len()).saturating_sub(before);
        let is_in_view = !is_full && self.count_rows(height) < height;
        self.scroll_to(if is_in_view { 0 } else { wanted }, height);
    }

    /// Scrolls so that this many rows are below the view, and says whether the top came sooner.
    pub(super) fn scroll_to(&mut self, rows_below: usize, height: usize) -> bool {
        let at_top = self.count_rows(rows_below.saturating_add(height)).saturating_sub(height);
        self.rows_below_view = rows_below.min(at_top);
        at_top < rows_below
    }

    /// Brings into view the nearest entry that holds `wanted`, in lower case. `from` and the result count
    /// entries from the bottom, so that they hold when earlier ones are added.
    pub(super) fn find(
        &mut self,
        wanted: &str,
        from: usize,
        goes_up: bool,
        height: usize,
    ) -> Option<usize> {
        let count = self.items.len();
        let holds = |place: &usize| {
            let item = &self.items[count - 1 - place];
            item.holds(wanted, item.is_open, self.columns)
                || (matches!(item.entry, Entry::Fold(_)) && item.holds(wanted, true, self.columns))
        };
        let place = if goes_up {
            (from..count).find(holds)
        } else {
            (0..count.min(from + 1)).rfind(holds)
        }?;
        let item = &mut self.items[count - 1 - place];
        let row_of = |item: &Item| {
            item.rows(self.columns)
                .iter()
                .rev()
                .position(|row| row.line.text().to_lowercase().contains(wanted))
        };
        if row_of(item).is_none() {
            item.set_open(true);
        }
        let within = row_of(item).unwrap_or(0);
        self.scroll_to((self.rows_of_last(place) + within).saturating_sub(height / 2), height);
        Some(place)
    }

    /// The rows in view. The `live` rows stand under the finished ones, unless the user has scrolled up.
    ///
    /// Entries are laid out from the bottom up, and only as far as the top of the view, so a frame
    /// costs the same however long the chat is.
    pub(super) fn visible_rows(&self, live: Vec<Line>, height: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        if self.rows_below_view == 0 {
            rows.extend(live.into_iter().rev().take(height).map(|line| Row {
                line,
                is_continuation: false,
                entry: None,
            }));
        }
        let with_index = |(index, item)| {
            Item::rows(item, self.columns).iter().rev().map(move |row| (index, row))
        };
        let finished = self.items.iter().enumerate().rev().flat_map(with_index);
        let in_view = finished.skip(self.rows_below_view).take(height - rows.len());
        rows.extend(in_view.map(|(index, row)| Row { entry: Some(index), ..row.clone() }));
        rows.reverse();
        rows
    }

    /// How many rows there are, counting no further than `limit`.
    fn count_rows(&self, limit: usize) -> usize {
        self.items.iter().rev().flat_map(|item| item.rows(self.columns)).take(limit).count()
    }

    fn rows_of_last(&self, entries: usize) -> usize {
        self.items.iter().rev().take(entries).map(|item| item.rows(self.columns).len()).sum()
    }

    fn keeping_place(&mut self, change: impl FnOnce(&mut Self)) {
        let mut rows = 0;
        let is_below_view = |item: &&Item| {
            rows += item.rows(self.columns).len();
            rows <= self.rows_below_view
        };
        let entries_below = if self.rows_below_view == 0 {
            0
        } else {
            self.items.iter().rev().take_while(is_below_view).count()
        };
        change(self);
        self.rows_below_view = self.rows_of_last(entries_below);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::Tone;

    fn entries(text: &str) -> Vec<Entry> {
        Line::many(Tone::Plain, text).map(Entry::Text).collect()
    }

    fn in_view(chat: &Chat) -> Vec<String> {
        chat.visible_rows(Vec::new(), 2).iter().map(|row| row.line.text()).collect()
    }

    #[test]
    fn scrolling_stops_at_the_top_and_neither_new_lines_nor_a_resize_move_the_view() {
        let mut chat = Chat::default();
        chat.set_columns(80);
        chat.append(entries("1\n2\n3\n4\n5\n6"));
        for (rows_below, is_top, expected) in
            [(0, false, ["5", "6"]), (9, true, ["1", "2"]), (3, false, ["2", "3"])]
        {
            assert_eq!(chat.scroll_to(rows_below, 2), is_top);
            assert_eq!(in_view(&chat), expected);
        }
        chat.append(entries("7\na line that will wrap"));
        chat.set_columns(8);
        assert_eq!(in_view(&chat), ["2", "3"]);
    }
}
