//! The built-in tools. Their descriptions go out with every request, so each word must earn its place.

mod command;
mod list;
mod read;
mod write;

use crate::tool::Builtin;

pub(crate) const ALL: &[Builtin] =
    &[read::READ_FILE, write::WRITE_FILE, list::LIST_FILES, command::EXECUTE_COMMAND];
