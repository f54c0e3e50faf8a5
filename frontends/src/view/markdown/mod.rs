//! Renders Markdown while it streams.
//!
//! The REPL prints a finished line once and cannot change it, so each line is rendered from itself
//! and the lines before it. Only a table is held back, because its widths depend on its last row.

pub(super) mod highlight;
mod inline;
pub(super) mod table;

use self::highlight::Highlighter;
use super::entry::Entry;
use super::line::{BAR, Band, Line, Tone};

/// A longer table is printed in parts, so that it does not stay invisible for long.
const MAX_TABLE_ROWS: usize = 200;
const RULE_WIDTH: usize = 24;

/// Renders one answer, a line at a time.
#[derive(Default)]
pub(crate) struct Markdown {
    /// Whether code can be told from prose by its colours, so that it needs no fences.
    highlights: bool,
    /// The fenced code block that is open.
    code_block: Option<CodeBlock>,
    /// The source of the rows that are held back. A single one may still turn out to be prose.
    table_rows: Vec<String>,
    /// Whether an indented line belongs to a list item, and is no code.
    is_in_list: bool,
}

/// Renders a text that is complete.
pub(crate) fn render(text: &str, highlights: bool) -> Vec<Entry> {
    let mut markdown = Markdown::new(highlights);
    let mut entries: Vec<_> = text.trim().lines().flat_map(|line| markdown.line(line)).collect();
    entries.extend(markdown.finish());
    entries
}

/// One line of text without its emphasis marks.
pub(crate) fn without_marks(text: &str) -> String {
    inline::render(text, Tone::Plain).text()
}

impl Markdown {
    pub(crate) fn new(highlights: bool) -> Self {
        Self { highlights, ..Self::default() }
    }

    /// Takes one whole line of source, and returns what is now final.
    pub(crate) fn line(&mut self, text: &str) -> Vec<Entry> {
        let text = text.strip_suffix('\r').unwrap_or(text);
        let unindented = text.trim_start_matches(' ');
        if let Some(code_block) = &mut self.code_block {
            if !code_block.is_closed_by(unindented) {
                return vec![code_block.render(text, self.highlights).into()];
            }
            self.code_block = None;
            return self.fence(unindented);
        }
        let has_cells = table::has_cells(text);
        let goes_on = match self.table_rows.len() {
            0 => false,
            1 => table::is_delimiter_row(text),
            _ => has_cells,
        };
        if goes_on {
            return self.add_table_row(text);
        }

        let mut entries = self.finish();
        self.code_block = CodeBlock::opened_by(text, self.highlights);
        if self.code_block.is_some() {
            entries.extend(self.fence(unindented));
        } else if has_cells {
            self.table_rows.push(text.to_owned());
        } else {
            entries.push(render_prose(text, self.is_in_list).into());
        }
        if !unindented.is_empty() {
            let marker = unindented.split(' ').next().unwrap_or_default();
            self.is_in_list = is_list_marker(marker) || (self.is_in_list && text.starts_with(' '));
        }
        entries
    }

    /// Ends any table, and returns what was held back for it.
    pub(crate) fn finish(&mut self) -> Vec<Entry> {
        let held = self.held();
        self.table_rows.clear();
        Vec::from_iter(held)
    }

    /// How the held rows and the `unfinished` line look for now.
    pub(crate) fn preview(&self, unfinished: &str, columns: usize) -> Vec<Line> {
        let mut lines = self.held().map(|entry| entry.lines(columns)).unwrap_or_default();
        if unfinished.is_empty() {
            return lines;
        }
        if self.code_block.is_some() {
            lines.push(Line::new(Tone::Plain, unfinished));
        } else {
            lines.push(render_prose(unfinished, self.is_in_list));
        }
        lines
    }

    fn fence(&self, text: &str) -> Vec<Entry> {
        if self.highlights { Vec::new() } else { vec![Line::new(Tone::Dim, text).into()] }
    }

    fn add_table_row(&mut self, row: &str) -> Vec<Entry> {
        let mut part = None;
        if self.table_rows.len() == MAX_TABLE_ROWS {
            part = self.held();
            // The header and its delimiter row stay, to head the next part too.
            self.table_rows.truncate(2);
        }
        self.table_rows.push(row.to_owned());
        Vec::from_iter(part)
    }

