//! A line of styled text, and wrapping it to the terminal's width.
//!
//! All text enters through [`Line::push`], which makes it safe to print.

use std::fmt::Write;
use std::ops::Range;

use owo_colors::OwoColorize;
use praisonai_state::words::head;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::escape::printable;
use super::theme::{Look, ansi_band, ansi_style};

const ERASE_RIGHT: &str = "\x1b[K";
/// What a tab becomes in a wrapped row, whose width must be known.
const TAB: &str = "    ";
/// The bar before a quotation, which is repeated on each of its rows.
pub(crate) const BAR: &str = "│";

/// What a span of text means. The theme says how that looks.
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
    Link,
    Struck,
    /// Selected, or found by a search.
    Marked,
}

/// A tint behind a whole row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Band {
    Added,
    Removed,
    /// What the user has said.
    Message,
    /// A block of code in an answer.
    Code,
}

/// Text without line breaks, in spans of one tone each. It may be wider than the terminal.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    pub(crate) spans: Vec<(Tone, String)>,
    /// Set for prose, which is wrapped between words. It is how far the later rows are indented.
    pub(crate) hanging_indent: Option<usize>,
    /// Whether it is cut to one row instead of being wrapped.
    pub(crate) is_cut: bool,
    pub(crate) band: Option<Band>,
}

/// One character as the user sees it, which is never split across rows.
struct Grapheme<'a> {
    tone: Tone,
    text: &'a str,
}

impl Line {
    pub(crate) fn new(tone: Tone, text: &str) -> Self {
        Self::default().and(tone, text)
    }

    /// One line for each line of `text`.
    pub(crate) fn many(tone: Tone, text: &str) -> impl Iterator<Item = Self> {
        text.lines().map(move |line| Self::new(tone, line))
    }

    /// A row of a menu or list, with a mark in front if it is the selected one.
    pub(crate) fn list_item(text: &str, is_selected: bool) -> Self {
        if is_selected {
            Self::new(Tone::Accent, &format!("› {text}"))
        } else {
            Self::new(Tone::Plain, &format!("  {text}"))
        }
    }

    /// Returns the line with `text` added at its end.
    pub(crate) fn and(mut self, tone: Tone, text: &str) -> Self {
        self.push(tone, text);
        self
    }

    /// Returns the line with the spans of `other` added at its end.
    pub(crate) fn append(mut self, other: &Self) -> Self {
        for (tone, text) in &other.spans {
            self.push_printable(*tone, text);
        }
        self
    }

    /// Adds `text`, with control characters made visible and line breaks turned into spaces.
    pub(crate) fn push(&mut self, tone: Tone, text: &str) {
        self.push_printable(tone, &printable(text).replace('\n', " "));
    }

    /// Adds text that has already been through [`Self::push`].
    fn push_printable(&mut self, tone: Tone, text: &str) {
        if text.is_empty() {
            return;
        }
        match self.spans.last_mut() {
            Some((last_tone, last_text)) if *last_tone == tone => last_text.push_str(text),
            _ => self.spans.push((tone, text.to_owned())),
        }
    }

    /// Makes the line prose, which breaks between words and indents its later rows by `indent`.
    pub(crate) fn wrapped_at_words(self, indent: usize) -> Self {
        Self { hanging_indent: Some(indent), ..self }
    }

    /// Makes the line one that takes a single row, however narrow that is.
    pub(crate) fn on_one_row(self) -> Self {
        Self { is_cut: true, ..self }
    }

    pub(crate) fn on_band(self, band: Band) -> Self {
        Self { band: Some(band), ..self }
    }

    /// Returns the line with all of its text in one tone.
    pub(crate) fn in_tone(&self, tone: Tone) -> Self {
        Self { spans: vec![(tone, self.text())], ..self.clone() }
    }

    /// Returns the line with these bytes of its [`text`](Self::text) marked.
    pub(crate) fn marked(&self, range: Range<usize>) -> Self {
        let mut line = Self { spans: Vec::new(), ..*self };
        let mut offset = 0;
        for (tone, text) in &self.spans {
            let within = |byte: usize| text.floor_char_boundary(byte.saturating_sub(offset));
            let (start, end) = (within(range.start), within(range.end));
            line.push_printable(*tone, &text[..start]);
            line.push_printable(Tone::Marked, &text[start..end]);
            line.push_printable(*tone, &text[end..]);
            offset += text.len();
        }
        line
    }

