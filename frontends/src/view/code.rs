//! Highlights code a line at a time. The text stays exactly as it is, so it copies cleanly.

use std::sync::LazyLock;

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::line::{Line, Tone};

/// A longer line is data, and would hold up the painting.
const LONGEST: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);
static TONES: LazyLock<Vec<(Scope, Tone)>> = LazyLock::new(|| {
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

pub(super) struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    pub(super) fn new(language: &str) -> Option<Self> {
        let token = match language {
            "" => return None,
            "ts" | "tsx" | "typescript" | "jsx" => "js",
            "shell" | "console" | "zsh" => "sh",
            other => other,
        };
        let parser = ParseState::new(SYNTAXES.find_syntax_by_token(token)?);
        Some(Self { parser, scopes: ScopeStack::new() })
    }

    pub(super) fn line(&mut self, text: &str) -> Option<Line> {
        if text.len() > LONGEST {
            return None;
        }
        let operations = self.parser.parse_line(text, &SYNTAXES).ok()?;
        let mut line = Line::default();
        for (piece, operation) in ScopeRegionIterator::new(&operations, text) {
            self.scopes.apply(operation).ok()?;
            let found = self
                .scopes
                .as_slice()
                .iter()
                .rev()
                .find_map(|scope| TONES.iter().find(|(known, _)| known.is_prefix_of(*scope)));
            line.push(found.map_or(Tone::Plain, |(_, tone)| *tone), piece);
        }
        Some(line)
    }
}
