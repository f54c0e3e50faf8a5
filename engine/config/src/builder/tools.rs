//! Which tools there are, and whether the names that the config gives them are right.

use praisonai_tools::{NameError, RuleCheckError, Selection, Toolbox};
use praisonai_workspace::permissions::Verdict;

use super::Builder;
use crate::ConfigError;
use crate::layers::WrittenRule;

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
        self.check_names(&tools)?;
        tools.select(selection);
        Ok(tools)
    }

    /// Fails for a name that matches nothing, and otherwise gives the warnings about names.
    ///
    /// A restriction may name an MCP server that this launch lacks: the user's config serves every
    /// project, and a project's serves every user.
    pub(super) fn check_names(&self, tools: &Toolbox) -> Result<Vec<String>, ConfigError> {
        let config = self.config.values();
        let may_be_absent = |error: &NameError, restricts: bool| {
            error.is_absent_server() && (restricts || self.config.layers.has_unread_servers)
        };
        let mut absent = Vec::new();
        for (key, names, restricts) in [
            ("agent.tools", config.agent.tools.as_deref().unwrap_or_default(), false),
            ("tools.disable", config.tools.disable.as_slice(), true),
        ] {
            for name in names {
                let Err(source) = tools.resolve(name) else { continue };
                let origin = self.config.source(key).unwrap_or_default().to_owned();
                if !may_be_absent(&source, restricts) {
                    return Err(ConfigError::UnknownTool { origin, key, source });
                }
                absent.push((origin, source));
            }
        }
        for WrittenRule { rule, origin } in &self.config.layers.rules {
            match tools.check_rule(rule) {
                Ok(()) => {}
                Err(RuleCheckError::Name(error))
                    if may_be_absent(&error, rule.action != Verdict::Allow) =>
                {
                    absent.push((origin.clone(), error));
                }
                Err(source) => return Err(ConfigError::Rule { origin: origin.clone(), source }),
            }
        }

        let mut warnings = Vec::new();
        for (origin, error) in absent {
            let warning = format!("{origin}: this restricts no tool here: {error}");
            if tools.may_have_meant_a_tool(&error) {
                warnings.push(warning);
            } else {
                tracing::debug!("{warning}");
            }
        }
        Ok(warnings)
    }
}
