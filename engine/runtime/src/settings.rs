//! The choices that hold for one launch of the engine.

use std::collections::BTreeMap;
use std::time::Duration;

use praisonai_state::ApprovalMode;
use praisonai_state::event::{Parameters, Switch};

/// How one launch of the engine behaves.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The model of a new session.
    pub model: String,
    /// Whether `model` also replaces the one that a resumed session recorded.
    pub model_is_chosen: bool,
    /// Whether the effort in `parameters` also replaces one that was chosen in a resumed session.
    pub effort_is_chosen: bool,
    /// The approval mode at the start. It holds for resumed sessions too: a log never grants rights.
    pub approval: ApprovalMode,
    /// Whether `approval` is `auto` because of an answer in an earlier launch. The user is reminded.
    pub approval_is_remembered: bool,
    /// The place of a setting that keeps the user from changing to `bypass`.
    pub bypass_forbidden_by: Option<String>,
    /// Whether to begin in plan mode.
    pub plan: bool,
    /// Whether the tools that change things are withheld altogether.
    pub read_only: bool,
    /// Whether a command that only reads counts as a read, and so needs no approval.
    pub unasked_reads: bool,
    /// Whether `!command` works.
    pub allow_shell: bool,
    /// Whether anyone can answer a question. If not, the answer is no.
    pub can_ask: bool,
    /// Whether the frontend is tied to the session that it opened, so that no slash command may leave it.
    pub keeps_to_session: bool,
    /// Whether a turn waits for a slow MCP server up to its timeout, and not for just a few seconds.
    pub waits_for_servers: bool,
    /// The most requests that one turn may make.
    pub max_steps: u32,
    /// The most that one turn may cost, in US dollars.
    pub max_cost: Option<f64>,
    /// How the model is asked to answer.
    pub parameters: Parameters,
    /// How often a request that failed for a passing reason is made again.
    pub retries: u32,
    /// The same, while the provider is overloaded or limits the rate. The default lasts about four minutes.
    pub overload_retries: u32,
    /// Whether text that was shown can be taken back. In a pipe it cannot, so a retry would double it.
    pub can_retract: bool,
    /// Whether to take the first snapshot while the model thinks, and not only before the first change.
    pub early_baseline: bool,
    /// Whether to prune a checkpoint store that is nearly full, in the background, at the start.
    pub prunes_at_start: bool,
    /// How long a reply may make no progress.
    pub stall_timeout: Duration,
    /// If not empty, the only models that may be used. A trailing `*` matches the rest of any name.
    pub allowed_models: Vec<String>,
    /// The switches that are on from the start, in a resumed session too. The others are off.
    pub switches: Vec<Switch>,
    /// What the model is told besides its usual instructions.
    pub instructions: Option<String>,
    /// The agents that a message can be addressed to, by name.
    pub personas: BTreeMap<String, Persona>,
}

/// An agent that shares the conversation, and has instructions of its own.
#[derive(Clone, Debug)]
pub struct Persona {
    /// Who it is.
    pub instructions: String,
    /// In place of the session's.
    pub model: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: "gpt-6-luna".to_owned(),
            model_is_chosen: false,
            effort_is_chosen: false,
            approval: ApprovalMode::default(),
            approval_is_remembered: false,
            bypass_forbidden_by: None,
            plan: false,
            read_only: false,
            unasked_reads: true,
            allow_shell: false,
            can_ask: true,
            keeps_to_session: false,
            waits_for_servers: true,
            max_steps: 250,
            max_cost: None,
            parameters: Parameters::default(),
            retries: 4,
            overload_retries: 14,
            can_retract: true,
            early_baseline: false,
            prunes_at_start: false,
            stall_timeout: Duration::from_secs(300),
            allowed_models: Vec::new(),
            switches: Vec::new(),
            instructions: None,
            personas: BTreeMap::new(),
        }
    }
}

/// Why a model may not be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum ModelError {
    #[error("`{0}` is not a model's name: a name is one word.")]
    NotAName(String),
    #[error("{model} is not in model_allowlist ({}).", allowed.join(", "))]
    NotAllowed { model: String, allowed: Vec<String> },
}

impl Settings {
    /// Fails for a name that is no model's, or that `allowed_models` leaves out.
    pub fn check_model(&self, model: &str) -> Result<(), ModelError> {
        if model.is_empty() || model.contains(char::is_whitespace) {
            return Err(ModelError::NotAName(model.to_owned()));
        }
        let matches = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => model.starts_with(start),
            None => pattern == model,
        };
        let allowed = &self.allowed_models;
        if allowed.is_empty() || allowed.iter().any(matches) {
            Ok(())
        } else {
            Err(ModelError::NotAllowed { model: model.to_owned(), allowed: allowed.clone() })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowlist_takes_whole_names_and_trailing_stars() {
        let allowed_models = vec!["gpt-4o".to_owned(), "ollama/*".to_owned()];
        let settings = Settings { allowed_models, ..Settings::default() };
        let table =
            [("gpt-4o", true), ("gpt-4o-mini", false), ("ollama/a", true), ("ollama/a b", false)];
        for (model, is_allowed) in table {
            assert_eq!(settings.check_model(model).is_ok(), is_allowed, "{model}");
        }
    }
}
