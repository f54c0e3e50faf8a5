//! Which tools the config leaves on offer.

use anyhow::anyhow;
use praisonai_state::words::unknown_name;
use praisonai_tools::Toolbox;

use super::Setup;

/// The groups that `tools.disable` takes, each as the starts of its tools' names.
const GROUPS: &[(&str, &[&str])] = &[
    ("acp", &["acp_"]),
    ("lsp", &["lsp_"]),
    ("basic", &["read_file", "write_file", "list_files", "execute_command", "internet_search"]),
    ("edit", &["acp_edit_file"]),
    ("search", &["grep", "internet_search"]),
];

impl Setup<'_> {
    pub(super) fn tools(&self) -> anyhow::Result<Toolbox> {
        let all = Toolbox::builtin();
        let names: Vec<_> = all
            .iter()
            .map(|tool| tool.name())
            .chain(GROUPS.iter().map(|(group, _)| *group))
            .chain(praisonai_runtime::agent_tools())
            .collect();
        let only = self.config().agent.tools.as_deref();
        let disabled = self.config().tools.disable.as_slice();
        for (key, list) in [("agent.tools", only.unwrap_or_default()), ("tools.disable", disabled)]
        {
            if let Some(unknown) = list
                .iter()
                .find(|name| !names.contains(&name.as_str()) && !name.starts_with("mcp__"))
            {
                return Err(anyhow!(
                    "{}: {key}: {}",
                    self.loaded.source(key).unwrap_or_default(),
                    unknown_name("tool", unknown, &names)
                ));
            }
        }
        let among = |list: &[String], tool: &str| {
            let in_group = |name: &String| {
                GROUPS.iter().any(|(group, starts)| {
                    group == name && starts.iter().any(|start| tool.starts_with(start))
                })
            };
            list.iter().any(|name| name == tool || in_group(name))
        };
        Ok(all.only(|tool| {
            only.is_none_or(|only| among(only, tool.name()))
                && !among(disabled, tool.name())
                && !disabled.iter().any(|name| name == tool.rule_name())
        }))
    }
}
