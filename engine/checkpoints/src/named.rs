//! The things that a command names and that no scan looks at: those outside the workspace, or deep
//! in a folder that is not scanned.
//!
//! If one of them has gone afterwards, a file that the command wrote may be all that is left of it.
//! If one with several names was written, the write may have reached a file of the workspace, which
//! a watcher is silent on.

use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use praisonai_state::BytePath;
use serde::{Deserialize, Serialize};

use crate::command_text::CommandText;
use crate::folder::Zone;
use crate::ignored;
use crate::scan::{self, Identity, Scan};

const ENDING_BYTES: u64 = 4096;

/// What one command names, as it was before the command.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Named {
    entries: Vec<NamedEntry>,
    /// What it names that the scan has met and left out.
    skipped: Vec<NamedEntry>,
    /// The real paths of the build folders that it may copy from. `None` if it has no text.
    read_builds: Option<Vec<BytePath>>,
    /// Whether the command moves something whose path its text does not give.
    pub(crate) moves_unknown: bool,
    makes_links: bool,
    /// Whether it runs a program that may touch any file.
    pub(crate) runs_script: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct NamedEntry {
    real: BytePath,
    identity: Identity,
    changed_at: i64,
    modified_at: i64,
    /// Whether the command was to move or remove it.
    is_taken: bool,
    /// This is known of a file whose content may live on in another once it is overwritten: one that is
    /// in the workspace, or that the command may also copy.
    ending: Option<Ending>,
    /// The real path of the build or dependency folder that it lies in.
    build: Option<BytePath>,
}

/// Where a file ended, and with what. If that is still there, the file has only been added to.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Ending {
    length: u64,
    checksum: u8,
}

impl Ending {
    fn of(file: &Path, length: u64) -> Option<Self> {
        let mut last = vec![0; length.min(ENDING_BYTES) as usize];
        File::open(file)
            .ok()?
            .read_exact_at(&mut last, length.saturating_sub(ENDING_BYTES))
            .ok()?;
        // It is kept on disk while the command runs, and so must tell nothing of a secret.
        Some(Self { length, checksum: blake3::hash(&last).as_bytes()[0] })
    }
}

/// Something that is not stored, and has gone.
pub(crate) struct Lost {
    /// When it was made and last changed, in nanoseconds since the epoch.
    pub(crate) times: [Option<i64>; 2],
    /// The real path of the build or dependency folder that it was, or lay in.
    pub(crate) build: Option<PathBuf>,
}

impl NamedEntry {
    fn is_overwritten(&self) -> bool {
        let (Some(ending), None, Ok(now)) = (&self.ending, &self.build, self.real.metadata())
        else {
            return false;
        };
        let has_only_grown = || {
            now.len() > ending.length
                && Ending::of(&self.real, ending.length).as_ref() == Some(ending)
        };
        scan::modified_at(&now) != self.modified_at && !has_only_grown()
    }

    fn times(&self) -> [Option<i64>; 2] {
        [self.identity.born, Some(self.changed_at)]
    }
}

impl Named {
    /// Looks at the paths in a command's `text` that `scan`, which is of `root`, does not hold.
    pub(crate) fn look(text: CommandText, root: &Path, scan: &Scan) -> Self {
        let CommandText { paths, sources, moves_unknown, makes_links, runs_script } = text;
        let mut skipped = Vec::new();
        let mut entries = Vec::new();
        for (path, is_taken) in paths {
            let Some((real, metadata)) = resolve(&path) else { continue };
            let holds_data = metadata.is_file() || metadata.is_dir();
            if !holds_data
                || root.starts_with(&real)
                || real.starts_with("/proc")
                || real.iter().any(ignored::is_cache)
            {
                continue;
            }
            let scanned = real.strip_prefix(root).ok().and_then(|path| scan.root.find(path));
            let is_stored = scanned.is_some_and(|scanned| scanned.skipped().is_none());
            let may_be_copied = metadata.is_file()
                && !is_stored
                && (real.starts_with(root) || sources.contains(&path));
            let entry = NamedEntry {
                identity: Identity::of(&metadata),
                changed_at: scan::changed_at(&metadata),
                modified_at: scan::modified_at(&metadata),
                is_taken,
                ending: if may_be_copied { Ending::of(&real, metadata.len()) } else { None },
                build: build_at(root, scan, &real).map(BytePath::from),
                real: real.into(),
            };
            match scanned {
                None => entries.push(entry),
                Some(scanned) if scanned.skipped().is_some() => skipped.push(entry),
                Some(_) => {}
            }
        }
        let mut read_builds = Vec::new();
        for source in sources {
            // The end of a pattern is no path.
            let real = source.ancestors().find_map(|path| path.canonicalize().ok());
            read_builds.extend(real.and_then(|it| build_at(root, scan, &it)).map(BytePath::from));
        }
        let read_builds = Some(read_builds);
        Self { entries, skipped, read_builds, moves_unknown, makes_links, runs_script }
    }

