//! What differs between two scans, and changes as a diff.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use praisonai_state::diff::{FileDiff, ModeChange, Omitted};
use praisonai_state::event::{FileChange, FilesChanged, Tree, Version};
use tokio_util::sync::CancellationToken;

use super::Tracker;
use super::scan::{Entry, Scan, Stamp};
use super::tree;
use praisonai_workspace::files;

/// How much of a diff is shown. The files after that are only named.
const DIFF_BYTES: usize = 200_000;

/// The entry at `path` or above it that is not stored, if there is one.
fn unstored<'a>(entries: &HashMap<&str, &'a Entry>, path: &str) -> Option<&'a Entry> {
    Path::new(path)
        .ancestors()
        .filter_map(|path| entries.get(path.to_str()?))
        .find(|entry| entry.version.is_err())
        .copied()
}

impl Tracker<'_> {
    /// A change is recorded only if both of its sides are known. Anything else is named as uncovered.
    pub(super) fn compare(
        &self,
        root: &Path,
        before: &Scan,
        after: &Scan,
    ) -> Result<FilesChanged, String> {
        let (store, old, new) = (self.store, before.by_path(), after.by_path());
        let same_file = |a: &Entry, b: &Entry| {
            a.version == b.version
                && (a.version.is_ok() || a.stamp == Stamp::default() || a.stamp.matches(b.stamp))
        };
        let differing = after
            .entries
            .iter()
            .filter(|entry| !old.get(&*entry.path).is_some_and(|old| same_file(old, entry)));
        let gone: Vec<_> =
            before.entries.iter().filter(|entry| !new.contains_key(&*entry.path)).collect();
        // Deleting the new name of something that was never stored would destroy it.
        let moved: HashMap<_, _> = gone
            .iter()
            .filter(|entry| entry.version.is_err())
            .map(|entry| (entry.stamp.inode, &entry.path))
            .collect();
        let moved_from = |path: &str| {
            Path::new(path).ancestors().find_map(|above| {
                Some((
                    above.to_str()?.to_owned(),
                    moved.get(&new.get(above.to_str()?)?.stamp.inode)?,
                ))
            })
        };

        let (mut changes, mut uncovered) = (Vec::new(), BTreeSet::new());
        for path in
            differing.chain(gone.iter().copied()).map(|entry| &*entry.path).collect::<BTreeSet<_>>()
        {
            let real = root.join(path);
            let mut leave = |path: &str, why: &str| {
                uncovered.insert(format!("{} ({why})", self.place_of(root.join(path)).shown))
            };
            if let Some(Entry { path, version: Err(why), .. }) = unstored(&old, path) {
                leave(path, why);
                continue;
            }
            let before = old
                .get(path)
                .and_then(|entry| entry.version.clone().ok())
                .unwrap_or(Version::Absent);
            let after = match (unstored(&new, path), moved_from(path)) {
                (_, Some((path, from))) => {
                    leave(&path, &format!("moved from {from}, which is not stored"));
                    continue;
                }
                (Some(Entry { version: Err(why), .. }), _) if before == Version::Absent => {
                    Err(why.to_string())
                }
                // It has become ignored, but what it was is known.
                (Some(_), _) => store.version_of(&real),
                (None, _) => Ok(new
                    .get(path)
                    .and_then(|entry| entry.version.clone().ok())
                    .unwrap_or(Version::Absent)),
            };
            match after {
                Ok(after) => changes.extend((before != after).then(|| FileChange {
                    path: self.logged(&real),
                    before,
                    after,
                })),
                Err(why) => _ = leave(path, &why),
            }
        }
        store.objects().seal().map_err(|error| error.to_string())?;
        Ok(FilesChanged { changes, uncovered: uncovered.into_iter().collect() })
    }

    /// The diff from `baseline` to now, with the files in `touched` that no scan covers, under `only`.
    pub fn diff_since(
        &self,
        baseline: Option<&Tree>,
        touched: &[FileChange],
        only: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<FileDiff>, String> {
        let store = self.store;
        let _in_use = store.enter()?;
        let (mut changes, mut before) = (BTreeMap::new(), Scan::default());
        let root = baseline.map_or(self.root().to_owned(), |tree| self.real(&tree.root));
        if let Some(tree) = baseline {
            before = tree::read(store.objects(), &tree.hash)?;
            let after = self.scan(&mut store.scanner(), &root, cancel)?;
            changes.extend(
                self.compare(&root, &before, &after)?
                    .changes
                    .into_iter()
                    .map(|change| (change.path.clone(), change)),
            );
        }
        let scanned = before.by_path();
        for change in touched {
            let real = self.real(&change.path);
            let inside =
                real.strip_prefix(&root).ok().and_then(Path::to_str).filter(|_| baseline.is_some());
            if inside
                .is_none_or(|path| scanned.get(path).is_none_or(|entry| entry.version.is_err()))
            {
                let after = store.version_of(&real).unwrap_or(change.after.clone());
                changes
                    .entry(change.path.clone())
                    .or_insert(FileChange { after, ..change.clone() });
            }
        }
        self.describe(&changes.into_values().collect::<Vec<_>>(), only)
    }

    /// The net effect of changes that were made in this order, under the path `only`.
    pub fn describe(&self, changes: &[FileChange], only: &str) -> Result<Vec<FileDiff>, String> {
        let store = self.store;
        let _in_use = store.enter()?;
        let only = Some(only)
            .filter(|only| !only.is_empty())
            .map(|only| self.locate_entry(only))
            .transpose()?;
        let mut net = BTreeMap::new();
        for change in changes.iter().filter(|change| {
            only.as_ref().is_none_or(|only| self.real(&change.path).starts_with(&only.real))
        }) {
            net.entry(self.named(&change.path)).or_insert((&change.before, &change.after)).1 =
                &change.after;
        }
        let content = |version: &Version| match version {
            Version::File { hash, .. } => store.objects().get(hash).map(Some),
            Version::Link { target } => Ok(Some(format!("link to {target}\n").into_bytes())),
            Version::Absent | Version::Folder { .. } => Ok(None),
        };
        let mut diffs = Vec::new();
        let mut size = 0;
        for (name, (before, after)) in
            net.into_iter().filter(|(_, (before, after))| before != after)
        {
            let mut mode = None;
            if let (
                Version::File { mode: old, .. } | Version::Folder { mode: old },
                Version::File { mode: new, .. } | Version::Folder { mode: new },
            ) = (before, after)
                && old != new
            {
                mode = Some(ModeChange { before: *old, after: *new });
            }
            let bare = FileDiff { path: name.clone(), mode, ..FileDiff::default() };
            let too_large = FileDiff { omitted: Some(Omitted::TooLarge), ..bare.clone() };
            let diff = match (content(before), content(after)) {
                (Ok(before), Ok(after)) if before == after && mode.is_none() => continue,
                (Ok(before), Ok(after)) if before == after => bare,
                (Ok(_), Ok(_)) if size >= DIFF_BYTES => too_large,
                (Ok(before), Ok(after)) => {
                    let diff = files::diff(&name, before.as_deref(), after.as_deref());
                    if diff.size() < DIFF_BYTES { FileDiff { mode, ..diff } } else { too_large }
                }
                _ => FileDiff { omitted: Some(Omitted::Missing), ..bare },
            };
            size += diff.size();
            diffs.push(diff);
        }
        Ok(diffs)
    }
}
