//! A sub-agent that the user has defined.

use super::Origin;

/// What an agent's file says.
#[derive(Clone, Debug)]
pub struct CustomAgent {
    /// What `/handoff` and the model call it.
    pub name: String,
    /// When to use it, on one line.
    pub description: String,
    /// Who it is and how it works.
    pub instructions: String,
    /// If set, the only tools that it has, by our names or by Claude Code's.
    pub tools: Option<Vec<String>>,
    /// The tools that it does not have.
    pub without_tools: Vec<String>,
    /// A model, or a family such as `haiku`, in place of the session's.
    pub model: Option<String>,
    /// Whether it may change nothing.
    pub read_only: bool,
    /// The most requests that it may make.
    pub max_steps: Option<u32>,
    /// Where it came from.
    pub source: Origin,
    /// Its file, as the user knows it.
    pub file: String,
}
