//! The folder `registry/` in the home, which says which working tree has which id.
//!
//! `ID.json` is the record of one working tree. The other files are keys: each holds an id, and is
//! named for a way to come across that working tree, so that no look-up reads every record. A key
//! can be stale, and counts only if the record agrees with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use praisonai_state::BytePath;
use serde::{Deserialize, Serialize};

use super::fingerprint::{Fingerprint, Reach};
use super::outline::Outline;
use super::{is_project_id, path_id, short_hash};
use crate::{create_private_dir, write_private};

/// A process that is suspended while it writes must not hold this one up for long.
const LOCK_ATTEMPTS: u32 = 200;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(5);

/// What is known of one working tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) id: String,
    /// The id of the main working tree, which is `id` unless this is a linked worktree.
    pub(super) project: String,
    /// Where it was last seen.
    pub(super) path: BytePath,
    pub(super) folder: Fingerprint,
    /// The folder that had this id before, and was taken for deleted. If it turns up after all, it
    /// gets the id back.
    pub(super) replaced: Option<Fingerprint>,
    pub(super) outline: Outline,
    /// The ids of the linked worktrees.
    pub(super) worktrees: BTreeSet<String>,
    /// The folders in this repository that once were projects of their own, by their ids.
    pub(super) absorbed: BTreeMap<String, BytePath>,
}

impl Record {
    pub(super) fn new(id: String, root: &Path, folder: Fingerprint) -> Self {
        Self { project: id.clone(), id, path: root.into(), folder, ..Self::default() }
    }

    /// Whether it describes the folder at `root`, which may have been renamed.
    fn is_of(&self, root: &Path, folder: Fingerprint) -> bool {
        let is_known =
            self.folder.matches(folder) || self.replaced.is_some_and(|old| old.matches(folder));
        if !is_known || *self.path == *root {
            return is_known;
        }
        if folder.born.is_none() {
            // The inode may be that of a deleted folder, used again.
            return self.outline.resembles(&Outline::of(root));
        }
        // A snapshot of a file system has the inodes of the original, on another device.
        !Fingerprint::of(&self.path)
            .is_some_and(|original| original.matches(folder) && original.device != folder.device)
    }

    /// Whether its folder is gone from a file system that is still mounted.
    fn was_deleted(&self) -> bool {
        let nearest = self.path.ancestors().find_map(Fingerprint::of);
        nearest.is_some_and(|nearest| nearest.device == self.folder.device)
            && !self.folder.is_at(&self.path)
            && !self.folder.is_around(&self.path, Reach::Near)
    }

    /// Whether the new folder at its path takes its place. A new clone or a new container has the
    /// look of the old folder. So has a copy, but then the original is still around.
    fn is_replaced_by(&self, folder: Fingerprint) -> bool {
        let outline = Outline::of(&self.path);
        // Only a copy has the old times, so no clone waits for the long search.
        let is_copy = outline.mark.is_some()
            && outline.mark == self.outline.mark
            && folder.device == self.folder.device;
        let reach = if is_copy { Reach::Far } else { Reach::Near };
        self.outline.resembles(&outline) && !self.folder.is_around(&self.path, reach)
    }

    /// The record as it is once the working tree has been seen at `root`.
    pub(super) fn seen_at(&self, root: &Path, folder: Fingerprint) -> Self {
        let mut seen = Self { path: root.into(), folder, ..self.clone() };
        if self.replaced.is_some_and(|old| old.matches(folder)) {
            seen.replaced = None;
        } else if !self.folder.matches(folder) {
            seen.replaced = Some(self.folder);
        }
        seen
    }

    fn keys(&self) -> Vec<String> {
        let mut keys = vec![folder_key(self.folder), path_key(&self.path)];
        keys.extend(self.replaced.map(folder_key));
        keys.extend(self.outline.mark.as_deref().map(mark_key));
        keys
    }
}

fn folder_key(folder: Fingerprint) -> String {
    format!("folder-{}", folder.key())
}

fn path_key(path: &Path) -> String {
    format!("path-{}", path_id(path))
}

fn mark_key(mark: &str) -> String {
    format!("mark-{mark}")
}

/// The records of one home. Nothing is created before the first write.
#[derive(Clone, Debug)]
pub(super) struct Registry {
    folder: PathBuf,
}

impl Registry {
    pub(super) fn in_home(home: &Path) -> Self {
        Self { folder: home.join("registry") }
    }

    fn record_path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    pub(super) fn has(&self, id: &str) -> bool {
        is_project_id(id) && self.record_path(id).exists()
    }

    pub(super) fn read(&self, id: &str) -> Option<Record> {
        let bytes = fs::read(self.record_path(id)).ok()?;
        let record = serde_json::from_slice(&bytes);
        record.inspect_err(|error| tracing::debug!(id, %error, "a record is damaged")).ok()
    }

    fn id_under(&self, key: &str) -> Option<String> {
        let id = fs::read_to_string(self.folder.join(key)).ok()?;
        if is_project_id(&id) { Some(id) } else { None }
    }

    fn record_under(&self, key: &str) -> Option<Record> {
        self.read(&self.id_under(key)?)
    }

