//! The project's files that its settings take a value from, or run.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::scripts;
use crate::foreign::hooks::command_lines;
use crate::layers::referenced_files;
use crate::scope::Scope;
use crate::secrets::SERVER_CREDENTIALS;
use crate::values::plain_text;
use crate::{Entry, Environment};

/// A file whose content is part of what the user agrees to.
#[derive(Clone, Debug)]
pub struct NamedFile {
    /// Its path from the project's root.
    pub name: String,
    /// Its text, if that becomes part of a setting other than a server's credentials.
    pub value: Option<String>,
    pub(crate) digest: String,
    /// The key of the setting that names it.
    pub(super) named_by: String,
    path: PathBuf,
}

impl NamedFile {
    fn new(path: PathBuf, value: Option<String>, entry: &Entry, scope: &Scope) -> Self {
        let relative: PathBuf = path.strip_prefix(&scope.project).unwrap_or(&path).iter().collect();
        Self {
            name: relative.display().to_string(),
            value,
            digest: scripts::digest(&path),
            named_by: entry.key(),
            path,
        }
    }

    /// Whether a command names it, and it has changed since the launch.
    pub(crate) fn has_changed_for(&self, command: &str) -> bool {
        self.is_named_in(command) && scripts::digest(&self.path) != self.digest
    }

    pub(crate) fn is_named_in(&self, command: &str) -> bool {
        command.contains(&*self.path.file_name().unwrap_or_default().to_string_lossy())
    }

    /// Whether it has been as it is since before `record` was written.
    pub(super) fn is_older_than(&self, record: &Path) -> bool {
        let Ok(record) = record.metadata() else { return false };
        // Unlike the time of modification, that of the last change cannot be set.
        [self.path.symlink_metadata(), self.path.metadata()].into_iter().all(|file| {
            file.is_ok_and(|file| {
                (file.ctime(), file.ctime_nsec()) <= (record.mtime(), record.mtime_nsec())
            })
        })
    }
}

/// The files that these settings name. A `{file:path}` starts from `folder`.
pub(crate) fn find(
    settings: &[Entry],
    folder: &Path,
    environment: &Environment,
    scope: &Scope,
) -> Vec<NamedFile> {
    let mut files = Vec::new();
    for entry in settings {
        for (written, is_credential) in references(&entry.value, false) {
            let path = folder.join(environment.expand_tilde(&written));
            if scripts::is_projects_file(&path, scope) {
                let value = if is_credential { None } else { scope.read(&path).ok() };
                files.push(NamedFile::new(path, value, entry, scope));
            }
        }
        for script in scripts_run_by(entry, scope) {
            files.push(NamedFile::new(scope.root.join(script), None, entry, scope));
        }
    }
    files
}

/// Each path in a `{file:path}`, and whether it stands among a server's credentials.
fn references(value: &Value, is_credential: bool) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    match value {
        Value::String(text) => {
            found.extend(referenced_files(text).into_iter().map(|path| (path, is_credential)));
        }
        Value::Array(items) => {
            found.extend(items.iter().flat_map(|item| references(item, is_credential)));
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let holds_credentials = SERVER_CREDENTIALS.contains(&name.as_str());
                found.extend(references(field, is_credential || holds_credentials));
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    found
}

fn scripts_run_by(entry: &Entry, scope: &Scope) -> Vec<String> {
    let server = &entry.value;
    match entry.section() {
        section if section.starts_with("hooks") => {
            // The project's folder is any from the workspace up to the top.
            let folders =
                (0..scope.levels().len()).map(|depth| format!(".{}", "/..".repeat(depth)));
            let lines = folders.flat_map(|folder| command_lines(server, &folder));
            lines.flat_map(|line| scripts::in_line(&line, scope)).collect()
        }
        section if section.starts_with("mcp_servers") => {
            let servers = server.as_object().into_iter().flatten();
            servers
                .flat_map(|(_, it)| {
                    scripts::in_words(&praisonai_tools::mcp::command_words(it), scope)
                })
                .collect()
        }
        "lsp" => scripts::in_line(server["command"].as_str().unwrap_or_default(), scope),
        "mcp" => {
            let mut words = Vec::new();
            for part in [&server["command"], &server["args"]] {
                match part {
                    Value::Array(items) => words.extend(items.iter().map(plain_text)),
                    Value::String(word) => words.push(word.clone()),
                    _ => {}
                }
            }
            scripts::in_words(&words, scope)
        }
        _ => Vec::new(),
    }
}
