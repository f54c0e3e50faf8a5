//! What differs between two scans.
//!
//! A change is recorded only if both of its sides are known, since only then can it be taken back.
//! Anything else is named as uncovered.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::path::Path;

use praisonai_state::event::{FileChange, FilesChanged, Version};
use praisonai_workspace::WorkDir;

use crate::objects::Objects;
use crate::scan::{Entry, Scan, Stamp};
use crate::skip::SkipReason;
use crate::{log_path, version};

/// Compares two scans of `root`. It may store contents, which the caller must flush.
pub(crate) fn compare(
    objects: &Objects,
    work_dir: &WorkDir,
    root: &Path,
    before: &Scan,
    after: &Scan,
) -> FilesChanged {
    let mut comparison = Comparison {
        objects,
        work_dir,
        root,
        old: PathIndex(before.by_path()),
        new: PathIndex(after.by_path()),
        vanished_unstored: HashMap::new(),
        changes: Vec::new(),
        uncovered: BTreeSet::new(),
    };
    let mut differing = BTreeSet::new();
    for entry in &after.entries {
        if !comparison.old.get(&entry.path).is_some_and(|old| is_unchanged(old, entry)) {
            differing.insert(&*entry.path);
        }
    }
    for entry in &before.entries {
        if comparison.new.get(&entry.path).is_some() {
            continue;
        }
        differing.insert(&*entry.path);
        if entry.version.is_err() {
            comparison.vanished_unstored.insert(entry.stamp.inode, &entry.path);
        }
    }
    for path in differing {
        comparison.record(path);
    }
    let uncovered = comparison.uncovered.into_iter().collect();
    FilesChanged { changes: comparison.changes, uncovered, uncertain: false }
}

fn is_unchanged(old: &Entry, new: &Entry) -> bool {
    if old.version != new.version {
        return false;
    }
    // Of what is not stored only the stamps can be compared, and a scan from a tree has none.
    old.version.is_ok() || old.stamp == Stamp::default() || old.stamp.matches(new.stamp)
}

struct Comparison<'a> {
    objects: &'a Objects,
    work_dir: &'a WorkDir,
    root: &'a Path,
    old: PathIndex<'a>,
    new: PathIndex<'a>,
    /// The paths that were not stored and are gone, by inode. One may have been renamed.
    vanished_unstored: HashMap<u64, &'a str>,
    changes: Vec<FileChange>,
    uncovered: BTreeSet<String>,
}

struct Rename<'a> {
    from: &'a str,
    to: &'a str,
}

impl<'a> Comparison<'a> {
    /// Records a path that differs, either as a change or as uncovered.
    fn record(&mut self, path: &'a str) {
        if let Some(skipped) = self.old.skipped_at_or_above(path) {
            self.record_uncovered(skipped.path, skipped.reason);
            return;
        }
        // Deleting the new name of something that was never stored would destroy it.
        if let Some(Rename { from, to }) = self.unstored_rename_at_or_above(path) {
            self.record_uncovered(to, format_args!("moved from {from}, which is not stored"));
            return;
        }
        let real = self.root.join(path);
        let before = self.old.version(path);
        let after = match self.new.skipped_at_or_above(path) {
            None => Ok(self.new.version(path)),
            Some(skipped) if before == Version::Absent => Err(skipped.reason.clone()),
            // It has become ignored, but what it was is known, so it is worth reading after all.
            Some(_) => version::capture(self.objects, &real),
        };
        match after {
            Ok(after) if after == before => {}
            Ok(after) => {
                let path = log_path::from_real(self.work_dir, &real);
                self.changes.push(FileChange::new(path, before, after));
            }
            Err(reason) => self.record_uncovered(path, reason),
        }
    }

    fn record_uncovered(&mut self, path: &str, reason: impl Display) {
        let shown = self.work_dir.resolved_path(self.root.join(path)).shown;
        self.uncovered.insert(format!("{shown} ({reason})"));
    }

    fn unstored_rename_at_or_above(&self, path: &'a str) -> Option<Rename<'a>> {
        self.new.at_or_above(path).find_map(|entry| {
            let from = self.vanished_unstored.get(&entry.stamp.inode)?;
            Some(Rename { from, to: &entry.path })
        })
    }
}

/// A scan's entries by path.
struct PathIndex<'a>(HashMap<&'a str, &'a Entry>);

struct Skipped<'a> {
    path: &'a str,
    reason: &'a SkipReason,
}

impl<'a> PathIndex<'a> {
    fn get(&self, path: &str) -> Option<&'a Entry> {
        self.0.get(path).copied()
    }

    /// The version at a path that was not skipped.
    fn version(&self, path: &str) -> Version {
        match self.get(path) {
            Some(Entry { version: Ok(version), .. }) => version.clone(),
            _ => Version::Absent,
        }
    }

    /// The entries of a path and of the folders above it, the nearest first.
    fn at_or_above(&self, path: &str) -> impl Iterator<Item = &'a Entry> {
        Path::new(path).ancestors().filter_map(|ancestor| self.get(ancestor.to_str()?))
    }

    fn skipped_at_or_above(&self, path: &str) -> Option<Skipped<'a>> {
        self.at_or_above(path).find_map(|entry| {
            let reason = entry.version.as_ref().err()?;
            Some(Skipped { path: &entry.path, reason })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use crate::testing::{Fixture, paths};

    const FILES: &[(&str, &str)] = &[
        (".gitignore", "build\n*.log\n"),
        ("a", "1"),
        ("b", "2"),
        ("build/out", ""),
        ("x.log", ""),
    ];

    #[test]
    fn edits_additions_and_deletions_are_changes() {
        let fixture = Fixture::new(FILES);
        let changed = fixture.command(|| {
            fixture.write("a", "edited");
            fixture.write("new/c", "");
            fs::remove_file(fixture.path("b")).unwrap();
        });
        assert_eq!(paths(&changed.changes), ["a", "b", "new", "new/c"]);
        assert!(changed.uncovered.is_empty());
    }

    #[test]
    fn a_change_to_an_ignored_file_is_named_as_uncovered() {
        let fixture = Fixture::new(FILES);
        let changed = fixture.command(|| fixture.write("x.log", "more"));
        assert!(changed.changes.is_empty());
        assert_eq!(changed.uncovered, ["x.log (ignored)"]);
    }

    #[test]
    fn what_was_never_stored_is_not_taken_for_new() {
        let fixture = Fixture::new(FILES);
        let changed = fixture.command(|| {
            fixture.write(".gitignore", "");
            fs::rename(fixture.path("build"), fixture.path("kept")).unwrap();
        });
        assert_eq!(paths(&changed.changes), [".gitignore"]);
        let expected =
            ["build (ignored)", "kept (moved from build, which is not stored)", "x.log (ignored)"];
        assert_eq!(changed.uncovered, expected);
    }

    #[test]
    fn a_file_that_becomes_ignored_is_still_covered() {
        let fixture = Fixture::new(&[("a", "1"), ("b", "2")]);
        let changed = fixture.command(|| {
            fixture.write(".gitignore", "a\nb\n");
            fixture.write("a", "edited");
        });
        assert_eq!(paths(&changed.changes), [".gitignore", "a"]);
    }
}
