//! Finds the scripts of a suite, and takes one shard of them.

use std::path::{Path, PathBuf};

use anyhow::ensure;

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected I/N, with I from 1 to N")
    }
}

/// A folder stands for the YAML and JSON files under it, except hidden ones. They are sorted, so every
/// machine shards them alike.
pub fn scripts(paths: &[PathBuf], shard: Option<Shard>) -> anyhow::Result<Vec<PathBuf>> {
    let is_script = |path: &Path| {
        path.extension().is_some_and(|ending| {
            ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known))
        })
    };
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let before = found.len();
        for entry in walkdir::WalkDir::new(path).into_iter().filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        }) {
            found.extend(
                Some(entry?)
                    .filter(|entry| !entry.file_type().is_dir() && is_script(entry.path()))
                    .map(|entry| entry.into_path()),
            );
        }
        ensure!(found.len() > before, "No script found in {}", path.display());
    }
    found.sort();
    found.dedup();
    let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
    ensure!(
        index <= found.len(),
        "No script is in shard {index}/{count}: there are only {}",
        found.len()
    );
    Ok(found.into_iter().skip(index - 1).step_by(count).collect())
}