    fn held(&self) -> Option<Entry> {
        match self.table_rows.as_slice() {
            [] => None,
            [only] => Some(render_prose(only, self.is_in_list).into()),
            rows => Some(Entry::Table(rows.to_vec())),
        }
    }
}

struct CodeBlock {
    /// The backticks or tildes that opened the block.
    fence: String,
    /// How far the fence is indented. That much is removed from the code, so it copies cleanly.
    indent: usize,
    highlighter: Option<Highlighter>,
}

impl CodeBlock {
    /// The block that `text` opens, if it is a fence.
    fn opened_by(text: &str, highlight: bool) -> Option<Self> {
        let unindented = text.trim_start_matches(' ');
        let fence_char = if unindented.starts_with('~') { '~' } else { '`' };
        let info = unindented.trim_start_matches(fence_char);
        let fence = &unindented[..unindented.len() - info.len()];
        // A later backtick makes the line inline code.
        if fence.len() < 3 || info.contains('`') {
            return None;
        }
        let language = info.trim().split([' ', ',', ':']).next().unwrap_or_default();
        Some(Self {
            fence: fence.to_owned(),
            indent: text.len() - unindented.len(),
            highlighter: if highlight { Highlighter::new(language) } else { None },
        })
    }

    fn is_closed_by(&self, unindented: &str) -> bool {
        unindented.starts_with(&self.fence)
            && unindented.trim_end().chars().all(|c| self.fence.contains(c))
    }

    fn render(&mut self, text: &str, highlights: bool) -> Line {
        let indent = text.len() - text.trim_start_matches(' ').len();
        let code = &text[indent.min(self.indent)..];
        if let Some(highlighter) = &mut self.highlighter
            && let Some(line) = highlighter.line(code)
        {
            return line.on_band(Band::Code);
        }
        if highlights {
            Line::new(Tone::Accent, code).on_band(Band::Code)
        } else {
            Line::new(Tone::Plain, code)
        }
    }
}

/// Renders a rule, a heading, a quotation, a list item or a line of a paragraph.
fn render_prose(text: &str, is_in_list: bool) -> Line {
    let content = text.trim_start();
    if content.is_empty() {
        return Line::default();
    }
    if is_rule(content.trim_end()) {
        return Line::new(Tone::Dim, &"─".repeat(RULE_WIDTH));
    }

    let mut prefix = text[..text.len() - content.len()].to_owned();
    let is_deep = prefix.len() >= 4 || prefix.contains('\t');
    let mut tone = Tone::Plain;
    let mut content = content;
    while let Some(quoted) = content
        .strip_prefix("> ")
        .or(content.strip_prefix('>').filter(|rest| rest.is_empty() || rest.starts_with("> ")))
    {
        prefix += &format!("{BAR} ");
        tone = Tone::Emphasis;
        content = quoted;
    }

    let (marker, rest) = content.split_once(' ').unwrap_or(("", content));
    if is_heading_marker(marker) {
        return with_prefix(prefix.trim_start(), rest, Tone::Heading);
    }
    if is_list_marker(marker) {
        let (bullet, item) = match rest.split_at_checked(4) {
            _ if is_list_number(marker) => (marker, rest),
            Some(("[ ] ", item)) => ("☐", item),
            Some(("[x] " | "[X] ", item)) => ("☑", item),
            _ => ("•", rest),
        };
        return with_prefix(&format!("{prefix}{bullet} "), item, tone);
    }
    // Deeply indented text may be code without a fence, so it is left exactly as it is.
    if is_deep && !is_in_list {
        return Line::new(Tone::Plain, text);
    }
    with_prefix(&prefix, content, tone)
}

/// Renders `text` behind `prefix`, so that its later rows line up with its first.
fn with_prefix(prefix: &str, text: &str, tone: Tone) -> Line {
    let prefix = Line::new(Tone::Dim, prefix);
    let indent = prefix.width();
    prefix.append(&inline::render(text, tone)).wrapped_at_words(indent)
}

fn is_rule(text: &str) -> bool {
    text.len() >= 3 && ['-', '*', '_'].iter().any(|mark| text.chars().all(|c| c == *mark))
}

fn is_heading_marker(marker: &str) -> bool {
    (1..=6).contains(&marker.len()) && marker.chars().all(|c| c == '#')
}

