//! A place in a source file.

use std::path::PathBuf;

/// A place in a source file, counted as the Language Server Protocol does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The file's absolute path.
    pub file: PathBuf,
    /// Counts from 0.
    pub line: usize,
    /// Counts UTF-16 units from 0.
    pub column: usize,
}
