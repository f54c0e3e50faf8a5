//! Which tools there are, and whether the names that the config gives them are right.

use praisonai_tools::{Selection, Toolbox};

use super::Builder;
use crate::ConfigError;
use crate::layers::Layer;

impl Builder {
    /// Every known tool, with the config's choice among them.
    pub(super) fn tools(&self) -> Result<Toolbox, ConfigError> {
        let mut tools = Toolbox::builtin().with_server_names(&self.config.layers.server_names);
        for tool in &self.extra_tools {
            tools.add(tool.clone());
        }
        if let Some(wrap) = &self.tool_wrapper {
            tools = wrap(tools);
        }
        let config = self.config.values();
        let selection =
            Selection { only: config.agent.tools.clone(), disabled: config.tools.disable.clone() };
        self.check_names("agent.tools", selection.only.as_deref().unwrap_or_default(), &tools)?;
        self.check_names("tools.disable", &selection.disabled, &tools)?;
        self.check_rules(&tools)?;
        tools.select(selection);
        Ok(tools)
    }

    fn check_names(
        &self,
        key: &'static str,
        names: &[String],
        tools: &Toolbox,
    ) -> Result<(), ConfigError> {
        for name in names {
            if let Err(source) = tools.resolve(name) {
                let origin = self.config.source(key).unwrap_or_default().to_owned();
                return Err(ConfigError::UnknownTool { origin, key, source });
            }
        }
        Ok(())
    }

    fn check_rules(&self, tools: &Toolbox) -> Result<(), ConfigError> {
        for written in &self.config.layers.rules {
            let Err(source) = tools.check_rule(&written.rule) else { continue };
            // The user's rules hold in every project, and not every project has every server.
            if source.is_absent_server() && written.layer != Layer::Project {
                tracing::debug!("The rule at {} holds for no tool here: {source}", written.origin);
                continue;
            }
            return Err(ConfigError::Rule { origin: written.origin.clone(), source });
        }
        Ok(())
    }
}
