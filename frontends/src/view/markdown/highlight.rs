//! Highlights code a line at a time. The text stays exactly as it is, so it copies cleanly.

use std::sync::LazyLock;

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::view::line::{Line, Tone};

/// A longer line is most likely data, and highlighting it would hold up the painting.
const MAX_LINE_BYTES: usize = 1000;

/// Loaded on first use, so that it costs nothing at start-up.
static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);

/// The tone for each kind of token. The first scope that matches wins.
static SCOPE_TONES: LazyLock<Vec<(Scope, Tone)>> = LazyLock::new(|| {
    let tones = [
        ("comment", Tone::Dim),
        ("string", Tone::Good),
        ("markup.inserted", Tone::Good),
        ("markup.deleted", Tone::Bad),
        ("keyword.operator", Tone::Plain),
        ("keyword", Tone::Warning),
        ("storage", Tone::Warning),
        ("constant", Tone::Accent),
        ("entity.name", Tone::Strong),
    ];
    tones.into_iter().filter_map(|(scope, tone)| Some((Scope::new(scope).ok()?, tone))).collect()
});

/// Highlights one code block. It carries state from line to line, as for a block comment.
pub(crate) struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    /// A highlighter for the language named after a fence, if that language is known.
    pub(super) fn new(language: &str) -> Option<Self> {
        let token = match language {
            "" => return None,
            // syntect has no syntax under these names, so a close relative stands in.
            "ts" | "tsx" | "typescript" | "jsx" => "js",
            "shell" | "console" | "zsh" => "sh",
            other => other,
        };
        let parser = ParseState::new(SYNTAXES.find_syntax_by_token(token)?);
        Some(Self { parser, scopes: ScopeStack::new() })
    }

    /// A highlighter for a file, if its extension or its name is known.
    pub(crate) fn for_file(path: &str) -> Option<Self> {
        Self::new(path.rsplit(['/', '.']).next()?)
    }

    /// The next line of the block, or `None` if it has to be shown plain.
    pub(crate) fn line(&mut self, text: &str) -> Option<Line> {
        if text.len() > MAX_LINE_BYTES {
            return None;
        }
        match self.parse(text) {
            Ok(line) => Some(line),
            Err(error) => {
                tracing::debug!(%error, "cannot highlight a line of code");
                None
            }
        }
    }

    fn parse(&mut self, text: &str) -> Result<Line, syntect::Error> {
        let operations = self.parser.parse_line(text, &SYNTAXES)?;
        let mut line = Line::default();
        for (token, operation) in ScopeRegionIterator::new(&operations, text) {
            self.scopes.apply(operation)?;
            line.push(self.current_tone(), token);
        }
        Ok(line)
    }

    /// The tone of the innermost scope that has one.
    fn current_tone(&self) -> Tone {
        for scope in self.scopes.as_slice().iter().rev() {
            for (known, tone) in SCOPE_TONES.iter() {
                if known.is_prefix_of(*scope) {
                    return *tone;
                }
            }
        }
        Tone::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_carries_over_to_the_next_line_and_a_very_long_line_is_skipped() {
        let mut highlighter = Highlighter::new("typescript").unwrap();
        assert_eq!(highlighter.line("/* one"), Some(Line::new(Tone::Dim, "/* one")));
        assert_eq!(highlighter.line("two */"), Some(Line::new(Tone::Dim, "two */")));
        assert_eq!(highlighter.line(&"x".repeat(MAX_LINE_BYTES + 1)), None);
        assert!(Highlighter::new("no-such-language").is_none());
    }
}
