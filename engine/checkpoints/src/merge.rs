//! Takes one change out of a version that someone may have changed since.

use std::io;
use std::sync::Arc;

use praisonai_state::event::{FileChange, Version};
use praisonai_workspace::files::MAX_EDIT_BYTES;
use similar::TextMerge;

use crate::objects::Objects;

/// What `current` would be had `change` not been made, or `None` if a later change conflicts.
pub(crate) fn without_change(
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
/// All are hashes. Returns `None` if edits overlap, or the content is binary or very large.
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
    let is_unfit = |bytes: &&Vec<u8>| bytes.len() as u64 > MAX_EDIT_BYTES || bytes.contains(&0);
    if [&base, &ours, &theirs].iter().any(is_unfit) {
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
