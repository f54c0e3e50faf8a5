//! `find_tools`: finds and loads tools, for a model that has too many to be told of them all.

use std::sync::Arc;

use praisonai_state::ToolSpec;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, excerpt};
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Condition, DeclaredTool, Host, Plan, Planning};

/// How many tools one call loads.
const LOADED: usize = 5;
/// How many more it names.
const NAMED: usize = 100;
const DESCRIPTION_CHARS: usize = 150;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// What the tool does, or tools' names
    #[serde(default)]
    query: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Find and load tools that you have not been told of yet.";
    DeclaredTool::with_host("find_tools", description, Effect::Read, plan)
        .offered_when(Condition::Crowded)
        .with_own_globs()
}

fn plan(arguments: Arguments, _: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    Ok(Plan::blocking(Access::Other(arguments.query.clone()), Preview::None, move |_| {
        let tools = host.untold_tools();
        let mut found = search(&tools, &arguments.query);
        let loaded: Vec<_> = found.drain(..found.len().min(LOADED)).collect();
        let mut content =
            if loaded.is_empty() { "No tool matches." } else { "You can now call:" }.to_owned();
        for tool in &loaded {
            content +=
                &format!("\n{}: {}", tool.name, excerpt(&tool.description, DESCRIPTION_CHARS));
        }
        let others = if loaded.is_empty() { tools.iter().collect() } else { found };
        if !others.is_empty() {
            let names: Vec<_> = others.iter().take(NAMED).map(|tool| tool.name.as_str()).collect();
            content += &format!(
                "\nThere are {} more, which you can load by name: {}",
                others.len(),
                names.join(", ")
            );
        }
        let loaded_tools: Vec<_> = loaded.iter().map(|tool| tool.name.clone()).collect();
        Ok(ToolResult { loaded_tools, ..ToolResult::ok(content, counted(loaded.len(), "tool")) })
    }))
}

/// The tools that the query names. If it names none, those that have any of its words, the best first.
/// A rare word counts for more, and so does one in a name.
fn search<'a>(tools: &'a [ToolSpec], query: &str) -> Vec<&'a ToolSpec> {
    let query = query.to_lowercase();
    let names: Vec<_> =
        query.split([' ', ',', ':']).filter(|name| name.contains('_') || *name == query).collect();
    let is_named = |tool: &&ToolSpec| {
        let own = tool.name.to_lowercase();
        names.iter().any(|name| own == *name || own.ends_with(&format!("__{name}")))
    };
    if tools.iter().any(|tool| is_named(&tool)) {
        return tools.iter().filter(is_named).collect();
    }
    let texts: Vec<_> = tools
        .iter()
        .map(|tool| (tool.name.to_lowercase(), tool.description.to_lowercase()))
        .collect();
    let mut scores = vec![0.0; tools.len()];
    for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1) {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let weight = |(name, description): &(String, String)| {
            2 * u8::from(name.contains(stem)) + u8::from(description.contains(stem))
        };
        let weights: Vec<_> = texts.iter().map(weight).collect();
        let holders = weights.iter().filter(|weight| **weight > 0).count().max(1);
        for (score, weight) in scores.iter_mut().zip(weights) {
            *score += f64::from(weight) / holders as f64;
        }
    }
    let mut found: Vec<_> = tools.iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
    found.sort_by(|one, other| other.1.total_cmp(&one.1));
    found.into_iter().map(|(tool, _)| tool).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_finds_its_tool_alone_and_words_find_the_likeliest_first() {
        let tools = [
            ("list_issues", "Lists them."),
            ("create_issue", "Opens one."),
            ("merge", "Closes its issue."),
        ]
        .map(|(name, text)| ToolSpec {
            name: format!("mcp__hub__{name}"),
            description: text.into(),
            parameters: ().into(),
        });
        for (query, expected) in [
            ("create issues", &["create_issue", "list_issues", "merge"][..]),
            ("mcp__hub__merge, list_issues", &["list_issues", "merge"]),
            ("weather", &[]),
        ] {
            let found: Vec<_> = search(&tools, query).iter().map(|tool| &tool.name[10..]).collect();
            assert_eq!(found, expected);
        }
    }
}
