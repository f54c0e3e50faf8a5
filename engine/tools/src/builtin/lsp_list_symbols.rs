//! `lsp_list_symbols`: the definitions in one file.

use praisonai_code::syntax;
use praisonai_workspace::{Effect, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::code_query::{Answer, Query, unsupported};
use crate::{DeclaredTool, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "List the functions, classes and methods in a file.";
    DeclaredTool::new("lsp_list_symbols", description, Effect::Read, plan).in_groups(&["lsp"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    Query::plan(&arguments.path, "symbol", planning, symbols)
}

fn symbols(query: &Query) -> Result<Answer, ToolError> {
    let file = &query.path;
    let text = files::text(&files::read(file)?);
    let served =
        query.client(file).and_then(|client| client.symbols(&file.real, &text, query.cancel()));
    let reason = match served {
        Ok(symbols) => {
            let lines = symbols.iter().map(ToString::to_string).collect();
            return Ok(Answer { lines, fallback_reason: None });
        }
        Err(error) => error.to_string(),
    };
    let tags =
        syntax::tags(&file.real, text.as_bytes()).ok_or_else(|| unsupported(file, &reason))?;
    let lines =
        tags.definitions.iter().map(|tag| format!("{}: {} {}", tag.line, tag.kind, tag.name));
    Ok(Answer { lines: lines.collect(), fallback_reason: Some(reason) })
}
