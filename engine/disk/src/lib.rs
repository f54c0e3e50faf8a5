//! Folders and files that only their owner can read, and that survive a power cut.
//!
//! Syncing a file does not make its name durable. The folder that holds the name must be synced too.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

/// Waits until the names in a folder are on disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(Path::new(".").join(folder)).and_then(|folder| folder.sync_all()) {
        // A folder can be writable and not readable, and some file systems cannot sync one at all.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        synced => synced,
    }
}

/// Makes a folder, and any above it, with what the umask leaves of `mode`.
pub fn create_dir(folder: &Path, mode: u32) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let missing = folder.ancestors().take_while(|above| !above.exists()).count();
    DirBuilder::new().recursive(true).mode(mode).create(folder)?;
    folder.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}

/// Makes a folder, and any above it, that only the owner can enter.
pub fn create_private_dir(folder: &Path) -> io::Result<()> {
    create_dir(folder, 0o700)
}

/// Replaces a file atomically. Only the owner can read it.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    create_private_dir(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.as_file().sync_data()?;
    temporary.persist(path)?;
    sync_folder(folder)
}
