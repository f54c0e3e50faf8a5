//! What a frontend can look up besides the state. None of it belongs to the session.

use crate::Summary;

pub trait Catalog: Send + Sync {
    /// Ways to go on from the text before the cursor, the best first.
    fn suggest(&self, typed: &str) -> Vec<Suggestion>;
    /// This project's latest sessions.
    fn sessions(&self) -> Vec<Summary>;
    /// The workspace's git branch.
    fn branch(&self) -> Option<String>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    /// The byte of the typed text from which `text` replaces it.
    pub start: usize,
    pub text: String,
    pub description: String,
}
