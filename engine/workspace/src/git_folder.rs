//! Finds the folders in which git keeps a working tree's data.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Git's own folder for the working tree whose top is `top`, if it is one. In a submodule or a
/// linked worktree, `.git` is a file that names the real folder.
pub fn git_folder(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let text = read_git_file(&dot_git);
    Some(top.join(OsStr::from_bytes(text.strip_prefix(b"gitdir:")?.trim_ascii())))
}

/// The folder that a linked worktree shares with the others. Any other tree has only its `own`.
pub fn shared_git_folder(own: &Path) -> PathBuf {
    own.join(OsStr::from_bytes(read_git_file(&own.join("commondir")).trim_ascii()))
}

/// The tops of all working trees of the repository at `top`, beginning with `top` itself.
pub(crate) fn working_trees(top: &Path) -> Vec<PathBuf> {
    let mut tops = vec![top.to_owned()];
    let Some(own) = git_folder(top) else { return tops };
    let shared = shared_git_folder(&own);
    let mut dot_gits = vec![shared.clone()];
    for entry in fs::read_dir(shared.join("worktrees")).into_iter().flatten().flatten() {
        let named = read_git_file(&entry.path().join("gitdir"));
        dot_gits.push(entry.path().join(OsStr::from_bytes(named.trim_ascii())));
    }
    for mut path in dot_gits.iter().flat_map(|path| path.canonicalize()) {
        if path.ends_with(".git") && path.pop() && path != top {
            tops.push(path);
        }
    }
    tops
}

/// A file's bytes. As for git, there are none if it is missing, unreadable or no regular file.
pub fn read_git_file(path: &Path) -> Vec<u8> {
    if !path.is_file() {
        return Vec::new();
    }
    fs::read(path).unwrap_or_else(|error| {
        tracing::debug!(?path, %error, "one of git's files cannot be read");
        Vec::new()
    })
}
