//! The choices that hold for one launch of the engine.

use praisonai_state::ApprovalMode;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The model of a new session.
    pub model: String,
    /// Whether `model` also replaces the one that a resumed session recorded.
    pub model_is_chosen: bool,
    /// It holds for resumed sessions too: a log never grants rights.
    pub approval: ApprovalMode,
    /// Whether to begin in plan mode.
    pub plan: bool,
    /// Whether the tools that change things are withheld altogether.
    pub read_only: bool,
    /// Whether `!command` works.
    pub allow_shell: bool,
    /// Whether anyone can answer a question. If not, the answer is no.
    pub can_ask: bool,
    /// The most requests that one turn may make.
    pub max_steps: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: "gpt-4o-mini".to_owned(),
            model_is_chosen: false,
            approval: ApprovalMode::default(),
            plan: false,
            read_only: false,
            allow_shell: false,
            can_ask: true,
            max_steps: 250,
        }
    }
}
