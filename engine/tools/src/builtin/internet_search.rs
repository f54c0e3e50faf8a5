//! `internet_search`: asks the configured search engine.

use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, excerpt};
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arguments::nonzero;
use crate::web::search::Hit;
use crate::{DeclaredTool, Plan, Planning};

const MAX_QUERY_BYTES: usize = 500;
const DEFAULT_RESULTS: u64 = 5;
const MAX_RESULTS: u64 = 20;
const TITLE_CHARS: usize = 200;
const SNIPPET_CHARS: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
    #[schemars(extend("x-unlisted" = true))]
    max_results: Option<u64>,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Search the web.";
    DeclaredTool::new("internet_search", description, Effect::Network, plan)
        .in_groups(&["basic", "search"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let query = arguments.query.trim().to_owned();
    if query.is_empty() || query.len() > MAX_QUERY_BYTES {
        return Err(format!("a query has 1 to {MAX_QUERY_BYTES} characters").into());
    }
    let count = nonzero(arguments.max_results).unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS) as usize;
    let workspace = planning.workspace.clone();
    let access = Access::Other(query.clone());
    Ok(Plan::asynchronous(access, Preview::None, move |running| async move {
        let search = workspace.search.as_ref().ok_or("there is no web search here")?;
        let asking = search.ask(&query, count, workspace.timeout);
        let Some(answer) = running.cancel.run_until_cancelled(asking).await else {
            return Ok(ToolResult::interrupted());
        };
        let entries: Vec<_> = answer?.iter().take(count).map(entry).collect();
        let content =
            if entries.is_empty() { "No results.".to_owned() } else { entries.join("\n\n") };
        Ok(ToolResult::ok(content, counted(entries.len(), "result")))
    }))
}

fn entry(hit: &Hit) -> String {
    let title = excerpt(&hit.title, TITLE_CHARS);
    let snippet = excerpt(&hit.snippet, SNIPPET_CHARS);
    format!("{title}\n{}\n{snippet}", hit.url)
}
