//! The grammars that are built in. Each adds megabytes to the binary, so C is read as C++, and
//! JavaScript and TypeScript as TSX.

use std::path::Path;
use std::sync::OnceLock;

use tree_sitter::Language;
use tree_sitter_tags::TagsConfiguration;

const TYPES: &str = "(type_identifier) @name @reference.type";
const CPP_CALLS: &str = "(call_expression function: [(identifier) @name (field_expression field: (field_identifier) @name)]) @reference.call";
const RUST_MORE: &str = "(const_item name: (identifier) @name) @definition.constant
(scoped_identifier name: (identifier) @name) @reference.call";
const TYPESCRIPT_MORE: &str =
    "(type_alias_declaration name: (type_identifier) @name) @definition.type
(enum_declaration name: (identifier) @name) @definition.type";

pub(super) struct Grammar {
    endings: &'static [&'static str],
    language: fn() -> Language,
    /// The grammar's own tag queries, and what they leave out.
    queries: &'static [&'static str],
    tagging: OnceLock<Option<TagsConfiguration>>,
}

const fn grammar(
    endings: &'static [&'static str],
    language: fn() -> Language,
    queries: &'static [&'static str],
) -> Grammar {
    Grammar { endings, language, queries, tagging: OnceLock::new() }
}

static GRAMMARS: [Grammar; 8] = [
    grammar(
        &["py", "pyi"],
        || tree_sitter_python::LANGUAGE.into(),
        &[tree_sitter_python::TAGS_QUERY],
    ),
    grammar(
        &["rs"],
        || tree_sitter_rust::LANGUAGE.into(),
        &[tree_sitter_rust::TAGS_QUERY, RUST_MORE, TYPES],
    ),
    grammar(
        &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        || tree_sitter_typescript::LANGUAGE_TSX.into(),
        &[tree_sitter_typescript::TAGS_QUERY, tree_sitter_javascript::TAGS_QUERY, TYPESCRIPT_MORE],
    ),
    grammar(&["go"], || tree_sitter_go::LANGUAGE.into(), &[tree_sitter_go::TAGS_QUERY]),
    grammar(
        &["c", "h", "cc", "cpp", "cxx", "hh", "hpp"],
        || tree_sitter_cpp::LANGUAGE.into(),
        &[tree_sitter_cpp::TAGS_QUERY, CPP_CALLS, TYPES],
    ),
    grammar(&["java"], || tree_sitter_java::LANGUAGE.into(), &[tree_sitter_java::TAGS_QUERY]),
    grammar(&["rb"], || tree_sitter_ruby::LANGUAGE.into(), &[tree_sitter_ruby::TAGS_QUERY]),
    grammar(&["php"], || tree_sitter_php::LANGUAGE_PHP.into(), &[tree_sitter_php::TAGS_QUERY]),
];

impl Grammar {
    pub(super) fn of(path: &Path) -> Option<&'static Self> {
        let ending = path.extension()?.to_str()?;
        GRAMMARS.iter().find(|grammar| grammar.endings.contains(&ending))
    }

    pub(super) fn language(&self) -> Language {
        (self.language)()
    }

    /// Compiled on first use, which takes tens of milliseconds.
    pub(super) fn tagging(&self) -> Option<&TagsConfiguration> {
        self.tagging
            .get_or_init(|| {
                TagsConfiguration::new(self.language(), &self.queries.join("\n"), "").ok()
            })
            .as_ref()
    }
}
