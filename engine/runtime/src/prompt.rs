//! What the model is told: a prompt that stays frozen, and later notes when a fact changes.

use std::sync::Arc;

use praisonai_state::event::{Fact, Prompt};
use praisonai_state::{Conversation, EventKind, ToolSpec};

use crate::Effects;

const INSTRUCTIONS: &str = include_str!("prompt.md");

pub(crate) fn facts(effects: &Effects) -> Vec<Fact> {
    let fact = |name: &str, text: String| Fact { name: name.to_owned(), text };
    let (workspace, system) = (effects.workspace.name(), effects.clock.system());
    vec![
        fact(
            "workspace",
            format!("The workspace is {workspace}, on {system}. Paths are relative to it."),
        ),
        fact("date", format!("Today is {}.", effects.clock.today())),
    ]
}

/// The events that bring a conversation up to date with these facts and tools. Only a change of
/// tools touches what earlier requests began with.
pub(crate) fn briefing(
    conversation: &Conversation,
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
            instructions: INSTRUCTIONS.to_owned(),
            facts,
            tools: tools.clone(),
        })],
    }
}
