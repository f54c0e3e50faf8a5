//! The choices that hold for one launch of the engine.

use std::time::Duration;

use praisonai_state::ApprovalMode;
use praisonai_state::event::{Parameters, Switch};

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
    /// The most that one turn may cost, in US dollars.
    pub max_cost: Option<f64>,
    pub parameters: Parameters,
    /// How often a request that failed for a passing reason is made again.
    pub retries: u32,
    /// Whether text that was shown can be taken back. In a pipe it cannot, so a retry would double it.
    pub can_retract: bool,
    /// Whether to scan for `/diff` at the start, in the background, and not only before the first change.
    pub early_baseline: bool,
    /// How long a reply may make no progress.
    pub stall_timeout: Duration,
    /// If not empty, the only models that may be used. A trailing `*` matches any ending.
    pub allowed_models: Vec<String>,
    /// The switches that are on from the start, in a resumed session too. The others are off.
    pub switches: Vec<Switch>,
    /// What the model is told besides its usual instructions.
    pub instructions: Option<String>,
    /// The agents that a message can be addressed to, by name.
    pub personas: std::collections::BTreeMap<String, Persona>,
    /// Texts that never enter the log, such as API keys.
    pub secrets: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Persona {
    pub instructions: String,
    /// In place of the session's.
    pub model: Option<String>,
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
            max_cost: None,
            parameters: Parameters::default(),
            retries: 4,
            can_retract: true,
            early_baseline: false,
            stall_timeout: Duration::from_secs(300),
            allowed_models: Vec::new(),
            switches: Vec::new(),
            instructions: None,
            personas: Default::default(),
            secrets: Vec::new(),
        }
    }
}

impl Settings {
    pub(crate) fn allow(&self, model: &str) -> Result<(), String> {
        let matches = |allowed: &String| {
            allowed.strip_suffix('*').map_or(allowed == model, |start| model.starts_with(start))
        };
        match self.allowed_models.as_slice() {
            allowed if allowed.is_empty() || allowed.iter().any(matches) => Ok(()),
            allowed => Err(format!("{model} is not in model_allowlist ({}).", allowed.join(", "))),
        }
    }
}
