//! Renders the emphasis, code and links within one line.
//!
//! Answers about code are full of characters that only look like Markdown, so this keeps more of
//! the source than CommonMark would: `__init__`, `a*b*c`, `Vec<T>` and `C:\dir\*.rs` stay as they
//! are.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::view::line::{Line, Tone};

/// Put in front of the text, so that the parser takes nothing in it for the start of a block.
const PARAGRAPH_START: &str = "x ";

/// Renders `text`, with `base_tone` for whatever is not marked up.
pub(super) fn render(text: &str, base_tone: Tone) -> Line {
    let source = format!("{PARAGRAPH_START}{text}");
    let mut renderer = InlineRenderer {
        source: &source,
        base_tone,
        open_spans: Vec::new(),
        line: Line::default(),
    };
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        match event {
            Event::Start(Tag::Strong) => renderer.open_emphasis(Tone::Strong, range.start, 2),
            Event::Start(Tag::Emphasis) => renderer.open_emphasis(Tone::Emphasis, range.start, 1),
            Event::Start(Tag::Strikethrough) => renderer.open_struck(range.start),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                renderer.open_link(&dest_url);
            }
            Event::End(
                TagEnd::Strong
                | TagEnd::Emphasis
                | TagEnd::Strikethrough
                | TagEnd::Link
                | TagEnd::Image,
            ) => {
                renderer.close_span();
            }
            Event::Code(code) => renderer.line.push(Tone::Accent, &code),
            Event::Text(_) | Event::InlineHtml(_) => renderer.copy_source(range),
            _ => {}
        }
    }
    renderer.line
}

struct InlineRenderer<'a> {
    source: &'a str,
    base_tone: Tone,
    /// The innermost is last.
    open_spans: Vec<OpenSpan>,
    line: Line,
}

struct OpenSpan {
    tone: Tone,
    /// What to print after the span.
    suffix: String,
    /// For a link, its address and the byte of the line at which its text begins.
    link: Option<(String, usize)>,
}

impl InlineRenderer<'_> {
    fn tone(&self) -> Tone {
        self.open_spans.last().map_or(self.base_tone, |span| span.tone)
    }

    /// Underscores, and stars inside a word, are kept, because they are more often code.
    fn open_emphasis(&mut self, tone: Tone, start: usize, marker_length: usize) {
        let marker = &self.source[start..start + marker_length];
        let is_inside_word = self.source[..start].ends_with(|c: char| c.is_ascii_alphanumeric());
        if marker.starts_with('_') || is_inside_word {
            self.line.push(self.tone(), marker);
            self.open_spans.push(OpenSpan {
                tone: self.tone(),
                suffix: marker.to_owned(),
                link: None,
            });
        } else {
            self.open_spans.push(OpenSpan { tone, suffix: String::new(), link: None });
        }
    }

    /// A single tilde is kept, because it is more often a home folder or a rough number.
    fn open_struck(&mut self, start: usize) {
        let (tone, marker) = if self.source[start..].starts_with("~~") {
            (Tone::Struck, "")
        } else {
            (self.tone(), "~")
        };
        self.line.push(tone, marker);
        self.open_spans.push(OpenSpan { tone, suffix: marker.to_owned(), link: None });
    }

    fn open_link(&mut self, url: &str) {
        let link = Some((url.to_owned(), self.line.text().len()));
        self.open_spans.push(OpenSpan { tone: Tone::Accent, suffix: String::new(), link });
    }

    /// A link's address is shown after its text, unless the text is the address. So no text can stand
    /// for another place than it seems to.
    fn close_span(&mut self) {
        let Some(span) = self.open_spans.pop() else { return };
        self.line.push(self.tone(), &span.suffix);
        if let Some((url, start)) = span.link
            && self.line.text()[start..] != *url.trim_start_matches("mailto:")
        {
            self.line.push(self.tone(), " (");
            self.line.push(Tone::Link, &url);
            self.line.push(self.tone(), ")");
        }
    }

    /// Whether the backslash before this byte is plainly Markdown's, as in `snake\_case` and `\*this\*`.
    fn is_escape(&self, escaped: usize) -> bool {
        let start = self.source[..escaped].rfind(' ').map_or(0, |space| space + 1);
        let word = self.source[start..].split(' ').next().unwrap_or_default();
        let backslashes = word.matches('\\').count();
        word.matches("\\_").count() == backslashes
            || (backslashes > 1 && word.matches("\\*").count() == backslashes)
    }

    /// Prints text as it was written, without decoding entities or escapes.
    fn copy_source(&mut self, range: Range<usize>) {
        if range.end <= PARAGRAPH_START.len() {
            return;
        }
        let mut start = range.start.max(PARAGRAPH_START.len());
        // The parser leaves out a backslash that escapes, but paths and patterns need it.
        let preceding = &self.source[..start];
        if preceding.ends_with('\\') && !preceding.ends_with("\\\\") && !self.is_escape(start) {
            start -= 1;
        }
        self.line.push(self.tone(), &self.source[start..range.end]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_becomes_tones() {
        use Tone::{Accent, Emphasis, Link, Plain, Strong, Struck};
        let cases: [(&str, &[(Tone, &str)]); 8] = [
            (r"\*a\* b\_c", &[(Plain, "*a* b_c")]),
            ("a **b** *c*", &[(Plain, "a "), (Strong, "b"), (Plain, " "), (Emphasis, "c")]),
            ("**a `b` c**", &[(Strong, "a "), (Accent, "b"), (Strong, " c")]),
            (
                "[guide](http://x.test)",
                &[(Accent, "guide"), (Plain, " ("), (Link, "http://x.test"), (Plain, ")")],
            ),
            ("[http://x.test](http://x.test)", &[(Accent, "http://x.test")]),
            ("~~a~~ ~/b~", &[(Struck, "a"), (Plain, " ~/b~")]),
            ("<http://x.test>", &[(Accent, "http://x.test")]),
            ("", &[]),
        ];
        for (source, expected) in cases {
            let line = render(source, Plain);
            let spans: Vec<_> = line.spans.iter().map(|(tone, text)| (*tone, &**text)).collect();
            assert_eq!(spans, expected, "{source}");
        }
    }

    #[test]
    fn text_that_only_looks_like_markup_stays_as_it_is() {
        let cases = [
            "__init__ and _private_",
            "a*b*c",
            "Vec<T> &amp; more",
            r"C:\dir\*.rs",
            r"\\server\share",
            "**not closed",
            "# not a heading",
        ];
        for source in cases {
            assert_eq!(render(source, Tone::Plain), Line::new(Tone::Plain, source));
        }
    }
}
