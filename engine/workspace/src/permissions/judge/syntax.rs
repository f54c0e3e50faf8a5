//! The syntax that tree-sitter's grammar and bash are known to read alike.

use tree_sitter::{Node, Parser, Tree};

use super::word::split_name;

/// A longer command is not parsed, and so is not understood.
const MAX_COMMAND_BYTES: usize = 64 << 10;

/// The kinds of node whose meaning is plain from their parts. Any other is not understood.
const PLAIN_NODES: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "compound_statement",
    "negated_command",
    "redirected_statement",
    "if_statement",
    "elif_clause",
    "else_clause",
    "while_statement",
    "for_statement",
    "do_group",
    "case_statement",
    "case_item",
    "command",
    "command_name",
    "declaration_command",
    "test_command",
    "test_operator",
    "command_substitution",
    "process_substitution",
    "file_redirect",
    "herestring_redirect",
    "heredoc_redirect",
    "heredoc_start",
    "heredoc_body",
    "heredoc_end",
    "number",
    "string",
    "raw_string",
    "concatenation",
    "brace_expression",
    "special_variable_name",
    "variable_name",
    "variable_assignment",
    "variable_assignments",
];
/// The parts of a condition between `[` and `]`.
pub(super) const CONDITIONS: &[&str] =
    &["unary_expression", "binary_expression", "parenthesized_expression"];
/// The kinds of node that bash ends at a line break.
const SINGLE_LINE_NODES: &[&str] = &[
    "command",
    "declaration_command",
    "test_command",
    "unary_expression",
    "binary_expression",
    "negated_command",
    "redirected_statement",
    "file_redirect",
    "herestring_redirect",
    "variable_assignments",
    "word",
];
/// The kinds of node that are one word to bash, and so can have no space between their parts.
const UNBROKEN_NODES: &[&str] =
    &["concatenation", "variable_assignment", "simple_expansion", "brace_expression"];
/// To bash these have their meaning only as words of their own.
const RESERVED_WORDS: &[&str] = &[
    "if", "then", "elif", "else", "fi", "for", "in", "while", "until", "do", "done", "case",
    "esac", "export", "!", "[", "]", "[[", "]]", "{", "}",
];
/// These start arithmetic, which can run what a variable holds, or set variables in other ways.
const UNFOLLOWED_TOKENS: &[&str] =
    &["((", "select", "declare", "typeset", "local", "readonly", "$`", "``"];
/// What ends a word that has no quotes.
const WORD_ENDS: &str = " \t\n;&|()<>";

pub(super) fn tree_of(source: &str) -> Option<Tree> {
    if source.len() > MAX_COMMAND_BYTES {
        tracing::debug!(bytes = source.len(), "a command is too long to be judged by its parts");
        return None;
    }
    let mut parser = Parser::new();
    if let Err(error) = parser.set_language(&tree_sitter_bash::LANGUAGE.into()) {
        tracing::debug!(%error, "the shell's grammar cannot be loaded");
        return None;
    }
    parser.parse(source, None)
}

pub(super) fn text_of<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    &source[node.byte_range()]
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The grammar and bash disagree about control characters, unusual spaces, and a backslash before
/// a tab.
pub(super) fn has_ambiguous_whitespace(text: &str) -> bool {
    let is_unusual = |c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c);
    text.contains(is_unusual) || text.contains("\\\t")
}

/// Whether the text between two tokens only keeps them apart. A continued line does not: bash joins
/// what stands on either side of it.
pub(super) fn is_spacing(gap: &str) -> bool {
    let joined = gap.replace("\\\n", "");
    joined.chars().all(|c| " \t\n".contains(c)) && joined.is_empty() == gap.is_empty()
}

pub(super) fn has_line_break(gap: &str) -> bool {
    gap.replace("\\\n", "").contains('\n')
}

