//! Renders Markdown as it streams. Each line is final when it ends, except that a table waits for its last row.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::code::Highlighter;
use super::line::{Line, Tone};
use super::table::table;

/// A longer table is printed in parts.
const TABLE_ROWS: usize = 200;

#[derive(Default)]
pub(crate) struct Markdown {
    fence: Option<Fence>,
    table: Vec<String>,
}

struct Fence {
    marks: String,
    indent: usize,
    highlighter: Option<Highlighter>,
}

impl Markdown {
    /// Takes one whole line, and gives those that are now final.
    pub(crate) fn line(&mut self, text: &str, columns: usize, highlight: bool) -> Vec<Line> {
        let text = text.strip_suffix('\r').unwrap_or(text);
        let bare = text.trim_start_matches(' ');
        if let Some(fence) = &mut self.fence {
            if bare.starts_with(&fence.marks)
                && bare.trim_end().chars().all(|c| fence.marks.contains(c))
            {
                self.fence = None;
                return vec![Line::new(Tone::Dim, bare)];
            }
            let code = &text[fence.indent.min(text.len() - bare.len())..];
            let lit = fence.highlighter.as_mut().and_then(|highlighter| highlighter.line(code));
            return vec![lit.unwrap_or_else(|| Line::new(Tone::Plain, code))];
        } else if bare.starts_with('|') {
            self.table.push(text.to_owned());
            if self.table.len() <= TABLE_ROWS {
                return Vec::new();
            }
            let part = self.held(columns);
            // The header and its rule head the next part too.
            self.table.truncate(2);
            return part;
        }
        let mut lines = self.finish(columns);
        let info = bare.trim_start_matches(if bare.starts_with('~') { '~' } else { '`' });
        if bare.len() - info.len() >= 3 && !info.contains('`') {
            let language =
                info.trim().split([' ', ',', ':']).next().filter(|_| highlight).unwrap_or_default();
            self.fence = Some(Fence {
                marks: bare[..bare.len() - info.len()].to_owned(),
                indent: text.len() - bare.len(),
                highlighter: Highlighter::new(language),
            });
            lines.push(Line::new(Tone::Dim, bare));
        } else {
            lines.push(block(text, columns));
        }
        lines
    }

    /// The lines that were held back.
    pub(crate) fn finish(&mut self, columns: usize) -> Vec<Line> {
        let held = self.held(columns);
        self.table.clear();
        held
    }

    fn held(&self, columns: usize) -> Vec<Line> {
        table(&self.table, columns)
            .unwrap_or_else(|| self.table.iter().map(|row| Line::new(Tone::Plain, row)).collect())
    }

    /// How what is not yet final looks for now.
    pub(crate) fn preview(&self, begun: &str, columns: usize) -> Vec<Line> {
        let begun = (!begun.is_empty()).then(|| {
            if self.fence.is_some() { Line::new(Tone::Plain, begun) } else { block(begun, columns) }
        });
        self.held(columns).into_iter().chain(begun).collect()
    }
}

/// A heading, a rule, a quotation, an item of a list or a paragraph.
fn block(text: &str, columns: usize) -> Line {
    let bare = text.trim_start();
    let indent = &text[..text.len() - bare.len()];
    let (mark, rest) = bare.split_once(' ').unwrap_or(("", bare));
    let is_number =
        mark.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok());
    let (lead, body) = match mark {
        _ if bare.is_empty() => return Line::default(),
        _ if bare.trim_end().len() >= 3
            && ['-', '*', '_'].iter().any(|mark| bare.trim_end().chars().all(|c| c == *mark)) =>
        {
            return Line::new(Tone::Dim, &"─".repeat(columns.min(40)));
        }
        "#" | "##" | "###" | "####" | "#####" | "######" => {
            (String::new(), inline(rest, Tone::Heading))
        }
        "-" | "*" | "+" => (format!("{indent}• "), inline(rest, Tone::Plain)),
        ">" => (format!("{indent}│ "), inline(rest, Tone::Emphasis)),
        _ if is_number => (format!("{indent}{mark} "), inline(rest, Tone::Plain)),
        // It may be code without a fence.
        _ if indent.len() >= 4 || indent.contains('\t') => return Line::new(Tone::Plain, text),
        _ => (indent.to_owned(), inline(bare, Tone::Plain)),
    };
    let lead = Line::new(Tone::Dim, &lead);
    Line { hang: Some(lead.width()), ..lead.then(&body) }
}

/// Marks inside a word or made of underscores stay, since `__init__` and `a*b*c` are more often code than emphasis.
pub(super) fn inline(text: &str, usual: Tone) -> Line {
    // Behind a letter, nothing is taken for the start of a block.
    const LEAD: &str = "x ";
    let source = format!("{LEAD}{text}");
    let (mut line, mut tones) = (Line::default(), vec![(usual, String::new())]);
    for (event, range) in Parser::new_ext(&source, Options::empty()).into_offset_iter() {
        let tone = tones.last().map_or(usual, |(tone, _)| *tone);
        let written = &source[range.clone()];
        match event {
            Event::Start(tag @ (Tag::Strong | Tag::Emphasis)) => {
                let (styled, marks) = if tag == Tag::Strong {
                    (Tone::Strong, &written[..2])
                } else {
                    (Tone::Emphasis, &written[..1])
                };
                let literal = marks.starts_with('_')
                    || source[..range.start].ends_with(|c: char| c.is_ascii_alphanumeric());
                if literal {
                    line.push(tone, marks);
                    tones.push((tone, marks.to_owned()));
                } else {
                    tones.push((styled, String::new()));
                }
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                tones.push((
                    Tone::Accent,
                    if written.starts_with('<') { String::new() } else { format!(" ({dest_url})") },
                ));
            }
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link | TagEnd::Image) => {
                let closing = tones.pop().unwrap_or_default().1;
                line.push(tones.last().map_or(usual, |(tone, _)| *tone), &closing);
            }
            Event::Code(code) => line.push(Tone::Accent, &code),
            // A backslash is kept, as in a path or a regular expression.
            Event::Text(_) | Event::InlineHtml(_) => {
                let before = &source[..range.start];
                let is_escaped = before.ends_with('\\') && !before.ends_with("\\\\");
                let start = range.start.max(LEAD.len().min(range.end)) - usize::from(is_escaped);
                line.push(tone, &source[start..range.end]);
            }
            _ => {}
        }
    }
    line
}
