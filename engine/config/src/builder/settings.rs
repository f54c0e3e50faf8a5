//! The engine's settings, as the config gives them.

use praisonai_runtime::Settings;
use praisonai_state::event::{Parameters, Switch};

use super::Builder;
use crate::Config;

impl Builder {
    pub(super) fn settings(&self) -> Settings {
        let config = self.config.values();
        let agent = &config.agent;
        let defaults = Settings::default();
        let model = match (&agent.model, &self.provider) {
            (None, Some(_)) => self.config.provider().routes().default_model(),
            _ => self.config.model(),
        };
        Settings {
            model,
            // Only the flag replaces the model that a resumed session recorded.
            model_is_chosen: self.config.source("agent.model") == Some("--model"),
            effort_is_chosen: self.config.source("agent.reasoning") == Some("--reasoning"),
            approval: config.approval_mode,
            approval_is_remembered: self.config.layers.mode_is_remembered(),
            bypass_forbidden_by: self.config.layers.adopted.forbids_bypass.clone(),
            read_only: !config.acp_enabled.0,
            allow_shell: config.commands.allow_shell,
            max_steps: agent.max_steps.map_or(defaults.max_steps, u32::from),
            max_cost: agent.max_cost.map(|cost| cost.0),
            parameters: Parameters {
                temperature: agent.temperature.map(|temperature| temperature.0),
                max_tokens: agent.max_tokens.map(|tokens| tokens.get().into()),
                reasoning: agent.reasoning,
            },
            retries: agent.retries.map_or(defaults.retries, u32::from),
            overload_retries: agent.retries.map_or(defaults.overload_retries, u32::from),
            stall_timeout: agent.stall_timeout.0,
            allowed_models: config.model_allowlist.clone(),
            switches: switches(config),
            instructions: agent.instructions.clone(),
            ..defaults
        }
    }
}

/// The switches that are on from the start.
fn switches(config: &Config) -> Vec<Switch> {
    let mut switches = Vec::new();
    for (switch, is_on) in [
        (Switch::Debug, config.debug),
        (Switch::Verbose, config.output.verbose),
        (Switch::Dense, config.output.compact),
        (Switch::Multiline, config.interactive.multiline),
    ] {
        if is_on {
            switches.push(switch);
        }
    }
    switches
}
