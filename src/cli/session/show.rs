//! `session show`: a session's details and its last messages.

use praisonai::state::SessionId;
use praisonai::state::words::{counted, excerpt};
use praisonai_frontends::view::inspect;
use praisonai_runtime::sessions::{Export, Format};
use serde_json::Value;

use super::Sessions;

/// As many turns as the REPL replays.
const SHOWN_TURNS: usize = 20;

/// How much of each turn is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// What was asked and what was answered.
    Transcript,
    /// The start of what was asked.
    Recap,
}

impl Sessions<'_> {
    pub(super) fn show(&self, id: &SessionId, detail: Detail) -> anyhow::Result<()> {
        let log = self.effects.store.read(id)?;
        let export = Export::of(&log)?;
        let mut text = inspect::sessions(&[log.summary()?]);
        let forks = self.effects.store.forks(id)?;
        if !forks.is_empty() {
            text += &format!("\nForks: {}", forks.join(", "));
        }
        text += "\n";

        let is_shown = |message: &&Value| {
            message["role"] == "user"
                || (detail == Detail::Transcript && message["role"] == "assistant")
        };
        let messages: Vec<_> = export.messages.iter().filter(is_shown).collect();
        let first = first_of_last_turns(&messages);
        if first > 0 {
            text += &format!("\n… {}", counted(first, "earlier message"));
        }
        for message in &messages[first..] {
            text += &format!("\n{}", describe(message, detail));
        }
        self.say(&serde_json::from_str(&export.render(Format::Json))?, &text)
    }
}

/// The index of the message that begins the turns that are shown.
fn first_of_last_turns(messages: &[&Value]) -> usize {
    let mut turn_starts = (0..messages.len()).filter(|index| messages[*index]["role"] == "user");
    turn_starts.nth_back(SHOWN_TURNS - 1).unwrap_or(0)
}

fn describe(message: &Value, detail: Detail) -> String {
    let role = message["role"].as_str().unwrap_or("");
    // A slash command is shown as it was typed, and not as the message that it became.
    let content = message.get("typed").unwrap_or(&message["content"]).as_str().unwrap_or("");
    let mut line = match detail {
        Detail::Transcript => format!("[{role}] {content}"),
        Detail::Recap => format!("[{role}] {}", excerpt(content, 100)),
    };
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        if let Some(name) = call["function"]["name"].as_str() {
            line += &format!(" [tool call] {name}");
        }
    }
    line
}
