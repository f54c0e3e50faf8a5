//! Takes changes back. What someone else has changed since stays.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::mem::discriminant;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_state::BytePath;
use praisonai_state::event::{FileChange, Version};
use praisonai_workspace::files::atomic;
use similar::TextMerge;

use crate::error::CheckpointError;
use crate::objects::Objects;
use crate::skip::SkipReason;
use crate::store::StoreGuard;
use crate::tracker::Tracker;
use crate::{log_path, version};

/// A plan for taking changes back. The store is not pruned until it is dropped.
pub struct Restoration {
    /// The changes to write, each from what is there now to what will be.
    pub changes: Vec<FileChange>,
    /// The paths that stay as they are, each with the reason.
    pub left: Vec<String>,
    _guard: StoreGuard,
}

/// Why one path was not restored.
#[derive(Debug, thiserror::Error)]
enum RestoreError {
    #[error("a folder above it is now a link")]
    LinkAbove,
    #[error("it changed in the meantime")]
    ChangedSincePlan,
    #[error(transparent)]
    NotStored(#[from] SkipReason),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Tracker<'_> {
    /// Works out how to take back changes that were made in this order, and writes nothing to the
    /// workspace. It fails if any content that it needs is missing.
    pub fn plan_reversal(&self, made: &[FileChange]) -> Result<Restoration, CheckpointError> {
        let guard = self.store.open()?;
        let mut histories = BTreeMap::<&BytePath, Vec<&FileChange>>::new();
        for change in made {
            histories.entry(&change.path).or_default().push(change);
        }

        let mut changes = Vec::new();
        let mut left = Vec::new();
        let mut deleted = BTreeSet::new();
        // What is in a folder comes before the folder, which is deleted only if that empties it.
        for (path, history) in histories.into_iter().rev() {
            let real = log_path::to_real(self.work_dir, path);
            let shown = log_path::to_shown(self.work_dir, path);
            let reversal = plan_path(&self.store.objects, &real, &history).map_err(|source| {
                CheckpointError::MissingContent { path: shown.clone(), source }
            })?;
            let Some(Reversal { current, target }) = reversal else {
                left.push(format!("{shown} (you changed it too)"));
                continue;
            };
            if current == target {
                continue;
            }
            if is_folder(&current) && !is_folder(&target) && holds_other_than(&real, &deleted) {
                left.push(format!("{shown}/ (it holds other files)"));
                continue;
            }
            if target == Version::Absent {
                deleted.insert(real);
            }
            changes.push(FileChange { path: path.to_owned(), before: current, after: target });
        }
        self.store.flush()?;
        changes.reverse();
        left.reverse();
        Ok(Restoration { changes, left, _guard: guard })
    }

    /// Writes planned changes, and names those that it could not, each with the reason.
    ///
    /// Doing so again is harmless, so an undo that was cut short can be finished.
    pub fn restore(&self, changes: &[FileChange]) -> Vec<String> {
        let _guard = match self.store.open() {
            Ok(guard) => guard,
            Err(error) => return vec![format!("all files ({error})")],
        };
        let real_path = |change: &FileChange| log_path::to_real(self.work_dir, &change.path);
        let folders: BTreeSet<PathBuf> =
            changes.iter().map(|change| real_path(change).with_file_name("")).collect();
        for folder in &folders {
            atomic::remove_leftovers(folder);
        }

        // Deletions go from the deepest path up, and then the rest from the top down.
        let deletions = changes.iter().rev().filter(|change| change.after == Version::Absent);
        let others = changes.iter().filter(|change| change.after != Version::Absent);
        let mut failed = Vec::new();
        for change in deletions.chain(others) {
            if let Err(error) = apply(&self.store.objects, &real_path(change), change) {
                let shown = log_path::to_shown(self.work_dir, &change.path);
                failed.push(format!("{shown} ({error})"));
            }
        }
        failed
    }
}

/// What is at a path, and what it is to become.
struct Reversal {
    current: Version,
    target: Version,
}

/// Takes back one path's changes, which are given oldest first. Returns `None` if someone else's
/// change is in the way, and an error if a content is missing.
fn plan_path(
    objects: &Objects,
    path: &Path,
    history: &[&FileChange],
) -> io::Result<Option<Reversal>> {
    let current =
        if has_link_above(path) { Ok(Version::Absent) } else { version::capture(objects, path) };
    let current = match current {
        Ok(current) => current,
        Err(reason) => {
            tracing::debug!(?path, %reason, "what cannot be stored is not overwritten");
            return Ok(None);
        }
    };
    let mut target = current.clone();
    for change in history.iter().rev() {
        match without_change(objects, &target, change)? {
            Some(earlier) => target = earlier,
            None => return Ok(None),
        }
    }
    // The content is read now, so that an undo is refused before it has touched any file.
    if target != current
        && let Version::File { hash, .. } = &target
    {
        objects.get(hash)?;
    }
    Ok(Some(Reversal { current, target }))
}

/// What `current` would be had `change` not been made, or `None` if a later change conflicts.
fn without_change(
    objects: &Objects,
    current: &Version,
    change: &FileChange,
) -> io::Result<Option<Version>> {
    use Version::{Absent, File, Folder};

    if *current == change.after || *current == change.before {
        return Ok(Some(change.before.clone()));
    }
    match (current, &change.before, &change.after) {
        (Folder { .. }, Absent, Folder { .. }) => Ok(Some(Absent)),
        (Folder { .. }, Folder { .. }, _) => Ok(Some(current.clone())),
        (
            File { hash, mode },
            File { hash: hash_before, mode: mode_before },
            File { hash: hash_after, mode: mode_after },
        ) => {
            let mode = if mode == mode_after { *mode_before } else { *mode };
            let hash = content_without_change(objects, hash, hash_before, hash_after)?;
            Ok(hash.map(|hash| File { hash, mode }))
        }
        _ => Ok(None),
    }
}

/// Takes the edit from `before` to `after` out of `current`, by a three-way merge if it must.
/// All are hashes. Returns `None` if edits overlap, or the content is binary.
fn content_without_change(
    objects: &Objects,
    current: &Arc<str>,
    before: &Arc<str>,
    after: &Arc<str>,
) -> io::Result<Option<Arc<str>>> {
    if current == after || current == before {
        return Ok(Some(before.clone()));
    }
    if before == after {
        return Ok(Some(current.clone()));
    }
    let base = objects.get(after)?;
    let ours = objects.get(current)?;
    let theirs = objects.get(before)?;
    if base.contains(&0) || ours.contains(&0) || theirs.contains(&0) {
        return Ok(None);
    }
    let merge = TextMerge::from_lines(base.as_slice(), ours.as_slice(), theirs.as_slice());
    if merge.is_conflicted() {
        return Ok(None);
    }
    let mut merged = Vec::new();
    merge.to_writer(&mut merged)?;
    objects.put(&merged).map(Some)
}

/// Writes one planned change, unless it is done already.
fn apply(objects: &Objects, path: &Path, change: &FileChange) -> Result<(), RestoreError> {
    if has_link_above(path) {
        return Err(RestoreError::LinkAbove);
    }
    let current = version::capture(objects, path)?;
    if current == change.after {
        return Ok(());
    }
    if current != change.before && !is_half_applied(&current, change) {
        return Err(RestoreError::ChangedSincePlan);
    }
    match &change.after {
        Version::Absent => make_way(path, &current, &change.after)?,
        Version::Link { target } => {
            make_way(path, &current, &change.after)?;
            symlink(target, path)?;
        }
        Version::File { hash, mode } => {
            // Nothing is removed until the content is in hand.
            let content = objects.get(hash)?;
            make_way(path, &current, &change.after)?;
            atomic::write(path, &content, Some(*mode))?;
        }
        Version::Folder { mode } => {
            make_way(path, &current, &change.after)?;
            fs::create_dir_all(path)?;
            fs::set_permissions(path, Permissions::from_mode(*mode))?;
        }
    }
    Ok(())
}

/// Whether `current` is what a crash in the middle of applying `change` would leave: the right
/// content with the wrong mode, or nothing where one kind of entry was to replace another.
fn is_half_applied(current: &Version, change: &FileChange) -> bool {
    match (current, &change.after) {
        (Version::File { hash, .. }, Version::File { hash: wanted, .. }) => hash == wanted,
        (Version::Folder { .. }, Version::Folder { .. }) => true,
        (Version::Absent, after) => discriminant(after) != discriminant(&change.before),
        _ => false,
    }
}

/// Creates the folders above a path, or removes what is there if `target` cannot be written over
/// it.
fn make_way(path: &Path, current: &Version, target: &Version) -> io::Result<()> {
    match (current, target) {
        (Version::Absent, _) => path.parent().map_or(Ok(()), fs::create_dir_all),
        (Version::File { .. }, Version::File { .. })
        | (Version::Folder { .. }, Version::Folder { .. }) => Ok(()),
        (Version::Folder { .. }, _) => fs::remove_dir(path),
        _ => fs::remove_file(path),
    }
}

/// Whether a folder on the way to the path is a link, which would lead a write somewhere else.
fn has_link_above(path: &Path) -> bool {
    path.ancestors().skip(1).any(Path::is_symlink)
}

fn is_folder(version: &Version) -> bool {
    matches!(version, Version::Folder { .. })
}

fn holds_other_than(folder: &Path, paths: &BTreeSet<PathBuf>) -> bool {
    let Ok(entries) = fs::read_dir(folder) else { return false };
    entries.flatten().any(|entry| !paths.contains(&entry.path()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    /// Takes the changes back, and returns the paths that were left as they are.
    fn undo(fixture: &Fixture, changes: &[FileChange]) -> Vec<String> {
        let plan = fixture.tracker().plan_reversal(changes).unwrap();
        // The second time stands for an undo that is finished after a crash.
        for _ in 0..2 {
            assert_eq!(fixture.tracker().restore(&plan.changes), [""; 0]);
        }
        plan.left
    }

    #[test]
    fn a_later_edit_is_kept_if_it_lies_apart_and_named_if_it_overlaps() {
        let cases: &[(&str, &str, &[&str])] = &[
            ("agent\n2\n3\n4\n", "1\n2\n3\n4\n", &[]),
            ("agent\n2\n3\nuser\n", "1\n2\n3\nuser\n", &[]),
            ("user\n2\n3\n4\n", "user\n2\n3\n4\n", &["a (you changed it too)"]),
            ("agent\n2\n3\n\0\n", "agent\n2\n3\n\0\n", &["a (you changed it too)"]),
        ];
        for (current, expected, left) in cases {
            let fixture = Fixture::new(&[("a", "1\n2\n3\n4\n")]);
            let made = fixture.command(|| fixture.write("a", "agent\n2\n3\n4\n"));
            fixture.write("a", current);
            assert_eq!(undo(&fixture, &made.changes), *left);
            assert_eq!(fixture.read("a"), *expected);
        }
    }

    #[test]
    fn a_new_folder_goes_unless_it_holds_the_users_files() {
        let fixture = Fixture::new(&[]);
        let made = fixture.command(|| {
            fixture.write("emptied/a", "");
            fixture.write("shared/a", "");
        });
        fixture.write("shared/mine", "");
        assert_eq!(undo(&fixture, &made.changes), ["shared/ (it holds other files)"]);
        assert!(!fixture.path("emptied").exists());
        assert!(!fixture.path("shared/a").exists());
    }

    #[test]
    fn a_file_comes_back_in_place_of_a_folder_or_a_link() {
        let fixture = Fixture::new(&[("a", "1"), ("b", "2")]);
        let made = fixture.command(|| {
            fs::remove_file(fixture.path("a")).unwrap();
            fixture.write("a/inner", "");
            fs::remove_file(fixture.path("b")).unwrap();
            symlink("a", fixture.path("b")).unwrap();
        });
        assert_eq!(undo(&fixture, &made.changes), [""; 0]);
        assert_eq!(fixture.read("a") + &fixture.read("b"), "12");
    }

    #[test]
    fn what_changes_after_the_plan_is_not_overwritten() {
        let fixture = Fixture::new(&[("a", "1"), ("sub/b", "2")]);
        let made = fixture.command(|| {
            fixture.write("a", "agent");
            fixture.write("sub/b", "agent");
        });
        let plan = fixture.tracker().plan_reversal(&made.changes).unwrap();
        fixture.write("a", "user");
        fs::rename(fixture.path("sub"), fixture.path("moved")).unwrap();
        symlink("moved", fixture.path("sub")).unwrap();
        let expected =
            ["a (it changed in the meantime)", "sub/b (a folder above it is now a link)"];
        assert_eq!(fixture.tracker().restore(&plan.changes), expected);
        assert_eq!(fixture.read("a") + &fixture.read("moved/b"), "useragent");
    }

    #[test]
    fn a_missing_content_refuses_the_whole_plan() {
        let fixture = Fixture::new(&[]);
        let before = Version::File { hash: "0".repeat(64).into(), mode: 0o644 };
        let made = [FileChange { path: "a".into(), before, after: Version::Absent }];
        let error = fixture.tracker().plan_reversal(&made).err().unwrap();
        assert_eq!(error.to_string(), "the stored content of a is missing or damaged");
    }
}
