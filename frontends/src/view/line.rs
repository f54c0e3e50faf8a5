//! A line of styled text. All text enters through [`Line::push`], which makes it safe to print.

use std::fmt::Write;

use owo_colors::OwoColorize;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::escape::printable;

const TAB: &str = "    ";

/// What a piece of text means. The colours are the terminal's own, which suit its background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Accent,
    Good,
    Bad,
    Warning,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    spans: Vec<(Tone, String)>,
}

impl Line {
    pub(crate) fn new(tone: Tone, text: &str) -> Self {
        Self::default().and(tone, text)
    }

    /// One line for each line of `text`.
    pub(crate) fn many(tone: Tone, text: &str) -> impl Iterator<Item = Self> {
        text.lines().map(move |line| Self::new(tone, line))
    }

    pub(crate) fn and(mut self, tone: Tone, text: &str) -> Self {
        self.push(tone, text);
        self
    }

    pub(crate) fn push(&mut self, tone: Tone, text: &str) {
        let text = printable(text).replace('\n', " ");
        match self.spans.last_mut() {
            Some((last, before)) if *last == tone => before.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.spans.push((tone, text)),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub(crate) fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    /// Rows of at most `columns` cells, broken between graphemes.
    pub(crate) fn rows(&self, columns: usize) -> Vec<Self> {
        let (mut rows, mut row, mut used) = (Vec::new(), Self::default(), 0);
        for (tone, text) in &self.spans {
            for grapheme in text.replace('\t', TAB).graphemes(true) {
                if used + grapheme.width() > columns && used > 0 {
                    rows.push(std::mem::take(&mut row));
                    used = 0;
                }
                used += grapheme.width();
                row.push(*tone, grapheme);
            }
        }
        rows.push(row);
        rows
    }

    /// The line cut to one row.
    pub(crate) fn fitted(&self, columns: usize) -> Self {
        let mut rows = self.rows(columns);
        if rows.len() == 1 {
            rows.remove(0)
        } else {
            self.rows(columns - 1).remove(0).and(Tone::Dim, "…")
        }
    }

    /// The line and its newline, ready for a terminal.
    pub(crate) fn write(&self, colour: bool, out: &mut String) {
        for (tone, text) in &self.spans {
            let style = owo_colors::Style::new();
            let style = match if colour { *tone } else { Tone::Plain } {
                Tone::Plain => style,
                Tone::Dim => style.dimmed(),
                Tone::Strong => style.bold(),
                Tone::Accent => style.cyan(),
                Tone::Good => style.green(),
                Tone::Bad => style.red(),
                Tone::Warning => style.magenta(),
            };
            // Writing to a string cannot fail.
            write!(out, "{}", text.style(style)).ok();
        }
        out.push('\n');
    }
}

pub(crate) fn render(lines: &[Line], colour: bool) -> String {
    let mut out = String::new();
    lines.iter().for_each(|line| line.write(colour, &mut out));
    out
}
