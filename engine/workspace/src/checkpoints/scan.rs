//! Looks at every file of a workspace, and reads only those whose stamp has changed.
//!
//! It walks by itself because it must also note what is ignored: that a command changed such a file,
//! or made it visible, has to be told apart from creating it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use praisonai_state::event::Version;
use praisonai_state::words::thousands;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Checkpoints, Scanner};
use crate::{Workspace, project_of, write_private};

/// A workspace with more entries is not scanned.
const MAX_ENTRIES: usize = 60_000;
/// What one scan may read. Past either, files are noted and not stored.
const MAX_BYTES: u64 = 512 << 20;
const MAX_TIME: Duration = Duration::from_secs(20);
const OVER_BUDGET: &str = "over the scan's budget";
/// Ignored even where no ignore file says so. Tools can make them again.
const REBUILDABLE: &[&str] = &["node_modules", ".venv", "__pycache__"];

#[derive(Default)]
pub(super) struct Scan {
    /// In the order of a walk by name.
    pub(super) entries: Vec<Entry>,
    /// The store's count of losses when it was made.
    losses: u64,
    pub(super) tree: OnceLock<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    /// Relative to the root.
    pub(super) path: Arc<str>,
    /// Or why it is not stored. Nothing is known of what lies under such a folder.
    pub(super) version: Result<Version, Arc<str>>,
    pub(super) stamp: Stamp,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    size: u64,
    modified: i64,
    /// In nanoseconds. No program can set it back.
    pub(super) changed: i64,
    pub(super) inode: u64,
    /// Whether it changed so lately that it could change again and keep this stamp.
    fresh: bool,
}

impl Stamp {
    pub(super) fn of(metadata: &fs::Metadata, now: i64) -> Self {
        let nanoseconds =
            |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        let changed = nanoseconds(metadata.ctime(), metadata.ctime_nsec());
        let tick = if metadata.ctime_nsec() == 0 { 2_000_000_000 } else { 25_000_000 };
        let modified = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
        Self {
            size: metadata.len(),
            modified,
            changed,
            inode: metadata.ino(),
            fresh: changed.saturating_add(tick) >= now,
        }
    }

    pub(super) fn matches(self, other: Self) -> bool {
        Self { fresh: false, ..self } == Self { fresh: false, ..other }
    }
}

pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
}

impl Scan {
    pub(super) fn of(entries: Vec<Entry>) -> Self {
        Self { entries, ..Self::default() }
    }

    pub(super) fn by_path(&self) -> HashMap<&str, &Entry> {
        self.entries.iter().map(|entry| (&*entry.path, entry)).collect()
    }
}

struct Walk<'a> {
    store: &'a Checkpoints,
    /// Folders that are no part of the workspace, wherever they lie.
    own: [Option<&'a Path>; 2],
    cancel: &'a CancellationToken,
    started: (Instant, i64),
    seen: AtomicUsize,
}

impl Workspace {
    /// Scans `root`, which is the workspace unless an earlier launch had another.
    pub(super) fn scan(
        &self,
        scanner: &mut Scanner,
        root: &Path,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, String> {
        let store = self.store()?;
        if root.parent().is_none()
            || self.user_home.as_ref().and_then(|home| home.canonicalize().ok()).as_deref()
                == Some(root)
        {
            return Err("the workspace is a home or root folder, which is not scanned".to_owned());
        }
        scanner.refusal.clone().map_or(Ok(()), Err)?;
        let walk = Walk {
            store,
            own: [self.home.as_deref(), Some(&store.folder)],
            cancel,
            started: (Instant::now(), now()),
            seen: 0.into(),
        };
        let mut entries = match walk.folder(root, "", &self.outer_rules(root)) {
            // A command may have deleted all of it, and that can be undone like any other deletion.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            found => found.map_err(|error| format!("the workspace cannot be read: {error}"))?,
        };
        if walk.seen.load(Ordering::Relaxed) > MAX_ENTRIES {
            let refusal = format!(
                "the workspace has over {} files, so it is not scanned",
                thousands(MAX_ENTRIES as u64)
            );
            return Err(scanner.refusal.insert(refusal).clone());
        }

        let cache = store.folder.join(format!(
            "stamps-{}",
            &blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex()[..16]
        ));
        let cached = || Scan {
            losses: u64::MAX,
            ..Scan::of(
                fs::read(&cache)
                    .ok()
                    .and_then(|json| serde_json::from_slice(&json).ok())
                    .unwrap_or_default(),
            )
        };
        let earlier = scanner
            .latest
            .clone()
            .filter(|_| root == self.root)
            .unwrap_or_else(|| Arc::new(cached()));
        let read = walk.fill(&mut entries, root, &earlier);
        store
            .objects()
            .seal()
            .map_err(|error| format!("the checkpoint store cannot be written: {error}"))?;
        if cancel.is_cancelled() {
            return Err("the scan was interrupted".to_owned());
        }
        if store.durable && read > entries.len() / 50 {
            // Without the cache, the next launch only reads more.
            serde_json::to_vec(&entries).ok().map(|json| write_private(&cache, &json));
        }
        let losses = store.objects().losses();
        let same = |(a, b): (&Entry, &Entry)| a.path == b.path && a.version == b.version;
        let unchanged = losses == earlier.losses
            && entries.len() == earlier.entries.len()
            && entries.iter().zip(&earlier.entries).all(same);
        let scan = Arc::new(Scan {
            entries,
            losses,
            tree: if unchanged { earlier.tree.clone() } else { OnceLock::new() },
        });
        if root == self.root {
            scanner.latest = Some(scan.clone());
        }
        Ok(scan)
    }

    /// The ignore rules from above the root, the weakest first.
    fn outer_rules(&self, root: &Path) -> Vec<Arc<Gitignore>> {
        if self.confined {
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

const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// As in git, a file or a line that cannot be read ignores nothing.
fn rules_in(folder: &Path, names: &[&str]) -> Arc<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    names
        .iter()
        .map(|name| folder.join(name))
        .filter(|file| file.is_file())
        .for_each(|file| drop(builder.add(file)));
    Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
}

impl Walk<'_> {
    /// Everything under a folder. What is still to be read is left as `Absent`.
    fn folder(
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
    fn fill(&self, entries: &mut [Entry], root: &Path, earlier: &Scan) -> usize {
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
                    .filter(|size| *size <= crate::files::MAX_EDIT_BYTES)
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
