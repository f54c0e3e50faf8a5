//! What tree-sitter can tell about source files: definitions, mentions of a name, syntax errors.

mod languages;
mod map;

use std::collections::BTreeMap;
use std::path::Path;

use praisonai_state::words::head;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use tree_sitter::{Parser, Tree};
use tree_sitter_tags::TagsContext;

use self::languages::Grammar;
pub use self::map::Index;
use crate::lsp::{Diagnostic, Severity, Spot};
use praisonai_workspace::{ResolvedPath, files};

/// A larger source file is generated or minified.
const LARGEST_SOURCE: u64 = 1 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tags {
    pub definitions: Vec<Definition>,
    /// How often each name is referred to.
    references: BTreeMap<String, u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub kind: String,
    /// From 1.
    pub line: usize,
    signature: String,
}

#[derive(Clone)]
pub struct Mention {
    pub spot: Spot,
    pub defines: bool,
}

pub fn knows(path: &Path) -> bool {
    Grammar::of(path).is_some()
}

/// `None` if there is no grammar for the file.
pub fn tags(path: &Path, source: &[u8]) -> Option<Tags> {
    let configuration = Grammar::of(path)?.tagging()?;
    let mut context = TagsContext::new();
    let mut tags = Tags::default();
    for tag in context.generate_tags(configuration, source, None).ok()?.0.flatten() {
        let text = |range| String::from_utf8_lossy(source.get(range).unwrap_or_default());
        let name = text(tag.name_range).into_owned();
        if tag.is_definition {
            let signature =
                head(text(tag.line_range).trim().trim_end_matches(['{', ':', ' ']), 100).to_owned();
            let kind = configuration.syntax_type_name(tag.syntax_type_id).to_owned();
            tags.definitions.push(Definition {
                name,
                kind,
                line: tag.span.start.row + 1,
                signature,
            });
        } else {
            *tags.references.entry(name).or_default() += 1;
        }
    }
    Some(tags)
}

fn parse(path: &Path, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&Grammar::of(path)?.language()).ok()?;
    parser.parse(text, None)
}

/// Every place where `name` stands as a word of code. In a file with no grammar, as any word.
pub fn mentions(
    places: impl Iterator<Item = ResolvedPath>,
    name: &str,
    cancel: &CancellationToken,
) -> Vec<Mention> {
    let mut found = Vec::new();
    let small = |place: &ResolvedPath| {
        place.real.metadata().is_ok_and(|metadata| metadata.len() <= LARGEST_SOURCE)
    };
    let mut places = places.take_while(|_| !cancel.is_cancelled()).filter(small).peekable();
    let first = places.next();
    let alone = places.peek().is_none();
    for place in first.into_iter().chain(places).filter(|place| alone || knows(&place.real)) {
        let Some(text) = files::read(&place)
            .ok()
            .map(|bytes| files::text(&bytes))
            .filter(|text| text.contains(name))
        else {
            continue;
        };
        let tree = parse(&place.real, &text);
        let definitions = tags(&place.real, text.as_bytes()).unwrap_or_default().definitions;
        let mut offset = 0;
        for (line, content) in text.split_inclusive('\n').enumerate() {
            for (start, _) in content.match_indices(name) {
                let is_part = |c: char| c.is_alphanumeric() || c == '_';
                let is_word = !content[..start].ends_with(is_part)
                    && !content[start + name.len()..].starts_with(is_part);
                let (from, to) = (offset + start, offset + start + name.len());
                let node = tree
                    .as_ref()
                    .and_then(|tree| tree.root_node().descendant_for_byte_range(from, to));
                if is_word
                    && node.is_none_or(|node| {
                        node.byte_range() == (from..to) && !node.kind().contains("string")
                    })
                {
                    let spot = Spot {
                        file: place.real.clone(),
                        line,
                        column: content[..start].encode_utf16().count(),
                    };
                    let defines =
                        definitions.iter().any(|tag| tag.line == line + 1 && tag.name == name);
                    found.push(Mention { spot, defines });
                }
            }
            offset += content.len();
        }
    }
    found
}

/// `None` if there is no grammar for the file.
pub fn errors(path: &Path, text: &str) -> Option<Vec<Diagnostic>> {
    let tree = parse(path, text)?;
    let (mut pending, mut errors) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = pending.pop() {
        if node.is_error() || node.is_missing() {
            let message = if node.is_missing() {
                format!("syntax error: missing {}", node.kind())
            } else {
                "syntax error".to_owned()
            };
            errors.push(Diagnostic {
                line: node.start_position().row,
                severity: Severity::Error,
                message,
            });
        } else if node.has_error() {
            pending.extend(node.children(&mut node.walk()));
        }
    }
    errors.sort_by_key(|error| error.line);
    Some(errors)
}
