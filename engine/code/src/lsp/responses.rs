//! Reads what servers send into this crate's own terms.
//!
//! The protocol's types are strict, and real servers are not. So a list is read one item at a time,
//! each item is first repaired where servers are known to stray, and one that still cannot be read
//! is skipped without losing the others.

use std::fmt;

use ls_types::{
    DiagnosticSeverity, DocumentSymbol, Location, LocationLink, Range, SymbolInformation,
    SymbolKind,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::debug;

use super::uri;
use crate::{Diagnostic, Position, Severity};

/// Optional fields that nothing here reads, so a fault in one must not cost the whole item.
const UNUSED_FIELDS: [&str; 5] =
    ["code", "codeDescription", "relatedInformation", "tags", "detail"];

const KIND_NAMES: [(SymbolKind, &str); 26] = [
    (SymbolKind::FILE, "file"),
    (SymbolKind::MODULE, "module"),
    (SymbolKind::NAMESPACE, "namespace"),
    (SymbolKind::PACKAGE, "package"),
    (SymbolKind::CLASS, "class"),
    (SymbolKind::METHOD, "method"),
    (SymbolKind::PROPERTY, "property"),
    (SymbolKind::FIELD, "field"),
    (SymbolKind::CONSTRUCTOR, "constructor"),
    (SymbolKind::ENUM, "enum"),
    (SymbolKind::INTERFACE, "interface"),
    (SymbolKind::FUNCTION, "function"),
    (SymbolKind::VARIABLE, "variable"),
    (SymbolKind::CONSTANT, "constant"),
    (SymbolKind::STRING, "string"),
    (SymbolKind::NUMBER, "number"),
    (SymbolKind::BOOLEAN, "boolean"),
    (SymbolKind::ARRAY, "array"),
    (SymbolKind::OBJECT, "object"),
    (SymbolKind::KEY, "key"),
    (SymbolKind::NULL, "null"),
    (SymbolKind::ENUM_MEMBER, "member"),
    (SymbolKind::STRUCT, "struct"),
    (SymbolKind::EVENT, "event"),
    (SymbolKind::OPERATOR, "operator"),
    (SymbolKind::TYPE_PARAMETER, "type"),
];

/// Something that a file defines. It is displayed as a line of an outline, such as
/// `2:   method area`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol {
    /// Counts from 0.
    pub line: usize,
    /// How many symbols it is nested in. It is 0 from a server that gives a flat list.
    pub depth: usize,
    /// Such as `class` or `function`.
    pub kind: &'static str,
    /// In a flat list it starts with its container's name, as in `Box.area`.
    pub name: String,
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indent = "  ".repeat(self.depth);
        write!(f, "{}: {indent}{} {}", self.line + 1, self.kind, self.name)
    }
}

/// The answer to `textDocument/documentSymbol`, in the order of the file and without local
/// variables.
pub(super) fn symbols(result: Value) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for item in items(result) {
        if item.get("selectionRange").is_some() {
            if let Some(tree) = parse(item) {
                add_symbol_tree(tree, 0, &mut symbols);
            }
        } else if let Some(flat) = parse(item) {
            add_flat_symbol(flat, &mut symbols);
        }
    }
    symbols.sort_unstable();
    symbols
}

fn add_symbol_tree(symbol: DocumentSymbol, depth: usize, symbols: &mut Vec<Symbol>) {
    let is_local_variable = symbol.kind == SymbolKind::VARIABLE && depth > 0;
    if !is_local_variable {
        let line = first_line(symbol.selection_range);
        symbols.push(Symbol { line, depth, kind: kind_name(symbol.kind), name: symbol.name });
    }
    for child in symbol.children.unwrap_or_default() {
        add_symbol_tree(child, depth + 1, symbols);
    }
}

fn add_flat_symbol(symbol: SymbolInformation, symbols: &mut Vec<Symbol>) {
    let name = match symbol.container_name.as_deref() {
        None | Some("") => symbol.name,
        Some(_) if symbol.kind == SymbolKind::VARIABLE => return,
        Some(container) => format!("{container}.{}", symbol.name),
    };
    let line = first_line(symbol.location.range);
    symbols.push(Symbol { line, depth: 0, kind: kind_name(symbol.kind), name });
}

fn kind_name(kind: SymbolKind) -> &'static str {
    KIND_NAMES.iter().find(|(known, _)| *known == kind).map_or("symbol", |(_, name)| name)
}

/// The answer to `textDocument/definition` or `textDocument/references`.
pub(super) fn positions(result: Value) -> Vec<Position> {
    items(result).into_iter().filter_map(position).collect()
}

fn position(item: Value) -> Option<Position> {
    let location = if item.get("targetUri").is_some() {
        let link: LocationLink = parse(item)?;
        Location::new(link.target_uri, link.target_selection_range)
    } else {
        parse(item)?
    };
    let Some(file) = uri::to_path(location.uri.as_str()) else {
        debug!("{} is skipped, since it is not a local file", location.uri.as_str());
        return None;
    };
    let start = location.range.start;
    Some(Position { file, line: start.line as usize, column: start.character as usize })
}

