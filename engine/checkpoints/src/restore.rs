//! Writes a planned undo or redo.
//!
//! Each path is looked at just before it is written, and is left if it is not as the plan found
//! it. Every state that a crash can leave is recognised, so a restore can simply be repeated.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use praisonai_state::event::{FileChange, Version};
use praisonai_workspace::files::atomic;

use crate::moves::Move;
use crate::read_only::UnlockedFolders;
use crate::skip::SkipReason;
use crate::store::Store;
use crate::tracker::Tracker;
use crate::version::is_folder;
use crate::{hard_links, log_path, version};

/// A folder has this mode until it has been filled.
const NEW_FOLDER_MODE: u32 = 0o700;
const OWNER_SEARCH: u32 = 0o100;

/// Why one path was not restored, or not wholly.
#[derive(Debug, thiserror::Error)]
enum RestoreError {
    #[error("a folder above it is now a link")]
    LinkAbove,
    #[error("it changed in the meantime")]
    ChangedSincePlan,
    #[error("it is restored, but its other hard links keep the change")]
    OtherNamesLeft,
    #[error("it may not be on disk yet: {0}")]
    NotDurable(io::Error),
    #[error(transparent)]
    NotStored(#[from] SkipReason),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// One restore. The paths of its changes are real ones.
struct Writer<'a> {
    store: &'a Store,
    root: &'a Path,
    unlocked: UnlockedFolders<'a>,
    /// The folders whose entries or modes must reach the disk.
    folders: BTreeSet<PathBuf>,
    failed: BTreeMap<PathBuf, RestoreError>,
}

impl Tracker<'_> {
    /// Writes planned changes, and names those that it could not, each with the reason. All that it
    /// wrote is on disk when it returns.
    ///
    /// Doing so again is harmless, so an undo that was cut short can be finished.
    pub fn restore(&self, changes: &[FileChange]) -> Vec<String> {
        let _guard = match self.store.open() {
            Ok(guard) => guard,
            Err(error) => return vec![format!("all files ({error})")],
        };
        let root = self.work_dir.root();
        let mut real_changes = log_path::all_to_real(self.work_dir, changes);
        let claims = real_changes.iter().map(|change| (change.path.clone(), change.before.clone()));
        let entry = self.ledger.begin_write(root, claims.collect());

        let writer = Writer {
            store: self.store,
            root,
            unlocked: UnlockedFolders::load(self.store, root, changes),
            folders: BTreeSet::new(),
            failed: BTreeMap::new(),
        };
        let failed = writer.write_all(&real_changes);

        real_changes
            .retain(|change| failed.get(&*change.path).is_none_or(RestoreError::is_written));
        // Another session's command finds a move at the path that it leads to.
        for change in &mut real_changes {
            if let Some(moved) = Move::of(&change.path, change) {
                *change = moved.arrival();
            }
        }
        match entry {
            Ok(entry) => entry.end(real_changes),
            Err(error) => tracing::debug!(%error, "other sessions are not told of a restore"),
        }
        let mut names = Vec::new();
        for (path, error) in failed {
            names.push(format!("{} ({error})", log_path::to_shown(self.work_dir, &path)));
        }
        names
    }
}

impl RestoreError {
    fn is_written(&self) -> bool {
        matches!(self, Self::OtherNamesLeft | Self::NotDurable(_))
    }
}

