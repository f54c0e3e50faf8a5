//! A folder on disk with `ID.redb` and `ID.lock` for each session, and the index in `index/`.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use praisonai_disk::{create_private_dir, sync_folder};
use praisonai_state::{SessionId, Timestamp};
use redb::backends::FileBackend;
use redb::{Builder, ConcurrencyMode, DatabaseError};
use tracing::debug;

use super::checked_file::CheckedFile;
use super::sparing_file::SparingFile;
use super::{Fill, Lock, OpenMode, StoreBackend};
use crate::error::Fault;
use crate::index::IndexEntry;
use crate::log::Handle;
use crate::pages;

/// redb's own default is 1 GiB.
const CACHE_BYTES: usize = 2 << 20;

/// How the name of a log begins while it is being made.
const HALF_MADE: &str = ".new-";
/// A half-made log that has not been written to for this long has lost its maker.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

pub(crate) struct Disk {
    folder: PathBuf,
}

/// A child that is being started shares the open file for a moment, so closing it would not be enough.
struct HeldLock(File);

impl Drop for HeldLock {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

impl Disk {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    fn log_path(&self, id: &SessionId) -> PathBuf {
        self.folder.join(format!("{id}.redb"))
    }

    fn lock_path(&self, id: &SessionId) -> PathBuf {
        self.folder.join(format!("{id}.lock"))
    }

    fn index_folder(&self) -> PathBuf {
        self.folder.join("index")
    }

    /// A process that is killed while it makes a log, such as a fork's, leaves the file behind.
    fn remove_abandoned_logs(&self) -> io::Result<()> {
        for name in file_names(&self.folder)?.iter().filter(|name| name.starts_with(HALF_MADE)) {
            let path = self.folder.join(name);
            // It may have been finished since the folder was listed.
            let Ok(modified) = path.metadata().and_then(|it| it.modified()) else { continue };
            if modified.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                remove_if_present(&path)?;
            }
        }
        Ok(())
    }

    fn add_to_index(&self, entry: &IndexEntry) -> io::Result<()> {
        let folder = self.index_folder();
        let path = folder.join(entry.file_name());
        // The folder nearly always exists, so it is made only after a failure.
        if open_private_file(&path).is_err() {
            create_private_dir(&folder)?;
            open_private_file(&path)?;
        }
        Ok(())
    }
}

impl StoreBackend for Disk {
    fn is_shared(&self) -> bool {
        true
    }

    fn store_name(&self) -> String {
        self.folder.display().to_string()
    }

    fn log_name(&self, id: &SessionId) -> String {
        self.log_path(id).display().to_string()
    }

