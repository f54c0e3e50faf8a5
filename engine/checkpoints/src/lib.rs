//! Checkpoints: what files were before the agent changed them. `docs/storage.md` describes the store.

mod compare;
mod objects;
mod restore;
mod scan;
mod tree;
mod walk;
mod watch;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use praisonai_state::event::{Tree, Version};
use tokio_util::sync::CancellationToken;

use self::objects::Objects;
pub use self::restore::Restoration;
use self::scan::Scan;
pub use self::watch::Watch;
use praisonai_workspace::{WorkDir, create_private_dir, files};

/// The most that one project's store may hold.
pub const STORE_BYTES: u64 = 2 << 30;
/// Each call that changes something adds a pack, and every pack is opened at the start.
const MAX_PACKS: usize = 400;

pub struct Checkpoints {
    folder: PathBuf,
    /// Whether to wait for the disk. A temporary store does not.
    durable: bool,
    objects: OnceLock<Objects>,
    scanner: Mutex<Scanner>,
}

#[derive(Default)]
struct Scanner {
    latest: Option<Arc<Scan>>,
    /// Why the workspace is not scanned at all.
    refusal: Option<String>,
    /// The first scan since the session began.
    baseline: Option<Tree>,
}

/// Keeps the store from being pruned for as long as it lives.
pub struct InUse(#[expect(dead_code, reason = "closing the file releases its lock")] File);

impl Checkpoints {
    /// `folder` belongs to one project. It is made on first use.
    pub fn new(folder: PathBuf, durable: bool) -> Self {
        Self { folder, durable, objects: OnceLock::new(), scanner: Mutex::default() }
    }

    /// The store at work on one folder.
    pub fn tracking<'a>(&'a self, work_dir: &'a WorkDir) -> Tracker<'a> {
        Tracker { store: self, work_dir }
    }

    /// Stores the bytes that a file tool writes, in case the file changes again before it is looked at.
    pub fn remember(&self, bytes: &[u8]) {
        // Without them, the file's own content stands in.
        self.objects().put(bytes).ok();
    }

    fn objects(&self) -> &Objects {
        self.objects.get_or_init(|| Objects::new(self.folder.join("packs"), self.durable))
    }

    fn scanner(&self) -> MutexGuard<'_, Scanner> {
        self.scanner.lock()
    }

    fn lock_file(&self) -> io::Result<File> {
        create_private_dir(&self.folder)?;
        File::options().append(true).create(true).mode(0o600).open(self.folder.join("lock"))
    }

    /// Takes the store into use, and reads in what other processes have added to it.
    pub fn enter(&self) -> Result<InUse, String> {
        let enter = || {
            let lock = self.lock_file()?;
            // A process that is suspended while it prunes must not hold this one up for long.
            let taken = (0..250).any(|_| {
                lock.try_lock_shared()
                    .inspect_err(|_| std::thread::sleep(std::time::Duration::from_millis(20)))
                    .is_ok()
            });
            taken.then_some(()).ok_or_else(|| io::Error::other("another process is pruning it"))?;
            self.objects().refresh().map(|()| InUse(lock))
        };
        enter().map_err(|error: io::Error| {
            format!("the checkpoint store {} cannot be used: {error}", self.folder.display())
        })
    }

    /// The content with this hash, if the store has it.
    pub fn content(&self, hash: &str) -> Option<Vec<u8>> {
        let _in_use = self.folder.exists().then(|| self.enter())?.ok()?;
        self.objects().get(hash).ok()
    }

    /// The next scan becomes the baseline.
    pub fn forget_baseline(&self) {
        self.scanner().baseline = None;
    }

    /// The size of the store, and whether it is time to prune it.
    pub fn size(&self) -> (u64, bool) {
        let packs = walkdir::WalkDir::new(self.folder.join("packs")).into_iter().flatten().skip(1);
        let sizes: Vec<_> = packs.filter_map(|pack| Some(pack.metadata().ok()?.len())).collect();
        let bytes = sizes.iter().sum();
        (bytes, bytes > STORE_BYTES / 4 * 3 || sizes.len() > MAX_PACKS)
    }

    /// Keeps what sessions need, the most recent first and up to half the budget, and drops the rest.
    /// `needs` gives each one's trees and contents. It does nothing while the store is in use.
    pub fn prune(
        &self,
        needs: impl FnOnce() -> Option<Vec<(Vec<String>, Vec<String>)>>,
    ) -> io::Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        let lock = self.lock_file()?;
        let Some(needs) = lock.try_lock().ok().and_then(|()| needs()) else { return Ok(()) };
        let objects = self.objects();
        objects.refresh()?;
        let (mut kept, mut bytes) = (HashSet::new(), 0);
        for (trees, contents) in &needs {
            if bytes > STORE_BYTES / 2 {
                break;
            }
            let hashes = trees
                .iter()
                .flat_map(|tree| tree::reachable(objects, tree))
                .chain(contents.iter().cloned());
            bytes += hashes
                .filter(|hash| kept.insert(hash.clone()))
                .map(|hash| objects.stored_size(&hash))
                .sum::<u64>();
        }
        objects.keep_only(&kept)?;
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if needs.is_empty() && entry.file_name() != "lock" && entry.path().is_file() {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// What is at a path now, with its content stored. It fails for what cannot be stored.
    fn version_of(&self, path: &Path) -> Result<Version, String> {
        let metadata = match path.symlink_metadata() {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(Version::Absent);
            }
            metadata => metadata.map_err(|error| error.to_string())?,
        };
        let mode = metadata.mode() & 0o7777;
        match metadata.file_type() {
            kind if kind.is_dir() => Ok(Version::Folder { mode }),
            kind if kind.is_symlink() => {
                let target = path.read_link().map_err(|error| error.to_string())?;
                Ok(Version::Link {
                    target: target.to_str().ok_or("a name that is not UTF-8")?.to_owned(),
                })
            }
            kind if !kind.is_file() => Err("not a regular file".to_owned()),
            _ if metadata.len() > files::MAX_EDIT_BYTES => {
                Err(format!("over {} MiB", files::MAX_EDIT_BYTES >> 20))
            }
            _ => {
                let stored = fs::read(path).and_then(|bytes| self.objects().put(&bytes));
                Ok(Version::File { hash: stored.map_err(|error| error.to_string())?, mode })
            }
        }
    }
}

