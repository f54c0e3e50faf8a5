//! The grammars that are built in. Each adds megabytes to the binary, so C is read as C++, and
//! JavaScript and TypeScript as TSX.

use std::path::Path;
use std::sync::OnceLock;

use tracing::debug;
use tree_sitter::{Language, Parser, Tree};
use tree_sitter_tags::TagsConfiguration;

// Tag queries for what the grammars' own queries leave out.
const TYPE_USES: &str = "(type_identifier) @name @reference.type";
const CPP_CALLS: &str = "(call_expression function: [(identifier) @name (field_expression field: (field_identifier) @name)]) @reference.call";
const RUST_EXTRAS: &str = "(const_item name: (identifier) @name) @definition.constant
(scoped_identifier name: (identifier) @name) @reference.call";
// Tag queries for what the grammars' own queries leave out.
const TYPESCRIPT_EXTRAS: &str =
    "(type_alias_declaration name: (type_identifier) @name) @definition.type
(enum_declaration name: (identifier) @name) @definition.type";

pub(super) struct Grammar {
    extensions: &'static [&'static str],
    language: fn() -> Language,
    /// The queries that find definitions and references.
    queries: &'static [&'static str],
    tags_configuration: OnceLock<Option<TagsConfiguration>>,
}

const fn grammar(
    extensions: &'static [&'static str],
    language: fn() -> Language,
    queries: &'static [&'static str],
) -> Grammar {
    Grammar { extensions, language, queries, tags_configuration: OnceLock::new() }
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
        &[tree_sitter_rust::TAGS_QUERY, RUST_EXTRAS, TYPE_USES],
    ),
    grammar(
        &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        || tree_sitter_typescript::LANGUAGE_TSX.into(),
        &[
            tree_sitter_typescript::TAGS_QUERY,
            tree_sitter_javascript::TAGS_QUERY,
            TYPESCRIPT_EXTRAS,
        ],
    ),
    grammar(&["go"], || tree_sitter_go::LANGUAGE.into(), &[tree_sitter_go::TAGS_QUERY]),
    grammar(
        &["c", "h", "cc", "cpp", "cxx", "hh", "hpp"],
        || tree_sitter_cpp::LANGUAGE.into(),
        &[tree_sitter_cpp::TAGS_QUERY, CPP_CALLS, TYPE_USES],
    ),
    grammar(&["java"], || tree_sitter_java::LANGUAGE.into(), &[tree_sitter_java::TAGS_QUERY]),
    grammar(&["rb"], || tree_sitter_ruby::LANGUAGE.into(), &[tree_sitter_ruby::TAGS_QUERY]),
    grammar(&["php"], || tree_sitter_php::LANGUAGE_PHP.into(), &[tree_sitter_php::TAGS_QUERY]),
];

impl Grammar {
    pub(super) fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?;
        GRAMMARS.iter().find(|grammar| grammar.extensions.contains(&extension))
    }

    pub(super) fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.language)()).ok()?;
        parser.parse(text, None)
    }

    /// The queries are compiled on first use, which takes tens of milliseconds.
    pub(super) fn tags_configuration(&self) -> Option<&TagsConfiguration> {
        let compile = || {
            TagsConfiguration::new((self.language)(), &self.queries.join("\n"), "")
                .inspect_err(|error| debug!("files of {:?} get no tags: {error}", self.extensions))
                .ok()
        };
        self.tags_configuration.get_or_init(compile).as_ref()
    }
}
