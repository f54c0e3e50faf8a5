//! What a case leaves behind for a person to look at.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use serde_json::json;

use super::conversation::Conversation;

/// The name and text of each file.
pub(super) struct Artifacts(Vec<(&'static str, String)>);

impl Artifacts {
    pub(super) fn new(conversation: &Conversation) -> Self {
        let trace = conversation.calls.iter().map(|call| format!("{}\n", json!(call))).collect();
        Self(vec![("transcript.txt", conversation.transcript.clone()), ("tool_trace.jsonl", trace)])
    }

    pub(super) fn add(&mut self, name: &'static str, text: String) {
        self.0.push((name, text));
    }

    pub(super) fn add_json(&mut self, name: &'static str, value: &impl Serialize) {
        self.add(name, format!("{:#}\n", json!(value)));
    }

    /// Writes the files, and a copy of the workspace, into `folder`.
    pub(super) fn save(&self, workspace: &Path, folder: &Path) -> io::Result<()> {
        copy_tree(workspace, &folder.join("workspace"))?;
        for (name, text) in &self.0 {
            fs::write(folder.join(name), text)?;
        }
        Ok(())
    }
}

/// Makes a new folder in `parent` that is named for the case. Runs side by side get different ones.
pub(super) fn new_folder(parent: &Path, case_id: &str) -> io::Result<PathBuf> {
    let is_unsafe = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    let name = case_id.replace(is_unsafe, "_");
    fs::create_dir_all(parent)?;
    let mut folder = parent.join(&name);
    let mut number = 1;
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder),
        }
        number += 1;
        folder = parent.join(format!("{name}.{number}"));
    }
}

/// Copies files and folders. Links, which could lead anywhere, are left out.
pub(super) fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    // If `to` lies inside `from`, the copy must not be copied in its turn.
    let leads_to_copy =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && to.starts_with(entry.path());
    for entry in walkdir::WalkDir::new(from).into_iter().filter_entry(|entry| !leads_to_copy(entry))
    {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), target)?;
        } else {
            tracing::debug!(path = %entry.path().display(), "not copied: it is no file or folder");
        }
    }
    Ok(())
}
