//! The syntax errors in a file.

use std::path::Path;

use super::grammar::Grammar;
use crate::{Diagnostic, Severity};

/// The syntax errors of a file with this text, in its order. `None` if there is no grammar for it.
pub fn errors(path: &Path, text: &str) -> Option<Vec<Diagnostic>> {
    let tree = Grammar::of(path)?.parse(text)?;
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
        } else if node.has_error() {
            to_visit.extend(node.children(&mut node.walk()));
        }
    }
    errors.sort_by_cached_key(|error| error.line);
    Some(errors)
}

#[cfg(test)]
mod tests {
    use super::*;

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
