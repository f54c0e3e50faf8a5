//! `list_files`: a folder's entries, or the files under it that match a glob.

use globset::{GlobBuilder, GlobMatcher};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::counted;

use crate::tool::Builtin;
use crate::{
    Access, Arguments, Effect, Parameter, Plan, Planning, ResolvedPath, Running, ToolError, Type,
    files,
};

const MAX_ENTRIES: usize = 500;

pub(super) const LIST_FILES: Builtin = Builtin {
    name: "list_files",
    description: "List a folder, or with a pattern find files at any depth. Ignored files are left out.",
    twin_of: None,
    effect: Effect::Read,
    parameters: &[
        Parameter::optional("path", Type::Text, "Default: the workspace"),
        Parameter::optional("pattern", Type::Text, "Glob, such as *.rs or src/**/test_*"),
    ],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let place = planning.workspace.locate(arguments.text("path"))?;
    let glob = glob(arguments.text("pattern"))?;
    let access = Access::Read(place.clone());
    Ok(Plan::blocking(access, Preview::None, move |running| list(&place, glob.as_ref(), &running)))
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
    place: &ResolvedPath,
    glob: Option<&GlobMatcher>,
    running: &Running,
) -> Result<ToolResult, ToolError> {
    place.real.read_dir().map_err(|error| files::failure(place, error))?;
    let walk = files::walk(&place.real).max_depth(glob.is_none().then_some(1)).build();
    let mut names =
        walk.skip(1).take_while(|_| !running.cancel.is_cancelled()).filter_map(|entry| {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => return Some(format!("[{error}]")),
            };
            let relative = entry.path().strip_prefix(&place.real).ok()?;
            let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
            let folder =
                if place.shown == "." { String::new() } else { format!("{}/", place.shown) };
            glob.is_none_or(|glob| glob.is_match(relative))
                .then(|| format!("{folder}{}{slash}", relative.display()))
        });
    let mut lines: Vec<_> = names.by_ref().take(MAX_ENTRIES).collect();
    let summary = counted(lines.len(), "item");
    if names.next().is_some() {
        lines.push(format!(
            "[Only the first {MAX_ENTRIES} are shown. Narrow the path or the pattern.]"
        ));
    } else if lines.is_empty() {
        lines.push("No files.".to_owned());
    }
    Ok(if running.cancel.is_cancelled() {
        ToolResult::interrupted()
    } else {
        ToolResult::ok(lines.join("\n"), summary)
    })
}
