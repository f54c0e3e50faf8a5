//! Decides the zone of each entry that a walk meets, and so whether it is covered.

use super::{Child, Parent, Walk};
use crate::folder::Zone;
use crate::ignored::{self, Survey};
use crate::repository::is_repository;
use crate::skip::SkipReason;

impl Walk<'_> {
    /// Whether an entry that the rules now leave out is covered all the same, because it was before
    /// they did. In a folder, that goes only for what it held then.
    pub(super) fn stays_covered(&self, child: &Child<'_>) -> bool {
        let Some(old) = child.old.filter(|_| self.keeps_covered) else { return false };
        match old.folder() {
            Some(folder) => {
                child.metadata.is_dir()
                    && old.zone != Zone::SmallIgnored
                    && folder.totals.entries > folder.totals.skipped
            }
            None => {
                !child.metadata.is_dir() && old.zone == Zone::Ordinary && old.skipped().is_none()
            }
        }
    }

    /// Returns a folder's zone, and whether it is scanned.
    pub(super) fn classify_folder(&self, parent: &Parent<'_>, child: &Child<'_>) -> (Zone, bool) {
        if parent.zone == Zone::Ordinary {
            let by_default = ignored::is_ignored_by_default(child.name);
            if !parent.rules.ignores(child.path, true).unwrap_or(by_default) {
                return (Zone::Ordinary, true);
            }
        }
        let is_tracked = parent.rules.tracks(child.path);
        let is_build = parent.zone == Zone::Build
            || parent.holds_builds
            || ignored::has_build_name(child.name)
            || ignored::has_build_marker(child.path);
        if (is_tracked || !is_build) && is_repository(child.path) {
            return (Zone::Ordinary, true);
        }
        if is_build {
            return (Zone::Build, is_tracked);
        }
        if parent.zone == Zone::SmallIgnored {
            return (Zone::SmallIgnored, true);
        }
        // What was too large stays so until it changes, which saves a survey at every step.
        if let Some(old) = child.old
            && old.zone == Zone::LargeIgnored
            && old.skipped() == Some(&SkipReason::Ignored)
            && old.stamp == self.unscanned_stamp(parent, child)
        {
            return (Zone::LargeIgnored, is_tracked);
        }
        let survey = ignored::survey(child.path);
        let has_room = child.old.is_some_and(|old| old.zone == Zone::SmallIgnored)
            || self.budget.has_room_for_ignored();
        if survey == Survey::Small && parent.zone == Zone::Ordinary && has_room {
            return (Zone::SmallIgnored, true);
        }
        (Zone::LargeIgnored, is_tracked || survey == Survey::HoldsRepository)
    }

    /// Returns the zone of anything but a folder, and counts it if it is ignored but covered.
    pub(super) fn classify_file(&self, parent: &Parent<'_>, child: &Child<'_>) -> Zone {
        let is_ignored =
            parent.zone != Zone::Ordinary || parent.rules.ignores(child.path, false) == Some(true);
        if !is_ignored || parent.rules.tracks(child.path) {
            return Zone::Ordinary;
        }
        if parent.zone == Zone::Build
            || parent.holds_builds
            || ignored::compiled_extension(child.name).is_some()
        {
            return Zone::Build;
        }
        let size = child.metadata.len();
        if parent.zone == Zone::LargeIgnored || size > ignored::MAX_FILE_BYTES {
            return Zone::LargeIgnored;
        }
        if !child.old.is_some_and(|old| old.zone == Zone::SmallIgnored) {
            if parent.depth > 0 && !self.budget.has_room_for_ignored() {
                return Zone::LargeIgnored;
            }
            self.budget.add_ignored(size);
        }
        Zone::SmallIgnored
    }
}
