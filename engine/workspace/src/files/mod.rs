//! Reading and changing files without disturbing what was not asked for.

mod atomic;
mod change;
mod style;

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;

pub(crate) use self::change::Change;
pub(crate) use self::style::Styled;
use crate::{Place, ToolError};

/// The largest file that a tool will change.
pub(crate) const MAX_EDIT_BYTES: u64 = 16 << 20;

pub(crate) fn failure(place: &Place, error: io::Error) -> ToolError {
    match error.kind() {
        ErrorKind::NotFound => format!("{} does not exist", place.shown).into(),
        _ => format!("{}: {error}", place.shown).into(),
    }
}

/// Opens a regular file. Opening a pipe or a device could block for ever.
pub(crate) fn open(place: &Place) -> Result<(File, Metadata), ToolError> {
    let metadata = place.real.metadata().map_err(|error| failure(place, error))?;
    if metadata.is_dir() {
        return Err(format!("{} is a folder; use list_files", place.shown).into());
    }
    if !metadata.is_file() {
        return Err(format!("{} is not a regular file", place.shown).into());
    }
    Ok((File::open(&place.real).map_err(|error| failure(place, error))?, metadata))
}

/// Walks a folder in name order, leaving out `.git` and whatever ignore files exclude.
pub(crate) fn walk(folder: &Path) -> ignore::WalkBuilder {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    walk
}
