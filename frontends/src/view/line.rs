//! A line of styled text. All text enters through [`Line::push`], which makes it safe to print.

use std::fmt::Write;

use owo_colors::OwoColorize;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::escape::printable;
use crate::Theme;

const TAB: &str = "    ";

/// What a piece of text means. The theme says how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Emphasis,
    Heading,
    Accent,
    Good,
    Bad,
    Warning,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    pub(crate) spans: Vec<(Tone, String)>,
    /// For prose, which breaks between words: how far its later rows are indented.
    pub(crate) hang: Option<usize>,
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

    pub(crate) fn then(mut self, more: &Self) -> Self {
        for (tone, text) in &more.spans {
            self.push(*tone, text);
        }
        self
    }

    pub(crate) fn rows(&self, columns: usize) -> Vec<Self> {
        let indent = self.hang.filter(|hang| *hang < columns / 2).unwrap_or(0);
        let texts: Vec<_> =
            self.spans.iter().map(|(tone, text)| (*tone, text.replace('\t', TAB))).collect();
        let cells: Vec<_> = texts
            .iter()
            .flat_map(|(tone, text)| text.graphemes(true).map(|grapheme| (*tone, grapheme)))
            .collect();
        let (mut rows, mut rest) = (Vec::new(), cells.as_slice());
        loop {
            let mut used = if rows.is_empty() { 0 } else { indent };
            let mut row = Self::new(Tone::Plain, &" ".repeat(used));
            let fitting = rest
                .iter()
                .take_while(|(_, grapheme)| {
                    used += grapheme.width();
                    used <= columns
                })
                .count()
                .max(1)
                .min(rest.len());
            let gap = rest
                .get(..=fitting)
                .filter(|_| self.hang.is_some())
                .and_then(|cells| cells.iter().rposition(|cell| cell.1 == " "))
                .filter(|gap| *gap > indent);
            for (tone, grapheme) in &rest[..gap.unwrap_or(fitting)] {
                match row.spans.last_mut() {
                    Some((last, text)) if last == tone => text.push_str(grapheme),
                    _ => row.spans.push((*tone, (*grapheme).to_owned())),
                }
            }
            rows.push(row);
            rest = &rest[gap.unwrap_or(fitting)..];
            if gap.is_some() {
                rest = &rest[rest.iter().take_while(|cell| cell.1 == " ").count()..];
            }
            if rest.is_empty() {
                return rows;
            }
        }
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

    pub(crate) fn write(&self, theme: Theme, out: &mut String) {
        for (tone, text) in &self.spans {
            // Writing to a string cannot fail.
            _ = write!(out, "{}", text.style(super::theme::ansi(theme, *tone)));
        }
        out.push('\n');
    }
}

pub(crate) fn render(lines: &[Line], theme: Theme) -> String {
    let mut out = String::new();
    for line in lines {
        line.write(theme, &mut out);
    }
    out
}