/// A store together with the folder whose changes it keeps.
pub struct Tracker<'a> {
    store: &'a Checkpoints,
    work_dir: &'a WorkDir,
}

impl std::ops::Deref for Tracker<'_> {
    type Target = WorkDir;

    fn deref(&self) -> &WorkDir {
        self.work_dir
    }
}

impl Tracker<'_> {
    /// A path as the log holds it.
    fn logged(&self, real: &Path) -> String {
        real.strip_prefix(self.root())
            .map_or_else(|_| real.to_owned(), |inside| self.shown_root().join(inside))
            .display()
            .to_string()
    }

    fn real(&self, logged: &str) -> PathBuf {
        Path::new(logged)
            .strip_prefix(self.shown_root())
            .map_or_else(|_| logged.into(), |inside| self.root().iter().chain(inside).collect())
    }

    /// A path from the log, as the user is shown it.
    fn named(&self, logged: &str) -> String {
        self.place_of(self.real(logged)).shown
    }

    /// The workspace as it was at the first scan of this session, scanning now if there has been none.
    pub fn baseline(&self, cancel: &CancellationToken) -> Result<Tree, String> {
        let store = self.store;
        let _in_use = store.enter()?;
        let mut scanner = store.scanner();
        if let Some(tree) = &scanner.baseline {
            return Ok(tree.clone());
        }
        let tree =
            self.scan(&mut scanner, self.root(), cancel).and_then(|scan| self.tree_of(&scan))?;
        Ok(scanner.baseline.insert(tree).clone())
    }
}
