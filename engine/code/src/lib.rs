//! What can be told about source code: language servers, tree-sitter and the repository map.

pub mod lsp;
pub mod syntax;
