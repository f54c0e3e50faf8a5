//! Finds the scripts of a suite, and takes one shard of them.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use walkdir::{DirEntry, WalkDir};

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some((index, count)) = text.split_once('/')
            && let (Ok(index), Ok(count)) = (index.parse(), count.parse())
            && (1..=count).contains(&index)
        {
            return Ok(Self { index, count });
        }
        Err("expected I/N, with I from 1 to N")
    }
}

/// The scripts that `paths` name. They are sorted, so every machine shards them alike.
pub fn scripts(paths: &[PathBuf], shard: Option<Shard>) -> anyhow::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        if path.is_dir() {
            found.extend(scripts_under(path)?);
        } else {
            found.push(path.clone());
        }
    }
    found.sort_unstable();
    found.dedup();
    let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
    let total = found.len();
    ensure!(index <= total, "No script is in shard {index}/{count}: there are only {total}");
    Ok(found.into_iter().skip(index - 1).step_by(count).collect())
}

/// The YAML and JSON files under a folder, except hidden ones.
fn scripts_under(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let is_hidden = |entry: &DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).into_iter().filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry?;
        if !entry.file_type().is_dir() && is_script(entry.path()) {
            found.push(entry.into_path());
        }
    }
    ensure!(!found.is_empty(), "No script found in {}", folder.display());
    Ok(found)
}

fn is_script(path: &Path) -> bool {
    let Some(extension) = path.extension() else { return false };
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}
