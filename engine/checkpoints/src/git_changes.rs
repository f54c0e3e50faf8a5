//! Finds what a command changed in git's own data, which no undo takes back: in the workspace's
//! repository, and in the submodules and other repositories that a scan has met inside it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::BytePath;
use praisonai_state::event::{GitAfter, GitBefore, GitState};
use praisonai_workspace::{git_folder, read_git_file, shared_git_folder};

use crate::git_refs::{self, Refs};
use crate::git_staged::{HeldIndex, Summary};
use crate::log_path;
use crate::tracker::Tracker;

/// Each takes a file descriptor. In further repositories, any new index counts as a change.
const MAX_HELD_INDEXES: usize = 48;

/// The refs that were last read, by the folder that holds them.
pub(crate) type KnownRefs = Mutex<HashMap<PathBuf, Arc<Refs>>>;

/// How the workspace's repositories stood before a command.
#[derive(Default)]
pub struct GitSnapshot(Vec<RepositorySnapshot>);

struct RepositorySnapshot {
    top: PathBuf,
    /// `None` for the workspace's own repository, whose `HEAD` is part of each checkpoint.
    nested: Option<(BytePath, Option<GitState>)>,
    /// The folder that its `.git` names, if that is a file, as a submodule's is.
    link: Option<String>,
    refs: Arc<Refs>,
    index: HeldIndex,
}

impl Tracker<'_> {
    /// Notes how git stands. Ask after a scan, which finds the repositories. It reads no index.
    pub fn git_snapshot(&self) -> GitSnapshot {
        let own = self.work_dir.git_top();
        let mut tops = self.nested_tops();
        tops.insert(0, own.to_owned());

        let mut snapshots = Vec::new();
        for top in tops {
            let Some(folder) = git_folder(&top) else { continue };
            let mut nested = None;
            if top != own {
                let path = log_path::from_real(self.work_dir, &top);
                nested = Some((path, self.work_dir.git_state_at(&top)));
            }
            let refs = self.refs(&top, &folder);
            let index = HeldIndex::new(folder.join("index"), snapshots.len() < MAX_HELD_INDEXES);
            let link = link_in(&top);
            snapshots.push(RepositorySnapshot { top, nested, link, refs, index });
        }
        GitSnapshot(snapshots)
    }

    /// The top folders of the repositories inside the workspace.
    fn nested_tops(&self) -> Vec<PathBuf> {
        let own = self.work_dir.git_top();
        let mut tops = self.scanner.lock().repositories();
        tops.retain(|top| top != own && top.starts_with(self.work_dir.root()));
        tops.sort_unstable();
        tops
    }

    /// What has changed since a snapshot, each thing as it was before.
    pub fn git_changes(&self, snapshot: &GitSnapshot) -> Vec<GitBefore> {
        let mut changes: Vec<_> = snapshot.0.iter().map(|old| self.changes_in(old)).collect();
        for top in self.nested_tops() {
            if snapshot.0.iter().all(|old| old.top != top) && git_folder(&top).is_some() {
                let nested = Some(log_path::from_real(self.work_dir, &top));
                let head = Some(GitState::NoRepository);
                let after =
                    GitAfter { head: self.work_dir.git_state_at(&top), ..GitAfter::default() };
                changes.push(GitBefore { nested, head, after, ..GitBefore::default() });
            }
        }
        changes.retain(|before| !before.is_empty());
        changes
    }

    fn changes_in(&self, snapshot: &RepositorySnapshot) -> GitBefore {
        let mut before = GitBefore::default();
        if let Some((path, head)) = &snapshot.nested {
            before.nested = Some(path.clone());
            before.after.head = self.work_dir.git_state_at(&snapshot.top);
            if before.after.head != *head {
                before.head = head.clone();
            }
        }
        let Some(folder) = git_folder(&snapshot.top) else {
            return GitBefore { link: snapshot.link.clone(), ..before };
        };
        let refs = self.refs(&snapshot.top, &folder);
        if !Arc::ptr_eq(&refs, &snapshot.refs) {
            add_refs(&mut before, &snapshot.refs, &refs, &folder);
        }
        match snapshot.index.changes() {
            Ok(staged) => before.staged = staged.into_iter().collect(),
            Err(error) => {
                tracing::debug!(?folder, %error, "the changes to git's index are not listed");
                before.has_unlisted_staged = true;
            }
        }
        if before.has_staged() {
            before.index = snapshot.index.digest();
            match Summary::read(&folder.join("index"), &before.staged) {
                Ok(Summary { digest, entries }) => {
                    before.after.index = digest;
                    before.after.staged.extend(entries);
                }
                Err(error) => tracing::debug!(?folder, %error, "git's index cannot be read"),
            }
        }
        before
    }

    pub(crate) fn refs(&self, top: &Path, folder: &Path) -> Arc<Refs> {
        let shared = shared_git_folder(folder);
        let mut known = self.known_refs.lock();
        if let Some(refs) = known.get(&shared)
            && refs.are_current()
        {
            return refs.clone();
        }
        let refs = Arc::new(Refs::read(self.work_dir, top, &shared));
        known.insert(shared, refs.clone());
        refs
    }
}

fn link_in(top: &Path) -> Option<String> {
    let text = String::from_utf8(read_git_file(&top.join(".git"))).ok()?;
    Some(text.strip_prefix("gitdir:")?.trim().to_owned())
}

/// `folder` is git's own for the working tree.
fn add_refs(before: &mut GitBefore, old: &Refs, new: &Refs, folder: &Path) {
    let others = git_refs::checked_out_elsewhere(folder, &shared_git_folder(folder));
    for name in old.targets.keys().chain(new.targets.keys()) {
        let target = old.targets.get(name);
        if target != new.targets.get(name) && (target.is_none() || !others.contains(name)) {
            before.refs.insert(name.clone(), target.cloned());
            before.after.refs.insert(name.clone(), new.targets.get(name).cloned());
        }
    }
    for commit in old.stash.iter().chain(&new.stash) {
        let was_there = old.stash.contains(commit);
        if was_there != new.stash.contains(commit) {
            before.stash.insert(commit.clone(), was_there);
        }
    }
}
