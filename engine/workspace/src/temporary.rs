//! A private folder for one launch, which goes however the launch ends.
//!
//! Dropping it removes it. If the process is killed first, a small shell does so, as soon as the
//! system closes its input. If that is killed too, the folder is left unlocked, and is swept.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::platform;

pub(crate) const PREFIX: &str = "praisonai-unsaved-";
/// Unlike the other, a folder of commands' output is open to the model.
const OUTPUT_PREFIX: &str = "praisonai-output-";
const REMOVER_SCRIPT: &str = r#"read -r _; exec /bin/rm -rf -- "$1""#;

/// A folder that only the owner can enter, and that does not outlive this process.
pub struct TemporaryFolder {
    folder: TempDir,
    /// Shows that the folder is in use.
    lock: File,
}

impl TemporaryFolder {
    /// Makes one in `parent`.
    pub fn new(parent: &Path) -> io::Result<Self> {
        Self::named(PREFIX, parent)
    }

    /// Makes one for the output of commands.
    pub(crate) fn for_output(parent: &Path) -> io::Result<Self> {
        Self::named(OUTPUT_PREFIX, parent)
    }

    fn named(prefix: &str, parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(prefix)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent.canonicalize()?)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        if let Err(error) = remove_after_exit(folder.path()) {
            tracing::debug!(%error, "after a kill, the temporary folder stays until it is swept");
        }
        Ok(Self { folder, lock })
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The open folder, which no change to its path affects.
    pub(crate) fn handle(&self) -> &File {
        &self.lock
    }

    /// Removes those in `parent` whose process has ended.
    pub fn sweep(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if [PREFIX, OUTPUT_PREFIX]
                .iter()
                .any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Err(error) = remove_if_abandoned(&entry.path())
            {
                tracing::debug!(path = ?entry.path(), %error, "a temporary folder stays");
            }
        }
    }
}

/// Whether a path is in some launch's temporary folder.
pub(crate) fn is_within(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

fn remove_after_exit(folder: &Path) -> io::Result<()> {
    let (output, input) = io::pipe()?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", REMOVER_SCRIPT, "sh"]).arg(folder).env_clear().current_dir("/");
    command.stdin(output).stdout(Stdio::null()).stderr(Stdio::null());
    platform::detach(&mut command, None);
    command.spawn()?;
    // The pipe stays open until the process ends, since a thread may write to the folder until then.
    let _never_closed = input.into_raw_fd();
    Ok(())
}

fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    // An empty one may be new, and about to be locked.
    if fs::read_dir(folder)?.next().is_none() {
        return Ok(());
    }
    let lock = File::open(folder)?;
    lock.try_lock()?;
    fs::remove_dir_all(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_only_what_is_ours_and_abandoned() {
        let parent = tempfile::tempdir().unwrap();
        let live = TemporaryFolder::new(parent.path()).unwrap();
        let abandoned = parent.path().join(format!("{PREFIX}killed"));
        let foreign = parent.path().join("other");
        for folder in [live.path(), &abandoned, &foreign] {
            fs::create_dir_all(folder.join("packs")).unwrap();
        }
        TemporaryFolder::sweep(parent.path());
        assert!(live.path().exists() && foreign.exists() && !abandoned.exists());
    }
}
