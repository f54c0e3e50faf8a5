//! Reading and changing files without disturbing what was not asked for.

pub mod atomic;
mod diff;
mod read;
mod style;
mod walk;

pub use self::diff::diff;
pub use self::read::{FileError, MAX_EDIT_BYTES, open, read, read_at_most, text};
pub use self::style::Styled;
pub(crate) use self::walk::readable_entries;
pub use self::walk::{is_ignored, walk, walk_as_shared};