    /// Whether it is worth knowing after a crash.
    pub(crate) fn can_lose(&self) -> bool {
        self.moves_unknown || !self.entries.is_empty() || !self.skipped.is_empty()
    }

    /// What has gone, other than from a real path that `goes_back`.
    pub(crate) fn lost(&self, goes_back: impl Fn(&Path) -> bool) -> Vec<Lost> {
        let is_lost = |entry: &&NamedEntry| match entry.real.symlink_metadata() {
            // What is merely replaced is mostly a compiler's output.
            Ok(now) => {
                (entry.is_taken && Identity::of(&now) != entry.identity) || entry.is_overwritten()
            }
            Err(_) => !goes_back(&entry.real),
        };
        let describe = |entry: &NamedEntry| Lost {
            times: entry.times(),
            build: entry.build.as_deref().map(Path::to_owned),
        };
        let overwritten = self.skipped.iter().filter(|entry| entry.is_overwritten());
        self.entries.iter().filter(is_lost).chain(overwritten).map(describe).collect()
    }

    /// The real paths of the files that no scan looks at, and that have been written in place.
    pub(crate) fn overwritten(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().filter(|entry| entry.is_overwritten()).map(|entry| &*entry.real)
    }

    /// Whether another file has taken the place of one that is no build's.
    pub(crate) fn has_replaced_any(&self) -> bool {
        self.entries.iter().filter(|entry| entry.build.is_none()).any(|entry| {
            entry.real.symlink_metadata().is_ok_and(|now| Identity::of(&now) != entry.identity)
        })
    }

    /// The real paths whose loss [`lost`](Self::lost) tells of.
    pub(crate) fn paths(&self) -> Vec<&Path> {
        self.entries.iter().map(|entry| &*entry.real).collect()
    }

    /// When the thing at a real path that the scan has left out was made and last changed, if the
    /// command names it.
    pub(crate) fn times_of(&self, real: &Path) -> [Option<i64>; 2] {
        let entry = self.skipped.iter().find(|entry| *entry.real == *real);
        entry.map(NamedEntry::times).unwrap_or_default()
    }

    /// Whether the command may have copied something out of this build folder.
    pub(crate) fn may_read(&self, build: &Path) -> bool {
        let Some(read_builds) = &self.read_builds else { return true };
        // What is named in a script for another program, and has gone, may have been moved by it.
        let is_unexplained = |entry: &NamedEntry| {
            let mut all = self.entries.iter().chain(&self.skipped);
            entry.real.starts_with(build)
                && !entry.real.exists()
                && !all.any(|above| above.is_taken && entry.real.starts_with(&above.real))
        };
        read_builds.iter().any(|read| **read == *build) || self.entries.iter().any(is_unexplained)
    }

    /// Whether the command may have made a hard link out of sight, or written through one.
    pub(crate) fn may_hide_a_write(&self) -> bool {
        let is_written_link = |entry: &NamedEntry| {
            entry.real.symlink_metadata().is_ok_and(|now| {
                now.is_file()
                    && now.nlink() > 1
                    && Identity::of(&now) == entry.identity
                    && scan::changed_at(&now) != entry.changed_at
            })
        };
        self.makes_links || self.entries.iter().any(is_written_link)
    }
}

/// The outermost build or dependency folder at or above a real path, or else the compiled file at it.
pub(crate) fn build_at(root: &Path, scan: &Scan, real: &Path) -> Option<PathBuf> {
    let is_build = |path: &&Path| scan.root.find(path).is_some_and(|it| it.zone == Zone::Build);
    let top = real.strip_prefix(root).ok()?.ancestors().filter(is_build).last()?;
    Some(root.join(top))
}

/// The real path of what is at a path, which is not followed if it is a link itself.
fn resolve(path: &Path) -> Option<(PathBuf, Metadata)> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_symlink() { None } else { Some((path.canonicalize().ok()?, metadata)) }
}
