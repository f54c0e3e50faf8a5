//! The menu of completions that opens while a slash command or an `@` mention is typed.

use std::time::Duration;

use praisonai_state::{Catalog, Suggestion};
use unicode_width::UnicodeWidthStr;

use crate::view::line::{Line, Tone};

/// How many items are shown at once.
const VISIBLE_ITEMS: usize = 8;

/// The completions for the text before the cursor. The menu is closed when there are none.
#[derive(Default)]
pub(crate) struct Menu {
    /// The text that the items complete.
    typed: String,
    items: Vec<Suggestion>,
    selected: usize,
    is_picked: bool,
    /// Whether better items may still be found.
    is_searching: bool,
}

impl Menu {
    /// Looks up the completions for `typed`, for no longer than `patience`.
    ///
    /// The same text changes nothing, so a menu that the user has closed stays closed.
    pub(crate) fn update(&mut self, typed: &str, catalog: &dyn Catalog, patience: Duration) {
        if self.typed != typed {
            *self = Self { typed: typed.to_owned(), is_searching: true, ..Self::default() };
            self.search_on(catalog, patience);
        }
    }

    /// Goes on with a search that ran out of time. Once the user has picked an item, the list stays.
    pub(crate) fn search_on(&mut self, catalog: &dyn Catalog, patience: Duration) {
        if self.is_searching() {
            let found = catalog.suggest_within(&self.typed, patience);
            self.items = found.items;
            self.is_searching = !found.is_complete;
        }
    }

    pub(crate) fn is_searching(&self) -> bool {
        self.is_searching && !self.is_picked
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.items.is_empty()
    }

    /// Whether the user has moved the selection, which makes it a choice and not just a default.
    pub(crate) fn is_picked(&self) -> bool {
        self.is_picked
    }

    pub(crate) fn close(&mut self) {
        self.is_searching = false;
        self.items.clear();
        self.is_picked = false;
    }

    /// Moves the selection down, or from the last item to the first.
    pub(crate) fn select_next(&mut self) {
        self.selected = if self.selected + 1 < self.items.len() { self.selected + 1 } else { 0 };
        self.is_picked = true;
    }

    /// Moves the selection up, or from the first item to the last.
    pub(crate) fn select_previous(&mut self) {
        let last = self.items.len().saturating_sub(1);
        self.selected = self.selected.checked_sub(1).unwrap_or(last);
        self.is_picked = true;
    }

    /// The slash command that Enter runs: one that was picked, or the only one that starts with the
    /// draft. A guess among several could run `/revert` when the user meant `/retry`.
    pub(crate) fn command_to_run(&self, draft: &str) -> Option<String> {
        let selected = self.items.get(self.selected)?;
        let replaces_whole_draft = selected.start == 0 && self.typed == draft;
        if !draft.starts_with('/') || !replaces_whole_draft {
            return None;
        }
        let matches = self.items.iter().filter(|item| item.text.starts_with(draft)).count();
        let is_only_match = matches == 1 && selected.text.starts_with(draft);
        if self.is_picked || is_only_match { Some(selected.text.clone()) } else { None }
    }

    /// Whether the draft ends in a mention that is only part of a path, so that Enter completes it.
    pub(crate) fn has_partial_mention(&self) -> bool {
        let Some(selected) = self.items.get(self.selected) else { return false };
        let word = &self.typed[selected.start..];
        let is_whole = |item: &Suggestion| item.text.trim_end_matches('/') == word;
        word.len() > 1
            && word.starts_with('@')
            && !word.ends_with(['/', '"'])
            && !self.items.iter().any(is_whole)
    }

    /// The typed text, completed with the selected item.
    pub(crate) fn completed_text(&self) -> Option<String> {
        let item = self.items.get(self.selected)?;
        // After a folder, the user goes on typing the same path.
        let space = if item.text.ends_with('/') { "" } else { " " };
        Some(format!("{}{}{space}", &self.typed[..item.start], item.text))
    }

