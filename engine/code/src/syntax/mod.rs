//! What tree-sitter can tell about source files: definitions, mentions of a name, syntax errors,
//! and from the definitions of all files, the repository map.

mod cache;
mod errors;
mod grammar;
mod map;
mod mentions;
mod tags;

use std::path::Path;

pub use self::cache::{MapError, TagCache};
pub use self::errors::{errors, introduced};
use self::grammar::Grammar;
pub use self::mentions::{Mention, mentions};
pub use self::tags::{Definition, Tags, tags};

/// A larger source file is taken to be generated or minified, and is skipped.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// Whether there is a grammar for the file's extension.
pub fn knows(path: &Path) -> bool {
    Grammar::of(path).is_some()
}
