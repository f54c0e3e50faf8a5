//! Whether a command removed something that is not stored. If it did, a file that it wrote may be
//! all that is left, as an archive is, or a file that was moved and then rewritten.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use praisonai_state::event::{FileChange, Version};

use super::{Comparison, Difference};
use crate::folder::{Entry, Zone};
use crate::ignored::{self, SAMPLED_ENTRIES};
use crate::moves::Move;
use crate::scan::{self, Scan};
use crate::skip::SkipReason;
use crate::version;

impl Comparison<'_> {
    /// Whether taking `changes` back could destroy the only copy of something.
    pub(super) fn may_hold_only_copy(
        &self,
        changes: &[FileChange],
        differences: &[Difference<'_>],
        moves: &[Move],
        [before, after]: [&Scan; 2],
    ) -> bool {
        if !writes_new_content(changes) {
            return false;
        }
        let goes_back = |real: &Path| moves.iter().any(|moved| real.starts_with(&moved.from));
        differences.iter().any(|difference| self.loses_unstored(difference, before))
            || before.named.has_lost_any(goes_back)
            || (!before.is_from_tree && before.lost_arrivals != after.lost_arrivals)
    }

    /// Whether something that is not stored has gone from this path, or from the folder at it.
    fn loses_unstored(&self, difference: &Difference<'_>, earlier: &Scan) -> bool {
        let Some(old) = difference.old else { return false };
        if matches!(old.skipped(), None | Some(SkipReason::NotRegular))
            || ignored::is_cache(&old.name)
        {
            return false;
        }
        let Ok(now) = self.root.join(&difference.path).symlink_metadata() else { return true };
        if earlier.listings.contains(&difference.path) {
            return earlier.listings.has_lost_entry(self.root, &difference.path);
        }
        // After a crash, what a folder held is not known.
        if earlier.is_from_tree && now.is_dir() {
            return true;
        }
        // A compiler replaces its output each time.
        old.zone != Zone::Build && old.stamp.is_known() && !old.stamp.is_of(&now)
    }

    /// Adds what is not stored and has changed since `before`, which is from a tree. Without its
    /// stamps, only the times on disk can tell.
    pub(super) fn add_changed_by_time<'a>(
        &self,
        before: &'a Scan,
        after: &'a Scan,
        differences: &mut Vec<Difference<'a>>,
    ) {
        let Some(taken_at) = before.taken_at else { return };
        let is_unstored = |entry: &Entry| {
            entry.skipped().is_some_and(|reason| *reason != SkipReason::Repository)
                && !ignored::is_cache(&entry.name)
        };
        for (path, old) in before.root.search(usize::MAX, |totals| totals.skipped > 0, is_unstored)
        {
            let new = after.root.find(&path);
            if new.is_some_and(|new| new.content == old.content)
                && has_changed_since(&self.root.join(&path), taken_at)
            {
                let old = Some(old);
                differences.push(Difference { path, old, new, ..Difference::default() });
            }
        }
    }
}

/// Whether a path has changed since `time` or, if it is a folder, one of its first entries.
fn has_changed_since(path: &Path, time: i64) -> bool {
    let inner = fs::read_dir(path).into_iter().flatten().flatten().take(SAMPLED_ENTRIES);
    let mut all = inner.flat_map(|entry| entry.metadata()).chain(path.symlink_metadata());
    all.any(|metadata| scan::changed_at(&metadata) >= time)
}

/// Whether any change writes a link, or a content that their undo does not put back elsewhere.
fn writes_new_content(changes: &[FileChange]) -> bool {
    let old: HashSet<&str> = changes.iter().filter_map(|it| version::hash_of(&it.before)).collect();
    changes.iter().any(|change| match &change.after {
        Version::File { hash, .. } => !old.contains(&**hash),
        after => matches!(after, Version::Link { .. }),
    })
}