    /// The record of this very folder, or of one that it has replaced.
    pub(super) fn recognise(&self, root: &Path, folder: Fingerprint) -> Option<Record> {
        if let Some(record) = self.record_under(&folder_key(folder))
            && record.is_of(root, folder)
        {
            return Some(record);
        }
        let record = self.record_under(&path_key(root))?;
        if *record.path != *root {
            return None;
        }
        let is_same = record.folder.matches(folder) || record.is_replaced_by(folder);
        if is_same { Some(record) } else { None }
    }

    /// The record of the folder that this one was made from by a move to another file system.
    pub(super) fn recognise_moved(&self, root: &Path, folder: Fingerprint) -> Option<Record> {
        // This spares a first launch the outline.
        if !self.folder.exists() {
            return None;
        }
        let record = self.record_under(&mark_key(&Outline::of(root).mark?))?;
        let is_same = record.is_of(root, folder)
            || (record.folder.device != folder.device && record.was_deleted());
        if is_same { Some(record) } else { None }
    }

    /// The id for a folder that was not recognised: the hash of its path, unless that is taken. It
    /// follows from the folder alone, so launches agree on it before any of them has written it.
    pub(super) fn new_id(&self, root: &Path, folder: Fingerprint) -> String {
        if let Some(id) = self.id_under(&folder_key(folder))
            && self.read(&id).is_none()
        {
            tracing::debug!(id, "a project's record is lost, and is made again");
            return id;
        }
        let mut id = path_id(root);
        // A launch in parallel may have written the record just now.
        while self.has(&id) && !self.read(&id).is_some_and(|record| record.is_of(root, folder)) {
            id = short_hash(format!("{id} {}", folder.key()).as_bytes());
        }
        id
    }

    /// Keeps other launches from changing records for as long as the file is open.
    pub(super) fn lock(&self) -> io::Result<File> {
        create_private_dir(&self.folder)?;
        let lock = File::open(&self.folder)?;
        for _ in 0..LOCK_ATTEMPTS {
            if lock.try_lock().is_ok() {
                return Ok(lock);
            }
            thread::sleep(LOCK_RETRY_DELAY);
        }
        tracing::debug!("the registry cannot be locked, and is written without the lock");
        Ok(lock)
    }

    /// Replaces a record and its keys. The caller holds the [lock](Self::lock).
    pub(super) fn write(&self, old: Option<&Record>, new: &Record) -> io::Result<()> {
        let keys = new.keys();
        for key in &keys {
            if self.id_under(key).as_ref() != Some(&new.id) && !self.is_reserved(key, new) {
                replace(&self.folder.join(key), new.id.as_bytes())?;
            }
        }
        // A torn record would keep its id from the very project that it was for.
        write_private(&self.record_path(&new.id), &serde_json::to_vec(new)?)?;
        for key in old.map(Record::keys).unwrap_or_default() {
            if !keys.contains(&key) && self.id_under(&key).as_ref() == Some(&new.id) {
                fs::remove_file(self.folder.join(key))?;
            }
        }
        Ok(())
    }

    /// A copy has the mark of its original, and a snapshot has its fingerprint too. Neither takes
    /// the key from an original that is still in its place.
    fn is_reserved(&self, key: &str, new: &Record) -> bool {
        self.record_under(key).is_some_and(|holder| {
            holder.path != new.path
                && holder.folder.is_at(&holder.path)
                && holder.keys().iter().any(|own| own == key)
        })
    }

    fn notes_folder(&self, above: Fingerprint) -> PathBuf {
        self.folder.join(format!("inside-{}", above.key()))
    }

    /// Notes a project that has no repository under each folder above it. After `git init` in one
    /// of those, the new repository learns of it from there.
    pub(super) fn note_above(&self, record: &Record) -> io::Result<()> {
        for above in record.path.ancestors().skip(1) {
            if let Some(fingerprint) = Fingerprint::of(above)
                && let Ok(relative) = record.path.strip_prefix(above)
                && above.parent().is_some()
            {
                let notes = self.notes_folder(fingerprint);
                create_private_dir(&notes)?;
                replace(&notes.join(&record.id), &serde_json::to_vec(&BytePath::from(relative))?)?;
            }
        }
        Ok(())
    }

    /// The relative paths that were [noted](Self::note_above) under a folder. Some may be stale.
    pub(super) fn noted_inside(&self, above: Fingerprint) -> Vec<BytePath> {
        let mut paths = Vec::new();
        for note in fs::read_dir(self.notes_folder(above)).into_iter().flatten().flatten() {
            if let Ok(bytes) = fs::read(note.path())
                && let Ok(path) = serde_json::from_slice(&bytes)
            {
                paths.push(path);
            }
        }
        paths
    }

    pub(super) fn remove_notes(&self, above: Fingerprint) -> io::Result<()> {
        match fs::remove_dir_all(self.notes_folder(above)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

/// Replaces a private file atomically. It does not wait for the disk, since a key or a note that
/// is lost is made again from its record.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut temporary = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    temporary.write_all(bytes)?;
    temporary.persist(path)?;
    Ok(())
}
