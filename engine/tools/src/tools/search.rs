//! `internet_search`.

use futures_util::FutureExt;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, excerpt};

use crate::tool::Builtin;
use crate::{Access, Action, Arguments, Effect, Parameter, Plan, Planning, ToolError, Type};

pub(super) const INTERNET_SEARCH: Builtin = Builtin {
    name: "internet_search",
    description: "Search the web. Gives titles, URLs and snippets.",
    twin_of: None,
    effect: Effect::Network,
    parameters: &[
        Parameter::required("query", ""),
        Parameter::optional("max_results", Type::Count, ""),
    ],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let query = arguments.text("query").trim().to_owned();
    if query.is_empty() || query.len() > 500 {
        return Err("a query has 1 to 500 characters".into());
    }
    let count = arguments.count("max_results").unwrap_or(5).min(20) as usize;
    let (search, timeout) = (planning.workspace.search.clone(), planning.workspace.timeout);
    let access = Access::Other(query.clone());
    let action: Action = Box::new(move |running| {
        async move {
            let search = search.ok_or("there is no web search here")?;
            let Some(hits) =
                running.cancel.run_until_cancelled(search.ask(&query, count, timeout)).await
            else {
                return Ok(ToolResult::interrupted());
            };
            let hits = hits?;
            let entry = |hit: &crate::search::Hit| {
                format!("{}\n{}\n{}", excerpt(&hit.title, 200), hit.url, excerpt(&hit.snippet, 500))
            };
            let entries: Vec<_> = hits.iter().take(count).map(entry).collect();
            let content =
                if entries.is_empty() { "No results.".to_owned() } else { entries.join("\n\n") };
            Ok(ToolResult::ok(content, counted(entries.len(), "result")))
        }
        .boxed()
    });
    Ok(Plan { access, preview: Preview::None, action })
}
