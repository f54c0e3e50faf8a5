//! Reading and changing files without disturbing what was not asked for.

pub mod atomic;
mod diff;
mod style;

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

pub use self::diff::diff;
pub use self::style::Styled;
use crate::{ResolvedPath, ToolError, WorkDir};

/// The largest file that a tool will change.
pub const MAX_EDIT_BYTES: u64 = 16 << 20;

pub fn failure(place: &ResolvedPath, error: io::Error) -> ToolError {
    match error.kind() {
        ErrorKind::NotFound => format!("{} does not exist", place.shown).into(),
        _ => format!("{}: {error}", place.shown).into(),
    }
}

/// Opens a regular file. Opening a pipe or a device could block for ever.
pub fn open(place: &ResolvedPath) -> Result<(File, Metadata), ToolError> {
    let metadata = place.real.metadata().map_err(|error| failure(place, error))?;
    if metadata.is_dir() {
        return Err(format!("{} is a folder; use list_files", place.shown).into());
    }
    if !metadata.is_file() {
        return Err(format!("{} is not a regular file", place.shown).into());
    }
    Ok((File::open(&place.real).map_err(|error| failure(place, error))?, metadata))
}

/// All of a file that is small enough to work on.
pub fn read(place: &ResolvedPath) -> Result<Vec<u8>, ToolError> {
    let (mut file, metadata) = open(place)?;
    if metadata.len() > MAX_EDIT_BYTES {
        let limit = MAX_EDIT_BYTES >> 20;
        return Err(format!("{} is over {limit} MiB, the limit for file tools", place.shown).into());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| failure(place, error))?;
    Ok(bytes)
}

/// All that a source gives, unless that is more than `mib` MiB.
pub fn read_at_most(source: impl Read, mib: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take((mib << 20) + 1).read_to_end(&mut bytes)? as u64 > mib << 20 {
        let message = format!("it is over the limit of {mib} MiB");
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

pub fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

impl WorkDir {
    /// The paths from a folder to all that is under it. A folder's ends in a slash.
    pub fn names_under(&self, folder: &ResolvedPath) -> impl Iterator<Item = String> {
        walk(&folder.real).build().flatten().skip(1).filter_map(|entry| {
            let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
            Some(format!("{}{slash}", entry.path().strip_prefix(&folder.real).ok()?.to_str()?))
        })
    }

    /// The regular files under a folder, in name order. Links are not followed.
    pub fn files_under(&self, folder: &ResolvedPath) -> impl Iterator<Item = ResolvedPath> {
        let files = walk(&folder.real).build().flatten();
        files
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .map(|entry| self.place_of(entry.into_path()))
    }
}

/// Walks a folder in name order, leaving out `.git` and whatever ignore files exclude.
pub fn walk(folder: &Path) -> ignore::WalkBuilder {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    walk
}
