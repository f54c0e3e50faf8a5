//! Renders Markdown while it streams.
//!
//! The REPL prints a finished line once and cannot change it, so each line is rendered from itself
//! and the lines before it. Only a table is held back, because its widths depend on its last row.

mod highlight;
mod inline;
mod table;

use self::highlight::Highlighter;
use super::line::{Line, Tone};

/// A longer table is printed in parts, so that it does not stay invisible for long.
const MAX_TABLE_ROWS: usize = 200;
const MAX_RULE_WIDTH: usize = 40;

/// Renders one answer, a line at a time.
#[derive(Default)]
pub(crate) struct Markdown {
    /// The fenced code block that is open.
    code_block: Option<CodeBlock>,
    /// The source of the rows that are held back.
    table_rows: Vec<String>,
}

impl Markdown {
    /// Takes one whole line of source, and returns the lines that are now final.
    pub(crate) fn line(&mut self, text: &str, columns: usize, highlight: bool) -> Vec<Line> {
        let text = text.strip_suffix('\r').unwrap_or(text);
        let unindented = text.trim_start_matches(' ');
        if let Some(code_block) = &mut self.code_block {
            if !code_block.is_closed_by(unindented) {
                return vec![code_block.render(text)];
            }
            self.code_block = None;
            return vec![Line::new(Tone::Dim, unindented)];
        }
        if unindented.starts_with('|') {
            return self.add_table_row(text, columns);
        }

        let mut lines = self.finish(columns);
        self.code_block = CodeBlock::opened_by(text, highlight);
        if self.code_block.is_some() {
            lines.push(Line::new(Tone::Dim, unindented));
        } else {
            lines.push(render_prose(text, columns));
        }
        lines
    }

    /// Ends any table, and returns the lines that were held back for it.
    pub(crate) fn finish(&mut self, columns: usize) -> Vec<Line> {
        let lines = self.render_held_rows(columns);
        self.table_rows.clear();
        lines
    }

    /// How the held rows and the `unfinished` line look for now.
    pub(crate) fn preview(&self, unfinished: &str, columns: usize) -> Vec<Line> {
        let mut lines = self.render_held_rows(columns);
        if unfinished.is_empty() {
            return lines;
        }
        if self.code_block.is_some() {
            lines.push(Line::new(Tone::Plain, unfinished));
        } else {
            lines.push(render_prose(unfinished, columns));
        }
        lines
    }

    fn add_table_row(&mut self, row: &str, columns: usize) -> Vec<Line> {
        self.table_rows.push(row.to_owned());
        if self.table_rows.len() <= MAX_TABLE_ROWS {
            return Vec::new();
        }
        let part = self.render_held_rows(columns);
        // The header and its delimiter row stay, to head the next part too.
        self.table_rows.truncate(2);
        part
    }

    /// Renders the held rows as a table, or as they are if they do not make one.
    fn render_held_rows(&self, columns: usize) -> Vec<Line> {
        match table::render(&self.table_rows, columns) {
            Some(lines) => lines,
            None => self.table_rows.iter().map(|row| Line::new(Tone::Plain, row)).collect(),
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

    fn render(&mut self, text: &str) -> Line {
        let indent = text.len() - text.trim_start_matches(' ').len();
        let code = &text[indent.min(self.indent)..];
        if let Some(highlighter) = &mut self.highlighter
            && let Some(line) = highlighter.line(code)
        {
            return line;
        }
        Line::new(Tone::Plain, code)
    }
}

/// Renders a rule, a heading, a quotation, a list item or a line of a paragraph.
fn render_prose(text: &str, columns: usize) -> Line {
    let content = text.trim_start();
    if content.is_empty() {
        return Line::default();
    }
    if is_rule(content.trim_end()) {
        return Line::new(Tone::Dim, &"─".repeat(columns.min(MAX_RULE_WIDTH)));
    }

    let indent = &text[..text.len() - content.len()];
    let (marker, rest) = content.split_once(' ').unwrap_or(("", content));
    if is_heading_marker(marker) {
        return with_prefix("", rest, Tone::Heading);
    }
    if matches!(marker, "-" | "*" | "+") {
        return with_prefix(&format!("{indent}• "), rest, Tone::Plain);
    }
    if is_list_number(marker) {
        return with_prefix(&format!("{indent}{marker} "), rest, Tone::Plain);
    }
    if marker == ">" {
        return with_prefix(&format!("{indent}│ "), rest, Tone::Emphasis);
    }
    // Deeply indented text may be code without a fence, so it is left exactly as it is.
    if indent.len() >= 4 || indent.contains('\t') {
        return Line::new(Tone::Plain, text);
    }
    with_prefix(indent, content, Tone::Plain)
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

fn is_list_number(marker: &str) -> bool {
    marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::plain_text;

    fn rendered(source: &str) -> Vec<String> {
        let mut markdown = Markdown::default();
        let mut lines = Vec::new();
        for line in source.split('\n') {
            lines.extend(markdown.line(line, 10, false));
        }
        lines.extend(markdown.finish(10));
        plain_text(&lines)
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
            ("***", "──────────", None),
            ("    let *a* = 1;", "    let *a* = 1;", None),
            ("  ", "", None),
        ];
        for (source, text, indent) in cases {
            let line = render_prose(source, 10);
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
            assert_eq!(markdown.line(row, 80, false), []);
        }
        assert_eq!(plain_text(&markdown.preview("- x", 80)), ["a  b", "─  ─", "1  2", "• x"]);
        assert_eq!(plain_text(&markdown.line("end", 80, false)), ["a  b", "─  ─", "1  2", "end"]);
        assert_eq!(markdown.finish(80), []);
    }

    #[test]
    fn a_long_table_repeats_its_header_and_rows_without_one_stay_as_they_are() {
        let long = rendered(&format!("|h|\n|-|{}", "\n|x|".repeat(250)));
        assert_eq!(long.iter().filter(|line| *line == "h").count(), 2);
        assert_eq!(long.iter().filter(|line| *line == "x").count(), 250);
        assert_eq!(rendered("| a\n| b"), ["| a", "| b"]);
    }
}
