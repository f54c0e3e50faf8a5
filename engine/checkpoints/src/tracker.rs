//! The public handles: a project's checkpoints, and their use for one workspace.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::BytePath;
use praisonai_state::event::{FilesChanged, Tree};
use praisonai_workspace::WorkDir;
use tokio_util::sync::CancellationToken;

use crate::compare::{Comparison, Purpose};
use crate::error::CheckpointError;
use crate::gaps::Gaps;
use crate::git_changes::KnownRefs;
use crate::ledger::Ledger;
use crate::scan::Scan;
use crate::scanner::{Occasion, Scanner};
use crate::store::{Keep, Pruned, SessionObjects, Store};
use crate::tree;
use crate::watching::ScanMode;

/// One project's store of file contents. Several processes can use the same folder at once.
pub struct Checkpoints {
    store: Store,
    ledger: Ledger,
    scanner: Mutex<Scanner>,
    known_refs: KnownRefs,
    /// The first scan since the session began. It is locked before `scanner`.
    baseline: Mutex<Option<Tree>>,
}

impl Checkpoints {
    /// Keeps contents in `folder`, which is created on first use. A store that is not `durable`
    /// does not wait for the disk, and saves no cache for the next launch.
    pub fn new(folder: PathBuf, durable: bool) -> Self {
        let ledger = Ledger::new(&folder);
        let store = Store::new(folder, durable);
        Self {
            store,
            ledger,
            scanner: Mutex::default(),
            known_refs: Mutex::default(),
            baseline: Mutex::default(),
        }
    }

    /// Tells the sessions that use the store in `folder` what is written here, and hears the same from
    /// them. Only paths and hashes go there, and only while a call runs.
    pub fn beside(mut self, folder: &Path) -> Self {
        self.ledger.visit(folder);
        self
    }

    /// Chooses how changes are found. Call it before the first scan.
    pub fn set_scan_mode(&self, mode: ScanMode) {
        self.scanner.lock().watching.mode = mode;
    }

    /// Uses the store for one workspace.
    pub fn tracking<'a>(&'a self, work_dir: &'a WorkDir) -> Tracker<'a> {
        Tracker {
            store: &self.store,
            ledger: &self.ledger,
            scanner: &self.scanner,
            known_refs: &self.known_refs,
            baseline: &self.baseline,
            work_dir,
            in_background: false,
        }
    }

    /// Stores the bytes that a file tool writes, in case the file changes again before the call's
    /// changes are recorded. If that fails, the file's content at that time is recorded instead.
    pub fn remember(&self, bytes: &[u8]) {
        if let Err(error) = self.store.objects.put(bytes) {
            tracing::debug!(%error, "the content that a tool writes was not stored");
        }
    }

    /// The content with this hash, if the store has it.
    pub fn content(&self, hash: &str) -> Option<Vec<u8>> {
        // Opening a store would create it.
        if !self.store.folder.exists() {
            return None;
        }
        let _guard = self.store.open().inspect_err(|error| tracing::debug!("{error}")).ok()?;
        let content = self.store.objects.get(hash);
        content.inspect_err(|error| tracing::debug!(hash, %error, "a content is not stored")).ok()
    }

    /// Has the next [`Tracker::baseline`] scan again, for a new session.
    pub fn forget_baseline(&self) {
        *self.baseline.lock() = None;
    }

    /// Whether the store is close to its budget, or has so many packs that it opens slowly.
    pub fn needs_pruning(&self) -> bool {
        self.store.needs_pruning()
    }

    /// How many bytes the store's files have.
    pub fn size(&self) -> u64 {
        self.store.size()
    }

    /// Keeps what sessions need, and deletes the rest. A store that no session uses is removed.
    ///
    /// `list_sessions` gives the most recent session first, and is called with the store locked.
    /// Nothing is deleted if it returns `None`, or while the store is in use.
    pub fn prune(
        &self,
        keep: Keep,
        list_sessions: impl FnOnce() -> Option<Vec<SessionObjects>>,
    ) -> io::Result<Pruned> {
        self.store.prune(keep, list_sessions)
    }

