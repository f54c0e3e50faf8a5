//! A line of styled text, and wrapping it to the terminal's width.
//!
//! All text enters through [`Line::push`], which makes it safe to print.

use std::fmt::Write;

use owo_colors::OwoColorize;
use praisonai_state::Theme;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::escape::printable;
use super::theme::ansi_style;

/// What a tab becomes in a wrapped row, whose width must be known.
const TAB: &str = "    ";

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
}

/// Text without line breaks, in spans of one tone each. It may be wider than the terminal.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    pub(crate) spans: Vec<(Tone, String)>,
    /// Set for prose, which is wrapped between words. It is how far the later rows are indented.
    pub(crate) hanging_indent: Option<usize>,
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

    pub(crate) fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The width in terminal columns.
    pub(crate) fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    /// Wraps the line into rows of at most `columns`. There is always at least one.
    pub(crate) fn wrap(&self, columns: usize) -> Vec<Self> {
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
            let mut next_start = row_end;
            if self.hanging_indent.is_some()
                && let Some(space) = last_space(rest, row_end)
                // A space within the indent or the bullet is not a gap between words.
                && space > later_indent
            {
                row_end = space;
                next_start = space + count_leading_spaces(&rest[space..]);
            }
            rows.push(Self::from_graphemes(indent, &rest[..row_end]));
            rest = &rest[next_start..];
            if rest.is_empty() {
                return rows;
            }
        }
    }

    fn from_graphemes(indent: usize, graphemes: &[Grapheme<'_>]) -> Self {
        let mut row = Self::default();
        row.push_printable(Tone::Plain, &" ".repeat(indent));
        for grapheme in graphemes {
            row.push_printable(grapheme.tone, grapheme.text);
        }
        row
    }

    /// Cuts the line to one row, which ends in `…` if anything was left out.
    pub(crate) fn truncate(&self, columns: usize) -> Self {
        let mut rows = self.wrap(columns);
        if rows.len() == 1 {
            return rows.remove(0);
        }
        self.wrap(columns - 1).remove(0).and(Tone::Dim, "…")
    }

    /// Adds the line to `out`, with the theme's escape codes and a newline.
    pub(crate) fn write(&self, theme: Theme, out: &mut String) {
        for (tone, text) in &self.spans {
            // Writing to a string cannot fail.
            _ = write!(out, "{}", text.style(ansi_style(theme, *tone)));
        }
        out.push('\n');
    }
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
pub(crate) fn render(lines: &[Line], theme: Theme) -> String {
    let mut out = String::new();
    for line in lines {
        line.write(theme, &mut out);
    }
    out
}

/// The text of each line, without its tones.
#[cfg(test)]
pub(crate) fn plain_text(lines: &[Line]) -> Vec<String> {
    render(lines, Theme::None).lines().map(str::to_owned).collect()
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
