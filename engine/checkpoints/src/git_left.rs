//! Finds what is left of the changes that commands made to git's own data, and whether somebody else
//! has built on them since.

use std::path::{Path, PathBuf};

use praisonai_state::BytePath;
use praisonai_state::event::{GitBefore, GitHead, GitState};
use praisonai_state::report::{GitLeft, GitMove, MovedRef};
use praisonai_workspace::git_folder;

use crate::git_refs::Refs;
use crate::git_staged::{self, Staged, Summary};
use crate::log_path;
use crate::tracker::Tracker;

impl Tracker<'_> {
    /// Which of the things in `before` are not that way now, if any.
    pub fn git_left(&self, before: &GitBefore) -> Option<GitLeft> {
        let (top, shown) = match &before.nested {
            Some(path) => (log_path::to_real(self.work_dir, path), path.clone()),
            None => (self.work_dir.git_top().to_owned(), self.way_to_git_top()),
        };
        let head = before.head.as_ref().and_then(|head| self.head_move(&top, head));
        let mut left = GitLeft { head, ..GitLeft::default() };
        if git_folder(&top).is_none()
            && let Some(link) = &before.link
            && top.join(link).join("HEAD").exists()
        {
            left.lost_link = Some(link.clone());
        }
        let is_lost = left.head.as_ref().is_some_and(|moved| moved.is_history_lost);
        let mut has_moved_since = before.after.moved_between;
        let now = self.work_dir.git_state_at(&top);
        has_moved_since |= has_head_moved_since(before, now.as_ref());
        match git_folder(&top) {
            Some(folder) if is_lost => has_moved_since |= has_staged_since(before, &folder),
            Some(folder) => {
                let refs = self.refs(&top, &folder);
                has_moved_since |= have_refs_moved_since(before, &refs);
                add_refs(&mut left, before, &refs);
                self.add_staged(&mut left, before, &top, &folder);
            }
            None => {}
        }
        if left == GitLeft::default() {
            return None;
        }
        Some(GitLeft { folder: shown, is_nested: before.nested.is_some(), has_moved_since, ..left })
    }

    fn way_to_git_top(&self) -> BytePath {
        let inside = self.work_dir.root().strip_prefix(self.work_dir.git_top());
        let way: PathBuf = inside.into_iter().flatten().map(|_| "..").collect();
        way.into()
    }

    fn head_move(&self, top: &Path, before: &GitState) -> Option<GitMove> {
        let now = self.work_dir.git_state_at(top)?;
        if now == *before {
            return None;
        }
        let is_history_lost = match before {
            GitState::Head(GitHead { commit: Some(commit), .. }) => {
                self.work_dir.lacks_commit(top, commit)
            }
            _ => false,
        };
        Some(GitMove { before: before.clone(), now, is_history_lost })
    }

    fn add_staged(&self, left: &mut GitLeft, before: &GitBefore, top: &Path, folder: &Path) {
        if !before.has_staged() {
            return;
        }
        let now = match Summary::read(&folder.join("index"), &before.staged) {
            Ok(now) => now,
            Err(error) => {
                tracing::debug!(?folder, %error, "git's index cannot be read");
                left.has_unlisted_staged = true;
                return;
            }
        };
        if now.digest.is_some() && now.digest == before.index {
            return;
        }
        left.has_unlisted_staged = before.has_unlisted_staged;
        let after: Staged = before.after.staged.iter().cloned().collect();
        for (path, entry) in &before.staged {
            let present = now.entries.get(path);
            if present == Some(entry) {
                continue;
            }
            if present == after.get(path) {
                left.staged.push((path.clone(), entry.clone()));
            } else {
                left.restaged.push(path.clone());
            }
        }
        let is_left = left.has_unlisted_staged || !left.staged.is_empty();
        let is_untouched = now.digest.is_some() && now.digest == before.after.index;
        left.can_reset_index = is_left && is_untouched && self.had_nothing_staged(before, top);
    }

    /// Whether the commands found an index that held just what its commit does.
    fn had_nothing_staged(&self, before: &GitBefore, top: &Path) -> bool {
        let Some(GitState::Head(head)) = before.head.as_ref().or(before.after.head.as_ref()) else {
            return false;
        };
        let mut listing = None;
        if let Some(commit) = &head.commit {
            match self.work_dir.ask_git(top, &["ls-tree", "-r", "-z", "--end-of-options", commit]) {
                Ok(listed) => listing = listed,
                Err(error) => {
                    tracing::debug!(?top, %error, "a commit's files are not known");
                    return false;
                }
            }
        }
        before.index == Some(git_staged::digest_of_tree(&listing.unwrap_or_default()))
    }
}

fn add_refs(left: &mut GitLeft, before: &GitBefore, refs: &Refs) {
    for (name, target) in &before.refs {
        let now = refs.targets.get(name).cloned();
        if now != *target {
            left.refs.push(MovedRef { name: name.clone(), before: target.clone(), now });
        }
    }
    for (commit, was_there) in &before.stash {
        match (was_there, refs.stash.iter().position(|entry| entry == commit)) {
            (true, None) => left.dropped_stashes.push(commit.clone()),
            (false, Some(number)) => left.new_stashes.push(number),
            _ => {}
        }
    }
}

/// Whether `HEAD` is neither where the commands left it, nor where they found it.
fn has_head_moved_since(before: &GitBefore, now: Option<&GitState>) -> bool {
    let mut known = before.head.iter().chain(&before.after.head);
    now.is_none_or(|now| !known.any(|place| place.is_same_place(now)))
}

/// The same for the refs that they changed, and for the branch that `HEAD` would go back to.
fn have_refs_moved_since(before: &GitBefore, refs: &Refs) -> bool {
    for (name, found) in &before.refs {
        let now = refs.targets.get(name).cloned();
        if now != *found && before.after.refs.get(name) != Some(&now) {
            return true;
        }
    }
    let Some(GitState::Head(GitHead { branch: Some(branch), commit, .. })) = &before.head else {
        return false;
    };
    let name = format!("refs/heads/{branch}");
    !before.refs.contains_key(&name) && refs.targets.get(&name) != commit.as_ref()
}

/// Whether anything was staged in a repository that has taken the place of a lost one.
fn has_staged_since(before: &GitBefore, folder: &Path) -> bool {
    let index = folder.join("index");
    index.exists() && !Summary::read(&index, &[]).is_ok_and(|now| now.digest == before.after.index)
}