    /// Makes all that another store holds available in this one too.
    pub fn share_from(&self, other: &Self) -> Result<(), CheckpointError> {
        self.store.share_from(&other.store)
    }
}

/// Records, shows and takes back the changes to one workspace. Its methods block.
pub struct Tracker<'a> {
    pub(crate) store: &'a Store,
    pub(crate) ledger: &'a Ledger,
    pub(crate) work_dir: &'a WorkDir,
    pub(crate) scanner: &'a Mutex<Scanner>,
    pub(crate) known_refs: &'a KnownRefs,
    baseline: &'a Mutex<Option<Tree>>,
    /// Whether the commands that it begins are background processes. Other sessions are told so.
    pub in_background: bool,
}

impl Tracker<'_> {
    /// The workspace as it was when this was first asked in the session. The first call scans it.
    pub fn baseline(&self, cancel: &CancellationToken) -> Result<Tree, CheckpointError> {
        let _guard = self.store.open()?;
        let mut baseline = self.baseline.lock();
        // Until the log names it, a pruning by another process can drop it.
        if let Some(tree) = &*baseline
            && self.store.objects.contains(&tree.hash)
        {
            return Ok(tree.clone());
        }
        let scan = self.scan(self.work_dir.root(), cancel)?;
        let tree = self.write_tree(&scan)?;
        *baseline = Some(tree.clone());
        Ok(tree)
    }

    /// What the last scan has left out, such as files past a budget. It scans nothing, so ask after
    /// [`baseline`](Self::baseline), whose error says when there can be no undo of commands at all.
    pub fn gaps(&self) -> Gaps {
        self.scanner.lock().latest.as_deref().map(Gaps::of).unwrap_or_default()
    }

    /// Makes a scan that later changes can be found by.
    pub(crate) fn scan(
        &self,
        root: &Path,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, CheckpointError> {
        self.scan_for(Occasion::Before, root, cancel)
    }

    /// `root` is the workspace's own, unless the scan is to be compared with one from a launch in
    /// another folder.
    pub(crate) fn scan_for(
        &self,
        occasion: Occasion,
        root: &Path,
        cancel: &CancellationToken,
    ) -> Result<Arc<Scan>, CheckpointError> {
        if root == self.work_dir.root() {
            return self.scanner.lock().scan(self.store, self.work_dir, root, occasion, cancel);
        }
        let mut scanner = Scanner::default();
        scanner.watching.mode = ScanMode::Scans;
        scanner.scan(self.store, self.work_dir, root, occasion, cancel)
    }

    /// Scans `root` again, and returns what has changed since `before`.
    pub(crate) fn changes_since_scan(
        &self,
        root: &Path,
        before: &Scan,
        cancel: &CancellationToken,
    ) -> Result<FilesChanged, CheckpointError> {
        let after = self.scan_for(Occasion::After, root, cancel)?;
        self.compare(Purpose::Undo, root, before, &after)
    }

    pub(crate) fn compare(
        &self,
        purpose: Purpose,
        root: &Path,
        before: &Scan,
        after: &Scan,
    ) -> Result<FilesChanged, CheckpointError> {
        let objects = &self.store.objects;
        let changed =
            Comparison { objects, work_dir: self.work_dir, root, purpose }.run(before, after);
        self.store.flush()?;
        Ok(changed)
    }

    /// Names a scan of the workspace's own root. The scanner has stored it, so nothing is written
    /// unless the store has lost it since.
    pub(crate) fn write_tree(&self, scan: &Scan) -> Result<Tree, CheckpointError> {
        let hash = tree::write(&self.store.objects, &scan.root).map_err(CheckpointError::Write)?;
        self.store.flush()?;
        Ok(Tree { root: BytePath::default(), hash: hash.to_string() })
    }

    pub(crate) fn read_tree(&self, tree: &Tree) -> Result<Scan, CheckpointError> {
        let latest = self.scanner.lock().latest.clone().unwrap_or_default();
        let root = tree::read(&self.store.objects, &tree.hash, &latest);
        let root = root.map_err(CheckpointError::MissingTree)?;
        Ok(Scan { root, is_from_tree: true, ..Scan::default() })
    }
}
