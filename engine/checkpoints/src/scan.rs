//! A scan: the version and stamp of every file of a workspace, at one moment.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use praisonai_state::event::Version;
use praisonai_state::words::thousands;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::Scanner;
use super::Tracker;
use super::walk::{MAX_ENTRIES, Walk};
use praisonai_workspace::write_private;

/// After a launch's first scan, reading this many files again costs less than saving their stamps.
const FEW_READS: usize = 20;

#[derive(Default)]
pub(super) struct Scan {
    /// In the order of a walk by name.
    pub(super) entries: Vec<Entry>,
    /// The store's count of losses when it was made.
    pub(super) losses: u64,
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
    pub(super) size: u64,
    modified: i64,
    /// In nanoseconds. No program can set it back.
    pub(super) changed: i64,
    pub(super) inode: u64,
    /// Whether it changed so lately that it could change again and keep this stamp.
    pub(super) fresh: bool,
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

impl Tracker<'_> {
    /// Scans `root`, which is the workspace unless an earlier launch had another.
    pub(super) fn scan(
        &self,
        scanner: &mut Scanner,
        root: &Path,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, String> {
        let store = self.store;
        if root.parent().is_none()
            || self.user_home.as_ref().and_then(|home| home.canonicalize().ok()).as_deref()
                == Some(root)
        {
            return Err("the workspace is a home or root folder, which is not scanned".to_owned());
        }
        if let Some(refusal) = &scanner.refusal {
            return Err(refusal.clone());
        }
        let walk = Walk::new(self, store, cancel);
        let mut entries = match walk.folder(root, "", &self.outer_rules(root)) {
            // A command may have deleted all of it, and that can be undone like any other deletion.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            found => found.map_err(|error| format!("the workspace cannot be read: {error}"))?,
        };
        if walk.saw_too_many() {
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
            .filter(|_| root == self.root())
            .unwrap_or_else(|| Arc::new(cached()));
        let read = walk.fill(&mut entries, root, &earlier);
        store
            .objects()
            .seal()
            .map_err(|error| format!("the checkpoint store cannot be written: {error}"))?;
        if cancel.is_cancelled() {
            return Err("the scan was interrupted".to_owned());
        }
        let least = if scanner.latest.is_none() { 0 } else { FEW_READS };
        if store.durable
            && read > least.max(entries.len() / 50)
            && let Ok(json) = serde_json::to_vec(&entries)
        {
            // Without the cache, the next launch only reads more.
            write_private(&cache, &json).ok();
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
        if root == self.root() {
            scanner.latest = Some(scan.clone());
        }
        Ok(scan)
    }
}
