//! Reads what is at one path into the store.

use std::fs::{self, Metadata};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use praisonai_state::event::Version;
use praisonai_workspace::files::MAX_EDIT_BYTES;

use crate::objects::Objects;
use crate::skip::SkipReason;
use crate::{closed, scan};

/// A covered file that has grown is stored up to this size, so that a redo can bring it back.
const MAX_GROWN_BYTES: u64 = 64 << 20;

/// Returns what is at a path now, and stores its content if it is a file. A link is not followed.
pub(crate) fn capture(objects: &Objects, path: &Path) -> Result<Version, SkipReason> {
    let metadata = match path.symlink_metadata() {
        Ok(metadata) => metadata,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Version::Absent);
        }
        Err(error) => return Err(error.into()),
    };
    if metadata.is_dir() {
        return Ok(Version::Folder { mode: mode_of(&metadata) });
    }
    if metadata.is_symlink() {
        return Ok(Version::Link { target: path.read_link()?.into() });
    }
    if !metadata.is_file() {
        return Err(SkipReason::NotRegular);
    }
    if metadata.len() > MAX_EDIT_BYTES {
        return Err(SkipReason::TooLarge);
    }
    let hash = objects.put(&fs::read(path)?)?;
    Ok(Version::File { hash, mode: mode_of(&metadata) })
}

/// The permission bits, without those that give the file's type.
pub(crate) fn mode_of(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

/// Like [`capture`], but a path that is reached only through a link counts as absent.
pub(crate) fn capture_unless_linked(
    objects: &Objects,
    root: &Path,
    path: &Path,
) -> Result<Version, SkipReason> {
    if has_link_above(root, path) {
        return Ok(Version::Absent);
    }
    capture(objects, path)
}

/// Like [`capture_unless_linked`], for a path that was covered and may have grown too large for a
/// scan since, or been closed to its owner.
pub(crate) fn capture_covered(
    objects: &Objects,
    root: &Path,
    path: &Path,
) -> Result<Version, SkipReason> {
    let reason = match capture_unless_linked(objects, root, path) {
        Ok(version) => return Ok(version),
        Err(reason) => reason,
    };
    let metadata = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_file() => metadata,
        _ => return Err(reason),
    };
    if metadata.len() > MAX_GROWN_BYTES {
        return Ok(Version::TooLarge {
            size: metadata.len(),
            modified: scan::modified_at(&metadata),
        });
    }
    let mut bytes = Vec::new();
    closed::open_file(path, &metadata)?.take(MAX_GROWN_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_GROWN_BYTES {
        return Err(SkipReason::TooLarge);
    }
    Ok(Version::File { hash: objects.put(&bytes)?, mode: mode_of(&metadata) })
}

/// Whether a folder on the way to the path is a link, which would lead a write somewhere else.
pub(crate) fn has_link_above(root: &Path, path: &Path) -> bool {
    folders_above(root, path).any(Path::is_symlink)
}

/// The folders above a path, the nearest first. Those above the workspace's `root` are left out,
/// since the workspace is wherever they lead.
pub(crate) fn folders_above<'a>(root: &Path, path: &'a Path) -> impl Iterator<Item = &'a Path> {
    path.ancestors().skip(1).take_while(move |folder| *folder == root || !root.starts_with(folder))
}

pub(crate) fn is_folder(version: &Version) -> bool {
    matches!(version, Version::Folder { .. })
}

/// The hash of a stored file's content.
pub(crate) fn hash_of(version: &Version) -> Option<&str> {
    match version {
        Version::File { hash, .. } => Some(hash),
        _ => None,
    }
}