    fn ids(&self) -> io::Result<Vec<SessionId>> {
        let names = file_names(&self.folder)?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".redb")).map(SessionId::new).collect())
    }

    fn contains(&self, id: &SessionId) -> bool {
        self.log_path(id).exists()
    }

    fn open(&self, id: &SessionId, mode: OpenMode) -> Result<Handle, Fault> {
        let path = self.log_path(id);
        if mode == OpenMode::Read {
            match builder().open_read_only_with_backend(checked(File::open(&path)?)?) {
                // After a crash only a writable handle can open the file. It adds no event.
                Err(DatabaseError::RepairAborted) => debug!("repairing {}", path.display()),
                opened => return Ok(Handle::ReadOnly(opened?)),
            }
        }
        let file = OpenOptions::new().read(true).write(true).open(&path)?;
        let sparing = SparingFile::in_use(file.try_clone()?);
        let closing = sparing.closing_signal();
        // redb would make a new database in an empty file. The check of its first write refuses that.
        let database = builder().create_with_backend(CheckedFile::new(sparing, file))?;
        Ok(Handle::Writable { _closing: Some(closing), database: Arc::new(database) })
    }

    fn create(&self, id: &SessionId, fill: Fill<'_>) -> Result<Handle, Fault> {
        create_private_dir(&self.folder)?;
        let temporary = tempfile::Builder::new().prefix(HALF_MADE).tempfile_in(&self.folder)?;
        let file = SparingFile::unpublished(temporary.reopen()?);
        let database = builder()
            .create_with_backend(CheckedFile::empty(file.clone(), temporary.reopen()?)?)?;
        fill(&database)?;
        file.start_syncing().map_err(redb::StorageError::from)?;
        temporary.persist_noclobber(self.log_path(id)).map_err(|failed| failed.error)?;
        sync_folder(&self.folder)?;
        Ok(Handle::Writable { _closing: Some(file.closing_signal()), database: Arc::new(database) })
    }

    fn remove(&self, id: &SessionId) -> Result<(), Fault> {
        remove_if_present(&self.log_path(id))?;
        remove_if_present(&self.lock_path(id))?;
        self.remove_abandoned_logs()?;
        Ok(())
    }

    fn try_lock(&self, id: &SessionId) -> Result<Option<Lock>, Fault> {
        create_private_dir(&self.folder)?;
        let file = open_private_file(&self.lock_path(id))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(HeldLock(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    fn verify(&self, id: &SessionId, limit: u64) -> Result<(), Fault> {
        let file = File::open(self.log_path(id))?;
        if file.metadata()?.len() > limit {
            return Ok(());
        }
        let header = pages::read_header(&file)?;
        let verified = pages::verify(&file);
        // No lock is held, so a commit can have reused a page. Its writer has then checked the file.
        if verified.is_err() && pages::read_header(&file)? != header {
            debug!("session {id} was written to while it was checked");
            return Ok(());
        }
        Ok(verified?)
    }

    fn bytes(&self, id: &SessionId) -> Result<Option<Vec<u8>>, Fault> {
        let path = self.log_path(id);
        let bytes = fs::read(&path)?;
        let is_settled = match pages::read_header(&File::open(&path)?) {
            Ok(header) => bytes.starts_with(&header),
            // Nobody writes to a file without a header.
            Err(_) => true,
        };
        Ok(if is_settled { Some(bytes) } else { None })
    }

    fn modified(&self, id: &SessionId) -> Option<Timestamp> {
        let modified = self.log_path(id).metadata().ok()?.modified().ok()?;
        Some(Timestamp(modified.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64))
    }

    fn index_entries(&self) -> Vec<IndexEntry> {
        match file_names(&self.index_folder()) {
            Ok(names) => names.into_iter().map(IndexEntry::from_file_name).collect(),
            Err(error) => {
                debug!("the index of sessions cannot be read, so every log is: {error}");
                Vec::new()
            }
        }
    }

    fn update_index(&self, old: Option<&IndexEntry>, new: Option<&IndexEntry>) {
        let path = |entry: &IndexEntry| self.index_folder().join(entry.file_name());
        if let (Some(old), Some(new)) = (old, new)
            && fs::rename(path(old), path(new)).is_ok()
        {
            return;
        }
        if let Some(new) = new
            && let Err(error) = self.add_to_index(new)
        {
            debug!("session {} was not added to the index: {error}", new.session_id());
            return;
        }
        if let Some(old) = old
            && let Err(error) = remove_if_present(&path(old))
        {
            debug!("the stale index entry {} was not removed: {error}", old.file_name());
        }
    }
}

fn checked(file: File) -> io::Result<CheckedFile<FileBackend>> {
    Ok(CheckedFile::new(FileBackend::new(file.try_clone()?), file))
}

/// Every process that opens a log must set the same concurrency mode.
fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

/// The names in a folder that are valid UTF-8. A folder that does not exist has none.
fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = Vec::new();
    for entry in entries {
        if let Ok(name) = entry?.file_name().into_string() {
            names.push(name);
        }
    }
    Ok(names)
}

/// Opens a file, or creates one that only the owner can read.
fn open_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
