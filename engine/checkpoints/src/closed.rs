//! Looks into the user's own files and folders after a `chmod` has closed them to their owner.
//!
//! Each is opened for as long as the look takes, and only if it was covered before.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::folder::{Content, Entry, Folder};
use crate::scan::Stamp;
use crate::version;

const OWNER_READ: u32 = 0o400;
const OWNER_READ_AND_SEARCH: u32 = 0o500;
/// A change of mode can clear this bit for good.
const SET_GROUP: u32 = 0o2000;

/// Opens a file for reading, even if its own mode forbids that.
pub(crate) fn open_file(path: &Path, metadata: &Metadata) -> io::Result<fs::File> {
    match fs::File::open(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            while_open(path, metadata, OWNER_READ, || fs::File::open(path)).unwrap_or(Err(error))
        }
        opened => opened,
    }
}

/// Whether a closed folder holds just what it did when it was scanned.
pub(crate) fn holds_the_same(path: &Path, scanned: &Folder) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    metadata.is_dir()
        && while_open(path, &metadata, OWNER_READ_AND_SEARCH, || is_same_folder(path, scanned))
            .unwrap_or(false)
}

/// Runs `look` with `bits` added to a mode that lacks them. It fails for another user's file.
fn while_open<T>(
    path: &Path,
    metadata: &Metadata,
    bits: u32,
    look: impl FnOnce() -> T,
) -> io::Result<T> {
    let mode = version::mode_of(metadata);
    if mode & bits == bits || mode & SET_GROUP != 0 {
        return Err(ErrorKind::PermissionDenied.into());
    }
    fs::set_permissions(path, Permissions::from_mode(mode | bits))?;
    let seen = look();
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    Ok(seen)
}

fn is_same_folder(path: &Path, scanned: &Folder) -> bool {
    fs::read_dir(path).is_ok_and(|names| names.count() == scanned.entries().count())
        && scanned.entries().all(|entry| is_same_entry(&path.join(&*entry.name), entry))
}

fn is_same_entry(path: &Path, entry: &Entry) -> bool {
    let Ok(now) = path.symlink_metadata() else { return false };
    let has_same_stamp = entry.stamp.matches(Stamp::new(&now, 0));
    match &entry.content {
        Content::Folder { folder, mode } => {
            now.is_dir()
                && version::mode_of(&now) == u32::from(*mode)
                && is_same_folder(path, folder)
        }
        Content::File { hash, .. } if has_same_stamp && entry.stamp.fresh => {
            fs::read(path).is_ok_and(|bytes| blake3::hash(&bytes) == *hash)
        }
        _ => has_same_stamp,
    }
}
