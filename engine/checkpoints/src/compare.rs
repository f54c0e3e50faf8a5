//! What differs between two scans. It passes over all that they share.
//!
//! A change is recorded only if both of its sides are known, since only then can it be taken back.
//! Anything else is named as uncovered.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use praisonai_state::event::{FileChange, FilesChanged, Version};
use praisonai_workspace::WorkDir;

use crate::folder::{Entry, Folder, Zone};
use crate::objects::Objects;
use crate::origin::{Origin, Origins};
use crate::scan::{Scan, Stamp};
use crate::skip::SkipReason;
use crate::{ignored, log_path, version};

/// What a comparison is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The changes may be taken back, so a file is new only if it did not come from elsewhere.
    Undo,
    /// They are only shown.
    Show,
}

/// Compares scans of `root`.
pub(crate) struct Comparison<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) work_dir: &'a WorkDir,
    pub(crate) root: &'a Path,
    pub(crate) purpose: Purpose,
}

/// A path whose entries differ.
struct Difference<'a> {
    path: PathBuf,
    old: Option<&'a Entry>,
    new: Option<&'a Entry>,
    /// Whether the later scan did not look at it, because it skipped a folder above.
    is_unseen: bool,
    /// How many of the folders above it are not ignored, if any is.
    ignored_below: Option<usize>,
}

/// The result so far.
#[derive(Default)]
struct Findings {
    changes: Vec<FileChange>,
    uncovered: BTreeSet<String>,
    uncertain: bool,
    /// The last folder that was named as having come from elsewhere.
    moved_folder: Option<PathBuf>,
}

impl Comparison<'_> {
    /// It may store contents, which the caller must flush.
    pub(crate) fn run(&self, before: &Scan, after: &Scan) -> FilesChanged {
        let top = Difference {
            path: PathBuf::new(),
            old: None,
            new: None,
            is_unseen: false,
            ignored_below: None,
        };
        let mut differences = Vec::new();
        collect(&top, &before.root, &after.root, &mut differences);
        let mut origins = Origins::new(before);
        for difference in &differences {
            match difference.old {
                // No change is recorded for this path, so an undo cannot put the old entry back.
                Some(old) if self.version_after(difference).is_err() => {
                    origins.add_unstored(&difference.path, old);
                }
                Some(old) => origins.add(&difference.path, old),
                None => {}
            }
            if let Some(new) = difference.new {
                origins.add_later(new);
            }
        }
        let mut findings = Findings::default();
        for difference in &differences {
            self.record(difference, before, &origins, &mut findings);
        }
        let Findings { mut changes, uncovered, mut uncertain, .. } = findings;
        // A file that was written may be all that is left of what has gone, as an archive is.
        if self.purpose == Purpose::Undo && !uncertain && changes.iter().any(writes_content) {
            uncertain =
                differences.iter().any(|difference| self.loses_unstored(difference, before));
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        FilesChanged { changes, uncovered: uncovered.into_iter().collect(), uncertain }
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
        // A compiler replaces its output each time.
        old.zone != Zone::Build && old.stamp.is_known() && !old.stamp.is_of(&now)
    }

    /// Records a path that differs, either as a change or as uncovered.
    fn record(
        &self,
        difference: &Difference<'_>,
        earlier: &Scan,
        origins: &Origins<'_>,
        findings: &mut Findings,
    ) {
        let Difference { path, old, new, .. } = difference;
        let before = match old.map_or(Ok(Version::Absent), Entry::version) {
            Ok(before) => before,
            Err(reason) => return self.record_unstored(difference, earlier, &reason, findings),
        };
        let after = match self.version_after(difference) {
            Ok(after) => after,
            Err(SkipReason::TooLarge) if matches!(before, Version::File { .. }) => {
                let reason = format!("it is now {}, so it cannot go back", SkipReason::TooLarge);
                return self.record_uncovered(path, reason, findings);
            }
            Err(reason) => return self.record_unstored(difference, earlier, &reason, findings),
        };
        if version::is_folder(&after)
            && let Some(reason) = new.and_then(Entry::skipped)
        {
            // What is new in a folder that is no longer scanned is not known.
            self.record_unstored(difference, earlier, reason, findings);
        }
        if after == before {
            return;
        }
        if self.purpose == Purpose::Undo && self.record_move(difference, origins, findings) {
            if old.is_none() {
                return;
            }
            // What was there before can come back only in place of what came, so the user is asked.
            findings.uncertain = true;
        }
        let ignored = new.or(*old).is_some_and(|entry| entry.zone != Zone::Ordinary);
        let path = log_path::from_real(self.work_dir, &self.root.join(path));
        findings.changes.push(FileChange { ignored, ..FileChange::new(path, before, after) });
    }

    fn version_after(&self, difference: &Difference<'_>) -> Result<Version, SkipReason> {
        let scanned = difference.new.map_or(Ok(Version::Absent), Entry::version);
        let Some(old) = difference.old else { return scanned };
        if scanned.is_ok() && !difference.is_unseen {
            return scanned;
        }
        // It is no longer stored, but what it was is known, so it is worth reading after all.
        let real = self.root.join(&difference.path);
        if real.symlink_metadata().is_ok_and(|now| old.stamp.proves_unchanged(Stamp::new(&now, 0)))
        {
            return old.version();
        }
        version::capture_unless_linked(self.objects, self.root, &real)
    }

    /// Returns whether an entry has come from a place that is not stored, and names it if it stays.
    fn record_move(
        &self,
        difference: &Difference<'_>,
        origins: &Origins<'_>,
        findings: &mut Findings,
    ) -> bool {
        let Difference { path, old, new: Some(new), .. } = difference else { return false };
        if old.is_some_and(|old| !old.stamp.is_known() || old.stamp.inode == new.stamp.inode) {
            return false;
        }
        // Even a new file in such a folder may be an edited form of one that came with it.
        let is_in_moved_folder =
            findings.moved_folder.as_ref().is_some_and(|folder| path.starts_with(folder));
        if old.is_none() && is_in_moved_folder {
            return true;
        }
        // After `ln -f`, bringing the old file back costs the new one only one of its names.
        if old.is_some() && origins.has_lasting_name(&self.root.join(path), new) {
            return false;
        }
        let reason = match origins.of(&self.root.join(path), new) {
            Origin::Accounted => return false,
            Origin::Doubtful => {
                findings.uncertain = true;
                return false;
            }
            Origin::Unstored(from) => {
                format!("moved from {}, which is not stored", self.shown(&from))
            }
            Origin::Unscanned => "it came from a place that is not stored".to_owned(),
        };
        // A file that took another's place is a change, and is named when the user is asked.
        if old.is_some() && new.folder().is_none() {
            return true;
        }
        if !is_in_moved_folder {
            self.record_uncovered(path, reason, findings);
            findings.moved_folder = Some(path.clone());
        }
        true
    }

    /// Names a path that is not stored. A build touches many, so they are named by their kind or by
    /// the ignored folder that holds them.
    fn record_unstored(
        &self,
        difference: &Difference<'_>,
        earlier: &Scan,
        reason: &SkipReason,
        findings: &mut Findings,
    ) {
        let mut path = difference.path.clone();
        let name = difference.path.file_name().unwrap_or_default();
        if *reason == SkipReason::Ignored {
            if let Some(depth) = difference.ignored_below {
                path = path.iter().take(depth + 1).collect();
            } else if ignored::is_cache(name) {
                path = name.into();
            } else if let Some(extension) = ignored::compiled_extension(name) {
                path = format!("*.{extension}").into();
            } else if let Some(folder) = difference.path.parent()
                && folder.file_name().is_some_and(ignored::has_build_name)
            {
                path = folder.into();
            } else if self.is_large_ignored_file(difference, earlier) {
                let reason = format!("ignored and over {} MiB", ignored::MAX_FILE_BYTES >> 20);
                return self.record_uncovered(&path, reason, findings);
            }
        }
        self.record_uncovered(&path, reason, findings);
    }

    fn is_large_ignored_file(&self, difference: &Difference<'_>, earlier: &Scan) -> bool {
        let is_large = |entry: &Entry| {
            entry.zone == Zone::LargeIgnored
                && u64::from(entry.stamp.size) > ignored::MAX_FILE_BYTES
        };
        // The stamp of an unscanned folder has a size too, and a stored tree does not tell the two apart.
        let may_be_folder = earlier.is_from_tree
            || earlier.listings.contains(&difference.path)
            || self.root.join(&difference.path).is_dir();
        !may_be_folder && difference.old.into_iter().chain(difference.new).any(is_large)
    }

    fn record_uncovered(&self, path: &Path, reason: impl Display, findings: &mut Findings) {
        findings.uncovered.insert(format!("{} ({reason})", self.shown(path)));
    }

    fn shown(&self, path: &Path) -> String {
        self.work_dir.resolved_path(self.root.join(path)).shown
    }
}

