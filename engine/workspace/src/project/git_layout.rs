//! Reads the few facts about a repository that identify it. Starting git would cost too much.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::files::read_at_most;

/// The main working tree, or the bare repository, that a linked worktree belongs to.
///
/// The repository must point back at `root`. It does not for a copy of a worktree, nor for a `.git`
/// file that came in an archive. After a plain `mv` it points at nothing, and the `.git` file must then
/// be the one that git wrote.
pub(super) fn main_worktree(root: &Path) -> Option<PathBuf> {
    let pointer = root.join(".git");
    let own = follow(&pointer, "gitdir:")?;
    let back = own.join("gitdir");
    let is_linked = match follow(&back, "") {
        Some(named) => named == pointer,
        None => were_written_together(&pointer, &back)?,
    };
    if !is_linked {
        return None;
    }
    let common = follow(&own.join("commondir"), "")?;
    if common.ends_with(".git") {
        return common.parent().map(Path::to_owned);
    }
    Some(folder_that_points_at(&common).unwrap_or(common))
}

/// The folder whose `.git` file names this repository: the one that holds a bare repository such as
/// `.bare`, or the working tree of a submodule.
fn folder_that_points_at(repository: &Path) -> Option<PathBuf> {
    let config = String::from_utf8_lossy(&read(&repository.join("config"))?).into_owned();
    let named = config.lines().find_map(|line| line.trim().strip_prefix("worktree = "));
    let folder = repository.join(named.unwrap_or("..")).canonicalize().ok()?;
    if follow(&folder.join(".git"), "gitdir:")? == repository { Some(folder) } else { None }
}

/// Unlike the time of modification, that of the last change is one that no archive or copy can keep.
fn were_written_together(one: &Path, other: &Path) -> Option<bool> {
    let changed = |file: &Path| Some(file.symlink_metadata().ok()?.ctime());
    Some(changed(one)?.abs_diff(changed(other)?) <= 1)
}

/// The real path that a file names after `prefix`. A relative one starts from the file's folder.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = read(file)?;
    let named = bytes.strip_prefix(prefix.as_bytes())?.trim_ascii();
    file.parent()?.join(OsStr::from_bytes(named)).canonicalize().ok()
}

fn read(file: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would block.
    if !file.is_file() {
        return None;
    }
    read_at_most(File::open(file).ok()?, 1).ok()
}

/// The repository that `root` was cloned from, as `owner/name`.
pub(super) fn origin(root: &Path) -> Option<String> {
    origin_in(&String::from_utf8_lossy(&read(&root.join(".git/config"))?))
}

/// The rest of the address is left out, since it differs between ssh and https and may hold a token.
fn origin_in(config: &str) -> Option<String> {
    let (_, section) = config.split_once("[remote \"origin\"]")?;
    let mut lines = section.lines().map(str::trim).take_while(|line| !line.starts_with('['));
    let address = lines.find_map(|line| line.strip_prefix("url")?.trim().strip_prefix('='))?;
    let address = address.trim().trim_end_matches('/').trim_end_matches(".git");
    let mut parts = address.trim_end_matches('/').rsplit(['/', ':']);
    let name = parts.next()?;
    Some(format!("{}/{name}", parts.next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_the_same_however_it_is_reached() {
        for address in ["git@host:me/app.git", "https://token@host/me/app/", "/srv/me/app/.git"] {
            let config = format!("[core]\n[remote \"origin\"]\n\turl = {address}\n");
            assert_eq!(origin_in(&config).as_deref(), Some("me/app"), "{address}");
        }
        assert_eq!(origin_in("[remote \"origin\"]\n[remote \"other\"]\nurl = a/b"), None);
    }
}
