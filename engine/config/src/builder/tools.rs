//! Which tools there are, and which of them the config leaves on offer.

use praisonai_tools::{Selection, Toolbox};

use super::Builder;
use crate::ConfigError;

impl Builder {
    pub(super) fn all_tools(&self) -> Toolbox {
        let mut tools =
            Toolbox::builtin().with_server_names(self.config.values().mcp.servers.keys());
        for tool in &self.extra_tools {
            tools.add(tool.clone());
        }
        match &self.tool_wrapper {
            Some(wrap) => wrap(tools),
            None => tools,
        }
    }

    pub(super) fn offered_tools(&self, all: &Toolbox) -> Result<Toolbox, ConfigError> {
        let only = self.config.values().agent.tools.as_deref();
        let disabled = self.config.values().tools.disable.as_slice();
        self.check_names("agent.tools", only.unwrap_or_default(), all)?;
        self.check_names("tools.disable", disabled, all)?;
        let mut tools = all.clone();
        tools.select(Selection { only: only.map(<[String]>::to_vec), disabled: disabled.to_vec() });
        Ok(tools)
    }

    fn check_names(
        &self,
        key: &'static str,
        names: &[String],
        all: &Toolbox,
    ) -> Result<(), ConfigError> {
        for name in names {
            if let Err(source) = all.resolve(name) {
                return Err(ConfigError::UnknownTool {
                    origin: self.config.origin(key),
                    key,
                    source,
                });
            }
        }
        Ok(())
    }
}
