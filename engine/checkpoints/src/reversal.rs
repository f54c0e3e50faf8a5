//! Works out how to take changes back. What someone else has changed since stays.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use praisonai_state::event::{FileChange, Version};

use crate::error::CheckpointError;
use crate::moves::{self, Move};
use crate::objects::Objects;
use crate::skip::SkipReason;
use crate::store::StoreGuard;
use crate::tracker::Tracker;
use crate::version::hash_of;
use crate::{hard_links, log_path, merge, version, walk};

/// The mode of a folder that someone else has deleted, and that a restored path needs.
const NEEDED_FOLDER_MODE: u32 = 0o755;
const OWNER_WRITE: u32 = 0o200;

/// A plan for taking changes back. The store is not pruned until it is dropped.
pub struct Restoration {
    /// The changes to write, each from what is there now to what will be. A folder comes before
    /// what is in it.
    pub changes: Vec<FileChange>,
    /// The paths that stay as they are, each with the reason.
    pub left: Vec<String>,
    _guard: StoreGuard,
}

/// Why a path stays as it is.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("you or another session changed it too")]
    Conflict,
    #[error("it holds other files")]
    NotEmpty,
    #[error("it cannot be listed: {0}")]
    NotListed(io::Error),
    #[error("a folder above it is now a file or a link")]
    NoFolderAbove,
    #[error("it has the content of a file that cannot go back")]
    LastCopy,
    #[error("it is not stored, and cannot be moved back to {0}")]
    NotMovedBack(String),
    /// What cannot be stored could not be brought back by a redo.
    #[error(transparent)]
    NotStored(SkipReason),
}

/// A plan in the making, by real path.
struct Planner<'a> {
    objects: &'a Objects,
    root: &'a Path,
    changes: BTreeMap<PathBuf, FileChange>,
    left: BTreeMap<PathBuf, Obstacle>,
}

impl Tracker<'_> {
    /// Works out how to take back changes that were made in this order, and writes nothing to the
    /// workspace. It fails if any content that it needs is missing.
    pub fn plan_reversal(&self, made: &[FileChange]) -> Result<Restoration, CheckpointError> {
        let guard = self.store.open()?;
        let mut histories = BTreeMap::<PathBuf, Vec<&FileChange>>::new();
        let mut made_moves = Vec::new();
        for change in made {
            let real = log_path::to_real(self.work_dir, &change.path);
            if moves::is_move(change) {
                made_moves.extend(Move::of(&real, change));
            } else {
                histories.entry(real).or_default().push(change);
            }
        }

        let mut planner = Planner {
            objects: &self.store.objects,
            root: self.work_dir.root(),
            changes: BTreeMap::new(),
            left: BTreeMap::new(),
        };
        for (path, history) in &histories {
            planner.plan_path(path, history).map_err(|source| {
                let path = log_path::to_shown(self.work_dir, path);
                CheckpointError::MissingContent { path, source }
            })?;
        }
        let mut ways_back: Vec<Move> =
            moves::joined(made_moves).into_iter().map(Move::reversed).collect();
        ways_back.retain(|back| {
            !back.is_at(&back.to) || version::has_link_above(planner.root, &back.to)
        });
        let (mut possible, mut stuck) = planner.plan_moves(ways_back, &histories);
        // Each path that is left can keep another from going.
        loop {
            let left = planner.left.len();
            planner.keep_last_copies(&histories);
            planner.keep_folders_that_hold_more();
            planner.provide_folders();
            for back in possible.extract_if(.., |back| planner.left.contains_key(&back.to)) {
                planner.changes.remove(&back.from);
                stuck.push(back);
            }
            if planner.left.len() == left {
                break;
            }
        }
        // A move is written as one change, at the path that it leaves.
        for back in possible {
            planner.changes.remove(&back.to);
        }
        for back in stuck {
            let obstacle = Obstacle::NotMovedBack(log_path::to_shown(self.work_dir, &back.to));
            planner.left.insert(back.from, obstacle);
        }
        planner.part_names_that_end_differently();
        self.store.flush()?;

        let mut changes = Vec::new();
        for (path, change) in planner.changes {
            changes.push(FileChange { path: log_path::from_real(self.work_dir, &path), ..change });
        }
        let mut left = Vec::new();
        for (path, obstacle) in planner.left {
            let shown = log_path::to_shown(self.work_dir, &path);
            let is_folder = matches!(obstacle, Obstacle::NotEmpty | Obstacle::NotListed(_));
            let slash = if is_folder { "/" } else { "" };
            left.push(format!("{shown}{slash} ({obstacle})"));
        }
        Ok(Restoration { changes, left, _guard: guard })
    }
}

