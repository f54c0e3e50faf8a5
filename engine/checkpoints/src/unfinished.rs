//! Files of the store that are still being written. Each is locked by its writer, so that what a
//! killed process left behind can be told from them and deleted.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

const PREFIX: &str = "unfinished-";
/// An empty file that is younger than this may be one that its writer is about to lock.
const TIME_TO_LOCK: Duration = Duration::from_secs(60);

/// Creates a file that is deleted when it is dropped, unless it has been given its name.
pub(crate) fn create(folder: &Path) -> io::Result<NamedTempFile> {
    let file = NamedTempFile::with_prefix_in(PREFIX, folder)?;
    file.as_file().lock()?;
    Ok(file)
}

/// Deletes the file at `path` if it is an unfinished one whose writer has died.
pub(crate) fn remove_if_abandoned(path: &Path) {
    let name = path.file_name().unwrap_or_default();
    if name.as_bytes().starts_with(PREFIX.as_bytes())
        && is_abandoned(path).unwrap_or(false)
        && let Err(error) = fs::remove_file(path)
    {
        tracing::debug!(?path, %error, "an abandoned file stays in the store");
    }
}

fn is_abandoned(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let is_old = metadata.modified()?.elapsed().is_ok_and(|age| age > TIME_TO_LOCK);
    Ok((metadata.len() > 0 || is_old) && file.try_lock_shared().is_ok())
}
