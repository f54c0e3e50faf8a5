//! Finds a name in code, as opposed to in comments, in strings or inside longer names.

use std::ops::Range;
use std::path::Path;

use praisonai_workspace::{ResolvedPath, files, filter_map_in_parallel};
use tokio_util::sync::CancellationToken;
use tracing::debug;
use tree_sitter::Tree;

use super::grammar::Grammar;
use super::{MAX_SOURCE_BYTES, knows, tags};
use crate::Position;

/// A place where a name stands in the code.
#[derive(Clone)]
pub struct Mention {
    /// Where the name starts.
    pub position: Position,
    /// Whether the name is defined on this line.
    pub defines: bool,
}

/// Every place where `name` stands as a word of code, in the files that `may_show` lets through. A
/// file with no grammar is searched only if it is the one file given, and then any whole word counts.
pub fn mentions(
    files: impl Iterator<Item = ResolvedPath> + Send,
    may_show: impl Fn(&ResolvedPath) -> bool + Sync,
    name: &str,
    cancel: &CancellationToken,
) -> Vec<Mention> {
    let mut files = files.take_while(|_| !cancel.is_cancelled()).peekable();
    let Some(first) = files.next() else { return Vec::new() };
    let is_only_file = files.peek().is_none();
    let sources = std::iter::once(first).chain(files).filter(|it| is_only_file || knows(&it.real));
    let finder = memchr::memmem::Finder::new(name);
    let search = |file: ResolvedPath| {
        if !is_small(&file) {
            return None;
        }
        let read =
            files::read(&file).inspect_err(|error| debug!("a file is not searched: {error}"));
        let text = files::text(&read.ok()?);
        // Most files do not have the name, and need be neither judged nor parsed.
        if finder.find(text.as_bytes()).is_none() || !may_show(&file) {
            return None;
        }
        Some(mentions_in(&file.real, &text, name))
    };
    filter_map_in_parallel(sources, || search).concat()
}

fn is_small(file: &ResolvedPath) -> bool {
    match file.real.metadata() {
        Ok(metadata) if metadata.len() <= MAX_SOURCE_BYTES => return true,
        Ok(_) => debug!("{} is not searched: it is too large to be source code", file.shown),
        Err(error) => debug!("{} is not searched: {error}", file.shown),
    }
    false
}

fn mentions_in(path: &Path, text: &str, name: &str) -> Vec<Mention> {
    let tree = Grammar::of(path).and_then(|grammar| grammar.parse(text));
    let definitions = tags(path, text.as_bytes()).unwrap_or_default().definitions;
    let mut found = Vec::new();
    let mut line_start = 0;
    for (line, content) in text.split_inclusive('\n').enumerate() {
        for (offset, _) in content.match_indices(name) {
            let start = line_start + offset;
            let bytes = start..start + name.len();
            if !is_whole_word(text, &bytes)
                || tree.as_ref().is_some_and(|tree| !is_code(tree, &bytes))
            {
                continue;
            }
            let column = content[..offset].encode_utf16().count();
            found.push(Mention {
                position: Position { file: path.to_owned(), line, column },
                defines: definitions.iter().any(|tag| tag.line == line + 1 && tag.name == name),
            });
        }
        line_start += content.len();
    }
    found
}

fn is_whole_word(text: &str, bytes: &Range<usize>) -> bool {
    let is_word_char = |c: char| c.is_alphanumeric() || c == '_';
    !text[..bytes.start].ends_with(is_word_char) && !text[bytes.end..].starts_with(is_word_char)
}

/// A name in the code is a node of its own. A word in a comment or a string is only a part of one,
/// unless it is the whole of the string.
fn is_code(tree: &Tree, bytes: &Range<usize>) -> bool {
    let node = tree.root_node().descendant_for_byte_range(bytes.start, bytes.end);
    node.is_none_or(|node| node.byte_range() == *bytes && !node.kind().contains("string"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The line and column of each mention of `make`, and whether it is a definition.
    fn found(file: &str, text: &str) -> Vec<(usize, usize, bool)> {
        let mentions = mentions_in(Path::new(file), text, "make");
        mentions.iter().map(|at| (at.position.line, at.position.column, at.defines)).collect()
    }

    #[test]
    fn comments_strings_and_longer_names_do_not_count() {
        let text = "def make(): pass\n# make\nremake('make', make_all)\nprint('😀', make())\n";
        assert_eq!(found("a.py", text), [(0, 4, true), (3, 12, false)]);
    }

    #[test]
    fn without_a_grammar_any_whole_word_counts() {
        assert_eq!(found("a.txt", "# make, remake\n'make'"), [(0, 2, false), (1, 1, false)]);
    }
}