fn is_list_marker(marker: &str) -> bool {
    matches!(marker, "-" | "*" | "+") || is_list_number(marker)
}

fn is_list_number(marker: &str) -> bool {
    marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{babble, rounds};

    use super::*;
    use crate::view::line::plain_text;

    fn rendered(source: &str) -> Vec<String> {
        let mut markdown = Markdown::default();
        let mut lines = Vec::new();
        for line in source.split('\n') {
            lines.extend(markdown.line(line));
        }
        lines.extend(markdown.finish());
        text_of(&lines)
    }

    fn text_of(entries: &[Entry]) -> Vec<String> {
        entries.iter().flat_map(|entry| plain_text(&entry.lines(80))).collect()
    }

    #[test]
    fn a_marker_becomes_a_prefix_that_later_rows_hang_under() {
        let cases = [
            ("## Title", "Title", Some(0)),
            ("####### seven", "####### seven", Some(0)),
            ("#hashtag", "#hashtag", Some(0)),
            ("  * item", "  • item", Some(4)),
            ("12) item", "12) item", Some(4)),
            ("> said", "│ said", Some(2)),
            ("> > - [x] done", "│ │ ☑ done", Some(6)),
            (">", "│ ", Some(2)),
            ("***", "────────────────────────", None),
            ("    let *a* = 1;", "    let *a* = 1;", None),
            ("  ", "", None),
        ];
        for (source, text, indent) in cases {
            let line = render_prose(source, false);
            assert_eq!(line.hanging_indent, indent, "{source}");
            assert_eq!(plain_text(&[line]), [text]);
        }
    }

    #[test]
    fn code_is_left_alone_until_a_matching_fence() {
        let cases: [(&str, &[&str]); 5] = [
            ("```\n# a\n```\n# b", &["```", "# a", "```", "b"]),
            ("````md\n```\n- a\n````\n- b", &["````md", "```", "- a", "````", "• b"]),
            ("~~~\r\n```\r\n| a\r\n~~~\r", &["~~~", "```", "| a", "~~~"]),
            ("  ```\n    a\n b\n  ```", &["```", "  a", "b", "```"]),
            ("```a```\n# b", &["a", "b"]),
        ];
        for (source, expected) in cases {
            assert_eq!(rendered(source), expected, "{source}");
        }
    }

    #[test]
    fn a_table_is_only_previewed_until_a_line_that_is_not_a_row() {
        let mut markdown = Markdown::default();
        for row in ["|a|b|", "|-|-|", "|1|2|"] {
            assert!(markdown.line(row).is_empty());
        }
        assert_eq!(plain_text(&markdown.preview("- x", 80)), ["a  b", "─  ─", "1  2", "• x"]);
        assert_eq!(text_of(&markdown.line("end")), ["a  b", "─  ─", "1  2", "end"]);
        assert!(markdown.finish().is_empty());
    }

    #[test]
    fn a_long_table_repeats_its_header_and_rows_without_one_stay_as_they_are() {
        let long = rendered(&format!("|h|\n|-|{}", "\n|x|".repeat(250)));
        assert_eq!(long.iter().filter(|line| *line == "h").count(), 2);
        assert_eq!(long.iter().filter(|line| *line == "x").count(), 250);
        assert_eq!(rendered("| a\n| b"), ["| a", "| b"]);
        assert_eq!(rendered("a | b\n-|-\n1 | 2"), ["a  b", "─  ─", "1  2"]);
        assert_eq!(rendered("- a | b\n\n    **c**"), ["• a | b", "", "    c"]);
    }

    #[test]
    fn fuzz_no_word_is_lost_and_no_control_code_is_drawn() {
        let pieces = "\n¦\n¦ ¦    ¦\t¦|¦|---|¦- ¦1. ¦> ¦# ¦*¦**¦_¦`¦~~¦\\¦日本¦\x1b¦ж¦ж¦ж";
        for mut random in rounds(3000) {
            let source = babble(&mut random, pieces, 30).replace("```", "`").replace("~~~", "~");
            let drawn = rendered(&source).join("\n");
            assert!(
                drawn.matches('ж').count() >= source.matches('ж').count(),
                "{source:?}\n{drawn}"
            );
            assert!(!drawn.contains('\x1b'), "{source:?}");
        }
    }
}
