//! `recall`: searches all that was said, for a model whose conversation has been cut.

use std::sync::Arc;

use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, head};
use praisonai_state::{Item, SourceKind};
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Condition, DeclaredTool, Host, Plan, Planning};

const NAME: &str = "recall";
const MAX_PASSAGES: usize = 8;
/// A passage has whole lines up to about this size, and a longer line is cut into several.
const PASSAGE_CHARS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Words to look for
    query: String,
    /// Passages to skip, to see more
    #[serde(default)]
    offset: usize,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Search all earlier messages and results, including those no longer shown.";
    DeclaredTool::with_host(NAME, description, Effect::Read, plan)
        .offered_when(Condition::Cut)
        .with_own_globs()
}

fn plan(arguments: Arguments, _: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    if words(&arguments.query).next().is_none() {
        return Err("the query has no word to look for".into());
    }
    Ok(Plan::blocking(Access::Other(arguments.query.clone()), Preview::None, move |_| {
        let found = search(&host.all_that_was_said()?, &arguments.query);
        let shown: Vec<_> = found.iter().skip(arguments.offset).take(MAX_PASSAGES).collect();
        let mut content: String = shown.iter().map(|passage| format!("{passage}\n\n")).collect();
        let next = arguments.offset.saturating_add(shown.len());
        if shown.is_empty() {
            content += "Nothing was found. Try other words.";
        } else if next < found.len() {
            content += &format!("[{} more: pass offset {next}.]", found.len() - next);
        }
        Ok(ToolResult::ok(content.trim_end(), counted(shown.len(), "passage")))
    }))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The passages that have any word of the query, the best first. A rare word counts for more, and
/// the whole query for most. The name of a file finds all that was read of it.
fn search(items: &[Item], query: &str) -> Vec<String> {
    let query = query.trim().to_lowercase();
    let terms: Vec<_> = words(&query).collect();
    let mut candidates = Vec::new();
    let mut counts = vec![0_u32; terms.len()];
    for item in items.iter().filter(|item| item.source.tool != NAME) {
        let origin = origin(item);
        for passage in passages(&item.text) {
            let lower = format!("{} {passage}", item.source.name).to_lowercase();
            let has: Vec<_> = terms.iter().map(|term| lower.contains(term)).collect();
            for (count, has) in counts.iter_mut().zip(&has) {
                *count += u32::from(*has);
            }
            if has.contains(&true) {
                candidates.push((format!("[{origin}]\n{passage}"), has, lower.contains(&query)));
            }
        }
    }
    candidates.sort_by_cached_key(|(_, has, has_whole)| {
        let rarities = counts.iter().zip(has).filter(|(_, has)| **has);
        let score: u64 = rarities.map(|(count, _)| 1_000_000 / u64::from(*count)).sum();
        std::cmp::Reverse(score + if *has_whole { 1 << 40 } else { 0 })
    });
    candidates.into_iter().map(|(passage, ..)| passage).collect()
}

fn origin(item: &Item) -> String {
    let (tool, name) = (&item.source.tool, &item.source.name);
    match item.source.kind {
        SourceKind::Message => "The user said".to_owned(),
        SourceKind::Attachment => format!("The user attached {name}"),
        SourceKind::Arguments => format!("You called {tool}"),
        SourceKind::Result => format!("The result of {tool} {name}"),
        SourceKind::Reply => "You said".to_owned(),
        _ => "A note".to_owned(),
    }
}

fn passages(mut text: &str) -> Vec<&str> {
    let mut passages = Vec::new();
    while !text.is_empty() {
        let mut passage = head(text, PASSAGE_CHARS);
        if passage.len() < text.len()
            && let Some(end) = passage.rfind('\n').or(passage.rfind(' '))
        {
            passage = &passage[..=end];
        }
        text = &text[passage.len()..];
        passages.push(passage.trim_end());
    }
    passages
}

#[cfg(test)]
mod tests {
    use praisonai_state::Source;

    use super::*;

    #[test]
    fn the_rarest_words_come_first_and_no_word_is_cut_in_two() {
        let said = |text: String| {
            let source = Source::new(SourceKind::Message, "");
            Item { source, call: None, tokens: 0, text }
        };
        let long = format!("{}the Port is 8443 {}", "the ".repeat(248), "the ".repeat(500));
        let found = search(&[said("the cat".into()), said(long)], "which is the port?");
        assert!(found[0].to_lowercase().contains("port"), "{found:?}");
        assert_eq!(found.len(), 5);
        assert!(search(&[said("cat".into())], "dog").is_empty());
    }
}
