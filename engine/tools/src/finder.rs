//! Walks the entries that `list_files` and `grep` look at.
//!
//! What ignore files exclude is left out, unless the call's path or glob names it. A search that finds
//! nothing can then look at some of the [ignored](Finder::ignored) entries, to say if they are why.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use praisonai_workspace::{Extent, ResolvedPath, ToolError};

use crate::Planning;
use crate::glob::{self, FileGlob};

/// How many ignored entries are looked at to explain an empty result.
const MAX_IGNORED: usize = 5000;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// One call's folder and glob.
pub(crate) struct Finder {
    pub(crate) planning: Planning,
    /// The file or folder that the call named.
    pub(crate) within: ResolvedPath,
    glob: Option<FileGlob>,
    /// The folder that the glob begins with, or else `within`.
    start: ResolvedPath,
    /// Whether the glob's last part names a kind of file, as `*.log` does and `*` does not.
    names_files: bool,
    /// The parts of the glob that have no wildcard.
    names: Vec<String>,
    /// All that the walk has come upon, whether or not the glob matches it.
    walked: Mutex<Walked>,
}

#[derive(Default)]
struct Walked {
    paths: HashSet<OsString>,
    /// The folders that it has entered.
    folders: Vec<PathBuf>,
}

/// A file, a folder or a link that the glob matches.
pub(crate) struct Entry {
    pub(crate) path: ResolvedPath,
    pub(crate) kind: std::fs::FileType,
}

/// The ignored entries that the glob matches.
#[derive(Default)]
pub(crate) struct Ignored {
    /// Those that the glob or the path names.
    pub(crate) named: Vec<Entry>,
    pub(crate) others: Vec<Entry>,
    /// The ignored folders that were too large to look through.
    pub(crate) unseen: Vec<String>,
}

impl Finder {
    pub(crate) fn new(path: &str, pattern: &str, planning: &Planning) -> Result<Self, ToolError> {
        let within = crate::nearest::locate(path, planning)?;
        // Models write a glob from the top as often as from the path.
        let from_top = [&within.real.to_string_lossy(), within.shown.as_str()];
        let relative = from_top.iter().find_map(|top| pattern.strip_prefix(top)?.strip_prefix('/'));
        let pattern = match relative {
            Some(rest) if !within.real.join(&within.shown).is_dir() || within.shown == "." => {
                &format!("./{rest}")
            }
            _ => pattern,
        };
        let glob = match pattern {
            "" => None,
            _ => Some(FileGlob::new(pattern).map_err(|error| error.to_string())?),
        };
        // Only a plain pattern says where to start, and names what is ignored.
        let pattern = if glob::is_plain(pattern) { pattern } else { "" };
        let (folders, name) = pattern.rsplit_once('/').unwrap_or(("", pattern));
        let literal: PathBuf =
            folders.split('/').take_while(|part| !part.contains(WILDCARDS)).collect();
        let start = planning.workspace.locate(&within.real.join(literal).to_string_lossy());
        // A glob gives no way out of the folder that was permitted, by dots or by a link.
        let start = start
            .ok()
            .filter(|start| start.real.starts_with(&within.real) && start.real == start.named);
        Ok(Self {
            glob,
            start: start.filter(|start| start.real.is_dir()).unwrap_or_else(|| within.clone()),
            names_files: name.contains(|c: char| c.is_alphanumeric()),
            names: pattern
                .split('/')
                .filter(|part| !part.contains(WILDCARDS))
                .map(str::to_owned)
                .collect(),
            walked: Mutex::default(),
            planning: planning.clone(),
            within,
        })
    }