/// Lists the differences under one path, each folder before what it holds.
fn collect<'a>(
    parent: &Difference<'a>,
    old: &'a Folder,
    new: &'a Folder,
    differences: &mut Vec<Difference<'a>>,
) {
    let is_unseen = parent.is_unseen || parent.new.and_then(Entry::skipped).is_some();
    let mut ignored_below = parent.ignored_below;
    let is_barely_covered = |entry: &Entry| matches!(entry.zone, Zone::LargeIgnored | Zone::Build);
    if ignored_below.is_none() && parent.new.or(parent.old).is_some_and(is_barely_covered) {
        ignored_below = Some(parent.path.iter().count() - 1);
    }
    for (old, new) in old.differences(new) {
        let Some(entry) = new.or(old) else { continue };
        if let (Some(old), Some(new)) = (old, new)
            && is_unchanged(old, new)
        {
            continue;
        }
        let path = parent.path.join(&*entry.name);
        let difference = Difference { path, old, new, is_unseen, ignored_below };
        differences.push(Difference { path: difference.path.clone(), ..difference });
        // Nothing is known of what a skipped folder held, so nothing in it counts as new.
        if old.and_then(Entry::skipped).is_none() {
            collect(&difference, held_by(old), held_by(new), differences);
        }
    }
}

fn writes_content(change: &FileChange) -> bool {
    matches!(change.after, Version::File { .. } | Version::Link { .. })
}

fn held_by(entry: Option<&Entry>) -> &Folder {
    entry.and_then(Entry::folder).map_or(Folder::empty(), |folder| folder)
}

fn is_unchanged(old: &Entry, new: &Entry) -> bool {
    if old.skipped().is_none() {
        // An entry with another inode is listed, because the old one may have moved.
        return old.content == new.content
            && (!old.stamp.is_known() || old.stamp.inode == new.stamp.inode);
    }
    // Of what is not stored only the stamps can be compared, and a scan from a tree has none.
    if old.stamp.is_known() { old.stamp.matches(new.stamp) } else { old.content == new.content }
}

#[cfg(test)]
mod tests;
