//! Answers a path that does not exist with the real ones that are most like it.
//!
//! Models invent absolute paths, such as `/home/user/project/a.py`. To ask the user about one, or to
//! deny it, would teach the model nothing.

use std::path::{Component, Path, PathBuf};

use praisonai_workspace::{ResolvedPath, ToolError};

use crate::Planning;

/// How many of the workspace's names are compared.
const MAX_COMPARED: usize = 20_000;
const MAX_SUGGESTED: usize = 3;
/// How alike two names must be, from 0 to 1.
const LEAST_LIKENESS: f64 = 0.7;

/// Finds a path that should exist. One that is kept from the model is left for the rules to answer.
pub(crate) fn locate(path: &str, planning: &Planning) -> Result<ResolvedPath, ToolError> {
    let found = planning.workspace.locate(path)?;
    if !matches!(found.real.try_exists(), Ok(false)) || planning.policy.hides(&found) {
        return Ok(found);
    }
    let mut suggestions = Vec::from_iter(same_ending(&found, planning, |path| path.real.exists()));
    if suggestions.is_empty() {
        suggestions = like_names(&found, planning);
    }
    Err(missing(&found, &suggestions, planning))
}

/// Finds a path that need not exist. It fails for one under an invented copy of the workspace.
pub(crate) fn locate_for_writing(
    path: &str,
    planning: &Planning,
) -> Result<ResolvedPath, ToolError> {
    let found = planning.workspace.locate(path)?;
    // Under a real folder such as `/tmp` or the home, it is a new path and no mistake.
    let existing = found.real.ancestors().find(|folder| folder.exists());
    let is_invented = existing
        .is_some_and(|folder| ["/", "/home", "/Users"].iter().any(|top| folder == Path::new(top)));
    if found.inside || !is_invented || existing == found.real.parent() {
        return Ok(found);
    }
    let has_folder = |path: &ResolvedPath| path.real.parent().is_some_and(Path::is_dir);
    let Some(meant) = same_ending(&found, planning, has_folder) else { return Ok(found) };
    let folder =
        planning.workspace.resolved_path(found.real.with_file_name("").components().collect());
    Err(missing(&folder, &[meant], planning))
}

fn missing(path: &ResolvedPath, suggestions: &[String], planning: &Planning) -> ToolError {
    let mut message = format!("{} does not exist", path.shown);
    if !path.inside {
        message += &format!(". The workspace is {}", planning.workspace.name());
    }
    if !suggestions.is_empty() {
        message += &format!(". Did you mean {}?", suggestions.join(" or "));
    }
    message.into()
}

/// The longest ending of a path that `fits` when it is read from the workspace.
fn same_ending(
    path: &ResolvedPath,
    planning: &Planning,
    fits: impl Fn(&ResolvedPath) -> bool,
) -> Option<String> {
    let is_name = |component: &Component<'_>| matches!(component, Component::Normal(_));
    let names: Vec<_> = Path::new(&path.shown).components().filter(is_name).collect();
    for start in usize::from(path.inside)..names.len() {
        let ending: PathBuf = names[start..].iter().collect();
        if let Ok(candidate) = planning.workspace.locate(ending.to_str()?)
            && candidate.inside
            && fits(&candidate)
            && !planning.policy.hides(&candidate)
        {
            return Some(candidate.shown);
        }
    }
    None
}

/// The paths whose last name is most like this one's, and among those, whose folders are.
fn like_names(path: &ResolvedPath, planning: &Planning) -> Vec<String> {
    let last_name = |path: &str| {
        Path::new(path).file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    };
    let wanted = last_name(&path.shown);
    let workspace = &planning.workspace;
    let mut ranked = Vec::new();
    for name in workspace
        .names_under(&workspace.resolved_path(workspace.root().to_owned()))
        .take(MAX_COMPARED)
    {
        let own = last_name(&name);
        let mut likeness = strsim::normalized_damerau_levenshtein(&own, &wanted);
        if Path::new(&own).file_stem() == Path::new(&wanted).file_stem() {
            likeness = likeness.max(LEAST_LIKENESS);
        }
        if likeness >= LEAST_LIKENESS {
            ranked.push(((likeness, strsim::sorensen_dice(&name, &path.shown)), name));
        }
    }
    ranked
        .sort_by(|(one, _), (other, _)| other.0.total_cmp(&one.0).then(other.1.total_cmp(&one.1)));
    let is_open =
        |name: &String| workspace.locate(name).is_ok_and(|path| !planning.policy.hides(&path));
    ranked.into_iter().map(|(_, name)| name).filter(is_open).take(MAX_SUGGESTED).collect()
}
