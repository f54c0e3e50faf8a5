//! Files with several names.
//!
//! A change that was made in such a file reached all of its names, and its undo must too. A change
//! that put the file under a name, as `ln -f` does, reached that name alone. The versions look the
//! same in both cases, so the first is marked as [`InPlace`] when it is recorded.

use std::collections::HashMap;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use praisonai_state::event::{FileChange, HardLink, InPlace, Version};
use praisonai_workspace::WorkDir;
use walkdir::WalkDir;
use walkdir::os::unix::DirEntryExt;

use crate::folder::Entry;
use crate::scan::Scan;
use crate::{log_path, moves, version};

/// The search for a file's other names gives up after this many entries.
const MAX_SEARCHED_ENTRIES: usize = 200_000;
const OWNER_WRITE: u32 = 0o200;

/// The metadata of a regular file that has more than one name.
pub(crate) fn linked_file(path: &Path) -> Option<Metadata> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_file() && metadata.nlink() > 1 { Some(metadata) } else { None }
}

fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    a.dev() == b.dev() && a.ino() == b.ino()
}

/// The other names that a file has under `root`. Nothing is searched for a file with one name.
pub(crate) fn other_names(root: &Path, file: &Path) -> Vec<PathBuf> {
    let Some(linked) = linked_file(file) else { return Vec::new() };
    let walk = WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let mut names = Vec::new();
    for entry in walk.flatten().take(MAX_SEARCHED_ENTRIES) {
        if entry.ino() == linked.ino()
            && entry.path() != file
            && linked_file(entry.path()).is_some_and(|other| is_same_file(&linked, &other))
        {
            names.push(entry.into_path());
            if names.len() as u64 + 1 == linked.nlink() {
                break;
            }
        }
    }
    names
}

/// Marks the changes that one call made in files with several names. `was_there` says whether a
/// real path had the same file before the call, with several names then too.
pub(crate) fn mark_in_place(
    work_dir: &WorkDir,
    changes: &mut [FileChange],
    was_there: impl Fn(&Path, &Metadata) -> bool,
) {
    let mut recorded_names = HashMap::<u64, u64>::new();
    let mut kept = Vec::new();
    for change in changes {
        if !matches!(change.after, Version::File { .. }) {
            continue;
        }
        let real = log_path::to_real(work_dir, &change.path);
        let Some(metadata) = linked_file(&real) else { continue };
        *recorded_names.entry(metadata.ino()).or_default() += 1;
        if matches!(change.before, Version::File { .. }) && was_there(&real, &metadata) {
            kept.push((change, metadata));
        }
    }
    for (change, metadata) in kept {
        let other_names = metadata.nlink().saturating_sub(recorded_names[&metadata.ino()]);
        change.in_place = Some(InPlace { inode: metadata.ino(), other_names });
    }
}

/// Marks the changes that took a name away from a file with several. `before` is a scan of `root`.
pub(crate) fn mark_unlinked(
    work_dir: &WorkDir,
    root: &Path,
    before: &Scan,
    changes: &mut [FileChange],
) {
    let mut lost_names = HashMap::<u64, Vec<(PathBuf, &mut FileChange)>>::new();
    for change in changes {
        let real = log_path::to_real(work_dir, &change.path);
        if let Some(old) = real.strip_prefix(root).ok().and_then(|path| before.root.find(path))
            && old.stamp.linked
            && !real.symlink_metadata().is_ok_and(|now| old.stamp.is_of(&now))
        {
            lost_names.entry(old.stamp.inode).or_default().push((real, change));
        }
    }
    if lost_names.is_empty() {
        return;
    }
    let mut kept_names = HashMap::new();
    let has_lost_name = |entry: &Entry| lost_names.contains_key(&{ entry.stamp.inode });
    for (path, entry) in before.root.search(usize::MAX, |totals| totals.linked > 0, has_lost_name) {
        let real = root.join(path);
        if real.symlink_metadata().is_ok_and(|now| entry.stamp.is_of(&now)) {
            kept_names.insert(entry.stamp.inode, real);
        }
    }
    for (inode, names) in lost_names {
        for (real, change) in names {
            let kept_name = kept_names.get(&inode).map(|it| moves::way_between(&real, it).into());
            change.unlinked = Some(Box::new(HardLink { inode, kept_name }));
        }
    }
}

/// The file that a path is to be a name of again, once all of these changes to it are taken back.
pub(crate) fn first_unlinked(history: &[&FileChange]) -> Option<Box<HardLink>> {
    history.iter().find(|change| change.in_place.is_none())?.unlinked.clone()
}

/// The name that the file of a planned change has kept, if that still leads to it.
pub(crate) fn kept_name(change: &FileChange) -> Option<PathBuf> {
    let link = change.relinked.as_ref()?;
    let name = moves::follow(&change.path, link.kept_name.as_ref()?);
    if name.symlink_metadata().ok()?.ino() == link.inode { Some(name) } else { None }
}

/// The mark for taking back all of one path's changes at once, if they were all made in place.
/// Names that only some of them reached are not counted, so those are never written.
pub(crate) fn in_place_throughout(history: &[&FileChange]) -> Option<InPlace> {
    let mut joined = history.last()?.in_place?;
    for change in history {
        let mark = change.in_place?;
        let shared_names = if mark.inode == joined.inode { mark.other_names } else { 0 };
        joined.other_names = joined.other_names.min(shared_names);
    }
    Some(joined)
}

/// Whether writing in a file would reach `planned_names` and the names that the change reached, and
/// no others.
pub(crate) fn has_expected_names(file: &Metadata, mark: InPlace, planned_names: usize) -> bool {
    let unplanned = file.nlink().saturating_sub(planned_names as u64);
    unplanned == 0 || (file.ino() == mark.inode && unplanned == mark.other_names)
}

/// Gives a file a mode, and a content unless that is `None`, under all of its names. It fails if
/// the path no longer leads to the `expected` file.
pub(crate) fn overwrite(
    path: &Path,
    expected: &Metadata,
    content: Option<&[u8]>,
    mode: u32,
) -> io::Result<File> {
    let open = |write| {
        let file = File::options().read(true).write(write).open(path)?;
        if !is_same_file(&file.metadata()?, expected) {
            return Err(io::Error::other("it was replaced in the meantime"));
        }
        Ok(file)
    };
    let file = open(false)?;
    if let Some(content) = content {
        let mut writable = match open(true) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                file.set_permissions(Permissions::from_mode(expected.mode() | OWNER_WRITE))?;
                open(true)?
            }
            opened => opened?,
        };
        writable.write_all(content)?;
        writable.set_len(content.len() as u64)?;
    }
    // Only the owner may set a mode, and others may still write the file.
    if version::mode_of(&file.metadata()?) != mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(file)
}

/// Whether `current` is what [`overwrite`] leaves of `old` if it is cut short: the start of `new`,
/// and then the rest of `old`.
pub(crate) fn is_partly_overwritten(current: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = current.iter().zip(new).take_while(|(a, b)| a == b).count();
    current == new || current[written..] == *old.get(written..).unwrap_or_default()
}

/// Whether a file whose mode was `old` can have the mode `current` during [`overwrite`].
pub(crate) fn is_mode_during_overwrite(current: u32, old: u32) -> bool {
    current == old || current == old | OWNER_WRITE
}
