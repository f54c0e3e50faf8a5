//! `list_files`: a folder's entries, or the files under it that match a glob.

use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::counted;
use praisonai_workspace::{Access, Effect, Running, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::finder::{Entry, Finder};
use crate::{DeclaredTool, Plan, Planning};

const MAX_ENTRIES: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default)]
    path: String,
    /// Glob, such as *.rs or src/**/test_*
    #[serde(default)]
    pattern: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "List a folder, or with a pattern find files at any depth.";
    DeclaredTool::new("list_files", description, Effect::Read, plan).in_groups(&["basic"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let finder = Finder::new(&arguments.path, &arguments.pattern, planning)?;
    let access = Access::Read(finder.within.clone());
    Ok(Plan::blocking(access, Preview::None, move |running| list(&finder, &running)))
}

fn line(entry: &Entry) -> String {
    format!("{}{}", entry.path.shown, if entry.kind.is_dir() { "/" } else { "" })
}

fn list(finder: &Finder, running: &Running) -> Result<ToolResult, ToolError> {
    finder
        .within
        .real
        .read_dir()
        .map_err(|error| files::FileError::from_io(&finder.within, error))?;
    let depth = if finder.has_glob() { None } else { Some(1) };
    let mut lines = Vec::new();
    for entry in finder.entries(depth).take(MAX_ENTRIES + 1) {
        if running.cancel.is_cancelled() {
            return Ok(ToolResult::interrupted());
        }
        lines.push(entry.map_or_else(|error| format!("[{error}]"), |entry| line(&entry)));
    }
    let mut remark = None;
    if lines.is_empty() {
        let ignored = finder.ignored(depth);
        lines.extend(ignored.named.iter().take(MAX_ENTRIES + 1).map(line));
        remark = ignored
            .remark(ignored.others.first().map(line).as_deref())
            .filter(|_| lines.is_empty());
    }
    let summary = counted(lines.len().min(MAX_ENTRIES), "item");
    if lines.len() > MAX_ENTRIES {
        lines.truncate(MAX_ENTRIES);
        lines.push(format!(
            "[Only the first {MAX_ENTRIES} are shown. Narrow the path or the pattern.]"
        ));
    } else if lines.is_empty() {
        lines.push("No files.".to_owned());
    }
    lines.extend(remark);
    Ok(ToolResult::ok(lines.join("\n"), summary))
}
