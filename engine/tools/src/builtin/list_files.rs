//! `list_files`: a folder's entries, or the files under it that match a glob.

use globset::{GlobBuilder, GlobMatcher};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::counted;
use praisonai_workspace::{
    Access, Effect, Extent, ResolvedPath, Running, ToolError, WorkDir, files,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{DeclaredTool, Plan, Planning};

const MAX_ENTRIES: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Default: the workspace
    #[serde(default)]
    path: String,
    /// Glob, such as *.rs or src/**/test_*
    #[serde(default)]
    pattern: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description =
        "List a folder, or with a pattern find files at any depth. Ignored files are left out.";
    DeclaredTool::new("list_files", description, Effect::Read, plan).in_groups(&["basic"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let folder = planning.workspace.locate(&arguments.path)?;
    let glob = glob(&arguments.pattern)?;
    let extent = if glob.is_some() { Extent::Tree } else { Extent::Listing };
    planning.workspace.fetch(&folder.real, extent);
    let access = Access::Read(folder.clone());
    let workspace = planning.workspace.clone();
    Ok(Plan::blocking(access, Preview::None, move |running| {
        list(&workspace, &folder, glob.as_ref(), &running)
    }))
}

/// As in an ignore file, a pattern without a slash matches a name at any depth.
pub(super) fn glob(pattern: &str) -> Result<Option<GlobMatcher>, ToolError> {
    if pattern.is_empty() {
        return Ok(None);
    }
    let depth = if pattern.contains('/') { "" } else { "**/" };
    let pattern = format!("{depth}{}", pattern.trim_start_matches("./"));
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    Ok(Some(glob.map_err(|error| error.to_string())?.compile_matcher()))
}

fn list(
    workspace: &WorkDir,
    folder: &ResolvedPath,
    glob: Option<&GlobMatcher>,
    running: &Running,
) -> Result<ToolResult, ToolError> {
    folder.real.read_dir().map_err(|error| files::FileError::from_io(folder, error))?;
    let prefix = if folder.shown == "." { String::new() } else { format!("{}/", folder.shown) };
    let depth = if glob.is_some() { None } else { Some(1) };
    let mut lines = Vec::new();
    // The first entry is the folder itself.
    for entry in workspace.walk(folder).max_depth(depth).build().skip(1) {
        if running.cancel.is_cancelled() {
            return Ok(ToolResult::interrupted());
        }
        if lines.len() > MAX_ENTRIES {
            break;
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                lines.push(format!("[{error}]"));
                continue;
            }
        };
        let Ok(relative) = entry.path().strip_prefix(&folder.real) else { continue };
        if glob.is_none_or(|glob| glob.is_match(relative)) {
            let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
            lines.push(format!("{prefix}{}{slash}", relative.display()));
        }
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
    Ok(ToolResult::ok(lines.join("\n"), summary))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pattern_with_a_slash_is_tied_to_the_folder() -> Result<(), ToolError> {
        for (pattern, path, expected) in [
            ("*.rs", "src/deep/a.rs", true),
            ("src/*.rs", "src/a.rs", true),
            ("src/*.rs", "src/deep/a.rs", false),
            ("./*.rs", "a.rs", true),
            ("./*.rs", "src/a.rs", false),
        ] {
            assert_eq!(
                glob(pattern)?.map(|glob| glob.is_match(path)),
                Some(expected),
                "{pattern} {path}"
            );
        }
        Ok(())
    }
}
