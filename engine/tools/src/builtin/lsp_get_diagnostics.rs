//! `lsp_get_diagnostics`: the errors and warnings of a file, or of the files that the model has seen.

use praisonai_code::syntax;
use praisonai_workspace::{Effect, ResolvedPath, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::code_query::{Answer, Query, unsupported};
use crate::{DeclaredTool, Plan, Planning};

/// How many of the files that the model has seen are checked when it names none.
const MAX_CHECKED: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default)]
    path: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description =
        "Get the errors and warnings of a file, by default of the files you have read or changed.";
    DeclaredTool::new("lsp_get_diagnostics", description, Effect::Read, plan).in_groups(&["lsp"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    Query::plan(&arguments.path, "problem", planning, diagnostics)
}

fn diagnostics(query: &Query) -> Result<Answer, ToolError> {
    let checked =
        if query.path.real.is_dir() { seen_sources(query) } else { vec![query.path.clone()] };
    if checked.is_empty() {
        return Err("name a file: you have read no source file here yet".into());
    }
    let mut answer = Answer::default();
    for file in checked.iter().take(MAX_CHECKED) {
        let text = files::text(&files::read(file)?);
        let served = query
            .client(file)
            .and_then(|client| client.diagnostics(&file.real, &text, query.cancel()));
        let found = match served {
            Ok(found) => found,
            Err(error) => {
                let reason = answer.fallback_reason.insert(error.to_string());
                syntax::errors(&file.real, &text).ok_or_else(|| unsupported(file, reason))?
            }
        };
        answer.lines.extend(found.iter().map(|diagnostic| diagnostic.describe(&file.shown)));
    }
    if checked.len() > MAX_CHECKED {
        answer.lines.push(format!("[Only {MAX_CHECKED} files were checked. Name the others.]"));
    }
    Ok(answer)
}

/// The source files under the query's folder that the model has read or changed.
fn seen_sources(query: &Query) -> Vec<ResolvedPath> {
    let workspace = &query.planning.workspace;
    let mut sources = Vec::new();
    for path in query.planning.seen.keys() {
        let Ok(file) = workspace.locate(path) else { continue };
        let is_source = syntax::knows(&file.real) || workspace.servers.knows(&file.real);
        if is_source && file.real.starts_with(&query.path.real) && file.real.is_file() {
            sources.push(file);
        }
    }
    sources
}
