//! What the model is told: a prompt that stays frozen, and later notes when a fact changes.

use std::sync::Arc;

use praisonai_state::event::{Fact, Prompt};
use praisonai_state::{Conversation, EventKind, ToolSpec};

use crate::Effects;

pub(crate) const INSTRUCTIONS: &str = include_str!("prompt.md");
const READ_ONLY: &str =
    "You are read-only for now: writes, edits and commands are denied. Read, then answer or plan.";
const MAY_CHANGE: &str = "You may change files and run commands, subject to the user's approval.";

pub(crate) fn facts(effects: &Effects, read_only: bool) -> Vec<Fact> {
    let fact = |name: &str, text: String| Fact { name: name.to_owned(), text };
    let (workspace, system) = (effects.workspace.label(), effects.clock.system());
    vec![
        fact(
            "workspace",
            format!("You work in the project `{workspace}`, on {system}. Use relative paths."),
        ),
        fact("date", format!("Today is {}.", effects.clock.today())),
        fact("mode", if read_only { READ_ONLY } else { MAY_CHANGE }.to_owned()),
    ]
}

/// The events that bring a conversation up to date with these facts and tools. Only a change of
/// tools touches what earlier requests began with.
pub(crate) fn briefing(
    conversation: &Conversation,
    instructions: &str,
    facts: Vec<Fact>,
    tools: &Arc<[ToolSpec]>,
) -> Vec<EventKind> {
    match conversation.prompt() {
        Some(prompt) if prompt.tools == *tools => {
            let changed =
                facts.into_iter().filter(|fact| conversation.fact(&fact.name) != Some(&fact.text));
            changed.map(EventKind::FactChanged).collect()
        }
        _ => vec![EventKind::PromptFrozen(Prompt {
            instructions: instructions.to_owned(),
            facts,
            tools: tools.clone(),
        })],
    }
}
