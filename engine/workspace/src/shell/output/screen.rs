//! Reads what a command writes to a terminal, through an emulator.

use std::collections::VecDeque;

use avt::{Observation, Observer, Row, ScreenKind, Terminal};

pub(in crate::shell) const COLUMNS: u16 = 200;
pub(in crate::shell) const ROWS: u16 = 50;

/// Programs ask a terminal these, and wait for the answer.
const WHERE_IS_THE_CURSOR: &str = "\x1b[6n";
const WHAT_ARE_YOU: [&str; 2] = ["\x1b[c", "\x1b[0c"];
const A_VT102: &str = "\x1b[?6c";

pub(super) struct Screen {
    terminal: Terminal,
    scrolled: Scrolled,
    /// The picture of a full-screen program as it was last given out.
    given_picture: String,
}

/// Collects the rows that leave the top of the screen.
#[derive(Default)]
struct Scrolled {
    /// The rows that have been given out and are still on the screen, from the top.
    given: VecDeque<String>,
    news: String,
}

impl Observer for Scrolled {
    type Output = ();

    fn evicted(&mut self, _: &mut Observation<'_>, row: &Row) {
        let row = text_of(row);
        if self.given.pop_front().as_ref() != Some(&row) {
            self.news += &row;
        }
    }

    fn end(&mut self, _: &mut Observation<'_>) {}
}

impl Screen {
    pub(super) fn new() -> Self {
        Self {
            terminal: Terminal::new(COLUMNS.into(), ROWS.into()).expect("neither size is zero"),
            scrolled: Scrolled::default(),
            given_picture: String::new(),
        }
    }

    /// Takes more output, and gives the new lines that have scrolled away.
    pub(super) fn push(&mut self, output: &str) -> String {
        self.terminal.feed_with(output, &mut self.scrolled);
        std::mem::take(&mut self.scrolled.news)
    }

    /// What the terminal answers to the questions in output that it has just taken.
    pub(super) fn answers_to(&self, output: &str) -> String {
        let cursor = self.terminal.cursor();
        let position = format!("\x1b[{};{}R", cursor.row + 1, cursor.col + 1);
        let mut answers = position.repeat(output.matches(WHERE_IS_THE_CURSOR).count());
        if WHAT_ARE_YOU.iter().any(|question| output.contains(question)) {
            answers += A_VT102;
        }
        answers
    }

    /// Whether it looks as it does when a program waits for a key.
    pub(super) fn shows_prompt(&self) -> bool {
        let cursor = self.terminal.cursor();
        cursor.col > 0 || self.is_full_screen()
    }

    fn is_full_screen(&self) -> bool {
        self.terminal.active_screen_kind() == ScreenKind::Alternate
    }

    /// All that is on the screen.
    pub(super) fn picture(&self) -> String {
        rows_of(self.terminal.screen()).concat()
    }

    /// Gives the lines from the first that has changed, and all of a full-screen program's picture.
    pub(super) fn flush(&mut self) -> String {
        let rows = rows_of(self.terminal.primary_screen());
        let given = &mut self.scrolled.given;
        let same = rows.iter().zip(&*given).take_while(|(row, given)| row == given).count();
        let mut news = rows[same..].concat();
        *given = rows.into();

        let picture = if self.is_full_screen() { self.picture() } else { String::new() };
        if picture != self.given_picture {
            news += &picture;
            self.given_picture = picture;
        }
        news
    }
}

/// The rows down to the last that is not blank.
fn rows_of(screen: avt::Screen<'_>) -> Vec<String> {
    let mut rows: Vec<_> = screen.visible_rows().map(text_of).collect();
    while rows.pop_if(|row| row == "\n").is_some() {}
    rows
}

/// A row ends in a newline, unless its line goes on in the next.
fn text_of(row: &Row) -> String {
    let text = row.text();
    if row.wraps_to_next() { text } else { format!("{}\n", text.trim_end()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn news(screen: &mut Screen, output: &str) -> String {
        screen.push(output) + &screen.flush()
    }

    #[test]
    fn each_line_is_given_once_and_a_prompt_again_with_what_was_typed() {
        let mut screen = Screen::new();
        assert_eq!(news(&mut screen, "hello\r\n> "), "hello\n>\n");
        assert!(screen.shows_prompt());
        assert_eq!(news(&mut screen, ""), "");
        let numbers: String = (0..70).map(|number| format!("{number}\n")).collect();
        let output = format!("count\n{numbers}").replace('\n', "\r\n");
        assert_eq!(news(&mut screen, &output), format!("> count\n{numbers}"));
        assert!(!screen.shows_prompt());
        assert_eq!(news(&mut screen, "1%\r\x1b[32m100%\x1b[m\r\n"), "100%\n");
    }

    #[test]
    fn a_full_screen_program_is_given_whole_whenever_it_changes() {
        let mut screen = Screen::new();
        assert_eq!(news(&mut screen, "\x1b[?1049h> one\r\n  two"), "> one\n  two\n");
        assert_eq!(news(&mut screen, "\x1b[1;1H \x1b[2;1H>"), "  one\n> two\n");
        assert_eq!(screen.answers_to("\x1b[6n"), "\x1b[2;2R");
        assert_eq!(news(&mut screen, "\x1b[?1049lchose two\r\n"), "chose two\n");
    }
}
