//! What a case leaves behind for a person to look at.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use serde_json::json;

use super::exchange::Exchange;

/// The name and text of each file.
pub(super) struct Artifacts(Vec<(&'static str, String)>);

impl Artifacts {
    pub(super) fn of(exchange: &Exchange) -> Self {
        let trace = exchange.trace.iter().map(|call| format!("{call}\n")).collect();
        Self(vec![("transcript.txt", exchange.transcript.clone()), ("tool_trace.jsonl", trace)])
    }

    pub(super) fn add(&mut self, name: &'static str, text: String) {
        self.0.push((name, text));
    }

    pub(super) fn add_json(&mut self, name: &'static str, value: &impl Serialize) {
        self.add(name, format!("{:#}\n", json!(value)));
    }

    /// A folder in `parent` that is named for the case, and is not there yet.
    pub(super) fn place(parent: &Path, id: &str) -> PathBuf {
        let name = id.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
        let (mut folder, mut number) = (parent.join(&name), 1);
        while folder.exists() {
            number += 1;
            folder = parent.join(format!("{name}.{number}"));
        }
        folder
    }

    /// Writes the files, and a copy of the workspace, into `folder`.
    pub(super) fn keep(&self, workspace: &Path, folder: &Path) -> io::Result<()> {
        copy_tree(workspace, &folder.join("workspace"))?;
        self.0.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
    }
}

/// Copies files and folders. Links, which could lead anywhere, are left out.
pub(super) fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(from)
        .into_iter()
        .filter_entry(|entry| !to.starts_with(entry.path()) || entry.depth() == 0)
    {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(target)?,
            kind if kind.is_file() => _ = fs::copy(entry.path(), target)?,
            _ => {}
        }
    }
    Ok(())
}
