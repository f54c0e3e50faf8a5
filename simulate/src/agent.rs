//! Asks the builder for a script's agent, and hands it the effects of a simulation.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_config::{
    Agent, Builder, CheckpointStorage, ConfigError, Confinement, Entry, LoadedConfig, Part,
    Problem, Services,
};
use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;
use praisonai_tools::mcp;
use praisonai_workspace::permissions::Rule;

use crate::effects::{CountedIds, Playback, ScriptedShell, VirtualClock};
use crate::runner::Options;
use crate::script::{ProjectConfig, Script, WORKSPACE_NAME};
use crate::world::World;

/// What a script's agent is made from.
pub(crate) struct ScriptAgent<'a> {
    pub(crate) script: &'a Script,
    pub(crate) options: &'a Options,
    pub(crate) world: &'a World,
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) shell: Arc<ScriptedShell>,
    /// It gets each permission rule that is met.
    pub(crate) met_rules: Arc<Mutex<Vec<Rule>>>,
    /// A permission rule, a hook or a server of the project that is to be left out.
    pub(crate) without: Option<&'a Part>,
}

impl ScriptAgent<'_> {
    /// If the config does not load, and the script does not say how to treat it, the agent is built
    /// without it. The script may expect that problem.
    pub(crate) fn build(&self) -> Result<(Agent, Option<Problem>), ConfigError> {
        if let Some(treatment) = self.script.project_config {
            return Ok((self.build_with(treatment)?, None));
        }
        // No program of a project is started, so nothing is risked by trusting it.
        let usual =
            if self.has_project() { ProjectConfig::Trusted } else { ProjectConfig::Untrusted };
        match self.build_with(usual) {
            Ok(agent) => Ok((agent, None)),
            Err(error) => {
                let mut agent = self.build_with(ProjectConfig::Ignored)?;
                agent.warnings.push(format!("Ignoring the project's config. {error}"));
                Ok((agent, Some(Problem { text: error.to_string(), is_broken: true })))
            }
        }
    }

    fn has_project(&self) -> bool {
        self.world.original.is_some()
    }

    fn build_with(&self, treatment: ProjectConfig) -> Result<Agent, ConfigError> {
        let config = self.load_config(treatment)?;
        let playback = Playback {
            calls: self.script.calls.clone(),
            server_tools: self.script.server_tools.clone(),
            servers: if self.has_project() { Some(self.servers(&config)) } else { None },
        };
        let met_rules = self.met_rules.clone();
        let mut builder = Builder::new(config.clone())
            .rules(self.script.rules.clone())
            .observe_rules(move |rule| {
                let mut met = met_rules.lock();
                if !met.contains(rule) {
                    met.push(rule.clone());
                }
            })
            .provider(self.provider.clone())
            .shell(self.shell.clone())
            .wrap_tools(move |tools| playback.apply_to(&tools))
            .store(Store::in_memory(Memory::default()))
            .clock(Arc::new(VirtualClock::start()))
            .ids(Arc::new(CountedIds::new(self.script.session_id.clone())))
            .checkpoints(CheckpointStorage::Temporary(self.world.scratch.clone()))
            .services(Services::NONE);
        if let Some(Part::Permission { rule, .. }) = self.without {
            builder = builder.without_rule(rule.clone());
        }
        if let Some(Part::Hook { event, command, .. }) = self.without {
            builder = builder.without_hook(*event, command);
        }
        let mut agent = builder.build()?;
        self.apply_script_settings(&mut agent, &config);
        if config.trust().withholds() && !self.has_project() {
            agent.warnings.push("A script is trusted with `project_config: trusted`.".to_owned());
        }
        Ok(agent)
    }

    fn load_config(&self, treatment: ProjectConfig) -> Result<LoadedConfig, ConfigError> {
        let World { top, root, .. } = self.world;
        let confinement = Confinement {
            shown_as: WORKSPACE_NAME.to_owned(),
            trusted: treatment == ProjectConfig::Trusted,
            folder: root.strip_prefix(top).unwrap_or(root).to_owned(),
            ignores_config: treatment == ProjectConfig::Ignored,
            lazy_files: self.world.lazy_files(),
        };
        let overrides = [&self.script.config[..], &self.options.overrides].concat();
        LoadedConfig::load_confined(top, confinement, &overrides)
    }

    /// The servers that a launch would start.
    fn servers(&self, config: &LoadedConfig) -> Vec<String> {
        let mut names = Vec::new();
        for (name, settings) in &config.values().mcp.servers {
            let is_left_out =
                matches!(self.without, Some(Part::Server { name: other, .. }) if other == name);
            if mcp::is_enabled(settings) && !is_left_out {
                names.push(name.clone());
            }
        }
        names
    }

    /// The script's own keys win over the config, and flags win over both.
    fn apply_script_settings(&self, agent: &mut Agent, config: &LoadedConfig) {
        let is_free =
            |key: &str| self.options.overrides.iter().all(|flag: &Entry| flag.key() != key);
        let settings = &mut agent.settings;
        match &self.script.model {
            Some(model) if is_free("agent.model") => settings.model = model.clone(),
            _ if config.values().agent.model.is_none() => {
                settings.model = self.options.model.clone();
            }
            _ => {}
        }
        if let Some(approval) = self.script.approval
            && is_free("approval_mode")
        {
            settings.approval = approval;
        }
        if let Some(max_steps) = self.script.max_steps
            && is_free("agent.max_steps")
        {
            settings.max_steps = max_steps;
        }
        settings.unasked_reads = self.script.unasked_reads.unwrap_or(self.has_project());
        // `!command` is off by default to protect the user, but here it only reaches the script.
        if !self.has_project() && config.source("commands.allow_shell").is_none() {
            settings.allow_shell = true;
        }
    }
}
