//! The syntax errors in a file.

use std::path::Path;

use tree_sitter::Node;

use super::MAX_SOURCE_BYTES;
use super::grammar::Grammar;
use crate::{Diagnostic, Severity};

const MAX_INTRODUCED: usize = 5;

/// The syntax errors of a file with this text, in its order. `None` if there is no grammar for it.
pub fn errors(path: &Path, text: &str) -> Option<Vec<Diagnostic>> {
    let tree = Grammar::of(path)?.parse(text)?;
    let is_python = path.extension().is_some_and(|it| it == "py" || it == "pyi");
    let mut errors = Vec::new();
    let mut to_visit = vec![tree.root_node()];
    while let Some(node) = to_visit.pop() {
        let error = |message| Diagnostic {
            line: node.start_position().row,
            severity: Severity::Error,
            message,
        };
        if node.is_missing() {
            errors.push(error(format!("syntax error: missing {}", node.kind())));
        } else if node.is_error() {
            errors.push(error("syntax error".to_owned()));
        } else if node.has_error() || is_python {
            to_visit.extend(node.children(&mut node.walk()));
        }
        if is_python && !tree.root_node().has_error() {
            errors.extend(indentation_error(node));
        }
    }
    errors.sort_by_cached_key(|error| error.line);
    errors.dedup_by_key(|error| error.line);
    Some(errors)
}

/// Python's grammar lets a block be empty, or its statements be out of line.
fn indentation_error(node: Node) -> Option<Diagnostic> {
    if !["block", "module"].contains(&node.kind()) {
        return None;
    }
    let error = |node: Node, what| Diagnostic {
        line: node.start_position().row,
        severity: Severity::Error,
        message: format!("syntax error: {what}"),
    };
    let statements: Vec<_> =
        node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect();
    if statements.is_empty() && node.kind() == "block" {
        return Some(error(node, "an indented block must follow"));
    }
    let column = statements.first()?.start_position().column;
    let is_out_of_line = |pair: &&[Node]| {
        let start = pair[1].start_position();
        start.row > pair[0].end_position().row && start.column != column
    };
    statements.windows(2).find(is_out_of_line).map(|pair| error(pair[1], "unexpected indent"))
}

/// The syntax errors that a change has brought into a file. `before` is `None` for a new one.
pub fn introduced(path: &Path, before: Option<&str>, after: &str) -> Vec<Diagnostic> {
    if after.len() as u64 > MAX_SOURCE_BYTES {
        return Vec::new();
    }
    let find = |text: &str| {
        let found = if path.extension().is_some_and(|it| it == "json") {
            Some(json_errors(text))
        } else {
            errors(path, text)
        };
        found.unwrap_or_default()
    };
    let mut new = find(after);
    if new.is_empty() {
        return new;
    }
    // A grammar does not know every macro or dialect, so what it objected to before does not count.
    let line_of = |text: &str, error: &Diagnostic| {
        text.lines().nth(error.line).unwrap_or_default().trim().to_owned()
    };
    let before = before.unwrap_or_default();
    let old = if before.trim().is_empty() { Vec::new() } else { find(before) };
    if new.len() <= old.len() {
        return Vec::new();
    }
    let old_lines: Vec<_> = old.iter().map(|error| line_of(before, error)).collect();
    new.retain(|error| !old_lines.contains(&line_of(after, error)));
    new.truncate(MAX_INTRODUCED);
    for error in &mut new {
        error.message += &format!(", at `{}`", line_of(after, error));
    }
    new
}

/// Many files of settings have comments, and are no JSON to begin with.
fn json_errors(text: &str) -> Vec<Diagnostic> {
    let has_comments = text
        .lines()
        .any(|line| ["//", "/*"].iter().any(|start| line.trim_start().starts_with(start)));
    match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Err(error) if !has_comments && !text.trim().is_empty() => {
            let message = format!("syntax error: {error}");
            vec![Diagnostic {
                line: error.line().saturating_sub(1),
                severity: Severity::Error,
                message,
            }]
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_was_not_there_before_is_introduced() {
        for (path, before, after, lines) in [
            ("a.rs", Some("fn f() {}\n@@\n"), "fn g() {}\n\n@@\n", vec![]),
            (
                "a.rs",
                Some("fn f() {}\nfn g() { let b = 2 }\n"),
                "fn f() { let a = 1 }\nfn g() { let b = 2 }\n",
                vec![0],
            ),
            ("a.py", None, "x = 1\ndef f(:\n  pass\n", vec![1]),
            ("a.py", None, "def f():\n    if a:\n    x()\n    y()\n", vec![1]),
            ("a.py", None, "a = 1; b = 2\n  # c\nif a:\n  d\n    e\n", vec![4]),
            ("a.json", Some("[]"), "[\n1,\n]", vec![2]),
            ("a.json", None, "// settings\n[]", vec![]),
            ("a.txt", None, "(", vec![]),
        ] {
            let found = introduced(Path::new(path), before, after);
            assert_eq!(found.iter().map(|error| error.line).collect::<Vec<_>>(), lines, "{after}");
        }
    }

    #[test]
    fn syntax_errors_come_in_order_and_name_a_missing_token() {
        let source = "fn f() { let a = 1 }\nfn g() {}\n@@\n";
        let errors = errors(Path::new("a.rs"), source).unwrap();
        assert_eq!(
            errors.iter().map(|error| error.describe("a.rs")).collect::<Vec<_>>(),
            ["a.rs:1: error: syntax error: missing ;", "a.rs:3: error: syntax error"]
        );
    }
}
