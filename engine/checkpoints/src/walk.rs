//! Finds a workspace's files, and reads those whose stamp has changed.
//!
//! It walks by itself because it must also note what is ignored: that a command changed such a file,
//! or made it visible, has to be told apart from creating it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use praisonai_state::event::Version;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::Checkpoints;
use super::Tracker;
use super::scan::{Entry, Scan, Stamp, now};
use praisonai_workspace::{WorkDir, project_of};

/// A workspace with more entries is not scanned.
pub(super) const MAX_ENTRIES: usize = 60_000;
/// What one scan may read. Past either, files are noted and not stored.
const MAX_BYTES: u64 = 512 << 20;
const MAX_TIME: Duration = Duration::from_secs(20);
const OVER_BUDGET: &str = "over the scan's budget";
/// Ignored even where no ignore file says so. Tools can make them again.
const REBUILDABLE: &[&str] = &["node_modules", ".venv", "__pycache__"];
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

pub(super) struct Walk<'a> {
    store: &'a Checkpoints,
    /// Folders that are no part of the workspace, wherever they lie.
    own: [Option<&'a Path>; 2],
    cancel: &'a CancellationToken,
    started: (Instant, i64),
    seen: AtomicUsize,
}

impl Tracker<'_> {
    /// The ignore rules from above the root, the weakest first.
    pub(super) fn outer_rules(&self, root: &Path) -> Vec<Arc<Gitignore>> {
        if self.is_confined() {
            return Vec::new();
        }
        let project = project_of(root);
        let mut rules = vec![
            Arc::new(GitignoreBuilder::new(project).build_global().0),
            rules_in(project, &[".git/info/exclude"]),
        ];
        let above: Vec<_> =
            root.ancestors().skip(1).take_while(|folder| folder.starts_with(project)).collect();
        rules.extend(above.into_iter().rev().map(|folder| rules_in(folder, &IGNORE_FILES)));
        rules.retain(|rules| !rules.is_empty());
        rules
    }
}

/// As in git, a file or a line that cannot be read ignores nothing.
fn rules_in(folder: &Path, names: &[&str]) -> Arc<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    for file in names.iter().map(|name| folder.join(name)).filter(|file| file.is_file()) {
        drop(builder.add(file));
    }
    Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        workspace: &'a WorkDir,
        store: &'a Checkpoints,
        cancel: &'a CancellationToken,
    ) -> Self {
        let own = [workspace.home.as_deref(), Some(&store.folder)];
        Self { store, own, cancel, started: (Instant::now(), now()), seen: 0.into() }
    }

    pub(super) fn saw_too_many(&self) -> bool {
        self.seen.load(Ordering::Relaxed) > MAX_ENTRIES
    }

    /// Everything under a folder. What is still to be read is left as `Absent`.
    pub(super) fn folder(
        &self,
        folder: &Path,
        prefix: &str,
        outer: &[Arc<Gitignore>],
    ) -> std::io::Result<Vec<Entry>> {
        let listing = fs::read_dir(folder)?
            .take_while(|_| self.seen.fetch_add(1, Ordering::Relaxed) <= MAX_ENTRIES);
        let mut children = listing
            .map(|child| child.map(|child| (child.file_name(), child)))
            .collect::<Result<Vec<_>, _>>()?;
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut rules = outer.to_vec();
        if children.iter().any(|(name, _)| IGNORE_FILES.iter().any(|file| name == file)) {
            rules.push(rules_in(folder, &IGNORE_FILES));
        }
        let visit = |(name, child): &(std::ffi::OsString, fs::DirEntry)| {
            let metadata =
                child.metadata().ok().filter(|_| name != ".git" && !self.cancel.is_cancelled())?;
            let real = if metadata.is_dir() || !rules.is_empty() {
                child.path()
            } else {
                Default::default()
            };
            if metadata.is_dir() && self.own.iter().flatten().any(|own| *own == real) {
                return None;
            }
            let path = [prefix, &name.to_string_lossy()].concat();
            let verdict = rules
                .iter()
                .rev()
                .map(|rules| rules.matched(&real, metadata.is_dir()))
                .find(|found| !found.is_none());
            let (version, below) = match name.to_str() {
                None => (Err("a name that is not UTF-8".into()), Vec::new()),
                Some(name)
                    if verdict.map_or(REBUILDABLE.contains(&name), |found| found.is_ignore()) =>
                {
                    (Err("ignored".into()), Vec::new())
                }
                Some(_) if metadata.is_dir() => {
                    match self.folder(&real, &format!("{path}/"), &rules) {
                        Ok(below) => {
                            (Ok(Version::Folder { mode: metadata.mode() & 0o7777 }), below)
                        }
                        Err(error) => (Err(error.to_string().into()), Vec::new()),
                    }
                }
                Some(_) => (Ok(Version::Absent), Vec::new()),
            };
            Some((
                Entry { path: path.into(), version, stamp: Stamp::of(&metadata, self.started.1) },
                below,
            ))
        };
        let found: Vec<_> = children.par_iter().with_min_len(8).filter_map(visit).collect();
        Ok(found.into_iter().flat_map(|(entry, below)| [entry].into_iter().chain(below)).collect())
    }

    /// Gives each file its version, and says how many had to be read.
    pub(super) fn fill(&self, entries: &mut [Entry], root: &Path, earlier: &Scan) -> usize {
        let (objects, bytes, read) = (self.store.objects(), AtomicU64::new(0), AtomicUsize::new(0));
        let (by_path, trusted) = (OnceLock::new(), earlier.losses == objects.losses());
        let stored = |version: &Result<Version, Arc<str>>| match version {
            Ok(Version::File { hash, .. }) => trusted || objects.has(hash),
            Ok(_) => true,
            Err(why) => &**why == OVER_BUDGET,
        };
        entries
            .par_iter_mut()
            .enumerate()
            .filter(|(_, entry)| entry.version == Ok(Version::Absent))
            .for_each(|(index, entry)| {
                let in_place = earlier.entries.get(index).filter(|known| known.path == entry.path);
                let known = in_place.or_else(|| {
                    by_path.get_or_init(|| earlier.by_path()).get(&*entry.path).copied()
                });
                let size = Some(entry.stamp.size)
                    .filter(|size| *size <= praisonai_workspace::files::MAX_EDIT_BYTES)
                    .unwrap_or(0);
                entry.version = match known.filter(|known| {
                    !known.stamp.fresh && known.stamp.matches(entry.stamp) && stored(&known.version)
                }) {
                    Some(known) => known.version.clone(),
                    None if self.cancel.is_cancelled() || self.started.0.elapsed() > MAX_TIME => {
                        Err(OVER_BUDGET.into())
                    }
                    // Small files are stored whatever the large ones have used up: they are what is edited.
                    None if size > 1 << 16
                        && bytes.fetch_add(size, Ordering::Relaxed) > MAX_BYTES =>
                    {
                        Err(OVER_BUDGET.into())
                    }
                    None => {
                        read.fetch_add(1, Ordering::Relaxed);
                        self.store.version_of(&root.join(&*entry.path)).map_err(Arc::from)
                    }
                };
            });
        read.into_inner()
    }
}
