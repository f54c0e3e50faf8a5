//! What undo cannot cover in a workspace, for saying so before anything is changed.

use praisonai_state::BytePath;

use crate::folder::{Entry, Folder};
use crate::skip::SkipReason;

/// How many of the paths are named.
const MAX_NAMED: usize = 5;

/// The paths that a scan has left out although no rule ignores them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// How many there are. A folder that is not scanned counts as one.
    pub count: usize,
    /// How many of them are past the scan's budget of time or bytes, and will be tried again.
    pub waiting: usize,
    /// The first few, from the workspace's root.
    pub first: Vec<(BytePath, SkipReason)>,
}

impl Gaps {
    pub(crate) fn of(root: &Folder) -> Self {
        let is_gap = |entry: &Entry| entry.skipped().is_some_and(SkipReason::is_gap);
        let mut first = Vec::new();
        for (path, entry) in root.search(MAX_NAMED, |totals| totals.gaps > 0, is_gap) {
            first.extend(entry.skipped().map(|reason| (path.into(), reason.clone())));
        }
        Self { count: root.totals.gaps, waiting: root.totals.waiting, first }
    }
}
