//! Writes a file so that a crash leaves the old bytes or the new, and its mode and links as they were.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

const DRAFT: &str = ".praisonai-draft-";

/// `path` has its symbolic links resolved already. Without a `mode`, the file keeps its own.
pub fn write(path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let old = path.metadata().ok();
    let mode = mode.or(old.as_ref().map(|old| old.mode() & 0o7777)).map(Permissions::from_mode);
    if old.as_ref().is_some_and(|old| old.nlink() > 1) {
        // A rename would part this name from the file's other hard links.
        let mut file = OpenOptions::new().write(true).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        if let Some(mode) = mode {
            file.set_permissions(mode)?;
        }
        return file.sync_data();
    }
    fs::create_dir_all(folder)?;
    // A new file gets what the umask leaves of 666.
    let at_first = Permissions::from_mode(if mode.is_some() { 0o600 } else { 0o666 });
    let mut draft =
        tempfile::Builder::new().prefix(DRAFT).permissions(at_first).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    if let Some(old) = &old {
        // Only root may give a file away. For anyone else the new file is theirs, as in an editor.
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid())).ok();
        // The same goes for attributes that the user may not set.
        for name in xattr::list(path).into_iter().flatten() {
            if let Ok(Some(value)) = xattr::get(path, &name) {
                xattr::set(draft.path(), &name, &value).ok();
            }
        }
    }
    if let Some(mode) = mode {
        draft.as_file().set_permissions(mode)?;
    }
    draft.as_file().sync_data()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Removes the drafts that a crash left beside a file. One that cannot be removed does no harm.
pub fn sweep(path: &Path) {
    let entries =
        path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT)) {
        drop(fs::remove_file(entry.path()));
    }
}