    /// The text without its tones.
    pub(crate) fn text(&self) -> String {
        self.spans.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The width in terminal columns.
    pub(crate) fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    /// The rows of at most `columns` that the line takes. There is always at least one.
    pub(crate) fn wrap(&self, columns: usize) -> Vec<Self> {
        if self.is_cut {
            vec![self.truncate(columns)]
        } else {
            self.break_into_rows(columns, Addresses::Broken)
        }
    }

    /// The lines to print for good. Code and long addresses are left for the terminal to wrap, so that
    /// they can be copied and clicked whole.
    pub(crate) fn for_scrollback(self, columns: usize) -> Vec<Self> {
        if self.is_cut {
            vec![self.truncate(columns)]
        } else if self.hanging_indent.is_some() && self.width() > columns {
            self.break_into_rows(columns, Addresses::Whole)
        } else {
            vec![self]
        }
    }

    fn break_into_rows(&self, columns: usize, addresses: Addresses) -> Vec<Self> {
        // An indent of half the width or more would leave too little room for the text.
        let later_indent = match self.hanging_indent {
            Some(indent) if indent < columns / 2 => indent,
            _ => 0,
        };
        let spans: Vec<_> =
            self.spans.iter().map(|(tone, text)| (*tone, text.replace('\t', TAB))).collect();
        let mut graphemes = Vec::new();
        for (tone, text) in &spans {
            graphemes.extend(text.graphemes(true).map(|text| Grapheme { tone: *tone, text }));
        }

        let mut rows = Vec::new();
        let mut rest = graphemes.as_slice();
        loop {
            let indent = if rows.is_empty() { 0 } else { later_indent };
            let mut row_end = count_fitting(rest, columns - indent);
            if self.hanging_indent.is_some() {
                row_end = match last_space(rest, row_end) {
                    // A space within the indent or the bullet is not a gap between words.
                    Some(space) if space + indent > later_indent => space,
                    _ if addresses == Addresses::Whole => end_of_address(rest, row_end),
                    _ => row_end,
                };
            }
            rows.push(self.row(&graphemes, indent, &rest[..row_end]));
            rest = &rest[row_end..];
            if self.hanging_indent.is_some() {
                rest = &rest[count_leading_spaces(rest)..];
            }
            if rest.is_empty() {
                return rows;
            }
        }
    }

    /// One row, behind an indent that keeps only the bars of the `first` row's.
    fn row(&self, first: &[Grapheme<'_>], indent: usize, graphemes: &[Grapheme<'_>]) -> Self {
        let mut row = Self { band: self.band, ..Self::default() };
        for column in 0..indent {
            match first.get(column) {
                Some(bar) if bar.text == BAR => row.push_printable(bar.tone, BAR),
                _ => row.push_printable(Tone::Plain, " "),
            }
        }
        for grapheme in graphemes {
            row.push_printable(grapheme.tone, grapheme.text);
        }
        row
    }

    /// Cuts the line to one row, which ends in `…` if anything was left out.
    pub(crate) fn truncate(&self, columns: usize) -> Self {
        // A few characters for each column are enough, however long the line is.
        let spans = self.spans.iter().take(2 * columns);
        let spans = spans.map(|(tone, text)| (*tone, head(text, 8 * columns).to_owned())).collect();
        let start = Self { spans, band: self.band, ..Self::default() };
        let mut rows = start.wrap(columns);
        if rows.len() == 1 {
            return rows.remove(0);
        }
        start.wrap(columns.max(2) - 1).remove(0).and(Tone::Dim, "…")
    }

    /// Adds the line to `out`, with its escape codes and a newline.
    pub(crate) fn write(&self, look: Look, columns: usize, out: &mut String) {
        // Writing to a string cannot fail.
        for (tone, text) in &self.spans {
            _ = write!(out, "{}", text.style(ansi_style(look, *tone, self.band)));
        }
        // Erasing fills the rest of the row. Spaces would wrap when the terminal is made narrower.
        // On a full row it would erase the last character.
        if let Some(tint) = ansi_band(look, self.band)
            && !self.width().is_multiple_of(columns)
        {
            _ = write!(out, "{}", ERASE_RIGHT.style(tint));
        }
        out.push('\n');
    }
}

/// What becomes of an address that is longer than a row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addresses {
    Broken,
    Whole,
}