impl Planner<'_> {
    /// Takes back one path's changes, which are given oldest first. It fails if a content is
    /// missing.
    fn plan_path(&mut self, path: &Path, history: &[&FileChange]) -> io::Result<()> {
        let current = match version::capture_covered(self.objects, self.root, path) {
            Ok(current) => current,
            Err(reason) => {
                self.leave(path, Obstacle::NotStored(reason));
                return Ok(());
            }
        };
        let mut target = current.clone();
        for change in history.iter().rev() {
            let Some(earlier) = merge::without_change(self.objects, &target, change)? else {
                self.leave(path, Obstacle::Conflict);
                return Ok(());
            };
            target = earlier;
        }
        if target == current {
            return Ok(());
        }
        if matches!(target, Version::TooLarge { .. }) {
            self.leave(path, Obstacle::NotStored(SkipReason::TooLarge));
            return Ok(());
        }
        // The content is read now, so that an undo is refused before it has touched any file.
        if let Version::File { hash, .. } = &target {
            self.objects.get(hash)?;
        }
        let in_place = hard_links::in_place_throughout(history);
        let relinked = hash_of(&target).and_then(|_| hard_links::first_unlinked(history));
        let change = FileChange::new(path.into(), current, target);
        self.changes.insert(path.to_owned(), FileChange { in_place, relinked, ..change });
        Ok(())
    }

    /// Plans both ends of each move that can be made. Returns those moves, and then the others.
    fn plan_moves(
        &mut self,
        moves: Vec<Move>,
        histories: &BTreeMap<PathBuf, Vec<&FileChange>>,
    ) -> (Vec<Move>, Vec<Move>) {
        let mut ends: Vec<PathBuf> =
            moves.iter().flat_map(|it| [it.from.clone(), it.to.clone()]).collect();
        ends.sort_unstable();
        // The order of writes would matter if anything else were written at an end, or in it.
        let is_alone = |end: &PathBuf| {
            let next_end = ends.get(ends.partition_point(|other| other < end) + 1);
            let next_change = histories.range::<PathBuf, _>(end..).next().map(|(path, _)| path);
            !next_end.into_iter().chain(next_change).any(|next| next.starts_with(end))
                && !end.ancestors().skip(1).any(|above| ends.binary_search(&above.into()).is_ok())
        };
        let (possible, stuck): (Vec<Move>, _) = moves
            .into_iter()
            .partition(|it| is_alone(&it.from) && is_alone(&it.to) && self.can_move(it));
        for planned in &possible {
            self.changes.insert(planned.from.clone(), planned.departure());
            self.changes.insert(planned.to.clone(), planned.arrival());
        }
        (possible, stuck)
    }

    fn can_move(&self, planned: &Move) -> bool {
        // A folder can get another parent only if it can be written.
        let is_fixed = planned.from.parent() != planned.to.parent()
            && planned.from.metadata().is_ok_and(|it| it.is_dir() && it.mode() & OWNER_WRITE == 0);
        let is_free = version::has_link_above(self.root, &planned.to)
            || planned.to.symlink_metadata().is_err_and(|error| walk::is_missing(&error));
        planned.is_at(&planned.from)
            && !version::has_link_above(self.root, &planned.from)
            && !is_fixed
            && is_free
    }

    fn leave(&mut self, path: &Path, obstacle: Obstacle) {
        self.changes.remove(path);
        self.left.insert(path.to_owned(), obstacle);
    }

    /// A file that was moved keeps its new name if it cannot get its old one back.
    fn keep_last_copies(&mut self, histories: &BTreeMap<PathBuf, Vec<&FileChange>>) {
        let mut stranded = HashSet::new();
        for path in self.left.keys() {
            for change in histories.get(path).into_iter().flatten() {
                stranded.extend(hash_of(&change.before));
            }
        }
        stranded.remove(blake3::hash(b"").to_hex().as_str());
        let brought_stranded = |change: &&FileChange| {
            let content = hash_of(&change.after);
            content != hash_of(&change.before)
                && content.is_some_and(|hash| stranded.contains(hash))
        };
        for (path, history) in histories {
            let loses_content = self.changes.get(path).is_some_and(|change| {
                hash_of(&change.before).is_some_and(|hash| Some(hash) != hash_of(&change.after))
            });
            if loses_content && history.iter().any(brought_stranded) {
                self.leave(path, Obstacle::LastCopy);
            }
        }
    }

    /// Writing in a file reaches all of its names. If one that we know of is to stay, or to end
    /// differently, it must not pass for one of those that the change reached out of sight.
    fn part_names_that_end_differently(&mut self) {
        let inode_of = |path: &Path| Some(hard_links::linked_file(path)?.ino());
        let mut divided: HashSet<u64> =
            self.left.keys().filter_map(|path| inode_of(path)).collect();
        let mut targets = HashMap::new();
        for (path, change) in &self.changes {
            if change.in_place.is_some()
                && let Some(inode) = inode_of(path)
                && *targets.entry(inode).or_insert(&change.after) != &change.after
            {
                divided.insert(inode);
            }
        }
        for mark in self.changes.values_mut().filter_map(|change| change.in_place.as_mut()) {
            if divided.contains(&mark.inode) {
                mark.other_names = 0;
            }
        }
    }

    /// A folder goes only if the plan empties it, so the deepest are settled first.
    fn keep_folders_that_hold_more(&mut self) {
        let mut folders = Vec::new();
        for (path, change) in self.changes.iter().rev() {
            if version::is_folder(&change.before) && !version::is_folder(&change.after) {
                folders.push(path.clone());
            }
        }
        for folder in folders {
            match self.empties(&folder) {
                Ok(true) => {}
                Ok(false) => self.leave(&folder, Obstacle::NotEmpty),
                Err(error) => self.leave(&folder, Obstacle::NotListed(error)),
            }
        }
    }

    fn empties(&self, folder: &Path) -> io::Result<bool> {
        for entry in fs::read_dir(folder)? {
            let planned = self.changes.get(&entry?.path());
            if planned.is_none_or(|change| change.after != Version::Absent) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Sees to it that every path that comes back has folders above it, or is left.
    fn provide_folders(&mut self) {
        let mut arrivals = Vec::new();
        for (path, change) in &self.changes {
            if change.after != Version::Absent {
                arrivals.push(path.clone());
            }
        }
        for path in arrivals {
            let Some(missing) = self.missing_folders_above(&path) else {
                self.leave(&path, Obstacle::NoFolderAbove);
                continue;
            };
            for folder in missing {
                self.plan_folder(folder);
            }
        }
    }

    /// The folders above a path that would be absent once the plan is written, or `None` if a file
    /// or a link would be in the place of one.
    fn missing_folders_above<'p>(&self, path: &'p Path) -> Option<Vec<&'p Path>> {
        let mut missing = Vec::new();
        for folder in version::folders_above(self.root, path) {
            match self.changes.get(folder).map(|change| &change.after) {
                Some(Version::Folder { .. }) => {}
                Some(Version::Absent) => missing.push(folder),
                Some(_) => return None,
                None if version::has_link_above(self.root, folder) => missing.push(folder),
                None => match folder.symlink_metadata() {
                    Ok(metadata) if metadata.is_dir() => {}
                    Ok(_) => return None,
                    // The root is no path of the workspace. The first write creates it again.
                    Err(_) if folder == self.root => {}
                    Err(_) => missing.push(folder),
                },
            }
        }
        Some(missing)
    }

    /// Has a folder be at a path where nothing would be.
    fn plan_folder(&mut self, path: &Path) {
        let before = self.changes.remove(path).map_or(Version::Absent, |change| change.before);
        if !version::is_folder(&before) {
            let after = Version::Folder { mode: NEEDED_FOLDER_MODE };
            self.changes.insert(path.to_owned(), FileChange::new(path.into(), before, after));
        }
    }
}
