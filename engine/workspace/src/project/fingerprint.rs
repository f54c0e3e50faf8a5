//! Recognises a folder by what a rename keeps and a copy does not.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// What lies in a folder whose name starts so counts as deleted.
const TRASH_NAMES: [&str; 2] = ["Trash", ".Trash"];

/// How far a search for a folder goes.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// It takes a few milliseconds, and enters no hidden folder.
    Near,
    /// It may take seconds.
    Far,
}

impl Reach {
    /// The search gives up after this many entries.
    fn entries(self) -> usize {
        match self {
            Self::Near => 5_000,
            Self::Far => 500_000,
        }
    }

    fn enters(self, name: &str) -> bool {
        let is_trash = TRASH_NAMES.iter().any(|trash| name.starts_with(trash));
        match self {
            Self::Near => !is_trash && !name.starts_with('.'),
            Self::Far => !is_trash && name != ".git",
        }
    }
}

/// A folder's inode, with the birth time that tells it from a later user of the same number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub(super) device: u64,
    pub(super) inode: u64,
    /// In nanoseconds since 1970. Some file systems do not keep it.
    pub(super) born: Option<u64>,
}

impl Fingerprint {
    pub(super) fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::from_metadata)
    }

    fn from_metadata(metadata: &Metadata) -> Self {
        let born = metadata.created().ok().and_then(nanoseconds);
        Self { device: metadata.dev(), inode: metadata.ino(), born }
    }

    /// The device counts only where there is no birth time, since its number can change with each
    /// boot or mount.
    pub(super) fn matches(self, other: Self) -> bool {
        self.inode == other.inode
            && self.born == other.born
            && (self.born.is_some() || self.device == other.device)
    }

    /// Text that is equal for fingerprints that [match](Self::matches).
    pub(super) fn key(self) -> String {
        match self.born {
            Some(born) => format!("{}-{born}", self.inode),
            None => format!("{}-on-{}", self.inode, self.device),
        }
    }

    pub(super) fn is_at(self, path: &Path) -> bool {
        Self::of(path).is_some_and(|found| found.matches(self))
    }

    /// Whether the folder still exists around the place where it was, as it does after a rename.
    /// The nearest folders are searched first.
    pub(super) fn is_around(self, old_path: &Path, reach: Reach) -> bool {
        let Some(start) = old_path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
            return false;
        };
        let mut waiting = VecDeque::from([start.to_owned()]);
        let mut seen = HashSet::from([old_path.to_owned()]);
        let mut entries_left = reach.entries();
        while let Some(folder) = waiting.pop_front() {
            let is_same_device = Self::of(&folder).is_some_and(|found| found.device == self.device);
            if !is_same_device || !seen.insert(folder.clone()) {
                continue;
            }
            waiting.extend(folder.parent().map(Path::to_owned));
            let Ok(entries) = fs::read_dir(&folder) else { continue };
            for entry in entries.flatten().take(entries_left) {
                entries_left -= 1;
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    continue;
                }
                if self.is_at(&entry.path()) {
                    return true;
                }
                if reach.enters(&entry.file_name().to_string_lossy()) {
                    waiting.push_back(entry.path());
                }
            }
            if entries_left == 0 {
                break;
            }
        }
        false
    }
}

/// Whether a folder that has left `old_path` is found close to it.
pub(crate) fn is_near(folder: &Metadata, old_path: &Path) -> bool {
    Fingerprint::from_metadata(folder).is_around(old_path, Reach::Near)
}

/// A time of zero stands for one that is not known.
pub(super) fn nanoseconds(time: SystemTime) -> Option<u64> {
    match time.duration_since(UNIX_EPOCH).ok()?.as_nanos() {
        0 => None,
        count => count.try_into().ok(),
    }
}

/// Names the very folder, and the very repository in it, that the user has agreed to something for.
/// It outlasts a rename, and no copy, clone or move to another file system.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderProof {
    folder: Fingerprint,
    /// When `.git` was made.
    repository: Option<u64>,
    /// Without a birth time, a new folder elsewhere could have the same fingerprint.
    path: String,
}

impl FolderProof {
    /// The proof for a folder as it is now, if it exists.
    pub fn of(root: &Path) -> Option<Self> {
        let folder = Fingerprint::of(root)?;
        Some(Self { folder, repository: repository_made(root), path: super::path_id(root) })
    }

    /// Whether `present` is of the same folder. A repository may have been started in it since.
    pub fn covers(&self, present: &Self) -> bool {
        let is_other_repository = match (self.repository, present.repository) {
            (Some(then), Some(now)) => then != now,
            _ => false,
        };
        self.folder.matches(present.folder)
            && (self.folder.born.is_some() || self.path == present.path)
            && !is_other_repository
    }

    /// Whether the folder or its repository is known to have been made after this time.
    pub fn is_newer_than(&self, time: SystemTime) -> bool {
        self.folder.born.max(self.repository) > nanoseconds(time)
    }
}

fn repository_made(root: &Path) -> Option<u64> {
    // In a worktree `.git` is a file, which git rewrites when the worktree moves.
    let git = root.join(".git/");
    if let Some(born) = Fingerprint::of(&git)?.born {
        return Some(born);
    }
    // Git writes this file once, and a copy cannot keep the time of its last change of status.
    let description = git.join("description").metadata().ok()?;
    u64::try_from(description.ctime().checked_mul(1_000_000_000)? + description.ctime_nsec()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_birth_time_stands_in_for_the_device_and_tells_a_reused_inode() {
        let print = |device, inode, born| Fingerprint { device, inode, born };
        for (first, second, expected) in [
            (print(1, 7, Some(5)), print(2, 7, Some(5)), true),
            (print(1, 7, Some(5)), print(1, 7, Some(6)), false),
            (print(1, 7, Some(5)), print(1, 8, Some(5)), false),
            (print(1, 7, None), print(1, 7, None), true),
            (print(1, 7, None), print(2, 7, None), false),
        ] {
            assert_eq!(first.matches(second), expected, "{first:?} {second:?}");
            assert_eq!(first.key() == second.key(), expected);
        }
    }

    #[test]
    fn a_proof_needs_the_same_repository_and_without_a_birth_time_the_same_path() {
        let proof = |born, repository, path: &str| FolderProof {
            folder: Fingerprint { device: 1, inode: 7, born },
            repository,
            path: path.to_owned(),
        };
        for (agreed, present, expected) in [
            (proof(Some(5), Some(6), "a"), proof(Some(5), Some(6), "b"), true),
            (proof(Some(5), None, "a"), proof(Some(5), Some(6), "a"), true),
            (proof(Some(5), Some(6), "a"), proof(Some(5), Some(9), "a"), false),
            (proof(None, None, "a"), proof(None, None, "a"), true),
            (proof(None, None, "a"), proof(None, None, "b"), false),
        ] {
            assert_eq!(agreed.covers(&present), expected, "{agreed:?} {present:?}");
        }
    }
}
