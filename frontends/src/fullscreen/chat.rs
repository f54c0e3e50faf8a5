//! The conversation's finished lines, and how far the user has scrolled through them.

use std::collections::VecDeque;

use crate::keymap::Scroll;
use crate::view::line::Line;

const MAX_LINES: usize = 10_000;
/// The rows of the screen that the header, the rule, the status line, the draft and the hints take.
const ROWS_AROUND_CHAT: usize = 5;

/// Lines are kept unwrapped, so that they fit the screen again after a resize.
#[derive(Default)]
pub(super) struct Chat {
    lines: VecDeque<Line>,
    rows_below_view: usize,
}

impl Chat {
    pub(super) fn rows_below_view(&self) -> usize {
        self.rows_below_view
    }

    /// Adds lines at the bottom. A reader who has scrolled up stays where they are.
    pub(super) fn append(&mut self, lines: Vec<Line>, columns: usize) {
        if self.rows_below_view > 0 {
            self.rows_below_view += count_rows(&lines, columns);
        }
        self.lines.extend(lines);
        self.lines.drain(..self.lines.len().saturating_sub(MAX_LINES));
    }

    pub(super) fn scroll_to_bottom(&mut self) {
        self.rows_below_view = 0;
    }

    pub(super) fn scroll(&mut self, scroll: Scroll, columns: usize, screen_rows: usize) {
        let page = (screen_rows / 2).max(1);
        let wanted = match scroll {
            Scroll::RowUp => self.rows_below_view + 1,
            Scroll::RowDown => self.rows_below_view.saturating_sub(1),
            Scroll::PageUp => self.rows_below_view + page,
            Scroll::PageDown => self.rows_below_view.saturating_sub(page),
            Scroll::Top => usize::MAX,
            Scroll::Bottom => 0,
        };
        let view_rows = screen_rows.saturating_sub(ROWS_AROUND_CHAT);
        let at_top = count_rows(&self.lines, columns).saturating_sub(view_rows);
        self.rows_below_view = wanted.min(at_top);
    }

    /// The rows in view, when the `live` rows stand under the finished lines.
    ///
    /// Lines are wrapped from the bottom up, and only as far as the top of the view, so a frame
    /// costs the same however long the chat is.
    pub(super) fn visible_rows(&self, live: Vec<Line>, columns: usize, height: usize) -> Vec<Line> {
        let finished =
            self.lines.iter().rev().flat_map(|line| line.wrap(columns).into_iter().rev());
        let bottom_up = live.into_iter().rev().chain(finished);
        let mut rows: Vec<_> = bottom_up.skip(self.rows_below_view).take(height).collect();
        rows.reverse();
        rows
    }
}

fn count_rows<'a>(lines: impl IntoIterator<Item = &'a Line>, columns: usize) -> usize {
    lines.into_iter().map(|line| line.wrap(columns).len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::{Tone, plain_text};

    fn lines(text: &str) -> Vec<Line> {
        Line::many(Tone::Plain, text).collect()
    }

    #[test]
    fn scrolling_stops_at_both_ends_and_new_lines_do_not_move_the_view() {
        let mut chat = Chat::default();
        chat.append(lines("1\n2\n3\n4\n5\n6"), 80);
        let steps = [
            (Scroll::RowDown, ["5", "6"]),
            (Scroll::PageUp, ["2", "3"]),
            (Scroll::PageUp, ["1", "2"]),
            (Scroll::RowDown, ["2", "3"]),
        ];
        for (scroll, expected) in steps {
            chat.scroll(scroll, 80, ROWS_AROUND_CHAT + 2);
            assert_eq!(plain_text(&chat.visible_rows(Vec::new(), 80, 2)), expected);
        }
        chat.append(lines("7\n8"), 80);
        assert_eq!(plain_text(&chat.visible_rows(Vec::new(), 80, 2)), ["2", "3"]);
    }
}
