//! Asks the builder for a script's agent, and hands it the effects of a simulation.

use std::path::Path;
use std::sync::Arc;

use praisonai_config::{
    Agent, Builder, CheckpointStorage, ConfigError, Confinement, LoadedConfig, Services,
};
use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;

use crate::effects::{CountedIds, ScriptedShell, VirtualClock, with_replayed_calls};
use crate::script::{ProjectConfig, Script, WORKSPACE_NAME};

/// What a script's agent is made from.
pub(crate) struct ScriptAgent<'a> {
    pub(crate) script: &'a Script,
    /// The folder that holds the script's files.
    pub(crate) workspace: &'a Path,
    /// An empty folder outside the workspace, which is removed with it.
    pub(crate) scratch: &'a Path,
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) shell: Arc<ScriptedShell>,
    /// The model to use if neither the script nor its project's config names one.
    pub(crate) default_model: &'a str,
}

impl ScriptAgent<'_> {
    /// A config file that does not load stops only a script that says how to treat it. In any
    /// other, the file may be mere material, such as the one that the model is asked to fix.
    pub(crate) fn build(&self) -> Result<Agent, ConfigError> {
        if let Some(treatment) = self.script.project_config {
            return self.build_with(treatment);
        }
        self.build_with(ProjectConfig::Untrusted).or_else(|error| {
            let mut agent = self.build_with(ProjectConfig::Ignored)?;
            agent.warnings.push(format!("Ignoring the project's config. {error}"));
            Ok(agent)
        })
    }

    fn build_with(&self, treatment: ProjectConfig) -> Result<Agent, ConfigError> {
        let config = self.load_config(treatment)?;
        let calls = self.script.calls.clone();
        let mut agent = Builder::new(config.clone())
            .working_copy(self.workspace)
            .rules(self.script.rules.clone())
            .provider(self.provider.clone())
            .shell(self.shell.clone())
            .wrap_tools(move |tools| with_replayed_calls(&tools, &calls))
            .store(Store::in_memory(Memory::default()))
            .clock(Arc::new(VirtualClock::start()))
            .ids(Arc::new(CountedIds::new(self.script.session_id.clone())))
            .checkpoints(CheckpointStorage::Temporary(self.scratch.to_owned()))
            .services(Services::NONE)
            .build()?;
        self.apply_script_settings(&mut agent, &config);
        if config.trust().withholds() {
            agent.warnings.push("A script is trusted with `project_config: trusted`.".to_owned());
        }
        Ok(agent)
    }

    fn load_config(&self, treatment: ProjectConfig) -> Result<LoadedConfig, ConfigError> {
        let folder = match treatment {
            ProjectConfig::Untrusted | ProjectConfig::Trusted => self.workspace,
            ProjectConfig::Ignored => self.scratch,
        };
        let confinement = Confinement {
            shown_as: WORKSPACE_NAME.to_owned(),
            trusted: treatment == ProjectConfig::Trusted,
        };
        LoadedConfig::load_confined(folder, confinement, &[])
    }

    /// The script's own keys win over the config, as flags do.
    fn apply_script_settings(&self, agent: &mut Agent, config: &LoadedConfig) {
        let settings = &mut agent.settings;
        if let Some(model) = &self.script.model {
            settings.model = model.clone();
        } else if config.values().agent.model.is_none() {
            settings.model = self.default_model.to_owned();
        }
        if let Some(approval) = self.script.approval {
            settings.approval = approval;
        }
        settings.unasked_reads = self.script.unasked_reads;
        if let Some(max_steps) = self.script.max_steps {
            settings.max_steps = max_steps;
        }
        // `!command` is off by default to protect the user, but here it only reaches the script.
        if config.source("commands.allow_shell").is_none() {
            settings.allow_shell = true;
        }
    }
}