/// The errors and warnings in a list of diagnostics.
pub(super) fn diagnostics(list: Value) -> Vec<Diagnostic> {
    items(list).into_iter().filter_map(diagnostic).collect()
}

fn diagnostic(item: Value) -> Option<Diagnostic> {
    let found: ls_types::Diagnostic = parse(item)?;
    let severity = match found.severity {
        None | Some(DiagnosticSeverity::ERROR) => Severity::Error,
        Some(DiagnosticSeverity::WARNING) => Severity::Warning,
        Some(_) => return None,
    };
    Some(Diagnostic { line: first_line(found.range), severity, message: found.message })
}

fn first_line(range: Range) -> usize {
    range.start.line as usize
}

/// A result may be a list, a single item or null.
fn items(result: Value) -> Vec<Value> {
    match result {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        single => vec![single],
    }
}

/// `None` if the value is not of this type even after repair.
pub(super) fn parse<T: DeserializeOwned>(mut value: Value) -> Option<T> {
    repair(&mut value);
    match serde_json::from_value(value) {
        Ok(parsed) => Some(parsed),
        Err(error) => {
            debug!("a language server's {} is skipped: {error}", std::any::type_name::<T>());
            None
        }
    }
}

fn repair(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(repair),
        Value::Object(fields) => {
            fields.retain(|name, _| !UNUSED_FIELDS.contains(&name.as_str()));
            for (name, field) in fields {
                match name.as_str() {
                    "uri" | "targetUri" => escape_uri(field),
                    "line" | "character" => clamp_offset(field),
                    _ => repair(field),
                }
            }
        }
        _ => {}
    }
}

fn escape_uri(field: &mut Value) {
    if let Some(path) = field.as_str().and_then(uri::to_path)
        && let Ok(escaped) = uri::from_path(&path)
    {
        *field = escaped.as_str().into();
    }
}

/// Servers write -1 for an unknown offset, and a huge number for the end of a line.
fn clamp_offset(field: &mut Value) {
    // The cast saturates at both ends.
    *field = (field.as_f64().unwrap_or(0.0) as u32).into();
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn range(line: i64) -> Value {
        json!({"start": {"line": line, "character": 4}, "end": {"line": line, "character": 1e300}})
    }

    fn outline(result: Value) -> Vec<String> {
        symbols(result).iter().map(Symbol::to_string).collect()
    }

    #[test]
    fn nested_symbols_are_indented_at_the_line_of_their_name() {
        let symbol = |name: &str, kind: u32, line: i64, children: Value| {
            json!({
                "name": name,
                "kind": kind,
                "range": range(0),
                "selectionRange": range(line),
                "children": children,
                "unknown": true,
            })
        };
        let local = symbol("local", 13, 3, Value::Null);
        let class = symbol("Box", 5, 1, json!([symbol("area", 6, 2, json!([local]))]));
        let result =
            json!([symbol("odd", 252, 9, json!([])), class, symbol("n", 13, 0, json!([]))]);
        assert_eq!(
            outline(result),
            ["1: variable n", "2: class Box", "3:   method area", "10: symbol odd"]
        );
    }

    #[test]
    fn flat_symbols_are_named_after_their_container() {
        let symbol = |name: &str, kind: u32, line: i64, container: Option<&str>| {
            let location = json!({"uri": "file:///a b.py", "range": range(line)});
            json!({"name": name, "kind": kind, "location": location, "containerName": container})
        };
        let result = json!([
            symbol("Box", 5, 0, None),
            symbol("area", 6, 1, Some("Box")),
            symbol("local", 13, 2, Some("area")),
            {"name": "has no location"},
            symbol("n", 13, 3, Some("")),
        ]);
        assert_eq!(outline(result), ["1: class Box", "2: method Box.area", "4: variable n"]);
        assert!(outline(Value::Null).is_empty());
    }

    #[test]
    fn a_location_may_be_alone_listed_or_a_link() {
        let location = json!({"uri": "file:///a b/[é].py", "range": range(7)});
        let link = json!({
            "targetUri": "file:///a%20b/%5b%c3%a9%5d.py",
            "targetRange": range(5),
            "targetSelectionRange": range(7),
        });
        let in_archive = json!({"uri": "jdt://contents/rt.jar/String.class", "range": range(1)});
        for result in [location.clone(), json!([link]), json!([in_archive, 3, location])] {
            let expected = Position { file: "/a b/[é].py".into(), line: 7, column: 4 };
            assert_eq!(positions(result), [expected]);
        }
        assert_eq!(positions(Value::Null), []);
    }

    #[test]
    fn errors_and_warnings_are_kept_whatever_else_is_wrong_with_them() {
        let list = json!([
            {"range": range(-1), "message": "no severity"},
            {"range": range(1), "severity": 1, "message": "odd", "code": {"value": 1}},
            {"range": range(2), "severity": 2, "message": "link", "codeDescription": {"href": ""}},
            {"range": range(3), "severity": 3, "message": "remark"},
            {"range": range(4), "severity": 4, "message": "hint"},
        ]);
        let found: Vec<_> = diagnostics(list).iter().map(|found| found.describe("a")).collect();
        assert_eq!(found, ["a:1: error: no severity", "a:2: error: odd", "a:3: warning: link"]);
    }
}
