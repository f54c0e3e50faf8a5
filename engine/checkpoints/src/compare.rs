//! What differs between two scans. It passes over all that they share.
//!
//! A change is recorded only if both of its sides are known, since only then can it be taken back.
//! Anything else is named as uncovered.

mod loss;
mod moved;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use praisonai_state::event::{FileChange, FilesChanged, Version};
use praisonai_workspace::WorkDir;

use crate::folder::{Content, Entry, Folder, Zone};
use crate::objects::Objects;
use crate::origin::{Origin, Origins};
use crate::scan::{Scan, Stamp};
use crate::skip::SkipReason;
use crate::{closed, ignored, log_path, version};

const OWNER_SEARCH: u16 = 0o100;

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
#[derive(Default)]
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
        let mut differences = Vec::new();
        collect(&Difference::default(), &before.root, &after.root, &mut differences);
        let mut findings = Findings::default();
        let mut moves = Vec::new();
        if self.purpose == Purpose::Undo {
            self.settle_closed_folders(&mut differences, &mut findings);
            moves = self.take_moves(before, &mut differences, &mut findings);
            if before.is_from_tree {
                self.add_changed_by_time(before, after, &mut differences);
            }
        }
        let versions: Vec<_> = differences.iter().map(|it| self.version_after(it)).collect();
        let mut origins = Origins::new(before);
        for (difference, version) in differences.iter().zip(&versions) {
            match difference.old {
                // No change is recorded for this path, so an undo cannot put the old entry back.
                Some(old) if version.is_err() => origins.add_unstored(&difference.path, old),
                Some(old) => origins.add(&difference.path, old),
                None => {}
            }
            if let Some(new) = difference.new {
                origins.add_later(new);
            }
        }
        for (difference, version) in differences.iter().zip(versions) {
            self.record(difference, version, before, &origins, &mut findings);
        }
        let Findings { mut changes, uncovered, uncertain, .. } = findings;
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let uncovered = uncovered.into_iter().collect();
        let mut changed = FilesChanged { changes, uncovered, uncertain, ..FilesChanged::default() };
        if self.purpose == Purpose::Undo {
            self.note_losses(&mut changed, &differences, &moves, [before, after]);
        }
        changed
    }

    /// Records the folders that can no longer be scanned although only their mode has changed, and
    /// takes them and all that they hold out of `differences`.
    fn settle_closed_folders(
        &self,
        differences: &mut Vec<Difference<'_>>,
        findings: &mut Findings,
    ) {
        let mut settled: Option<PathBuf> = None;
        differences.retain(|difference| {
            if settled.as_ref().is_some_and(|folder| difference.path.starts_with(folder)) {
                return false;
            }
            let (Some(old), Some(new)) = (difference.old, difference.new) else { return true };
            let Some(held) = old.folder() else { return true };
            // A folder that can be listed but not searched is scanned, and all in it is skipped.
            let is_closed = match &new.content {
                Content::Folder { mode, .. } => mode & OWNER_SEARCH == 0,
                content => matches!(content, Content::Skipped(SkipReason::Io(_))),
            };
            let real = self.root.join(&difference.path);
            if is_closed
                && old.stamp.inode == new.stamp.inode
                && closed::holds_the_same(&real, held)
                && let (Ok(before), Ok(after)) = (old.version(), self.version_after(difference))
                && before != after
            {
                findings.changes.push(self.change(difference, before, after));
                settled = Some(difference.path.clone());
                return false;
            }
            true
        });
    }

    /// Records a path that differs and is now `after`, either as a change or as uncovered.
    fn record(
        &self,
        difference: &Difference<'_>,
        after: Result<Version, SkipReason>,
        earlier: &Scan,
        origins: &Origins<'_>,
        findings: &mut Findings,
    ) {
        let Difference { path, old, new, .. } = difference;
        let before = match old.map_or(Ok(Version::Absent), Entry::version) {
            Ok(before) => before,
            Err(reason) => return self.record_unstored(difference, earlier, &reason, findings),
        };
        let after = match after {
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
        // No redo can bring this back, so the user is asked.
        findings.uncertain |= matches!(after, Version::TooLarge { .. });
        findings.changes.push(self.change(difference, before, after));
    }

    fn change(&self, difference: &Difference<'_>, before: Version, after: Version) -> FileChange {
        let Difference { path, old, new, .. } = difference;
        let ignored = new.or(*old).is_some_and(|entry| entry.zone != Zone::Ordinary);
        let path = log_path::from_real(self.work_dir, &self.root.join(path));
        FileChange { ignored, ..FileChange::new(path, before, after) }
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
        if self.purpose == Purpose::Show || !matches!(old.content, Content::File { .. }) {
            return version::capture_unless_linked(self.objects, self.root, &real);
        }
        // Another file in its place may be the only copy of something, and must not be lost for good.
        let has_grown =
            || real.symlink_metadata().is_ok_and(|now| old.stamp.is_of(&now) && now.nlink() == 1);
        match version::capture_covered(self.objects, self.root, &real)? {
            Version::TooLarge { .. } if !has_grown() => Err(SkipReason::TooLarge),
            version => Ok(version),
        }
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
