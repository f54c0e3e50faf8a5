//! Reads what a command writes to a pipe: colours go, and a progress bar leaves only its last state.
//!
//! A terminal emulator would do that too, but would also wrap long lines and turn tabs into spaces.

use avt::ansi::{ElScope, Function, Parser, ParserState};

/// How much of the latest text a program may still redraw.
const REDRAWN_BYTES: usize = 16 << 10;
const BACKSPACE: u8 = 8;
const ESCAPE: u8 = 27;

#[derive(Default)]
pub(super) struct PlainText {
    parser: Parser,
    lines: RecentLines,
}

#[derive(Default)]
struct RecentLines {
    text: String,
    /// Whether the cursor is back at the start of the last line, so that what comes replaces it.
    is_rewound: bool,
}

impl PlainText {
    /// Takes more output, and gives the text that can no longer change.
    pub(super) fn push(&mut self, output: &str) -> String {
        if self.is_literal(output) {
            self.lines.text.push_str(output);
        } else {
            for line in output.split_inclusive('\n') {
                self.push_line(line);
            }
        }
        let text = &mut self.lines.text;
        if text.len() < 2 * REDRAWN_BYTES {
            return String::new();
        }
        let recent = text.split_off(text.floor_char_boundary(text.len() - REDRAWN_BYTES));
        std::mem::replace(text, recent)
    }

    /// The text that may still change.
    pub(super) fn recent(&self) -> &str {
        &self.lines.text
    }

    /// Gives that text as it stands.
    pub(super) fn flush(&mut self) -> String {
        std::mem::take(&mut self.lines.text)
    }

    fn is_literal(&self, output: &str) -> bool {
        self.parser.state == ParserState::Ground
            && !self.lines.is_rewound
            && memchr::memchr3(b'\r', BACKSPACE, ESCAPE, output.as_bytes()).is_none()
    }

    fn push_line(&mut self, line: &str) {
        if self.is_literal(line) {
            return self.lines.text.push_str(line);
        }
        let body = line.strip_suffix('\n');
        for function in self.parser.feed(body.unwrap_or(line)) {
            self.lines.apply(function);
        }
        if body.is_some() {
            // An escape sequence that was never finished must not swallow the lines after it.
            self.parser.state = ParserState::Ground;
            self.lines.is_rewound = false;
            self.lines.text.push('\n');
        }
    }
}

impl RecentLines {
    fn apply(&mut self, function: Function<'_>) {
        match function {
            Function::Print(text) => self.print(&text),
            Function::Ht => self.print("\t"),
            Function::Cr | Function::Cha(0 | 1) => self.is_rewound = true,
            Function::El(ElScope::All) => self.erase_line(),
            Function::El(ElScope::ToRight) if self.is_rewound => self.erase_line(),
            Function::Bs if !self.text.ends_with('\n') => drop(self.text.pop()),
            // A program goes up in order to draw those lines again.
            Function::Cuu(lines) | Function::Cpl(lines) => {
                for _ in 0..lines.max(1) {
                    self.erase_line();
                    self.text.pop();
                }
                self.is_rewound = true;
            }
            _ => {}
        }
    }

    fn print(&mut self, text: &str) {
        if std::mem::take(&mut self.is_rewound) {
            self.erase_line();
        }
        self.text.push_str(text);
    }

    fn erase_line(&mut self) {
        self.text.truncate(self.text.rfind('\n').map_or(0, |newline| newline + 1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_state_of_a_line_stays_however_the_output_is_cut() {
        for (output, expected) in [
            ("\x1b[31mred\x1b[0m\tplain\n", "red\tplain\n"),
            ("10%\r20%\r\ndone", "20%\ndone"),
            ("a\r\nb\r\n", "a\nb\n"),
            ("working\r\x1b[Kdone\n", "done\n"),
            ("spin |\x08/\x08-\n", "spin -\n"),
            ("top\na 1\nb 1\n\x1b[2Aa 2\nb 2\n", "top\na 2\nb 2\n"),
            ("1/2\x1b[2K\x1b[1G2/2\n", "2/2\n"),
            ("\x1b]unfinished\nnext", "\nnext"),
        ] {
            for length in [1, 3, output.len()] {
                let mut plain = PlainText::default();
                let pieces = output.as_bytes().chunks(length);
                let settled: String =
                    pieces.map(|piece| plain.push(str::from_utf8(piece).unwrap())).collect();
                assert_eq!(settled + &plain.flush(), expected, "{output:?} by {length}");
            }
        }
    }
}
