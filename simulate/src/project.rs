//! A script's copy of a real project. A file is copied when it is first needed, so a script costs
//! what it touches, and the project itself is only ever read.

use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use parking_lot::Mutex;
use praisonai_workspace::{Extent, LazyFiles, files};

/// A chain of links that is longer than this is a loop.
const MAX_LINKS: usize = 40;
/// Real commands need these, and they are too large to copy.
const LINKED_FOLDERS: &[&str] = &[".git", "node_modules", ".venv"];

#[derive(Debug)]
pub(crate) struct ProjectCopy {
    /// The real path of the project.
    original: PathBuf,
    /// The real path of the copy.
    top: PathBuf,
    /// The paths from the top that are as the script is to find them, or has left them.
    settled: Mutex<HashSet<PathBuf>>,
    /// The folders that are settled with all that is under them.
    whole: Mutex<Vec<PathBuf>>,
}

impl ProjectCopy {
    pub(crate) fn new(original: PathBuf, top: PathBuf) -> Self {
        Self { original, top, settled: Mutex::default(), whole: Mutex::default() }
    }

    /// Copies all that is not ignored, for commands that really run. They may read what is linked.
    pub(crate) fn fetch_everything(&self) -> io::Result<()> {
        self.fetch(&self.top, Extent::Tree);
        let folders = self.settled.lock().clone().into_iter().chain([PathBuf::new()]);
        for folder in folders
            .filter(|path| self.top.join(path).symlink_metadata().is_ok_and(|it| it.is_dir()))
        {
            for path in LINKED_FOLDERS.iter().map(|name| folder.join(name)) {
                if self.original.join(&path).exists() && !self.top.join(&path).exists() {
                    symlink(self.original.join(&path), self.top.join(&path))?;
                }
            }
        }
        Ok(())
    }

    /// Settles each part of a path, and gives where it leads from the top, unless that is outside.
    pub(crate) fn follow(&self, path: &Path, links: usize) -> Option<PathBuf> {
        let mut reached = PathBuf::new();
        for part in path.strip_prefix(&self.top).ok()?.components() {
            if part == Component::ParentDir {
                reached = reached.parent()?.to_owned();
                continue;
            }
            reached.push(part);
            self.settle(&reached);
            let here = self.top.join(&reached);
            if let Ok(target) = fs::read_link(&here) {
                if links == MAX_LINKS {
                    return None;
                }
                reached = self.follow(&here.with_file_name("").join(target), links + 1)?;
            }
        }
        Some(reached)
    }

    /// Copies one entry, whose folder is settled, unless that has been done.
    fn settle(&self, path: &Path) {
        let mut settled = self.settled.lock();
        if !settled.insert(path.to_owned()) || is_left_out(path) {
            return;
        }
        if let Err(error) = self.copy(path)
            && !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        {
            tracing::debug!(?path, %error, "a file of the project is not copied");
        }
    }

    fn copy(&self, path: &Path) -> io::Result<()> {
        let (from, to) = (self.original.join(path), self.top.join(path));
        let kind = from.symlink_metadata()?.file_type();
        if to.symlink_metadata().is_ok() {
            return Ok(());
        }
        if kind.is_dir() {
            fs::create_dir(to)?;
        } else if kind.is_file() {
            fs::copy(from, to)?;
        } else if kind.is_symlink() {
            let target = fs::read_link(from)?;
            let inside = target.strip_prefix(&self.original).map(|rest| self.top.join(rest));
            symlink(inside.as_ref().unwrap_or(&target), to)?;
        }
        Ok(())
    }

    fn fetch_tree(&self, folder: PathBuf) {
        if self.whole.lock().iter().any(|above| folder.starts_with(above)) {
            return;
        }
        for entry in files::walk_as_shared(&self.original.join(&folder)).build().flatten() {
            if let Ok(path) = entry.path().strip_prefix(&self.original)
                && !entry.path().starts_with(&self.top)
            {
                self.settle(path);
            }
        }
        self.whole.lock().push(folder);
    }
}

impl LazyFiles for ProjectCopy {
    fn fetch(&self, path: &Path, extent: Extent) {
        let Some(reached) = self.follow(path, 0) else { return };
        if extent == Extent::Entry || !self.original.join(&reached).is_dir() {
            return;
        }
        for above in reached.ancestors() {
            self.settle(&above.join(".gitignore"));
            self.settle(&above.join(".ignore"));
        }
        if extent == Extent::Tree {
            return self.fetch_tree(reached);
        }
        for entry in fs::read_dir(self.original.join(&reached)).into_iter().flatten().flatten() {
            self.settle(&reached.join(entry.file_name()));
        }
    }
}

/// git's own folder is of no use without git, and a file such as `CLAUDE.local.md` is one person's.
pub(crate) fn is_left_out(path: &Path) -> bool {
    path.ends_with(".git") || path.as_os_str().as_encoded_bytes().ends_with(b".local.md")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::write_with_folders;

    fn names(top: &Path) -> String {
        let entries = walkdir::WalkDir::new(top).sort_by_file_name().into_iter().flatten().skip(1);
        let names = entries.map(|it| it.path().strip_prefix(top).unwrap().display().to_string());
        names.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_what_is_asked_for_is_copied_and_only_once() {
        for (path, extent, expected) in [
            ("a/b/c", Extent::Entry, "a a/b a/b/c"),
            ("a/../link/c", Extent::Entry, "a a/b a/b/c link"),
            ("out/passwd", Extent::Tree, "out"),
            ("loop", Extent::Entry, "loop"),
            ("CLAUDE.local.md", Extent::Entry, ""),
            ("a", Extent::Listing, ".gitignore a a/b a/x.log"),
            ("a", Extent::Tree, ".gitignore a a/b a/b/c"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let [original, top] = ["original", "copy"].map(|name| folder.path().join(name));
            for file in ["a/b/c", "a/x.log", ".gitignore", "CLAUDE.local.md"] {
                write_with_folders(&original.join(file), b"*.log").unwrap();
            }
            for (link, target) in
                [("link", original.join("a/b")), ("out", "/etc".into()), ("loop", "loop".into())]
            {
                symlink(target, original.join(link)).unwrap();
            }
            fs::create_dir(&top).unwrap();
            let copy = ProjectCopy::new(original, top.clone());
            copy.fetch(&top.join(path), extent);
            assert_eq!(names(&top), expected, "{path}");

            if fs::remove_file(top.join("a/b/c")).is_ok() {
                copy.fetch(&top, Extent::Tree);
                assert!(!top.join("a/b/c").exists());
            }
        }
    }
}
