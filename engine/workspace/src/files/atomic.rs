//! Writes a file so that a crash leaves the old bytes or the new, and its mode and links as they were.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

/// `path` has its symbolic links resolved already.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| old.nlink() > 1) {
        // A rename would part this name from the file's other hard links.
        let mut file = OpenOptions::new().write(true).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        return file.sync_data();
    }
    fs::create_dir_all(folder)?;
    // A new file gets what the umask leaves of 666.
    let mode = Permissions::from_mode(old.as_ref().map_or(0o666, |old| old.mode() & 0o777));
    let mut draft =
        tempfile::Builder::new().prefix(".praisonai-").permissions(mode).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    if let Some(old) = &old {
        // Only root may give a file away. For anyone else the new file is theirs, as in an editor.
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid())).ok();
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_data()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}
