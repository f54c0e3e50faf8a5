//! Which tools there are, and which of them the config leaves on offer.

use std::sync::Arc;

use praisonai_runtime::Offers;
use praisonai_state::UnknownName;
use praisonai_tools::Toolbox;

use super::Builder;
use crate::ConfigError;

/// The groups that `tools.disable` takes, each as the starts of its tools' names.
const GROUPS: &[(&str, &[&str])] = &[
    ("acp", &["acp_"]),
    ("lsp", &["lsp_"]),
    ("basic", &["read_file", "write_file", "list_files", "execute_command", "internet_search"]),
    ("edit", &["acp_edit_file"]),
    ("search", &["grep", "internet_search"]),
];

impl Builder {
    pub(super) fn all_tools(&self) -> Toolbox {
        let mut tools = Toolbox::builtin();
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
        Ok(all.only(|tool| {
            only.is_none_or(|only| is_among(only, tool.name()))
                && !is_among(disabled, tool.name())
                && !disabled.iter().any(|name| name == tool.rule_name())
        }))
    }

    /// Says which of the engine's and the servers' tools are on offer.
    pub(super) fn offers(&self) -> Offers {
        let only = self.config.values().agent.tools.clone();
        let disabled = self.config.values().tools.disable.clone();
        Arc::new(move |tool| {
            only.as_ref().is_none_or(|only| only.iter().any(|name| name == tool))
                && !disabled.iter().any(|name| name == tool)
        })
    }

    fn check_names(
        &self,
        key: &'static str,
        names: &[String],
        all: &Toolbox,
    ) -> Result<(), ConfigError> {
        let mut known: Vec<_> = all.iter().map(|tool| tool.name()).collect();
        known.extend(GROUPS.iter().map(|(group, _)| *group));
        known.extend(praisonai_runtime::agent_tools());
        for name in names {
            if !known.contains(&name.as_str()) && !name.starts_with("mcp__") {
                let source = UnknownName::new("tool", name, known);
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

fn is_among(names: &[String], tool: &str) -> bool {
    let in_group = |name: &String| {
        GROUPS.iter().any(|(group, starts)| {
            group == name && starts.iter().any(|start| tool.starts_with(start))
        })
    };
    names.iter().any(|name| name == tool || in_group(name))
}
