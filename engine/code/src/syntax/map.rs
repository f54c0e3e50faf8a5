//! The repository map: the definitions that the rest of the code refers to most.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;

use parking_lot::Mutex;
use praisonai_state::words::counted;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Definition, LARGEST_SOURCE, Tags, knows, tags};
use praisonai_workspace::{ResolvedPath, WorkDir, project_data, write_private};

/// About 1,024 tokens.
const BUDGET_CHARS: usize = 4096;
const MAX_FILES: usize = 50;
const MAX_SYMBOLS_PER_FILE: usize = 20;
const MAX_SCANNED: usize = 50_000;

/// The tags of each file by its path. It is a cache, kept in memory and in the agent's home.
#[derive(Default)]
pub struct Index(Mutex<Option<HashMap<String, Entry>>>);

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Size and time of last change.
    stamp: (u64, i64, i64),
    tags: Tags,
}

impl Index {
    pub fn map(
        &self,
        work_dir: &WorkDir,
        path: &str,
        cancel: &CancellationToken,
    ) -> Result<String, String> {
        let folder = work_dir.locate(path).map_err(|error| error.to_string())?;
        folder
            .real
            .metadata()
            .map_err(|error| praisonai_workspace::files::failure(&folder, error).to_string())?;
        let sources = work_dir
            .files_under(&folder)
            .take_while(|_| !cancel.is_cancelled())
            .filter(|place| knows(&place.real));
        let sources: Vec<_> = sources.take(MAX_SCANNED).collect();

        let cache = work_dir.home.as_ref().map(|home| {
            project_data(home, work_dir.root()).join(concat!(
                "map-",
                env!("CARGO_PKG_VERSION"),
                ".json"
            ))
        });
        let mut index = self.0.lock();
        let stored = || serde_json::from_slice(&std::fs::read(cache.as_ref()?).ok()?).ok();
        let entries = index.get_or_insert_with(|| stored().unwrap_or_default());
        let fresh = sources.par_iter().filter(|_| !cancel.is_cancelled());
        let fresh: Vec<_> = fresh
            .filter_map(|place| {
                Some((place.shown.clone(), refresh(place, entries.get(&place.shown))?))
            })
            .collect();
        let changed = !fresh.is_empty();
        entries.extend(fresh);
        if let Some(cache) = cache.filter(|_| changed) {
            entries.retain(|path, _| work_dir.root().join(path).exists());
            // Without the cache, the next map is only slower.
            if let Ok(json) = serde_json::to_vec(entries) {
                write_private(&cache, &json).ok();
            }
        }
        let files = sources
            .iter()
            .filter_map(|place| Some((place.shown.as_str(), &entries.get(&place.shown)?.tags)));
        Ok(draw(&folder.shown, &files.collect::<Vec<_>>()))
    }
}

/// The file's entry, if the old one is out of date.
fn refresh(place: &ResolvedPath, old: Option<&Entry>) -> Option<Entry> {
    let metadata = place.real.metadata().ok()?;
    let stamp = (metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    if old.is_some_and(|old| old.stamp == stamp) {
        return None;
    }
    let source =
        (metadata.len() <= LARGEST_SOURCE).then(|| std::fs::read(&place.real).ok()).flatten();
    Some(Entry {
        stamp,
        tags: source.and_then(|source| tags(&place.real, &source)).unwrap_or_default(),
    })
}

/// Every definition, the most referred to first. Each other file that uses a name counts once, and
/// the definitions of one name share its score.
fn ranked<'a>(files: &[(&'a str, &'a Tags)]) -> Vec<(&'a str, &'a Definition)> {
    let (mut users, mut definers) = (HashMap::<&str, f64>::new(), HashMap::<&str, f64>::new());
    for (_, tags) in files {
        for name in tags.references.keys() {
            *users.entry(name).or_default() += 1.0;
        }
        for definition in &tags.definitions {
            *definers.entry(&definition.name).or_default() += 1.0;
        }
    }
    let mut all = Vec::new();
    for (path, tags) in files {
        for definition in &tags.definitions {
            let name = definition.name.as_str();
            let own = if tags.references.contains_key(name) { 0.9 } else { 0.0 };
            // Calls of `len` or `push` are mostly to some library's method of that name.
            let weight = if definition.kind == "method"
                && !name.contains(|c: char| c == '_' || c.is_uppercase())
            {
                0.05
            } else {
                1.0
            };
            all.push((
                weight * (users.get(name).unwrap_or(&0.0) - own) / definers[name],
                *path,
                definition,
            ));
        }
    }
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    all.into_iter().map(|(_, path, definition)| (path, definition)).collect()
}

fn draw(folder: &str, files: &[(&str, &Tags)]) -> String {
    let all = ranked(files);
    if all.is_empty() {
        return format!("No definitions were found in `{folder}`.");
    }
    let (mut chosen, mut used) = (Vec::<(&str, BTreeMap<usize, String>)>::new(), 0);
    for (path, definition) in &all {
        let row = format!("\n  {:>4}  {}", definition.line, definition.signature);
        let known = chosen.iter().position(|(other, _)| other == path);
        if known.map_or(chosen.len() == MAX_FILES, |index| {
            chosen[index].1.len() == MAX_SYMBOLS_PER_FILE
        }) {
            continue;
        }
        used += row.len() + known.map_or(path.len() + 1, |_| 0);
        if used > BUDGET_CHARS {
            break;
        }
        let index = known.unwrap_or_else(|| {
            chosen.push((path, BTreeMap::new()));
            chosen.len() - 1
        });
        chosen[index].1.insert(definition.line, row);
    }
    let shown: usize = chosen.iter().map(|(_, rows)| rows.len()).sum();
    let heading = format!(
        "Map of {folder}: {shown} of {} in {}, the most referred to first",
        counted(all.len(), "definition"),
        counted(files.len(), "file")
    );
    let sections = chosen
        .into_iter()
        .map(|(path, rows)| format!("\n{path}{}", rows.into_values().collect::<String>()));
    heading + &sections.collect::<String>()
}