    /// The rows on screen, scrolled so that the selected item is among them.
    pub(crate) fn lines(&self, columns: usize, room: usize) -> Vec<Line> {
        let height = room.clamp(1, VISIBLE_ITEMS);
        let first = (self.selected + 1).saturating_sub(height);
        let visible = self.items.iter().enumerate().skip(first).take(height);
        let widest = visible.clone().map(|(_, item)| item.text.width()).max().unwrap_or(0);

        let mut lines = Vec::new();
        for (index, item) in visible {
            let mut text = item.text.clone();
            if !item.description.is_empty() {
                text += &" ".repeat(widest + 2 - item.text.width());
            }
            let line = Line::list_item(&text, index == self.selected);
            lines.push(line.and(Tone::Dim, &item.description).truncate(columns));
        }
        lines
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use praisonai_state::Summary;

    use super::*;
    use crate::view::line::plain_text;

    /// Completes the last word from a fixed list.
    pub(crate) struct FixedCatalog;

    impl Catalog for FixedCatalog {
        fn suggest(&self, typed: &str) -> Vec<Suggestion> {
            let commands = [("/revert", "Go back"), ("/redo", "Go forward"), ("/retry", "")];
            let others = ["@src/", "@a.txt", "#1", "#2", "#3", "#4", "#5", "#6", "#7", "#8", "#9"];
            let start = typed.rfind(' ').map_or(0, |space| space + 1);
            let word = &typed[start..];
            let all = commands.into_iter().chain(others.map(|text| (text, "")));
            all.filter(|(text, _)| !word.is_empty() && text.starts_with(word))
                .map(|(text, about)| Suggestion {
                    start,
                    text: text.to_owned(),
                    description: about.to_owned(),
                })
                .collect()
        }

        fn sessions(&self) -> Vec<Summary> {
            Vec::new()
        }

        fn has_file(&self, path: &str) -> bool {
            path == "/s/Shot 1\u{202f}PM.png"
        }

        fn branch(&self) -> Option<String> {
            None
        }
    }

    pub(crate) fn menu_for(typed: &str) -> Menu {
        let mut menu = Menu::default();
        menu.update(typed, &FixedCatalog, Duration::ZERO);
        menu
    }

    #[test]
    fn a_completion_replaces_the_last_word_and_adds_a_space_except_after_a_folder() {
        let cases = [
            ("/ret", Some("/retry ")),
            ("see @a", Some("see @a.txt ")),
            ("see @s", Some("see @src/")),
            ("plain", None),
        ];
        for (typed, expected) in cases {
            assert_eq!(menu_for(typed).completed_text().as_deref(), expected, "{typed}");
        }
    }

    #[test]
    fn only_an_unambiguous_whole_command_is_run() {
        let cases = [
            ("/ret", "/ret", Some("/retry")),
            ("/re", "/re", None),
            ("/ret", "/ret and more", None),
            ("/help /ret", "/help /ret", None),
            ("@a", "@a", None),
        ];
        for (typed, draft, expected) in cases {
            assert_eq!(menu_for(typed).command_to_run(draft).as_deref(), expected, "{draft}");
        }
    }

    #[test]
    fn a_closed_menu_stays_closed_until_the_text_changes() {
        let mut menu = menu_for("/r");
        menu.close();
        menu.update("/r", &FixedCatalog, Duration::ZERO);
        assert!(!menu.is_open());
        menu.update("/re", &FixedCatalog, Duration::ZERO);
        assert!(menu.is_open());
    }

    #[test]
    fn descriptions_line_up_and_are_cut_to_the_width() {
        let expected = ["› /revert  Go back", "  /redo    Go forw…", "  /retry"];
        assert_eq!(plain_text(&menu_for("/re").lines(19, 20)), expected);
    }

    #[test]
    fn the_selection_wraps_around_and_stays_in_view() {
        let mut menu = menu_for("#");
        menu.select_previous();
        assert_eq!(
            plain_text(&menu.lines(80, 20)),
            ["  #2", "  #3", "  #4", "  #5", "  #6", "  #7", "  #8", "› #9"]
        );
        menu.select_next();
        assert_eq!(
            plain_text(&menu.lines(80, 20)),
            ["› #1", "  #2", "  #3", "  #4", "  #5", "  #6", "  #7", "  #8"]
        );
    }
}