/// The end of the word that `fitting` would cut, if that is an address, and otherwise `fitting`.
fn end_of_address(graphemes: &[Grapheme<'_>], fitting: usize) -> usize {
    let start: String = graphemes[..fitting].iter().map(|grapheme| grapheme.text).collect();
    if !start.contains("://") {
        return fitting;
    }
    fitting + graphemes[fitting..].iter().take_while(|grapheme| grapheme.text != " ").count()
}

/// How many graphemes fit in `columns`. A first one that is too wide counts, so wrapping advances.
fn count_fitting(graphemes: &[Grapheme<'_>], columns: usize) -> usize {
    let mut width = 0;
    for (index, grapheme) in graphemes.iter().enumerate() {
        width += grapheme.text.width();
        if width > columns {
            return index.max(1);
        }
    }
    graphemes.len()
}

/// The last space at which a row of `fitting` graphemes can end, unless they all fit anyway.
fn last_space(graphemes: &[Grapheme<'_>], fitting: usize) -> Option<usize> {
    graphemes.get(..=fitting)?.iter().rposition(|grapheme| grapheme.text == " ")
}

fn count_leading_spaces(graphemes: &[Grapheme<'_>]) -> usize {
    graphemes.iter().take_while(|grapheme| grapheme.text == " ").count()
}

/// The lines as text for a terminal, with the theme's escape codes.
pub(crate) fn render(lines: &[Line], look: impl Into<Look>) -> String {
    let look = look.into();
    let mut out = String::new();
    for line in lines {
        line.write(look, 0, &mut out);
    }
    out
}

/// The text of each line, without its tones.
#[cfg(test)]
pub(crate) fn plain_text(lines: &[Line]) -> Vec<String> {
    lines.iter().map(Line::text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, hanging_indent: Option<usize>, columns: usize) -> Vec<String> {
        plain_text(&Line { hanging_indent, ..Line::new(Tone::Plain, text) }.wrap(columns))
    }

    #[test]
    fn prose_breaks_between_words_and_indents_its_later_rows() {
        let cases: [(&str, usize, &[&str]); 6] = [
            ("one two three", 0, &["one two", "three"]),
            ("12345678   next", 0, &["12345678", "next"]),
            ("• one two three", 2, &["• one", "  two", "  three"]),
            ("• unbreakable", 2, &["• unbrea", "  kable"]),
            ("too deep to indent", 4, &["too deep", "to", "indent"]),
            ("", 0, &[""]),
        ];
        for (text, indent, expected) in cases {
            assert_eq!(wrapped(text, Some(indent), 8), expected, "{text}");
        }
    }

    #[test]
    fn other_text_breaks_at_the_edge_but_never_inside_a_character() {
        let cases: [(&str, usize, &[&str]); 5] = [
            ("one two three", 5, &["one t", "wo th", "ree"]),
            ("日本語", 5, &["日本", "語"]),
            ("a👩‍👩‍👧b", 2, &["a", "👩‍👩‍👧", "b"]),
            ("日本", 1, &["日", "本"]),
            ("\tab", 5, &["    a", "b"]),
        ];
        for (text, columns, expected) in cases {
            assert_eq!(wrapped(text, None, columns), expected, "{text}");
        }
    }

    #[test]
    fn a_quotation_keeps_its_bar_and_an_address_stays_whole_in_the_scrollback() {
        assert_eq!(wrapped("│ one two", Some(2), 8), ["│ one", "│ two"]);
        let line = Line::new(Tone::Plain, "see http://a.test/long now").wrapped_at_words(0);
        assert_eq!(plain_text(&line.for_scrollback(10)), ["see", "http://a.test/long", "now"]);
    }

    #[test]
    fn a_line_that_is_cut_ends_in_an_ellipsis() {
        for (text, expected) in [("12345", "12345"), ("123456", "1234…"), ("a日本語", "a日…")]
        {
            assert_eq!(plain_text(&[Line::new(Tone::Plain, text).truncate(5)]), [expected]);
        }
    }

    #[test]
    fn spans_are_made_printable_and_merged_by_tone() {
        let line = Line::new(Tone::Dim, "a\n").and(Tone::Bad, "").and(Tone::Dim, "\x1b[2J");
        assert_eq!(line.spans, [(Tone::Dim, "a ␛[2J".to_owned())]);
    }
}
