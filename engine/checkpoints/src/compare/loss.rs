//! Whether a command removed something that is not stored. If it did, a file that it wrote may be
//! all that is left, as an archive is, or a file that was moved and then rewritten.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use praisonai_state::Timestamp;
use praisonai_state::event::{FilesChanged, Version};

use super::{Comparison, Difference};
use crate::folder::{Entry, Zone};
use crate::ignored::{self, SAMPLED_ENTRIES};
use crate::listing;
use crate::moves::Move;
use crate::named::{self, Lost};
use crate::scan::{self, Scan};
use crate::skip::SkipReason;

impl Comparison<'_> {
    /// Notes what has gone for good. Whether that matters depends on which calls are undone together.
    /// What can only have gone into this call's own files makes them uncertain at once.
    pub(super) fn note_losses(
        &self,
        changed: &mut FilesChanged,
        differences: &[Difference<'_>],
        moves: &[Move],
        [before, after]: [&Scan; 2],
    ) {
        let named = &before.named;
        let mut losses = named.lost(|real| moves.iter().any(|moved| real.starts_with(&moved.from)));
        for difference in differences.iter().filter(|it| self.loses_unstored(it, before)) {
            let real = self.root.join(&difference.path);
            let build = named::build_at(self.root, before, &real);
            // The age of a folder that is still there says nothing of what has gone from it.
            let times = if real.exists() { [None; 2] } else { named.times_of(&real) };
            losses.push(Lost { times, build });
        }

        let mut may_have_moved = named.moves_unknown
            || (!before.is_from_tree && before.lost_arrivals != after.lost_arrivals);
        for Lost { times, build } in losses {
            match build {
                // A tool can make a build again, so removing one is mere cleaning up.
                Some(build) => may_have_moved |= named.may_read(&build),
                None => changed.lost.extend(times.map(|time| timestamp_of(time?))),
            }
        }
        changed.lost.sort_unstable();
        changed.lost.dedup();
        changed.renewed = may_have_moved || named.has_replaced_any();
        changed.uncertain |= may_have_moved && !changed.new_contents().is_empty();

        let mut unseen: Vec<_> = named
            .overwritten()
            .filter(|it| it.starts_with(self.root))
            .map(Path::to_owned)
            .collect();
        let has_made_file = changed.new_contents().iter().any(|it| it.before == Version::Absent);
        if has_made_file && let Some(folder) = self.folder_changed_by_script(before) {
            changed.uncertain = true;
            unseen.push(folder);
        }
        // Mostly the folder that holds it has been named already.
        unseen.retain(|real| {
            !differences.iter().any(|it| real.starts_with(self.root.join(&it.path)))
        });
        for real in unseen {
            let shown = self.work_dir.resolved_path(real).shown;
            changed.uncovered.push(format!("{shown} ({})", SkipReason::Ignored));
        }
        changed.uncovered.sort_unstable();
        changed.uncovered.dedup();
    }

    /// An unscanned folder that is no build's, from deep in which a script may have taken something.
    fn folder_changed_by_script(&self, before: &Scan) -> Option<PathBuf> {
        let taken_at = before.taken_at.filter(|_| before.named.runs_script)?;
        before.listings.paths().map(|path| self.root.join(path)).find(|real| {
            !real.ends_with(".git")
                && named::build_at(self.root, before, real).is_none()
                && listing::has_changed_below(real, taken_at)
        })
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
            return earlier.listings.has_lost_entry(
                self.root,
                &difference.path,
                &earlier.named.paths(),
            );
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

fn timestamp_of(nanoseconds: i64) -> Option<Timestamp> {
    Some(Timestamp(0).after(Duration::from_nanos(nanoseconds.try_into().ok()?)))
}
