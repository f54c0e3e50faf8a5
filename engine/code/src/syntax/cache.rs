//! Keeps the tags of a workspace's files, so that a map parses only the files that have changed.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use parking_lot::Mutex;
use praisonai_workspace::{
    FileError, PathError, ResolvedPath, WorkDir, filter_map_in_parallel, path_id, write_private,
};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::map::{self, TaggedFile};
use super::{MAX_SOURCE_BYTES, Tags, knows, tags};

const MAX_SCANNED_FILES: usize = 50_000;

/// Why a folder could not be mapped.
#[derive(Debug, thiserror::Error)]
pub enum MapError {
    /// The path cannot be resolved.
    #[error(transparent)]
    Path(#[from] PathError),
    /// Nothing can be read at the path.
    #[error(transparent)]
    File(#[from] FileError),
}

/// The tags of each file. They are kept in memory, and in the agent's home for later launches.
#[derive(Default)]
pub struct TagCache {
    /// `None` until the first map loads it.
    entries: Mutex<Option<Entries>>,
}

/// By the path of the file, as it is shown.
type Entries = HashMap<String, CacheEntry>;

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    /// The file's size, and the seconds and nanoseconds of its last change.
    stamp: (u64, i64, i64),
    tags: Tags,
}

impl TagCache {
    /// The repository map of a folder: the definitions that the rest of its code refers to most.
    pub fn map(
        &self,
        work_dir: &WorkDir,
        path: &str,
        cancel: &CancellationToken,
    ) -> Result<String, MapError> {
        let folder = work_dir.locate(path)?;
        folder.real.metadata().map_err(|error| FileError::from_io(&folder, error))?;
        let sources = source_files(work_dir, &folder, cancel);

        let cache_path = cache_path(work_dir);
        let mut entries = self.entries.lock();
        let entries = entries.get_or_insert_with(|| load(cache_path.as_deref()));
        let changed = changed_entries(&sources, entries, cancel);
        if !changed.is_empty() {
            entries.extend(changed);
            if let Some(cache_path) = &cache_path {
                entries.retain(|path, _| work_dir.root().join(path).exists());
                if let Err(error) = save(cache_path, entries) {
                    debug!(
                        "{} was not saved, so the next map is slower: {error}",
                        cache_path.display()
                    );
                }
            }
        }

        let mut tagged = Vec::new();
        for source in &sources {
            if let Some(entry) = entries.get(&source.shown) {
                tagged.push(TaggedFile { path: &source.shown, tags: &entry.tags });
            }
        }
        Ok(map::draw(&folder.shown, &tagged))
    }
}

fn source_files(
    work_dir: &WorkDir,
    folder: &ResolvedPath,
    cancel: &CancellationToken,
) -> Vec<ResolvedPath> {
    let mut sources = Vec::new();
    for file in work_dir.files_under(folder) {
        if cancel.is_cancelled() {
            break;
        }
        if sources.len() == MAX_SCANNED_FILES {
            debug!("the map leaves out {} and the files after it: there are too many", file.shown);
            break;
        }
        if knows(&file.real) {
            sources.push(file);
        }
    }
    sources
}

/// Another release may tag files differently, so each has its own cache. So has each workspace in a
/// working tree.
fn cache_path(work_dir: &WorkDir) -> Option<PathBuf> {
    let folder = path_id(&work_dir.reference().folder);
    let name = format!("map-{}-{folder}.json", env!("CARGO_PKG_VERSION"));
    Some(work_dir.cache_folder.as_ref()?.join(name))
}

fn load(path: Option<&Path>) -> Entries {
    let Some(path) = path else { return Entries::new() };
    let read = || -> io::Result<Entries> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    read().unwrap_or_else(|error| {
        debug!("{} is not used, so every file is parsed: {error}", path.display());
        Entries::new()
    })
}

fn save(path: &Path, entries: &Entries) -> io::Result<()> {
    write_private(path, &serde_json::to_vec(entries)?)
}

/// New entries for the files whose old ones are missing or out of date. They are parsed in
/// parallel.
fn changed_entries(
    sources: &[ResolvedPath],
    old: &Entries,
    cancel: &CancellationToken,
) -> Vec<(String, CacheEntry)> {
    let refresh = |file: &ResolvedPath| {
        if cancel.is_cancelled() {
            return None;
        }
        let entry = entry_if_changed(file, old.get(&file.shown))?;
        Some((file.shown.clone(), entry))
    };
    filter_map_in_parallel(sources.iter(), || refresh)
}

fn entry_if_changed(file: &ResolvedPath, old: Option<&CacheEntry>) -> Option<CacheEntry> {
    let log = |error: &io::Error| debug!("the map skips {}: {error}", file.shown);
    let metadata = file.real.metadata().inspect_err(log).ok()?;
    let stamp = (metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    if old.is_some_and(|old| old.stamp == stamp) {
        return None;
    }
    // A file that is skipped gets an empty entry, so that it is not looked at again.
    let mut entry = CacheEntry { stamp, tags: Tags::default() };
    if metadata.len() > MAX_SOURCE_BYTES {
        debug!("the map skips {}: it is too large to be source code", file.shown);
    } else if let Ok(source) = fs::read(&file.real).inspect_err(log) {
        entry.tags = tags(&file.real, &source).unwrap_or_default();
    }
    Some(entry)
}
