//! Reads here-documents as bash does, so that the grammar's reading can be checked against it.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{children, text_of};

/// A here-document's place in the command.
pub(super) struct Heredoc {
    pub(super) body: Range<usize>,
    /// Where the delimiter after the body ends.
    pub(super) end: usize,
    /// Whether its delimiter has quotes, so that nothing in the body is expanded.
    pub(super) is_quoted: bool,
}

impl Heredoc {
    /// Reads a `heredoc_redirect` node. It is `None` unless bash ends it in the same place.
    pub(super) fn of(redirect: Node<'_>, source: &str) -> Option<Self> {
        let parts = children(redirect);
        let [line @ .., body, end] = parts.as_slice() else { return None };
        let start = line.iter().find(|part| part.kind() == "heredoc_start")?;
        let line_end = start.end_byte() + source[start.end_byte()..].find('\n')?;
        let strips_tabs = line.iter().any(|part| part.kind() == "<<-");
        let heredoc = Self::after_line(source, line_end, text_of(*start, source), strips_tabs)?;

        let agrees = body.kind() == "heredoc_body"
            && end.end_byte() == heredoc.end
            && line.iter().all(|part| part.end_byte() <= line_end)
            && body.start_byte() >= line_end
            && source[start.end_byte()..].starts_with([' ', '\t', '\n'])
            && !source[..line_end].ends_with('\\');
        if !agrees || (is_in_substitution(redirect) && heredoc.misleads_old_bash(source)) {
            return None;
        }
        Some(heredoc)
    }

    /// Finds the body that starts after the line break at `line_end`.
    fn after_line(source: &str, line_end: usize, written: &str, strips_tabs: bool) -> Option<Self> {
        let delimiter = unquoted(written);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if delimiter.is_empty() || !delimiter.chars().all(is_plain) {
            return None;
        }
        let mut offset = line_end + 1;
        for line in source[offset..].split('\n') {
            let text = if strips_tabs { line.trim_start_matches('\t') } else { line };
            if text == delimiter {
                let is_quoted = delimiter != written;
                let heredoc =
                    Self { body: line_end + 1..offset, end: offset + line.len(), is_quoted };
                // Joining two lines could make or unmake the delimiter.
                let joins_lines = !is_quoted && source[heredoc.body.clone()].contains("\\\n");
                return if joins_lines { None } else { Some(heredoc) };
            }
            // Inside `$(…)`, bash takes `END)` for the end too.
            if text.starts_with(delimiter) && text.contains(')') {
                return None;
            }
            offset += line.len() + 1;
        }
        None
    }

    /// The bash of macOS is version 3.2, which may end `$(…)` at a bracket in the body.
    fn misleads_old_bash(&self, source: &str) -> bool {
        let after_bracket = source[self.body.clone()].split_once(')');
        cfg!(target_os = "macos")
            && after_bracket.is_some_and(|(_, rest)| rest.contains(['$', '`', '"']))
    }

    /// Whether the shell may replace something in the body.
    pub(super) fn expands(&self, source: &str) -> bool {
        !self.is_quoted && source[self.body.clone()].contains(['$', '`'])
    }

    /// Roughly the text inside the body's command substitutions, for where the grammar misses one.
    pub(super) fn substitutions(&self, source: &str) -> String {
        let mut text = String::new();
        let (mut depth, mut in_backticks, mut previous) = (0_usize, false, ' ');
        let mut open_cases = 0_usize;
        for c in source[self.body.clone()].chars() {
            match c {
                '(' if depth > 0 || previous == '$' => depth += 1,
                ')' if open_cases == 0 => depth = depth.saturating_sub(1),
                // The patterns of `case` end in a bracket too.
                ' ' if text.ends_with("case") => open_cases += 1,
                'c' if text.ends_with("esa") => open_cases = open_cases.saturating_sub(1),
                '`' if previous != '\\' => in_backticks = !in_backticks,
                _ => {}
            }
            if depth > 0 || in_backticks {
                text.push(c);
            }
            previous = c;
        }
        text
    }

    /// Whether the body has an expansion, other than `$name`, that is not among those `found`.
    pub(super) fn has_other_expansion(&self, found: &[Node<'_>], source: &str) -> bool {
        let mut start = self.body.start;
        for node in found {
            let before = source.get(start..node.start_byte());
            if before.is_none_or(has_expansion) {
                return true;
            }
            start = node.end_byte();
        }
        source.get(start..self.body.end).is_none_or(has_expansion)
    }
}

/// A backslash at the end of the text counts too, since it takes the meaning from what follows.
fn has_expansion(text: &str) -> bool {
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if chars.next().is_none() => return true,
            '`' => return true,
            '$' if chars.peek().is_none_or(|next| "([{".contains(*next)) => return true,
            _ => {}
        }
    }
    false
}

fn unquoted(delimiter: &str) -> &str {
    let between = |quote: char| delimiter.strip_prefix(quote)?.strip_suffix(quote);
    between('\'').or(between('"')).or(delimiter.strip_prefix('\\')).unwrap_or(delimiter)
}

fn is_in_substitution(node: Node<'_>) -> bool {
    std::iter::successors(node.parent(), Node::parent)
        .any(|outer| outer.kind().ends_with("_substitution"))
}

/// If `source` starts with `"$(cat <<'END' … END)"`, which is only a way to quote text, gives that
/// text and the rest of `source`.
pub(super) fn quoted_text(source: &str) -> Option<(&str, &str)> {
    let after_cat = source.strip_prefix("\"$(cat")?.trim_start_matches(' ');
    let from_delimiter = after_cat.strip_prefix("<<")?;
    let line_end = from_delimiter.find('\n')?;
    let delimiter = from_delimiter[..line_end].trim_matches(' ');
    let heredoc = Heredoc::after_line(from_delimiter, line_end, delimiter, false)?;
    let text = &from_delimiter[heredoc.body.clone()];
    let changes = !heredoc.is_quoted && text.contains(['$', '`', '\\']);
    if changes || heredoc.misleads_old_bash(from_delimiter) {
        return None;
    }
    let closing = from_delimiter[heredoc.end..].trim_start_matches([' ', '\t', '\n']);
    Some((text.trim_end_matches('\n'), closing.strip_prefix(")\"")?))
}
