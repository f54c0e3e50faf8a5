//! Writes a file so that a crash leaves either the old bytes or the new ones. The file keeps its
//! mode, its owner and its links.

use std::fs::{self, File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::platform;

/// The name of every temporary file starts with this, so that one left by a crash can be found.
const TEMPORARY_PREFIX: &str = ".praisonai-draft-";

/// Creates or replaces a file, and creates the folders above it.
///
/// `path` has its symbolic links resolved already. Without a `mode`, the file keeps its own.
pub fn write(path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let old = path.metadata().ok();
    let old_mode = old.as_ref().map(|old| old.mode() & 0o7777);
    let permissions = mode.or(old_mode).map(Permissions::from_mode);
    // A rename would separate this name from the file's other hard links.
    if old.as_ref().is_some_and(|old| old.nlink() > 1) {
        return write_in_place(path, bytes, permissions);
    }

    praisonai_disk::create_dir(folder, 0o777)?;
    let temporary = write_temporary(path, old.as_ref(), bytes, permissions)?;
    temporary.as_file().sync_data()?;
    temporary.persist(path)?;
    praisonai_disk::sync_folder(folder)
}

/// Puts a new file under one name. A symbolic link there is replaced and not followed, and the other
/// hard links of a file there stay as they are.
///
/// If `durable`, the file is on disk before it gets its name. The caller syncs the folder.
pub fn replace(path: &Path, bytes: &[u8], mode: u32, durable: bool) -> io::Result<()> {
    let old = path.symlink_metadata().ok().filter(Metadata::is_file);
    let temporary = write_temporary(path, old.as_ref(), bytes, Some(Permissions::from_mode(mode)))?;
    if durable {
        temporary.as_file().sync_all()?;
    }
    temporary.persist(path)?;
    Ok(())
}

/// Has `create` make a link under a temporary name, and puts that in the place of `path`.
pub fn replace_with(path: &Path, create: impl FnMut(&Path) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let temporary = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create)?;
    Ok(temporary.into_temp_path().persist(path)?)
}

/// Writes the file that is to replace `path`, with the owner and attributes of the `old` one.
fn write_temporary(
    path: &Path,
    old: Option<&Metadata>,
    bytes: &[u8],
    permissions: Option<Permissions>,
) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    // A file with a mode of its own is private until it gets that mode. A new file gets what the
    // umask leaves of 666.
    let initial_mode = if permissions.is_some() { 0o600 } else { 0o666 };
    let mut temporary = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .permissions(Permissions::from_mode(initial_mode))
        .tempfile_in(folder)?;
    // The lock tells another process that this is no leftover.
    if let Err(error) = temporary.as_file().try_lock() {
        tracing::debug!(%error, "a temporary file is not locked");
    }
    temporary.write_all(bytes)?;
    if let Some(old) = old {
        platform::copy_owner(old, temporary.as_file());
        platform::copy_extended_attributes(path, temporary.path());
    }
    if let Some(permissions) = permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    Ok(temporary)
}

fn write_in_place(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    file.sync_data()
}

/// Whether the path is that of a file that is being written, or that a crash left.
pub fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
}

/// Removes the temporary files that a crash left in a folder. One that stays does no harm.
pub fn remove_leftovers(folder: &Path) {
    let Ok(entries) = fs::read_dir(folder) else { return };
    for entry in entries.flatten() {
        let path = entry.path();
        if is_temporary(&path)
            && !is_being_written(&path)
            && let Err(error) = fs::remove_file(&path)
        {
            tracing::debug!(?path, %error, "a leftover temporary file stays");
        }
    }
}

fn is_being_written(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && File::open(path)
            .is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn a_file_keeps_its_mode_unless_it_is_given_another() {
        let fixture = Fixture::new(&[]);
        let path = fixture.path("project/new/run.sh");
        for (mode, expected) in [(Some(0o750), 0o750), (None, 0o750), (Some(0o600), 0o600)] {
            write(&path, b"text", mode).unwrap();
            assert_eq!(path.metadata().unwrap().mode() & 0o7777, expected);
        }
    }

    #[test]
    fn hard_links_stay_one_file() {
        let fixture = Fixture::new(&[("a", "a longer text")]);
        fs::hard_link(fixture.path("project/a"), fixture.path("project/b")).unwrap();
        write(&fixture.path("project/a"), b"new", None).unwrap();
        assert_eq!(fs::read(fixture.path("project/b")).unwrap(), b"new");
    }

    #[test]
    fn a_temporary_file_is_a_leftover_only_once_its_writer_is_gone() {
        let fixture = Fixture::new(&[]);
        let folder = fixture.path("project");
        let live = write_temporary(&folder.join("a"), None, b"", None).unwrap();
        let abandoned = folder.join(format!("{TEMPORARY_PREFIX}abandoned"));
        fs::write(&abandoned, "").unwrap();
        remove_leftovers(&folder);
        assert!(live.path().exists());
        assert!(!abandoned.exists());
    }
}
