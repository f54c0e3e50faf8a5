//! What a frontend can look up besides the state. None of it belongs to the session.

use crate::Summary;

/// Answers the questions that menus and prompts ask.
pub trait Catalog: Send + Sync {
    /// Ways to go on from the text before the cursor, the best first.
    fn suggest(&self, typed: &str) -> Vec<Suggestion>;
    /// This project's latest sessions.
    fn sessions(&self) -> Vec<Summary>;
    /// The workspace's git branch.
    fn branch(&self) -> Option<String>;
}

/// One way to complete what is being typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    /// The byte of the typed text from which `text` replaces it.
    pub start: usize,
    /// The completion.
    pub text: String,
    /// What a menu shows beside it. It may be empty.
    pub description: String,
}