    pub(crate) fn has_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// The entries down to a depth, in name order. An error is for a folder that cannot be read.
    pub(crate) fn entries(
        &self,
        depth: Option<usize>,
    ) -> impl Iterator<Item = Result<Entry, String>> {
        let workspace = &self.planning.workspace;
        workspace
            .fetch(&self.start.real, if depth.is_some() { Extent::Listing } else { Extent::Tree });
        let mut walk = workspace.walk(&self.start);
        if workspace.is_ignored(&self.start) {
            walk.standard_filters(false);
        }
        walk.max_depth(depth).build().filter_map(move |entry| {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => return Some(Err(error.to_string())),
            };
            let kind = entry.file_type()?;
            let mut walked = self.walked.lock();
            walked.paths.insert(entry.path().into());
            if kind.is_dir() && depth.is_none_or(|depth| entry.depth() < depth) {
                walked.folders.push(entry.path().to_owned());
            }
            if entry.depth() == 0 && kind.is_dir() {
                return None;
            }
            self.matching(entry.path(), kind).map(Ok)
        })
    }

    fn matching(&self, path: &Path, kind: std::fs::FileType) -> Option<Entry> {
        let relative = path.strip_prefix(&self.within.real).ok()?;
        // A file that the call named needs to match no glob.
        let matches = path == self.within.real
            || self.glob.as_ref().is_none_or(|glob| glob.is_match(relative));
        if matches {
            Some(Entry { path: self.planning.workspace.resolved_path(path.to_owned()), kind })
        } else {
            None
        }
    }

    /// What [`entries`](Self::entries) has left out, nearest the top first. It must have run to its end.
    pub(crate) fn ignored(&self, depth: Option<usize>) -> Ignored {
        let workspace = &self.planning.workspace;
        let mut ignored = Ignored::default();
        if workspace.is_ignored(&self.start) {
            return ignored;
        }
        let Walked { paths: visible, folders } = std::mem::take(&mut *self.walked.lock());
        let is_named = self.names_files || self.start.real != workspace.root();
        // Each folder, with the ignored one that it is or lies in.
        let mut folders: VecDeque<(PathBuf, Option<PathBuf>)> =
            folders.into_iter().map(|folder| (folder, None)).collect();
        let mut count = 0;
        while let Some((folder, top)) = folders.pop_front() {
            if let Some(top) = top.as_ref().filter(|_| count > MAX_IGNORED) {
                let name = format!("{}/", workspace.resolved_path(top.clone()).shown);
                if !ignored.unseen.contains(&name) {
                    ignored.unseen.push(name);
                }
                continue;
            }
            for (path, kind) in others_in(&folder, &visible) {
                count += 1;
                if kind.is_dir() && depth.is_none() {
                    folders.push_back((path.clone(), top.clone().or(Some(path.clone()))));
                }
                let outright = [top.as_deref(), Some(path.as_path())];
                let is_named_outright = outright.iter().flatten().any(|path| {
                    self.names.iter().any(|name| !name.is_empty() && path.ends_with(name))
                });
                let list = if is_named_outright || (top.is_none() && is_named) {
                    &mut ignored.named
                } else {
                    &mut ignored.others
                };
                list.extend(self.matching(&path, kind));
            }
        }
        ignored
    }
}

/// What a folder holds besides `known` and `.git`, in name order.
fn others_in(folder: &Path, known: &HashSet<OsString>) -> Vec<(PathBuf, std::fs::FileType)> {
    let mut others = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if !known.contains(path.as_os_str())
            && entry.file_name() != ".git"
            && let Ok(kind) = entry.file_type()
        {
            others.push((path, kind));
        }
    }
    others.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    others
}

impl Ignored {
    /// Tells the model that ignoring is why it found nothing, or may be. `example` would have been found.
    pub(crate) fn remark(&self, example: Option<&str>) -> Option<String> {
        match example {
            Some(path) => Some(format!(
                "[Ignored files were left out, and {path} is one that matches. Name it or its folder as path.]"
            )),
            None if self.unseen.is_empty() => None,
            None => Some(format!(
                "[Ignored folders were left out: {}. Name one as path.]",
                self.unseen[..self.unseen.len().min(5)].join(", ")
            )),
        }
    }
}
