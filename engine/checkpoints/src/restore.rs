//! Takes changes back. What someone else has changed since stays.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use praisonai_state::event::{FileChange, Version};
use similar::TextMerge;

use super::Tracker;
use super::{Checkpoints, InUse};
use praisonai_workspace::files::atomic;

/// What taking some changes back comes to. Nothing has been written yet.
pub struct Restoration {
    /// From what is there now, to what will be.
    pub changes: Vec<FileChange>,
    /// The files that stay as they are, each with the reason.
    pub left: Vec<String>,
    _in_use: InUse,
}

impl Tracker<'_> {
    /// Works out how to take back changes that were made in this order. It fails if any content that it
    /// needs is missing.
    pub fn plan_reversal(&self, made: &[FileChange]) -> Result<Restoration, String> {
        let store = self.store;
        let in_use = store.enter()?;
        let mut by_path = BTreeMap::<&str, Vec<&FileChange>>::new();
        for change in made.iter().rev() {
            by_path.entry(&change.path).or_default().push(change);
        }
        let (mut changes, mut left, mut removed) = (Vec::new(), Vec::new(), BTreeSet::new());
        // What is in a folder comes before the folder, which goes only if that leaves it empty.
        for (path, history) in by_path.into_iter().rev() {
            let (real, name) = (self.real(path), self.named(path));
            let missing = |_| format!("the stored content of {name} is missing or damaged");
            let now = if is_direct(&real) { store.version_of(&real) } else { Ok(Version::Absent) };
            let target = match &now {
                Ok(now) => history
                    .iter()
                    .try_fold(Some(now.clone()), |at, change| {
                        at.map_or(Ok(None), |at| store.step_back(at, change))
                    })
                    .map_err(missing)?,
                Err(_) => None,
            };
            let (Ok(now), Some(target)) = (now, target) else {
                left.push(format!("{name} (you changed it too)"));
                continue;
            };
            if let (Version::File { hash, .. }, true) = (&target, now != target) {
                store.objects().get(hash).map_err(missing)?;
            }
            let holds_more = || {
                fs::read_dir(&real)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .any(|entry| !removed.contains(&entry.path()))
            };
            if matches!(now, Version::Folder { .. })
                && !matches!(target, Version::Folder { .. })
                && holds_more()
            {
                left.push(format!("{name}/ (it holds other files)"));
            } else if now != target {
                removed.extend((target == Version::Absent).then_some(real));
                changes.push(FileChange { path: path.to_owned(), before: now, after: target });
            }
        }
        store
            .objects()
            .seal()
            .map_err(|error| format!("the checkpoint store cannot be written: {error}"))?;
        changes.reverse();
        left.reverse();
        Ok(Restoration { changes, left, _in_use: in_use })
    }

    /// Writes planned changes, and names those that it could not. Doing so again is harmless, so an
    /// undo that was cut short can be finished.
    pub fn restore(&self, changes: &[FileChange]) -> Vec<String> {
        let store = self.store;
        let _in_use = match store.enter() {
            Ok(opened) => opened,
            Err(why) => return vec![format!("all files ({why})")],
        };
        let folders: BTreeMap<_, _> = changes
            .iter()
            .map(|change| self.real(&change.path))
            .map(|real| (real.with_file_name(""), real))
            .collect();
        for file in folders.values() {
            atomic::sweep(file);
        }
        // Deletions go from the deepest path up, and then the rest from the top down.
        let (deletions, others): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.after == Version::Absent);
        let write = |change: &FileChange| {
            let written = store.write(&self.real(&change.path), change);
            written.err().map(|error| format!("{} ({error})", self.named(&change.path)))
        };
        deletions.into_iter().rev().chain(others).filter_map(write).collect()
    }
}

/// Whether no folder on the way to the path is a link, which would lead a write somewhere else.
fn is_direct(path: &Path) -> bool {
    !path.ancestors().skip(1).any(Path::is_symlink)
}

impl Checkpoints {
    /// What `now` is without one change. `None` if they cannot be told apart.
    fn step_back(&self, now: Version, change: &FileChange) -> io::Result<Option<Version>> {
        use Version::{Absent, File, Folder};
        Ok(match (&now, &change.before, &change.after) {
            (now, before, after) if now == after || now == before => Some(before.clone()),
            (Folder { .. }, Absent, Folder { .. }) => Some(Absent),
            (Folder { .. }, Folder { .. }, _) => Some(now),
            (
                File { hash, mode },
                File { hash: old, mode: old_mode },
                File { hash: made, mode: made_mode },
            ) => {
                let mode = if mode == made_mode { *old_mode } else { *mode };
                let hash = if hash == made || hash == old {
                    Some(old.clone())
                } else if old == made {
                    Some(hash.clone())
                } else {
                    self.merge([made, hash, old].map(|hash| self.objects().get(hash)))?
                };
                hash.map(|hash| File { hash, mode })
            }
            _ => None,
        })
    }

    fn merge(
        &self,
        [base, ours, theirs]: [io::Result<Vec<u8>>; 3],
    ) -> io::Result<Option<std::sync::Arc<str>>> {
        let (base, ours, theirs) = (base?, ours?, theirs?);
        if [&base, &ours, &theirs].iter().any(|bytes| bytes.contains(&0)) {
            return Ok(None);
        }
        let merge = TextMerge::from_lines(base.as_slice(), ours.as_slice(), theirs.as_slice());
        let mut merged = Vec::new();
        (!merge.is_conflicted())
            .then(|| merge.to_writer(&mut merged).and_then(|()| self.objects().put(&merged)))
            .transpose()
    }

    fn write(&self, path: &Path, change: &FileChange) -> io::Result<()> {
        if !is_direct(path) {
            return Err(io::Error::other("a folder above it is now a link"));
        }
        let now = self.version_of(path).map_err(io::Error::other)?;
        let half_done = match (&now, &change.after) {
            (Version::File { hash, .. }, Version::File { hash: wanted, .. }) => hash == wanted,
            (Version::Folder { .. }, Version::Folder { .. }) => true,
            (now, after) => {
                *now == Version::Absent
                    && std::mem::discriminant(after) != std::mem::discriminant(&change.before)
            }
        };
        if now == change.after {
            return Ok(());
        } else if now != change.before && !half_done {
            return Err(io::Error::other("it changed in the meantime"));
        }
        let content = if let Version::File { hash, .. } = &change.after {
            self.objects().get(hash)?
        } else {
            Vec::new()
        };
        match (&now, &change.after) {
            (Version::Absent, _) => path.parent().map_or(Ok(()), fs::create_dir_all)?,
            (Version::File { .. }, Version::File { .. })
            | (Version::Folder { .. }, Version::Folder { .. }) => {}
            (Version::Folder { .. }, _) => fs::remove_dir(path)?,
            _ => fs::remove_file(path)?,
        }
        match &change.after {
            Version::Absent => Ok(()),
            Version::Link { target } => std::os::unix::fs::symlink(target, path),
            Version::File { mode, .. } => atomic::write(path, &content, Some(*mode)),
            Version::Folder { mode } => fs::create_dir_all(path)
                .and_then(|()| fs::set_permissions(path, Permissions::from_mode(*mode))),
        }
    }
}
