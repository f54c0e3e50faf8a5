//! The list of ways to go on that opens as a command or a mention is typed.

use praisonai_state::{Catalog, Suggestion};
use unicode_width::UnicodeWidthStr;

use crate::view::line::{Line, Tone};

const ROWS: usize = 6;

#[derive(Default)]
pub(crate) struct Menu {
    /// The text that the items are for.
    typed: String,
    items: Vec<Suggestion>,
    selected: usize,
    /// Whether the user has picked an item, so that Enter takes it and does not send.
    pub(crate) picked: bool,
}

impl Menu {
    /// Says whether there is anything new to draw.
    pub(crate) fn follow(&mut self, typed: &str, catalog: &dyn Catalog) -> bool {
        if self.typed == typed {
            return false;
        }
        let was_open = self.is_open();
        *self = Self { typed: typed.to_owned(), items: catalog.suggest(typed), ..Self::default() };
        was_open || self.is_open()
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.items.is_empty()
    }

    pub(crate) fn close(&mut self) {
        (self.items, self.picked) = (Vec::new(), false);
    }

    pub(crate) fn step(&mut self, by: isize) {
        let count = self.items.len();
        self.selected = (self.selected + count).saturating_add_signed(by) % count.max(1);
        self.picked = true;
    }

    /// The command that Enter runs: one that was picked, or the only one that starts with the draft.
    /// A guess among several could be `/revert` for `/retry`.
    pub(crate) fn command(&self, draft: &str) -> Option<String> {
        let item =
            self.items.get(self.selected).filter(|item| item.start == 0 && self.typed == draft)?;
        let fits = |item: &&Suggestion| item.text.starts_with(draft);
        let is_meant = self.picked || (fits(&item) && self.items.iter().filter(fits).count() == 1);
        (draft.starts_with('/') && is_meant).then(|| item.text.clone())
    }

    /// The typed text with the selected item in it.
    pub(crate) fn accepted(&self) -> Option<String> {
        let item = self.items.get(self.selected)?;
        let space = if item.text.ends_with('/') { "" } else { " " };
        Some(format!("{}{}{space}", &self.typed[..item.start], item.text))
    }

    pub(crate) fn lines(&self, columns: usize) -> Vec<Line> {
        let shown =
            self.items.iter().enumerate().skip((self.selected + 1).saturating_sub(ROWS)).take(ROWS);
        let widest = shown.clone().map(|(_, item)| item.text.width()).max().unwrap_or(0);
        let line = |(index, item): (usize, &Suggestion)| {
            let (tone, mark) =
                if index == self.selected { (Tone::Accent, "› ") } else { (Tone::Plain, "  ") };
            let gap = " ".repeat(if item.description.is_empty() {
                0
            } else {
                widest + 2 - item.text.width()
            });
            Line::new(tone, &format!("{mark}{}{gap}", item.text))
                .and(Tone::Dim, &item.description)
                .fitted(columns)
        };
        shown.map(line).collect()
    }
}
