//! Finds the things that are not stored and have only been moved, which an undo can move back.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::{Comparison, Difference, Findings};
use crate::log_path;
use crate::moves::Move;
use crate::scan::{self, Identity, Scan};

impl Comparison<'_> {
    /// Records such moves, and takes both of their ends out of `differences`.
    pub(super) fn take_moves(
        &self,
        earlier: &Scan,
        differences: &mut Vec<Difference<'_>>,
        findings: &mut Findings,
    ) -> Vec<Move> {
        let mut gone = HashMap::new();
        for difference in differences.iter().filter(|it| it.new.is_none() && !it.is_unseen) {
            if let Some(old) = difference.old
                && let Some(reason) = old.skipped()
                && old.stamp.is_known()
                && !old.stamp.linked
            {
                gone.insert(old.stamp.inode, (difference, old.stamp, reason));
            }
        }
        let mut moves = Vec::<Move>::new();
        let mut ends = HashSet::<PathBuf>::new();
        for difference in differences.iter().filter(|it| it.old.is_none()) {
            let Some(new) = difference.new else { continue };
            let Some((source, stamp, reason)) = gone.remove(&{ new.stamp.inode }) else { continue };
            let (from, to) = (self.root.join(&source.path), self.root.join(&difference.path));
            let Ok(now) = to.symlink_metadata() else { continue };
            let identity = Identity::of(&now);
            let is_untouched = stamp.modified == 0 || stamp.modified == scan::modified_at(&now);
            // The number of a deleted file can go to a new one.
            let is_same = match (identity.born, earlier.taken_at) {
                (Some(born), Some(taken_at)) => born < taken_at,
                _ => is_untouched,
            };
            if !is_same || difference.path.ancestors().any(|above| ends.contains(above)) {
                continue;
            }
            if !is_untouched {
                self.record_unstored(source, earlier, reason, findings);
            }
            let moved = Move { from, to, identity };
            let mut change = moved.arrival();
            change.path = log_path::from_real(self.work_dir, &moved.to);
            change.ignored = true;
            findings.changes.push(change);
            moves.push(moved);
            ends.extend([source.path.clone(), difference.path.clone()]);
        }
        if !ends.is_empty() {
            differences.retain(|it| !it.path.ancestors().any(|above| ends.contains(above)));
        }
        moves
    }
}
