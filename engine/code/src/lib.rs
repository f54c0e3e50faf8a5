//! What can be told about source code: language servers, tree-sitter and the repository map.
//!
//! There are two sources of answers. [`lsp::Servers`] starts a language server when a file first
//! needs it, and the [`lsp::Client`] that it gives out asks that server for symbols, definitions,
//! references and diagnostics. [`syntax`] answers from built-in tree-sitter grammars, which know
//! only names and syntax but need nothing installed. It also draws the repository map. Both answer
//! in terms of [`Position`] and [`Diagnostic`], so a caller can fall back from one to the other.
//!
//! This crate must not know about tools, permission rules or models. Its caller decides which files
//! may be read, and says whether the folder is trusted. Every call blocks, and those that can take
//! long stop when their cancellation token is cancelled.

#![warn(missing_docs)]

mod diagnostic;
pub mod lsp;
mod position;
pub mod syntax;

pub use self::diagnostic::{Diagnostic, Severity};
pub use self::position::Position;
