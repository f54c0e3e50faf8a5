//! What a frontend can look up besides the state. Nothing here changes a session.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::ui::{Block, ChatMessage};
use crate::{Rates, RunId, SessionId, Summary, UIStateModel};

/// Answers the questions that menus, pickers and prompts ask. Whatever cannot be read counts as absent.
pub trait Catalog: Send + Sync {
    /// Ways to go on from the text before the cursor, the best first.
    fn suggest(&self, typed: &str) -> Vec<Suggestion>;
    /// This project's latest sessions.
    fn sessions(&self) -> Vec<Summary>;
    /// The workspace's git branch.
    fn branch(&self) -> Option<String>;

    /// The best suggestions that can be found within `patience`. Asking again goes on with the search.
    fn suggest_within(&self, typed: &str, _patience: Duration) -> Suggestions {
        Suggestions { items: self.suggest(typed), is_complete: true }
    }

    /// All of this project's sessions, the latest first. No log is opened for it.
    fn session_ids(&self) -> Vec<SessionId> {
        Vec::new()
    }

    /// What a listing says of one session.
    fn session(&self, _id: &SessionId) -> Option<Summary> {
        None
    }

    /// The last few messages of a session, oldest first.
    fn last_messages(&self, _id: &SessionId) -> Vec<Arc<ChatMessage>> {
        Vec::new()
    }

    /// Every block of a session, those that have left the snapshot included.
    fn whole_transcript(&self, _id: &SessionId) -> Vec<Arc<Block>> {
        Vec::new()
    }

    /// The message that began a run, as it was typed.
    fn message(&self, _id: &SessionId, _run: &RunId) -> Option<String> {
        None
    }

    /// The models that can be chosen, `current` first and then those that are ready for use. It may wait
    /// briefly for the list of the user's own server.
    fn models(&self, _current: &str) -> Vec<ModelChoice> {
        Vec::new()
    }

    /// The names of the tools that the next turn is offered.
    fn tools(&self, _ui: &UIStateModel) -> Vec<String> {
        Vec::new()
    }

    /// The MCP servers, each with whether its tools are known.
    fn servers(&self) -> Vec<(String, bool)> {
        Vec::new()
    }

    /// Tells that the user has begun to type, so that a connection can be open by the time they are done.
    fn expect_message(&self) {}

    /// Whether a path names a file that a mention could attach.
    fn has_file(&self, _path: &str) -> bool {
        false
    }
}

/// One way to complete what is being typed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Suggestion {
    /// The byte of the typed text from which `text` replaces it.
    pub start: usize,
    /// The completion.
    pub text: String,
    /// What a menu shows beside it. It may be empty.
    pub description: String,
}

/// What a search for suggestions has found so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suggestions {
    /// The best first.
    pub items: Vec<Suggestion>,
    /// Whether there is nothing left to search.
    pub is_complete: bool,
}

/// A model, with what a person chooses it by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct ModelChoice {
    /// As `/model` takes it.
    pub name: String,
    /// The provider that would serve it.
    pub provider: String,
    /// Whether that provider has all that it needs, such as a key.
    pub is_ready: bool,
    /// How many tokens it takes.
    pub window: Option<u64>,
    /// Its prices.
    pub rates: Option<Rates>,
    /// The efforts that it is known to take.
    pub efforts: Vec<crate::event::Effort>,
    /// The day on which its vendor withdraws it.
    pub retires: Option<String>,
}
