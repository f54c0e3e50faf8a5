//! Reads a repository's branches, tags and stash.
//!
//! Git changes a ref by a rename, which changes the folder that holds it. So a few stamps tell
//! whether what was read still holds, however many refs there are.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use praisonai_workspace::{WorkDir, read_git_file};

use crate::scan::{self, Stamp};

const KINDS: [&str; 2] = ["refs/heads/", "refs/tags/"];
const PACKED: &str = "packed-refs";
const STASH_LOG: &str = "logs/refs/stash";
/// A repository that has this file keeps its refs in a format that only git is trusted to read.
const REFTABLES: &str = "reftable/tables.list";

/// The refs of one repository at one moment.
#[derive(Default)]
pub(crate) struct Refs {
    /// What each branch and tag points to, by its full name.
    pub(crate) targets: BTreeMap<String, String>,
    /// The commits of the stash, the latest first.
    pub(crate) stash: Vec<String>,
    /// Those of the files and folders that were read. A missing one has none.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

impl Refs {
    /// `shared` is the folder in which the working tree at `top` has its refs.
    pub(crate) fn read(work_dir: &WorkDir, top: &Path, shared: &Path) -> Self {
        let mut refs = Self::default();
        for file in [PACKED, STASH_LOG, REFTABLES] {
            refs.stamp(shared.join(file));
        }
        if shared.join(REFTABLES).exists() {
            let arguments = ["for-each-ref", "--format=%(objectname) %(refname)"];
            match work_dir.ask_git(top, &arguments) {
                Ok(list) => refs.add_list(&list.unwrap_or_default()),
                Err(error) => tracing::debug!(?top, %error, "git's refs are not known"),
            }
            return refs;
        }
        refs.add_list(&text_of(&shared.join(PACKED)));
        for kind in KINDS {
            refs.add_folder(shared, kind);
        }
        for line in text_of(&shared.join(STASH_LOG)).lines().rev() {
            refs.stash.extend(line.split(' ').nth(1).map(str::to_owned));
        }
        refs
    }

    /// Whether reading them again would give the same.
    pub(crate) fn are_current(&self) -> bool {
        self.stamps.iter().all(|(path, old)| match (old, stamp_of(path)) {
            (Some(old), Some(current)) => old.proves_unchanged(current),
            (old, current) => *old == current,
        })
    }

    fn stamp(&mut self, path: PathBuf) {
        let stamp = stamp_of(&path);
        self.stamps.push((path, stamp));
    }

    /// Each line has a hash and a name.
    fn add_list(&mut self, list: &str) {
        for (target, name) in list.lines().filter_map(|line| line.split_once(' ')) {
            if KINDS.iter().any(|kind| name.starts_with(kind)) {
                self.targets.insert(name.to_owned(), target.to_owned());
            }
        }
    }

    /// Adds the refs that have files of their own, and whose names start with `prefix`.
    fn add_folder(&mut self, shared: &Path, prefix: &str) {
        self.stamp(shared.join(prefix));
        for entry in fs::read_dir(shared.join(prefix)).into_iter().flatten().flatten() {
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.add_folder(shared, &format!("{name}/"));
                continue;
            }
            let target = text_of(&entry.path());
            let is_hash = !target.is_empty() && target.chars().all(|c| c.is_ascii_hexdigit());
            if is_hash && entry.path().extension().is_none_or(|ending| ending != "lock") {
                self.targets.insert(name, target);
            }
        }
    }
}

/// The branches that are checked out in the repository's working trees, but for the one whose
/// folder is `own`. What moves those is somebody else's work.
pub(crate) fn checked_out_elsewhere(own: &Path, shared: &Path) -> Vec<String> {
    let linked = fs::read_dir(shared.join("worktrees")).into_iter().flatten().flatten();
    let own = own.canonicalize().ok();
    let mut branches = Vec::new();
    for folder in linked.map(|entry| entry.path()).chain([shared.to_owned()]) {
        if folder.canonicalize().ok() != own {
            branches.extend(text_of(&folder.join("HEAD")).strip_prefix("ref: ").map(str::to_owned));
        }
    }
    branches
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&read_git_file(path)).trim_end().to_owned()
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    let now = scan::now();
    Some(Stamp::new(&path.metadata().ok()?, now))
}