/// Whether a node does nothing but what its parts do, and bash reads it as the grammar does.
pub(super) fn is_plain(node: Node<'_>, parent: &str, source: &str) -> bool {
    let text = text_of(node, source);
    let (before, after) = (&source[..node.start_byte()], &source[node.end_byte()..]);
    if !has_plain_gaps(node, source) {
        return false;
    }
    match node.kind() {
        // Quoting works differently inside backticks.
        "command_substitution" if text.starts_with('`') => {
            !text.contains(['\\', '\'', '"', '#']) && !text.contains("<<")
        }
        "command_substitution" => !text.starts_with("$(("),
        "subshell" => !text.starts_with("(("),
        "word" => !has_bare(text, "`$'\" \t;&|()<>"),
        "string_content" => !has_bare(text, "`\"") && !has_dollar_expansion(text),
        "extglob_pattern" => !text.contains(|c| WORD_ENDS.contains(c) || "`$'\"\\".contains(c)),
        "regex" => !text.contains(|c| " \t\n;&<>`'\"".contains(c)) && !has_dollar_expansion(text),
        "expansion" => is_harmless_expansion(text),
        "simple_expansion" => !text.contains(['\\', '\n', ' ']),
        "file_descriptor" => text.chars().all(|c| c.is_ascii_digit()),
        // To bash, a `#` starts a comment only at the start of a word.
        "comment" => before.chars().next_back().is_none_or(char::is_whitespace),
        "$" if parent != "simple_expansion" => !after.starts_with(['(', '[', '{', '\\', '\'']),
        "{" | "}" if parent == "brace_expression" => true,
        kind if node.is_named() => PLAIN_NODES.contains(&kind) || CONDITIONS.contains(&kind),
        kind if RESERVED_WORDS.contains(&kind) => {
            let is_edge = |c: Option<char>| c.is_none_or(|c| WORD_ENDS.contains(c));
            is_edge(before.chars().next_back()) && is_edge(after.chars().next())
        }
        kind => !UNFOLLOWED_TOKENS.contains(&kind),
    }
}

/// To bash, a bare line break ends a command, and a space ends a word. The grammar may read on.
fn has_plain_gaps(node: Node<'_>, source: &str) -> bool {
    let is_wrong: fn(&str) -> bool = match node.kind() {
        kind if SINGLE_LINE_NODES.contains(&kind) => has_line_break,
        kind if UNBROKEN_NODES.contains(&kind) => |gap| !gap.is_empty(),
        _ => return true,
    };
    let mut gap_start = node.start_byte();
    for child in children(node) {
        if is_wrong(&source[gap_start..child.start_byte()]) {
            return false;
        }
        gap_start = child.end_byte();
    }
    !is_wrong(&source[gap_start..node.end_byte()])
}

/// Whether one of these characters stands in the text with no backslash before it.
fn has_bare(text: &str, special: &str) -> bool {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if special.contains(c) || (c == '\\' && chars.next().is_none()) {
            return true;
        }
    }
    false
}

/// Whether the text has a `$` that starts an expansion, and is not just a pattern's anchor.
fn has_dollar_expansion(text: &str) -> bool {
    let text = text.replace("\\\\", " ").replace("\\$", " ");
    text.split('$').skip(1).any(|rest| !rest.is_empty() && !rest.starts_with([' ', '|', ')', '/']))
}

/// Whether `${…}` only gives a value. Other forms assign (`:=`), run what the variable holds (`@P`),
/// or do arithmetic, which can do both (`${a[i]}`, `${a:i}`, `${!a}`).
pub(super) fn is_harmless_expansion(text: &str) -> bool {
    let Some(inner) = text.strip_prefix("${").and_then(|text| text.strip_suffix('}')) else {
        return false;
    };
    let Some((_, rest)) = split_name(inner.strip_prefix('#').unwrap_or(inner)) else {
        return false;
    };
    let is_slice = rest.chars().all(|c| c == ':' || c.is_ascii_digit());
    let has_operator = rest.starts_with(['#', '%', '/', '^', ','])
        || rest.strip_prefix(':').unwrap_or(rest).starts_with(['-', '+', '?']);
    let is_flat = !rest.contains(['`', '\'', '"', '\\', '{', '}', '(', ')', '\n'])
        && rest.split('$').skip(1).all(|after| split_name(after).is_some());
    is_slice || (has_operator && is_flat)
}
