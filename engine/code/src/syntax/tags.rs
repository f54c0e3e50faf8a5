//! The names that a file defines and refers to.

use std::collections::BTreeMap;
use std::path::Path;

use praisonai_state::words::head;
use serde::{Deserialize, Serialize};
use tracing::debug;
use tree_sitter_tags::TagsContext;

use super::grammar::Grammar;

const SIGNATURE_LENGTH: usize = 100;

/// The names that a file defines and refers to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tags {
    /// In the order of the file.
    pub definitions: Vec<Definition>,
    /// How often each name is referred to.
    pub(super) references: BTreeMap<String, u32>,
}

/// A function, type or the like that a file defines.
#[derive(Clone, Serialize, Deserialize)]
pub struct Definition {
    /// Its own name, without that of its container.
    pub name: String,
    /// What the grammar calls it, such as `class` or `method`.
    pub kind: String,
    /// Counts from 1.
    pub line: usize,
    /// The start of that line, without what opens the body.
    pub(super) signature: String,
}

/// The tags of a file with these contents. `None` if there is no grammar for it.
pub fn tags(path: &Path, source: &[u8]) -> Option<Tags> {
    let configuration = Grammar::of(path)?.tags_configuration()?;
    let mut context = TagsContext::new();
    let (found, _has_syntax_errors) = context
        .generate_tags(configuration, source, None)
        .inspect_err(|error| debug!("{} gets no tags: {error}", path.display()))
        .ok()?;
    let text = |range| String::from_utf8_lossy(source.get(range).unwrap_or_default());
    let mut tags = Tags::default();
    for tag in found.flatten() {
        let name = text(tag.name_range).into_owned();
        if !tag.is_definition {
            *tags.references.entry(name).or_default() += 1;
            continue;
        }
        let line = text(tag.line_range);
        let signature = line.trim().trim_end_matches(['{', ':', ' ']);
        tags.definitions.push(Definition {
            name,
            kind: configuration.syntax_type_name(tag.syntax_type_id).to_owned(),
            line: tag.span.start.row + 1,
            signature: head(signature, SIGNATURE_LENGTH).to_owned(),
        });
    }
    Some(tags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_grammar_finds_definitions() {
        for (file, source, expected) in [
            ("a.py", "class A:\n  def f(self): pass", &["1 class A", "2 function f"][..]),
            ("a.rs", "const N: u8 = 1;\nfn f() {}", &["1 constant N", "2 function f"]),
            ("a.ts", "type T = 1;\nfunction f() {}", &["1 type T", "2 function f"]),
            ("a.go", "package a\nfunc f() {}", &["2 function f"]),
            ("a.c", "int f(void) { return 0; }", &["1 function f"]),
            ("a.java", "class A {\n  void f() {}\n}", &["1 class A", "2 method f"]),
            ("a.rb", "def f\nend", &["1 method f"]),
            ("a.php", "<?php\nfunction f() {}", &["2 function f"]),
        ] {
            let definitions = tags(Path::new(file), source.as_bytes()).unwrap().definitions;
            let describe = |tag: &Definition| format!("{} {} {}", tag.line, tag.kind, tag.name);
            assert_eq!(definitions.iter().map(describe).collect::<Vec<_>>(), expected);
        }
        assert!(tags(Path::new("a.txt"), b"def f(): pass").is_none());
    }
}