impl Writer<'_> {
    fn write_all(mut self, changes: &[FileChange]) -> BTreeMap<PathBuf, RestoreError> {
        let changes = &self.without_sealed(changes);
        self.note_folders(changes);
        for folder in &self.folders {
            atomic::remove_leftovers(folder);
        }

        // A file that gets a name back may be replaced first, and could not be recognised then.
        let relinked = changes.iter().filter(|change| change.relinked.is_some());
        let relinked: Vec<_> = relinked.map(|it| (it, hard_links::kept_name(it))).collect();
        let changes = &self.make_moves(changes);

        // Deletions go from the deepest path up, and then the rest from the top down.
        let deletions = changes.iter().rev().filter(|change| change.after == Version::Absent);
        let others = changes.iter().filter(|change| change.after != Version::Absent);
        let mut in_place = Vec::new();
        for change in deletions.chain(others) {
            if change.in_place.is_some() {
                in_place.push(change);
                continue;
            }
            let written = self.replace(change, None);
            self.note(&change.path, written);
        }
        // By now these files have lost the names that were to leave them.
        for names in group_by_file(in_place) {
            self.write_linked_file(&names);
        }
        self.relink(relinked);

        // Modes come last, since a read-only folder cannot be filled.
        for folder in self.unlocked.paths() {
            let locked = self.unlocked.lock(&folder);
            self.note(&folder, locked.map_err(RestoreError::Io));
        }
        for change in changes.iter().rev() {
            if let Version::Folder { mode } = change.after {
                let set = self.set_folder_mode(change, mode);
                self.note(&change.path, set);
            }
        }
        self.sync_folders();
        self.unlocked.forget();
        self.failed
    }

    /// Makes the moves among `changes`, each after the folders that it needs, and returns the rest.
    fn make_moves(&mut self, changes: &[FileChange]) -> Vec<FileChange> {
        let mut moves = Vec::new();
        let mut rest = Vec::new();
        for change in changes {
            match Move::of(&change.path, change) {
                Some(planned) => moves.push(planned),
                None => rest.push(change.clone()),
            }
        }
        let above: BTreeSet<&Path> = moves.iter().flat_map(|it| it.to.ancestors()).collect();
        for change in rest.iter().filter(|it| is_folder(&it.after) && above.contains(&*it.path)) {
            let written = self.replace(change, None);
            self.note(&change.path, written);
        }
        for planned in &moves {
            let moved = self.make_move(planned);
            self.note(&planned.from, moved);
        }
        rest
    }

    fn make_move(&mut self, planned: &Move) -> Result<(), RestoreError> {
        let Move { from, to, .. } = planned;
        if version::has_link_above(self.root, to) {
            return Err(RestoreError::LinkAbove);
        }
        self.folders.extend(to.parent().map(Path::to_owned));
        match to.symlink_metadata() {
            Ok(_) if planned.is_at(to) => return Ok(()),
            Ok(_) => return Err(RestoreError::ChangedSincePlan),
            // An earlier attempt has closed a folder above, which it does last.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !planned.is_at(from) => {
                return Ok(());
            }
            Err(_) => {}
        }
        if version::has_link_above(self.root, from) || !planned.is_at(from) {
            return Err(RestoreError::ChangedSincePlan);
        }
        self.create_folders_above(to)?;
        Ok(self.unlocked.rename(from, to)?)
    }

    /// Joins restored names to the file that had lost them, each given with a name that it has kept.
    /// One whose file has another content or mode by now stays a file of its own.
    fn relink(&mut self, changes: Vec<(&FileChange, Option<PathBuf>)>) {
        let mut restored = HashMap::<u64, &Path>::new();
        for (change, kept_name) in changes {
            let path = &*change.path;
            let Some(link) = &change.relinked else { continue };
            let is_alike = |name: &&Path| self.current(name).as_ref() == Ok(&change.after);
            if !is_alike(&path) {
                continue;
            }
            let first = *restored.entry(link.inode).or_insert(path);
            let twin = kept_name.as_deref().into_iter().chain([first]).find(is_alike);
            if let Some(twin) = twin
                && twin != path
                && hard_links::linked_file(path).is_none()
            {
                let link = || atomic::replace_with(path, |new| fs::hard_link(twin, new));
                if let Err(error) = self.unlocked.write(path, link) {
                    tracing::debug!(?path, %error, "a restored file is not linked again");
                }
            }
        }
    }

    /// Leaves out what lies in a folder that an earlier attempt has given a mode which keeps us out.
    /// Modes are set last and the deepest first, so all in there is done.
    fn without_sealed(&self, changes: &[FileChange]) -> Vec<FileChange> {
        let mut sealed = Vec::<&Path>::new();
        let mut open = Vec::new();
        for change in changes {
            if sealed.iter().any(|folder| change.path.starts_with(folder))
                && self.current(&change.path).is_err()
            {
                continue;
            }
            if matches!(change.after, Version::Folder { mode } if mode & OWNER_SEARCH == 0)
                && self.current(&change.path).is_ok_and(|current| current == change.after)
            {
                sealed.push(&change.path);
            }
            open.push(change.clone());
        }
        open
    }

    /// Includes the folders of changes that are done already, which a crash may have left unsynced.
    fn note_folders(&mut self, changes: &[FileChange]) {
        for change in changes {
            self.folders.extend(change.path.parent().map(Path::to_owned));
            if is_folder(&change.after) {
                self.folders.insert(change.path.to_path_buf());
            }
        }
        self.folders.retain(|folder| !leads_elsewhere(self.root, folder));
    }

    fn note(&mut self, path: &Path, outcome: Result<(), RestoreError>) {
        if let Err(error) = outcome {
            self.failed.entry(path.to_owned()).or_insert(error);
        }
    }

    fn current(&self, path: &Path) -> Result<Version, SkipReason> {
        version::capture_covered(&self.store.objects, self.root, path)
    }

    /// Puts a new entry under a name, unless that is done already. A file becomes another name of
    /// `twin`, if there is one.
    fn replace(&mut self, change: &FileChange, twin: Option<&Path>) -> Result<(), RestoreError> {
        let path = &*change.path;
        if !is_folder(&change.after) {
            // A folder that has been emptied is compared with the plan by its own mode.
            self.unlocked.lock(path)?;
        }
        let current = self.current(path)?;
        if current == change.after || (is_folder(&current) && is_folder(&change.after)) {
            return Ok(());
        }
        if version::has_link_above(self.root, path) {
            return Err(RestoreError::LinkAbove);
        }
        if !self.is_as_planned(&current, change) {
            return Err(RestoreError::ChangedSincePlan);
        }
        // Nothing is removed until the content is in hand.
        let content = match &change.after {
            Version::File { hash, .. } => self.store.objects.get(hash)?,
            _ => Vec::new(),
        };
        self.make_way(path, &current, &change.after)?;
        let durable = self.store.durable;
        self.unlocked.write(path, || match (&change.after, twin) {
            (Version::Absent, _) => Ok(()),
            (Version::TooLarge { .. } | Version::Moved { .. }, _) => {
                Err(ErrorKind::InvalidInput.into())
            }
            (Version::Folder { .. }, _) => DirBuilder::new().mode(NEW_FOLDER_MODE).create(path),
            (Version::Link { target }, _) => atomic::replace_with(path, |new| symlink(target, new)),
            (Version::File { mode, .. }, None) => atomic::replace(path, &content, *mode, durable),
            (Version::File { .. }, Some(twin)) => {
                atomic::replace_with(path, |new| fs::hard_link(twin, new))
            }
        })?;
        Ok(())
    }

    /// Whether `current` is what the plan found, or what a crash in the middle of `change` leaves.
    fn is_as_planned(&self, current: &Version, change: &FileChange) -> bool {
        use Version::{Absent, File};

        match (current, &change.before, &change.after) {
            _ if *current == change.before => true,
            (Absent, before, after) => is_folder(before) != is_folder(after),
            (File { hash, mode }, File { hash: old, mode: old_mode }, File { hash: new, .. })
                if change.in_place.is_some() =>
            {
                let contents = [hash, old, new].map(|hash| self.store.objects.get(hash));
                let [Ok(current), Ok(old), Ok(new)] = contents else { return false };
                hard_links::is_mode_during_overwrite(*mode, *old_mode)
                    && hard_links::is_partly_overwritten(&current, &old, &new)
            }
            _ => false,
        }
    }

    /// Creates the folders above a path, or removes what is there if `target` cannot be renamed
    /// over it.
    fn make_way(&mut self, path: &Path, current: &Version, target: &Version) -> io::Result<()> {
        match (current, target) {
            (Version::Absent, _) => self.create_folders_above(path),
            (Version::Folder { .. }, _) => self.unlocked.write(path, || fs::remove_dir(path)),
            (_, Version::Absent | Version::Folder { .. }) => {
                self.unlocked.write(path, || fs::remove_file(path))
            }
            _ => Ok(()),
        }
    }

    /// The plan has these folders, unless they are the root or have gone since.
    fn create_folders_above(&mut self, path: &Path) -> io::Result<()> {
        let missing: Vec<&Path> =
            path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            self.unlocked.write(folder, || fs::create_dir(folder))?;
            self.folders.extend(folder.parent().map(Path::to_owned));
        }
        Ok(())
    }

    /// Restores names of one file that was changed in place. They stay one file either way.
    fn write_linked_file(&mut self, names: &[&FileChange]) {
        match self.overwrite(names) {
            Ok(true) => return,
            Ok(false) => {}
            Err(error) => tracing::debug!(%error, "a file is not restored in place"),
        }
        let mut twin = None;
        for change in names {
            let is_pending = self.current(&change.path).is_ok_and(|now| now != change.after);
            let mut written = self.replace(change, twin);
            if written.is_ok() && is_pending {
                twin = Some(&*change.path);
                if change.in_place.is_some_and(|mark| mark.other_names > 0) {
                    written = Err(RestoreError::OtherNamesLeft);
                }
            }
            self.note(&change.path, written);
        }
    }

    /// Writes in the file itself. Returns `false` if that would reach a name that the change did
    /// not, or if the file is not as planned.
    fn overwrite(&self, names: &[&FileChange]) -> Result<bool, RestoreError> {
        let change = names[0];
        let (Some(mark), Version::File { hash, mode }) = (change.in_place, &change.after) else {
            return Ok(false);
        };
        let Some(metadata) = hard_links::linked_file(&change.path) else { return Ok(false) };
        let current = self.current(&change.path)?;
        if !hard_links::has_expected_names(&metadata, mark, names.len())
            || names.iter().any(|name| version::has_link_above(self.root, &name.path))
            || (current != change.after && !self.is_as_planned(&current, change))
        {
            return Ok(false);
        }
        let content = match &current {
            Version::File { hash: present, .. } if present == hash => None,
            _ => Some(self.store.objects.get(hash)?),
        };
        let file = hard_links::overwrite(&change.path, &metadata, content.as_deref(), *mode)?;
        if self.store.durable {
            file.sync_all()?;
        }
        Ok(true)
    }

    fn set_folder_mode(&self, change: &FileChange, mode: u32) -> Result<(), RestoreError> {
        let current = self.current(&change.path)?;
        if current == change.after {
            return Ok(());
        }
        let is_as_planned = match current {
            Version::Folder { .. } if is_folder(&change.before) => current == change.before,
            // A new folder may have inherited the setgid bit.
            Version::Folder { mode } => mode & 0o777 == NEW_FOLDER_MODE,
            _ => false,
        };
        if !is_as_planned {
            return Err(RestoreError::ChangedSincePlan);
        }
        Ok(fs::set_permissions(&change.path, Permissions::from_mode(mode))?)
    }

    fn sync_folders(&mut self) {
        if !self.store.durable {
            return;
        }
        for folder in std::mem::take(&mut self.folders) {
            if !folder.is_dir() {
                continue;
            }
            match File::open(&folder).and_then(|folder| folder.sync_all()) {
                Err(error) if is_unsyncable(&error) => {
                    tracing::debug!(?folder, %error, "a folder cannot be synced");
                }
                synced => self.note(&folder, synced.map_err(RestoreError::NotDurable)),
            }
        }
    }
}

/// Whether the error says that a folder cannot be read, or that its file system syncs no folders.
fn is_unsyncable(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported)
}

fn leads_elsewhere(root: &Path, folder: &Path) -> bool {
    folder.is_symlink() || version::has_link_above(root, folder)
}

/// Puts together the changes whose paths are names of one file, and that are to end alike.
fn group_by_file(changes: Vec<&FileChange>) -> Vec<Vec<&FileChange>> {
    let mut singles = Vec::new();
    let mut groups = BTreeMap::<_, Vec<&FileChange>>::new();
    for change in changes {
        match (hard_links::linked_file(&change.path), &change.after) {
            (Some(file), Version::File { hash, mode }) => {
                groups.entry((file.dev(), file.ino(), hash, mode)).or_default().push(change);
            }
            _ => singles.push(vec![change]),
        }
    }
    singles.extend(groups.into_values());
    singles
}

#[cfg(test)]
mod tests;
